// The additive Ring-LWE under an idface gallery: Z_q[X] / (X^2048 + 1), a ternary secret, and one
// identity in each coefficient. docs/formats/gallery.md specifies it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/common/instruction_set.hpp"
#include "kernels/common/secret.hpp"

namespace faceveil::kernels::idface {

inline constexpr int kLayers = 11, kN = 1 << kLayers;
// The largest prime below 2^32 that has a 4096th root of unity, and that root.
inline constexpr std::uint32_t kGap = 12287, kQ = 0U - kGap;
inline constexpr std::uint32_t kPsi = 3199275160;
// The noise is the number of ones among twice this many bits, less this: sigma = 3.24.
inline constexpr int kNoiseBits = 21;

// x - y and x + y mod q, for x and y below q.
constexpr std::uint32_t subtract(std::uint32_t x, std::uint32_t y) {
  const std::uint64_t difference = std::uint64_t{x} - y;
  return static_cast<std::uint32_t>(difference + (difference >> 32 & kQ));
}
constexpr std::uint32_t add(std::uint32_t x, std::uint32_t y) { return subtract(x, kQ - y); }

// x mod q, with no division. 2^32 is kGap mod q, so two folds leave less than 2^32 + 2^28 < 2q.
constexpr std::uint32_t reduce(std::uint64_t x) {
  x = (x >> 32) * kGap + (x & 0xffffffff);
  x = (x >> 32) * kGap + (x & 0xffffffff) - kQ;
  return static_cast<std::uint32_t>(x + (x >> 32 & kQ));
}

constexpr std::uint32_t multiply(std::uint32_t x, std::uint32_t y) {
  return reduce(std::uint64_t{x} * y);
}

constexpr std::uint32_t power(std::uint32_t base, std::uint32_t exponent) {
  std::uint32_t result = 1;
  for (; exponent > 0; exponent /= 2, base = multiply(base, base)) {
    if (exponent % 2 == 1) result = multiply(result, base);
  }
  return result;
}
static_assert(power(kPsi, kN) == kQ - 1);

// The score in [-alpha, alpha] that lies at about score * q / (2 alpha + 1). Dividing by 2^32 for q
// errs by less than kGap, which the noise budget allows for.
constexpr int decode(std::uint32_t coefficient, int alpha) {
  return static_cast<int>(std::uint64_t{add(coefficient, kQ / 2)} * (2 * alpha + 1) >> 32) - alpha;
}

using Poly = std::array<std::uint32_t, kN>;
using Coin = std::array<std::uint8_t, 32>;

// The message is c0 + INTT(c1 * NTT(s)), less the noise. All words are below q.
struct alignas(64) Ciphertext {
  Poly c0, c1;
  bool operator==(const Ciphertext&) const = default;
};

// The sum of its words mod q, those of its four pages counted once, twice, three and four times so
// that a page out of place shows. The total of a sum of ciphertexts is the sum of their totals.
std::uint32_t total(const Ciphertext& ciphertext);

// All three are transformed, and b = e - a * s. A public key has no s.
struct Key {
  std::vector<std::uint32_t> a, b;
  SecretVector<std::uint32_t> s;
};

// The columns at which a probe is 1 and -1, in rising order.
struct Query {
  std::span<const std::uint16_t> plus, minus;
};

// The constant coefficient of a ciphertext, as an LWE ciphertext. c1 is transformed.
struct Extract {
  Poly c1;
  std::uint32_t c0;
  bool operator==(const Extract&) const = default;
};

// A sum, with signs, of `count` coefficients of a message. It is the constant coefficient of the
// message's product with the polynomial of weight().
struct InnerProduct {
  // x, times the sign of that coefficient; or 0 for one outside the sum.
  constexpr std::uint32_t term(std::uint32_t slot, std::uint32_t x) const {
    const std::uint32_t i = slot - first;
    if (i >= count) return 0;
    return x ^ ((x ^ subtract(0, x)) & (0U - (negated[i / 8] >> i % 8 & 1U)));
  }
  // That of X^-slot, which is -X^(n - slot).
  constexpr std::uint32_t weight(std::uint32_t slot, std::uint32_t unit) const {
    return term(slot, slot == 0 ? unit : kQ - unit);
  }
  static constexpr std::uint32_t place_of(std::uint32_t slot) { return (kN - slot) % kN; }

  alignas(16) Coin coin;  // for the encryption of zero that hides the signs
  std::uint32_t source;   // which ciphertext of a batch has the message
  std::uint32_t first, count;
  std::uint8_t negated[kN / 8];  // a bit for each coefficient from `first` on
};

// A key in the form that a CPU back end likes. Any number of calls may run at once.
class CpuScheme {
 public:
  virtual ~CpuScheme() = default;

  // Adds an encryption of zero, so that a message in c0 beside a c1 of zeros becomes its own.
  virtual void add_zero(const Coin& coin, Ciphertext& ciphertext) const = 0;

  // With the secret key: makes a message in c0 and a uniform c1 into a ciphertext. Its noise is a
  // fiftieth of add_zero's.
  virtual void encrypt(const Coin& coin, Ciphertext& ciphertext) const = 0;

  virtual void extract(const InnerProduct& product, const Ciphertext& source,
                       Extract& out) const = 0;
  // With the secret key: its message and its noise.
  virtual std::uint32_t phase(const Extract& extract) const = 0;

  // Writes kN scores, and returns the highest.
  virtual int decrypt(const Ciphertext& ciphertext, int alpha, std::int16_t* scores) const = 0;

  // A sum of `columns` for each query.
  virtual void sum(const Ciphertext* columns, std::span<const Query> queries,
                   Ciphertext* sums) const = 0;
};

std::unique_ptr<CpuScheme> load_on_cpu(InstructionSet set, const Key& key);

}  // namespace faceveil::kernels::idface
