#include "kernels/seed_search/reference.hpp"

#include "kernels/common/openssl.hpp"
#include "kernels/common/primitives.hpp"
#include "kernels/common/secret.hpp"

namespace faceveil::kernels::seed_search::reference {

std::array<std::uint64_t, kSeedWords> hash_candidate(const SeedSearch& search,
                                                     std::uint64_t number) {
  const Flips flips = Flips::of(number, search.cells);
  Wiped<std::array<std::uint64_t, kSeedWords>> bits{};
  for (int i = 0; i < kSeedWords; ++i) bits[i] = search.enrolled[i] ^ flips.word[i];
  SecretBytes<32> seed{};
  shake256({bytes_of(search.prefix), bytes_of(bits)}, seed);

  // OpenSSL does the padding, whose start is the suffix's last byte.
  const Bytes suffix = bytes_of(search.suffix).first((63 - std::countl_zero(search.suffix)) / 8);
  SecretBytes<64> digest{};
  if (search.rate_words == kSha3x512RateWords) {
    sha3_512({seed, suffix}, digest);
  } else {
    (search.rate_words == kShake128RateWords ? shake128 : shake256)({seed, suffix}, digest);
  }
  std::array<std::uint64_t, kSeedWords> result{};
  std::memcpy(result.data(), digest.data(), sizeof result);
  return result;
}

std::uint64_t search_seeds(const SeedSearch& search, std::uint64_t begin, std::uint64_t end) {
  for (std::uint64_t number = begin; number < end; ++number) {
    const auto hash = hash_candidate(search, number);
    std::uint64_t difference = 0;
    for (int i = 0; i < kSeedWords; ++i) difference |= hash[i] ^ search.target[i];
    bool hit = difference == 0;
    declassify(&hit, sizeof hit);  // the search ends here, as its time shows
    if (hit) return number;
  }
  return kNoCandidate;
}

}  // namespace faceveil::kernels::seed_search::reference
