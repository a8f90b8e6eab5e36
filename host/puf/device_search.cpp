#include "host/puf/device_search.hpp"

#include "host/puf/key_pairs.hpp"
#include "kernels/seed_search/cuda.hpp"
#include "kernels/seed_search/reference.hpp"

namespace faceveil::host::puf {

namespace seeds = kernels::seed_search;

Completion DeviceSearch::submit(const seeds::SeedSearch& search, std::uint64_t begin,
                                std::uint64_t end, std::uint64_t& found) const {
  StreamLease lease(device);
  std::uint64_t* hit = lease.output(&found, 1, Contents::Secret);
  cuda::fill(hit, 0xff, sizeof *hit, lease.stream());
  lease.launch(seeds::cuda::search_seeds, lease.input(&search, 1, Contents::Secret), begin, end,
               hit);
  return lease.finish();
}

static bool finds_planted_seeds(Device& device) {
  // The range crosses from nine flips to ten, and ends in a second block of threads.
  constexpr std::uint64_t kBegin = seeds::candidates_within(seeds::kMaxFlips - 1) - 1020;
  constexpr std::uint64_t kPlanted = kBegin + 1029;
  for (const DeviceScheme scheme : kDeviceSchemes) {
    seeds::SeedSearch search = {.prefix = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
                                .enrolled = {13, 14, 15, 16}};
    aim(search, scheme, ByteString(public_key_bytes(scheme)));
    std::ranges::copy(seeds::reference::hash_candidate(search, kPlanted), search.target);
    std::uint64_t hit = 0, miss = 0;
    DeviceSearch{device}.submit(search, kBegin, kPlanted + 1, hit).wait();
    DeviceSearch{device}.submit(search, kPlanted - 3, kPlanted, miss).wait();
    if (hit != kPlanted || miss != seeds::kNoCandidate) return false;
  }
  return true;
}

SelfTest self_test() { return {"the seed search", finds_planted_seeds}; }

}  // namespace faceveil::host::puf
