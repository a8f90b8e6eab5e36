#include "host/puf/handshake.hpp"

#include "host/puf/domains.hpp"
#include "host/puf/sampler.hpp"

namespace faceveil::host::puf {

using kernels::seed_search::kSeedCells;

Handshake::Handshake(Bytes pool, const Challenge& challenge, const Nonce& device_nonce)
    : scheme_(challenge.scheme) {
  using Context = std::array<std::uint8_t, 64>;
  const auto context = hash<Context>({kContextDomain, challenge.fields(), device_nonce});
  const auto scheme = padded<kMaxSchemeName>(name(scheme_));
  static_assert(sizeof(Domain) + sizeof scheme + sizeof context == sizeof prefix_);
  auto* at = reinterpret_cast<std::uint8_t*>(prefix_.data());
  for (const Bytes part : {Bytes(kSeedDomain), Bytes(scheme), Bytes(context)}) {
    at = std::ranges::copy(part, at).out;
  }

  for (std::uint32_t cell = 0; cell < 8 * pool.size(); ++cell) {
    if (bit_of(pool, cell) != 0) cells_.push_back(cell);
  }
  // The first steps of a shuffle. The remainder's bias is below 2^-40.
  const auto stream = hash<std::array<std::uint8_t, 8 * kSeedCells>>({kCellsDomain, context});
  const auto draws = std::bit_cast<std::array<std::uint64_t, kSeedCells>>(stream);
  for (std::size_t i = 0; i < kSeedCells; ++i) {
    std::swap(cells_[i], cells_[i + draws[i] % (cells_.size() - i)]);
  }
  cells_.resize(kSeedCells);
}

CellBits Handshake::read(Bytes memory) const {
  CellBits bits{};
  for (int i = 0; i < kSeedCells; ++i) bits[i / 8] |= bit_of(memory, cells_[i]) << i % 8;
  return bits;
}

KeyPair Handshake::key_pair(const CellBits& bits) const {
  return generate_key_pair(scheme_, hash<SecretDigest>({bytes_of(prefix_), bits}));
}

SecretSearch Handshake::search(const CellBits& enrolled, Bytes public_key) const {
  SecretSearch search{};
  for (std::size_t i = 0; i < prefix_.size(); ++i) search.prefix[i] = prefix_[i];
  std::memcpy(search.enrolled, enrolled.data(), sizeof search.enrolled);
  aim(search, scheme_, public_key);
  return search;
}

bool Handshake::confirm(const CellBits& enrolled, std::uint64_t candidate, Bytes public_key) const {
  const CellBits bits = flipped(enrolled, kernels::seed_search::Flips::of(candidate));
  return std::ranges::equal(key_pair(bits).public_key, public_key);
}

void add_noise(CellBits& bits, int flips) {
  SecretDigest key{};
  fill_random(key);
  const auto random = random_words(key, kSeedCells);
  Sampler sampler = {static_cast<std::uint32_t>(flips), kSeedCells};
  for (int i = 0; i < kSeedCells; ++i) bits[i / 8] ^= sampler.take(1, random[i]) << i % 8;
}

}  // namespace faceveil::host::puf
