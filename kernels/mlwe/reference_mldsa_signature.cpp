// ML-DSA-44's signatures. Algorithms are those of FIPS 204.
#include <algorithm>
#include <optional>
#include <stdexcept>

#include "kernels/mlwe/reference_mldsa_ring.hpp"

namespace faceveil::kernels::mlwe::reference::mldsa {
namespace {

constexpr int kTau = 39, kBeta = kTau * kEta, kOmega = 80, kMaskBits = 18, kHighBits = 6;
constexpr std::int32_t kQ = kModulus, kGamma1 = 1 << 17, kGamma2 = (kQ - 1) / 88, kHighValues = 44;
constexpr std::size_t kChallengeBytes = 32, kMaskBytes = kBlockBytes * kMaskBits;

static_assert(kRows == kColumns);
static_assert(kSignatureBytes == kChallengeBytes + kColumns * kMaskBytes + kOmega + kRows);

using Vector = std::array<WideRing, kRows>;
using Matrix = std::vector<Vector>;
using Challenge = std::array<std::uint8_t, kChallengeBytes>;
using Representative = std::array<std::uint8_t, 64>;

// All ones if x is negative.
constexpr std::int32_t sign_of(std::int32_t x) { return x >> 31; }
constexpr std::int32_t centred(std::uint32_t x) {
  const auto value = static_cast<std::int32_t>(x);
  return value - (sign_of(kQ / 2 - value) & kQ);
}
// All ones if |x| is at least the bound.
constexpr std::int32_t reaches(std::int32_t x, std::int32_t bound) {
  return sign_of(bound - 1 - x) | sign_of(bound - 1 + x);
}

struct Parts {
  std::int32_t high, low;
};

// Algorithm 36. The quotient of n < 2^24 by 2 gamma2 < 2^18 is exact with a reciprocal of 42 bits,
// rounded up, since the error is then below n / 2^42 < 1 / (2 gamma2).
constexpr Parts decompose(std::uint32_t r) {
  constexpr std::uint64_t kReciprocal = (std::uint64_t{1} << 42) / (std::uint64_t{2} * kGamma2) + 1;
  const auto high = static_cast<std::int32_t>((r + kGamma2 - 1) * kReciprocal >> 42);
  const std::int32_t wraps = sign_of(kHighValues - 1 - high);
  return {high & ~wraps, static_cast<std::int32_t>(r) - high * 2 * kGamma2 + wraps};
}

Matrix expand_matrix(Bytes rho) {
  Matrix a(kRows);
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column)
      a[row][column] = matrix_entry(rho, row, column);
  }
  return a;
}

Vector transformed(Vector v) {
  for (WideRing& ring : v) ring = ntt(ring);
  return v;
}

Vector read_transformed(Bytes stored, int bits, std::uint32_t centre) {
  const Rings rings = read_rings(stored, bits);
  Vector v{};
  for (int i = 0; i < kRows; ++i) v[i] = ntt(widen(rings[i], centre));
  return v;
}

// Both take transformed operands, and give plain results.
Vector product(const Matrix& a, const Vector& v) {
  Vector result{};
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      for (int i = 0; i < kDegree; ++i)
        result[row][i] = fold(result[row][i] + multiply(a[row][column][i], v[column][i]));
    }
    result[row] = inverse_ntt(result[row]);
  }
  return result;
}

Vector product(const WideRing& c, Vector v) {
  for (WideRing& ring : v) {
    for (int i = 0; i < kDegree; ++i) ring[i] = multiply(c[i], ring[i]);
    ring = inverse_ntt(ring);
  }
  return v;
}

// gamma1 less each 18 bits.
WideRing read_mask(Bytes bytes) {
  WideRing y{};
  for (int i = 0; i < kDegree; ++i) {
    const std::uint8_t* at = &bytes[i * kMaskBits / 8];
    const std::uint32_t stored =
        (at[0] | at[1] << 8 | at[2] << 16) >> (i * kMaskBits % 8) & ((1 << kMaskBits) - 1);
    y[i] = fold(kModulus + kGamma1 - stored);
  }
  return y;
}

// Into zeros.
void write_mask(const WideRing& z, std::span<std::uint8_t> bytes) {
  for (int i = 0; i < kDegree; ++i) {
    const std::uint32_t stored = fold(kModulus + kGamma1 - z[i]) << (i * kMaskBits % 8);
    for (int byte = 0; byte < 3; ++byte) bytes[i * kMaskBits / 8 + byte] |= stored >> 8 * byte;
  }
}

// Algorithm 29, transformed. 221 bytes fall short with a probability below 2^-256.
WideRing sample_in_ball(Bytes challenge) {
  std::vector<std::uint8_t> stream(221);
  shake256({challenge}, stream);
  WideRing c{};
  for (int i = kDegree - kTau, next = 8, sign = 0; i < kDegree; ++i, ++sign) {
    while (stream.at(next) > i) ++next;
    const int j = stream[next++];
    c[i] = c[j];
    c[j] = (stream[sign / 8] >> sign % 8 & 1) != 0 ? kModulus - 1 : 1;
  }
  return ntt(c);
}

Representative representative(Bytes key_hash, Bytes message, Bytes context) {
  if (context.size() > 255) throw std::invalid_argument("a signature's context is too long");
  const std::uint8_t prefix[] = {0, static_cast<std::uint8_t>(context.size())};
  Representative mu{};
  shake256({key_hash, prefix, context, message}, mu);
  return mu;
}

Challenge challenge_of(const Representative& mu, const Rings& high) {
  SecretBytes<kRows * kBlockBytes * kHighBits> packed{};
  write_rings(high, kHighBits, packed);
  Challenge challenge{};
  shake256({mu, packed}, challenge);
  return challenge;
}

// Algorithm 20, into zeros.
void write_hints(const Rings& hints, std::span<std::uint8_t> bytes) {
  for (int row = 0, count = 0; row < kRows; ++row) {
    for (int i = 0; i < kDegree; ++i) {
      if (hints[row][i] != 0) bytes[count++] = i;
    }
    bytes[kOmega + row] = count;
  }
}

// Algorithm 21. Only one string stands for any hints.
std::optional<Rings> read_hints(Bytes bytes) {
  Rings hints(kRows);
  for (int row = 0, at = 0; row < kRows; ++row) {
    for (; at < std::min<int>(bytes[kOmega + row], kOmega); ++at) hints[row][bytes[at]] = 1;
  }
  std::array<std::uint8_t, kOmega + kRows> again{};
  write_hints(hints, again);
  return std::ranges::equal(again, bytes) ? std::optional(hints) : std::nullopt;
}

}  // namespace

// Algorithm 7.
void sign(Bytes sk, Bytes message, Bytes context, Bytes coins, std::span<std::uint8_t> signature) {
  require_size(sk, kSecretKeyBytes);
  require_size(coins, kSeedBytes);
  require_size(signature, kSignatureBytes);
  constexpr std::size_t kShortBytes = kRows * kBlockBytes * kEtaBits;
  const Matrix a = expand_matrix(sk.first(32));
  const Vector s1 = read_transformed(sk.subspan(128, kShortBytes), kEtaBits, kEta);
  const Vector s2 = read_transformed(sk.subspan(128 + kShortBytes, kShortBytes), kEtaBits, kEta);
  const Vector t0 =
      read_transformed(sk.subspan(128 + 2 * kShortBytes), kDroppedBits, 1 << (kDroppedBits - 1));
  const Representative mu = representative(sk.subspan(64, 64), message, context);
  SecretBytes<64> seed{};
  shake256({sk.subspan(32, 32), coins, mu}, seed);

  for (std::uint16_t counter = 0;;) {
    Vector z{};
    for (WideRing& y : z) {
      SecretBytes<kMaskBytes> stream{};
      shake256({seed, bytes_of(counter)}, stream);
      y = read_mask(stream);
      ++counter;
    }
    const Vector w = product(a, transformed(z));
    Rings high(kRows), hints(kRows);
    for (int row = 0; row < kRows; ++row) {
      for (int i = 0; i < kDegree; ++i) high[row][i] = decompose(w[row][i]).high;
    }
    const Challenge challenge = challenge_of(mu, high);
    declassify(challenge.data(), challenge.size());  // a hash of the mask's high bits, and no key's
    const WideRing c = sample_in_ball(challenge);
    const Vector cs1 = product(c, s1), cs2 = product(c, s2), ct0 = product(c, t0);

    std::int32_t rejected = 0, count = 0;
    for (int row = 0; row < kRows; ++row) {
      for (int i = 0; i < kDegree; ++i) {
        z[row][i] = fold(z[row][i] + cs1[row][i]);
        const std::uint32_t r = fold(w[row][i] + kModulus - cs2[row][i]);
        const Parts parts = decompose(r);
        rejected |= reaches(centred(z[row][i]), kGamma1 - kBeta) |
                    reaches(parts.low, kGamma2 - kBeta) | reaches(centred(ct0[row][i]), kGamma2);
        hints[row][i] = sign_of(-(parts.high ^ decompose(fold(r + ct0[row][i])).high)) & 1;
        count += hints[row][i];
      }
    }
    rejected |= sign_of(kOmega - count);
    declassify(&rejected, sizeof rejected);  // that is what the rejection is for
    if (rejected != 0) continue;

    std::ranges::fill(signature, 0);
    std::ranges::copy(challenge, signature.begin());
    for (int row = 0; row < kRows; ++row) {
      write_mask(z[row], signature.subspan(kChallengeBytes + row * kMaskBytes));
      declassify(hints[row].data(), sizeof hints[row]);  // part of the signature
    }
    write_hints(hints, signature.last(kOmega + kRows));
    declassify(signature.data(), signature.size());
    return;
  }
}

// Algorithm 8.
bool verify(Bytes pk, Bytes message, Bytes context, Bytes signature) {
  require_size(pk, kPublicKeyBytes);
  if (signature.size() != kSignatureBytes) return false;
  const std::optional<Rings> hints = read_hints(signature.last(kOmega + kRows));
  Vector z{}, t{};
  const Rings t1 = read_rings(pk.subspan(32), kT1Bits);
  for (int row = 0; row < kRows; ++row) {
    z[row] = read_mask(signature.subspan(kChallengeBytes + row * kMaskBytes));
    for (int i = 0; i < kDegree; ++i) {
      if (reaches(centred(z[row][i]), kGamma1 - kBeta) != 0) return false;
      t[row][i] = std::uint32_t{t1[row][i]} << kDroppedBits;
    }
  }
  if (!hints) return false;
  const Bytes challenge = signature.first(kChallengeBytes);
  const Vector az = product(expand_matrix(pk.first(32)), transformed(z));
  const Vector ct = product(sample_in_ball(challenge), transformed(t));
  Rings high(kRows);
  for (int row = 0; row < kRows; ++row) {
    for (int i = 0; i < kDegree; ++i) {
      const Parts parts = decompose(fold(az[row][i] + kModulus - ct[row][i]));
      const int step = parts.low > 0 ? 1 : kHighValues - 1;  // algorithm 40
      high[row][i] = (parts.high + (*hints)[row][i] * step) % kHighValues;
    }
  }
  Representative key_hash{};
  shake256({pk}, key_hash);
  return std::ranges::equal(challenge_of(representative(key_hash, message, context), high),
                            challenge);
}

}  // namespace faceveil::kernels::mlwe::reference::mldsa
