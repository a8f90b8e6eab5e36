// Searches whose answer is known.
#pragma once

#include "host/puf/handshake.hpp"
#include "kernels/seed_search/reference.hpp"

namespace faceveil::test {

inline kernels::seed_search::SeedSearch planted(std::uint64_t number,
                                                int cells = kernels::seed_search::kSeedCells) {
  kernels::seed_search::SeedSearch search = {.prefix = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, ~8ULL},
                                             .enrolled = {~2ULL, 7, 1ULL << 63, 8},
                                             .cells = cells};
  constexpr DeviceScheme kScheme = DeviceScheme::MlDsa44;
  host::puf::aim(search, kScheme, host::puf::ByteString(host::puf::public_key_bytes(kScheme)));
  std::ranges::copy(kernels::seed_search::reference::hash_candidate(search, number), search.target);
  return search;
}

inline host::puf::SearchResult search_range(const host::puf::Searcher& searcher,
                                            const kernels::seed_search::SeedSearch& search,
                                            host::puf::Range range) {
  return searcher.run(search, {&range, 1});
}

}  // namespace faceveil::test
