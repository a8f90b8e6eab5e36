#include "host/gallery/hamming/masked_protocol.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/gallery/idface/column_cipher.hpp"
#include "host/keys/gallery_keys.hpp"
#include "kernels/idface/reference.hpp"

namespace faceveil::host {
namespace {

namespace rlwe = kernels::idface;

constexpr std::size_t kRingSeedBytes = 32, kRingDegree = rlwe::kN;

// Where the masked bits lie in ciphertexts of the ring, and how far apart the distances are.
// Several short templates share a ciphertext, and a long one has several.
struct Packing {
  explicit Packing(std::size_t template_bits)
      : bits(template_bits),
        pieces((bits + kRingDegree - 1) / kRingDegree),
        sharing(std::max<std::size_t>(kRingDegree / bits, 1)),
        c0_bytes(std::min(kRingDegree, sharing * bits) * sizeof(std::uint32_t)),
        step(rlwe::kQ / (bits + 1)) {}

  std::size_t ciphertexts(std::size_t count) const {
    return (count + sharing - 1) / sharing * pieces;
  }
  // The seed of c1, and the words of c0 that are in use.
  std::size_t sent_bytes() const { return kRingSeedBytes + c0_bytes; }

  struct Piece {
    std::uint32_t source, first, count;
    std::size_t first_bit;  // of the template
  };
  Piece piece(std::size_t index, std::size_t part) const {
    return {static_cast<std::uint32_t>(index / sharing * pieces + part),
            static_cast<std::uint32_t>(index % sharing * bits),
            static_cast<std::uint32_t>(std::min(kRingDegree, bits - part * kRingDegree)),
            part * kRingDegree};
  }

  // The widest uniform noise that leaves a distance exact. It drowns the signed sum of the key
  // holder's own noise, which would tell of the mask.
  std::uint32_t flooding() const {
    constexpr double kVariance = rlwe::kNoiseBits / 2.0;
    // As in idface/budget.cpp: a fresh zero with 20% to spare, and one stray in 2^68.
    constexpr double kZero = 1.2 * kVariance * (2 * kRingDegree * 2 / 3.0 + 1), kDeviations = 9.5;
    const double noise = kDeviations * std::sqrt(kVariance * static_cast<double>(bits) +
                                                 kZero * static_cast<double>(pieces));
    return step / 2 - static_cast<std::uint32_t>(noise) - 2;
  }

  // The reciprocal is exact for 32 bits, and unlike a division takes constant time.
  std::uint32_t decode(std::uint32_t phase) const {
    return __uint128_t{rlwe::add(phase, step / 2)} * (UINT64_MAX / step + 1) >> 64;
  }

  std::size_t bits, pieces, sharing, c0_bytes;
  std::uint32_t step;
};

std::uint32_t bit_of(const std::uint8_t* bytes, std::size_t bit) {
  return bytes[bit / 8] >> bit % 8 & 1;
}

void expand_c1(std::string_view sent, rlwe::Ciphertext& ciphertext) {
  std::ranges::copy(rlwe::reference::expand_quickly(as_bytes(sent.substr(0, kRingSeedBytes))),
                    ciphertext.c1.begin());
}

std::vector<std::uint32_t> random_order(std::size_t count) {
  kernels::SecretVector<std::uint64_t> lots(count);
  idface::fill_with_randomness(
      {reinterpret_cast<std::uint8_t*>(lots.data()), std::span(lots).size_bytes()});
  // The order steers memory accesses, as ranking does. It is secret only from the key holder.
  kernels::declassify(lots.data(), std::span(lots).size_bytes());
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t i) { return lots[i]; });
  return order;
}

rlwe::Key read_ring_key(std::string_view text) {
  if (text.size() != kRingSeedBytes + sizeof(rlwe::Poly)) {
    throw Error("the key holder's masking key has the wrong length");
  }
  rlwe::Key key = {rlwe::reference::expand(as_bytes(text.substr(0, kRingSeedBytes))),
                   std::vector<std::uint32_t>(kRingDegree)};
  std::memcpy(key.b.data(), &text[kRingSeedBytes], sizeof(rlwe::Poly));
  return key;
}

rlwe::Key derive_ring_key(const GallerySecretKey& from, std::string& public_key) {
  static constexpr Domain kDomain = domain("fv masking key");
  const auto seeds = hash<kernels::SecretBytes<2 * kRingSeedBytes>>({kDomain, from.impl().seed});
  const Bytes seed = std::span(seeds).first<kRingSeedBytes>();
  kernels::declassify(seed.data(), seed.size());  // it starts the public key
  kernels::Wiped<rlwe::Coin> coin{};
  std::copy_n(&seeds[kRingSeedBytes], coin.size(), coin.begin());
  rlwe::Key key = rlwe::reference::generate_key(seed, coin);
  public_key.assign(as_text(seed))
      .append(reinterpret_cast<const char*>(key.b.data()), sizeof(rlwe::Poly));
  return key;
}

}  // namespace

Masks::Masks(std::size_t bits, std::size_t count)
    : each_(kernels::mlwe::TemplateShape{{}, static_cast<std::uint32_t>(bits)}.plain_bytes()),
      bytes_(each_ * count) {
  if (count > 0) idface::fill_with_randomness(bytes_);
}

// A bit of the message is half the modulus in a coefficient of v, and so that coefficient's top
// bit.
void Masks::flip(const TemplateFormat& format, std::span<std::uint8_t> encrypted) const {
  using kernels::mlwe::kBlockBytes;
  const kernels::mlwe::ModuleParams set = params(set_of(format.scheme()));
  if (encrypted.size() != count() * format.encrypted_bytes()) {
    throw Error("the templates are not as many as their masks");
  }
  for (std::size_t block = 0; block < bytes_.size() / kBlockBytes; ++block) {
    std::uint8_t* v = &encrypted[block * set.ciphertext_bytes() + set.u_bytes()];
    for (const std::uint64_t eight : std::span(bytes_).subspan(block * kBlockBytes, kBlockBytes)) {
      std::uint64_t tops = 0;
      for (int i = 0; i < 8; ++i) tops |= (eight >> i & 1) << ((i + 1) * set.v_bits - 1);
      for (int i = 0; i < set.v_bits; ++i) *v++ ^= tops >> 8 * i;
    }
  }
  kernels::declassify(encrypted.data(), encrypted.size());  // the mask is a one-time pad
}

Unmasker::Unmasker(Engine& engine, std::size_t bits, std::string_view key)
    : bits_(bits), ring_(engine, read_ring_key(key)) {}

Unmasker::Shuffled Unmasker::distances(const Masks& masks, std::string_view reencrypted) const {
  const Packing packing(bits_);
  const std::size_t count = masks.count();
  std::vector<rlwe::Ciphertext> sources(packing.ciphertexts(count));
  if (reencrypted.size() != sources.size() * packing.sent_bytes()) {
    throw Error("the key holder's answer does not fit the question");
  }
  if (count == 0) return {};
  tbb::parallel_for(std::size_t{0}, sources.size(), [&](std::size_t i) {
    const std::string_view sent = reencrypted.substr(i * packing.sent_bytes());
    expand_c1(sent, sources[i]);
    std::memcpy(sources[i].c0.data(), &sent[kRingSeedBytes], packing.c0_bytes);
  });

  struct Coins {
    rlwe::Coin of_zero;
    std::uint64_t of_flooding;
  };
  kernels::SecretVector<rlwe::InnerProduct> products(count * packing.pieces);
  kernels::SecretVector<Coins> coins(products.size());
  idface::fill_with_randomness(
      {reinterpret_cast<std::uint8_t*>(coins.data()), std::span(coins).size_bytes()});
  for (std::size_t i = 0; i < products.size(); ++i) {
    const auto [source, first, bits, first_bit] =
        packing.piece(i / packing.pieces, i % packing.pieces);
    products[i] = {coins[i].of_zero, source, first, bits};
    std::copy_n(&masks.of(i / packing.pieces)[first_bit / 8], (bits + 7) / 8, products[i].negated);
  }
  // A distance's first piece goes straight to its place, and any others after all those.
  std::vector<std::uint32_t> places = random_order(count);
  std::string made(products.size() * kMaskedDistanceBytes, '\0');
  auto* first = reinterpret_cast<rlwe::Extract*>(made.data());
  std::vector<rlwe::Extract*> extracts(products.size());
  for (std::size_t i = 0, spare = count; i < extracts.size(); ++i) {
    extracts[i] = first + (i % packing.pieces == 0 ? places[i / packing.pieces] : spare++);
  }
  ring_.extract(products, sources, extracts);

  const std::uint32_t reach = packing.flooding();
  for (std::size_t i = 0; i < count; ++i) {
    rlwe::Extract& sum = first[places[i]];
    for (std::size_t part = 1; part < packing.pieces; ++part) {
      const rlwe::Extract& piece = *extracts[i * packing.pieces + part];
      std::ranges::transform(sum.c1, piece.c1, sum.c1.begin(), rlwe::add);
      sum.c0 = rlwe::add(sum.c0, piece.c0);
    }
    std::uint32_t ones = 0;
    const std::uint8_t* mask = masks.of(i).data();
    for (std::size_t bit = 0; bit < bits_; ++bit) ones += bit_of(mask, bit);
    const std::uint32_t noise = __uint128_t{coins[i].of_flooding} * (2 * reach + 1) >> 64;
    sum.c0 = rlwe::add(rlwe::add(sum.c0, ones * packing.step), rlwe::subtract(noise, reach));
  }
  made.resize(count * kMaskedDistanceBytes);
  kernels::declassify(made.data(), made.size());  // they are encrypted
  return {std::move(made), std::move(places)};
}

MaskedKeyHolder::MaskedKeyHolder(Engine& engine, const GallerySecretKey& key,
                                 const TemplateMatcher& matcher)
    : matcher_(matcher), ring_(engine, derive_ring_key(key, public_key_)) {}

kernels::SecretVector<std::uint8_t> MaskedKeyHolder::decrypt(std::string_view masked) const {
  return decrypt_blocks(matcher_.impl(), as_bytes(masked), "differences", true);
}

std::string MaskedKeyHolder::reencrypt(std::string_view masked) const {
  const Packing packing(matcher_.format().bits());
  const auto plain = decrypt(masked);
  const std::size_t each = shape_of(matcher_.format()).plain_bytes(), count = plain.size() / each;
  kernels::SecretVector<rlwe::Ciphertext> ciphertexts(packing.ciphertexts(count));
  for (std::size_t i = 0; i < count * packing.pieces; ++i) {
    const auto [source, first, bits, first_bit] =
        packing.piece(i / packing.pieces, i % packing.pieces);
    const std::uint8_t* from = &plain[i / packing.pieces * each + first_bit / 8];
    for (std::size_t bit = 0; bit < bits; ++bit) {
      ciphertexts[source].c0[first + bit] = packing.step & (0U - bit_of(from, bit));
    }
  }
  std::string sent(ciphertexts.size() * packing.sent_bytes(), '\0');
  tbb::parallel_for(std::size_t{0}, ciphertexts.size(), [&](std::size_t i) {
    char* seed = &sent[i * packing.sent_bytes()];
    fill_random({reinterpret_cast<std::uint8_t*>(seed), kRingSeedBytes});
    kernels::declassify(seed, kRingSeedBytes);  // it is sent
    expand_c1({seed, kRingSeedBytes}, ciphertexts[i]);
  });
  ring_.encrypt(ciphertexts);
  for (std::size_t i = 0; i < ciphertexts.size(); ++i) {
    std::memcpy(&sent[i * packing.sent_bytes() + kRingSeedBytes], ciphertexts[i].c0.data(),
                packing.c0_bytes);
  }
  return sent;
}

std::vector<std::uint32_t> MaskedKeyHolder::distances(std::string_view encrypted) const {
  const Packing packing(matcher_.format().bits());
  std::vector<std::uint32_t> all(encrypted.size() / kMaskedDistanceBytes);
  const auto* extracts = reinterpret_cast<const rlwe::Extract*>(encrypted.data());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = packing.decode(ring_.phase(extracts[i]));
  kernels::declassify(all.data(), std::span(all).size_bytes());  // the key holder may learn them
  return all;
}

}  // namespace faceveil::host
