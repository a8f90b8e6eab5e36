// idface on vectors of 32-bit words. q fills the word, so every step reduces in full.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_IDFACE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_IDFACE_INL
#undef FACEVEIL_SIMD_IDFACE_INL
#else
#define FACEVEIL_SIMD_IDFACE_INL
#endif

#include <algorithm>

#include "kernels/common/lanes-inl.hpp"
#include "kernels/common/openssl.hpp"
#include "kernels/idface/tables.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::idface::simd::HWY_NAMESPACE {

using namespace kernels::simd::HWY_NAMESPACE;

inline constexpr int kWords = hn::MaxLanes(kU32);
static_assert(kWidest % kWords == 0);

HWY_INLINE U32 load(const std::uint32_t* from) { return hn::LoadU(kU32, from); }
HWY_INLINE void store(U32 x, std::uint32_t* to) { hn::StoreU(x, kU32, to); }
HWY_INLINE U32 all(std::uint32_t x) { return hn::Set(kU32, x); }

// Adding q is taking kGap away.
HWY_INLINE U32 subtract(U32 x, U32 y) {
  if constexpr (kWords == 16) return hn::IfThenElse(x < y, x - y + all(kQ), x - y);
  return x - y - hn::IfThenZeroElse(hn::Max(x, y) == x, all(kGap));
}

HWY_INLINE U32 add(U32 x, U32 y) { return subtract(x, all(kQ) - y); }

HWY_INLINE U32 odd_words(U32 x) {
  return hn::BitCast(kU32, hn::ShiftRight<32>(hn::BitCast(kU64, x)));
}

HWY_INLINE U32 high_product(U32 x, U32 y) {
  return hn::OddEven(hn::BitCast(kU32, hn::MulEven(odd_words(x), odd_words(y))),
                     odd_words(hn::BitCast(kU32, hn::MulEven(x, y))));
}

HWY_INLINE U32 multiply(U32 x, U32 scaled, U32 twin) {
  return subtract(high_product(x, scaled), high_product(x * twin, all(kQ)));
}

HWY_INLINE U32 multiply(U32 x, const Factors& w, int place) {
  return multiply(x, load(w.scaled + place), load(w.twin + place));
}

// The constant coefficient of x times b or s, plus `more`.
HWY_INLINE std::uint32_t constant_of(const std::uint32_t* x, const Factors& w, std::uint64_t more) {
  U32 sums = all(0);
  for (int i = 0; i < kN; i += kWords) sums = add(sums, multiply(load(x + i), w, i));
  std::uint32_t lanes[kWords];
  store(sums, lanes);
  for (const std::uint32_t lane : lanes) more += lane;
  return reduce(more);
}

// Both transforms overwrite `from`, and leave their result in `to`.
static_assert(kLayers % 2 == 1);

HWY_NOINLINE inline void forward(const Factors& twiddles, std::uint32_t* from, std::uint32_t* to) {
  for (int layer = 0; layer < kLayers; ++layer, std::swap(from, to)) {
    for (int i = 0; i < kN / 2; i += kWords) {
      const U32 x = load(from + i);
      const U32 t = multiply(load(from + kN / 2 + i), twiddles, twiddle_place(layer, i));
      hn::StoreInterleaved2(add(x, t), subtract(x, t), kU32, to + 2 * i);
    }
  }
}

HWY_NOINLINE inline void inverse(const Factors& twiddles, std::uint32_t* from, std::uint32_t* to) {
  for (int layer = kLayers - 1; layer >= 0; --layer, std::swap(from, to)) {
    for (int i = 0; i < kN / 2; i += kWords) {
      const U32 low = load(from + 2 * i), high = load(from + 2 * i + kWords);
      const U32 x = hn::ConcatEven(kU32, high, low), y = hn::ConcatOdd(kU32, high, low);
      store(add(x, y), to + i);
      store(multiply(subtract(x, y), twiddles, twiddle_place(layer, i)), to + kN / 2 + i);
    }
  }
}

// A ciphertext's words, c0 and then c1.
inline constexpr int kBoth = 2 * kN;
HWY_INLINE const std::uint32_t* words_of(const Ciphertext& x) {
  return reinterpret_cast<const std::uint32_t*>(&x);
}

// Adds or subtracts `Count` columns side by side. If they come from memory, each is fetched a
// kilobyte ahead, and after it the one in its place among the `next`.
template <bool Plus, int Count, bool FromMemory>
HWY_NOINLINE void fold(const Ciphertext* columns, const std::uint16_t* terms,
                       std::span<const std::uint16_t> next, Ciphertext& sum) {
  constexpr int kAhead = 256, kLine = 16;
  const std::uint32_t *from[Count], *ahead[Count];
  for (int k = 0; k < Count; ++k) from[k] = words_of(columns[terms[k]]);
  auto* to = reinterpret_cast<std::uint32_t*>(&sum);
  const auto run = [&](int first, int end) HWY_ATTR {
    for (int line = first; line < end; line += kLine) {
      if constexpr (FromMemory) {
        FACEVEIL_UNROLL
        for (int k = 0; k < Count; ++k) __builtin_prefetch(ahead[k] + (line - first));
      }
      FACEVEIL_UNROLL
      for (int word = 0; word < kLine; word += kWords) {
        const int i = line + word;
        // q - 1 - x turns additions into subtractions, which are cheaper, and is its own inverse.
        U32 x = Plus ? all(kQ - 1) - load(to + i) : load(to + i);
        FACEVEIL_UNROLL
        for (int k = 0; k < Count; ++k) x = subtract(x, load(from[k] + i));
        store(Plus ? all(kQ - 1) - x : x, to + i);
      }
    }
  };
  if constexpr (!FromMemory) return run(0, kBoth);
  for (int k = 0; k < Count; ++k) ahead[k] = from[k] + kAhead;
  run(0, kBoth - kAhead);
  for (int k = 0; k < Count; ++k) ahead[k] = k < std::ssize(next) ? words_of(columns[next[k]]) : to;
  run(kBoth - kAhead, kBoth);
}

// Four streams from memory are faster than more or fewer; from the cache, eight.
template <bool Plus, bool FromMemory>
void fold_all(const Ciphertext* columns, std::span<const std::uint16_t> terms,
              std::span<const std::uint16_t> next, Ciphertext& sum) {
  constexpr int kCounts[] = {FromMemory ? 4 : 8, FromMemory ? 3 : 4, 2, 1};
  for_constants<4>([&]<int I>() HWY_ATTR {
    for (; terms.size() >= kCounts[I]; terms = terms.subspan(kCounts[I])) {
      fold<Plus, kCounts[I], FromMemory>(
          columns, terms.data(), terms.size() > kCounts[I] ? terms.subspan(kCounts[I]) : next, sum);
    }
  });
}

class Scheme final : public CpuScheme {
 public:
  explicit Scheme(const Key& key) : tables_(make_tables(key)) {}

  void add_zero(const Coin& coin, Ciphertext& ciphertext) const override {
    alignas(64) Wiped<std::array<std::uint32_t, 4 * kN>> words;
    std::uint32_t *e1 = words.data(), *e2 = e1 + kN, *u = e2 + kN, *spare = u + kN;
    sample(coin, words.data());
    forward(tables_->forward, u, spare);
    forward(tables_->forward, e2, u);
    for (int i = 0; i < kN; i += kWords) {
      const U32 transformed = load(spare + i);
      const U32 fresh = add(multiply(transformed, tables_->a, i), load(u + i));
      store(add(load(&ciphertext.c1[i]), fresh), &ciphertext.c1[i]);
      store(multiply(transformed, tables_->b, i), spare + i);
    }
    inverse(tables_->inverse, spare, u);
    for (int i = 0; i < kN; i += kWords) {
      store(add(load(&ciphertext.c0[i]), add(load(u + i), load(e1 + i))), &ciphertext.c0[i]);
    }
  }

  void encrypt(const Coin& coin, Ciphertext& ciphertext) const override {
    alignas(64) Wiped<std::array<std::uint32_t, 3 * kN>> words;
    std::uint32_t *e = words.data(), *spare = e + kN, *product = spare + kN;
    sample(coin, words.data());
    times_secret(ciphertext.c1, spare, product);
    for (int i = 0; i < kN; i += kWords) {
      const U32 hiding = subtract(load(e + i), load(product + i));
      store(add(load(&ciphertext.c0[i]), hiding), &ciphertext.c0[i]);
    }
  }

  void extract(const InnerProduct& product, const Ciphertext& source, Extract& out) const override {
    alignas(64) Wiped<std::array<std::uint32_t, 4 * kN>> words;
    std::uint32_t *first = words.data(), *second = first + kN, *third = second + kN,
                  *fourth = third + kN;
    sample(product.coin, words.data());
    std::uint64_t c0 = first[0];
    // The weights are in Montgomery's form, as those of Factors are.
    std::fill_n(first, kN, 0);
    for (std::uint32_t slot = product.first; slot < product.first + product.count; ++slot) {
      first[InnerProduct::place_of(slot)] = product.weight(slot, kGap);
      c0 += product.term(slot, source.c0[slot]);
    }
    std::uint32_t *u = fourth, *e2 = third, *weights = second;
    forward(tables_->forward, third, u);
    forward(tables_->forward, second, e2);
    forward(tables_->forward, first, weights);
    for (int i = 0; i < kN; i += kWords) {
      const U32 w = load(weights + i),
                zero = add(multiply(load(u + i), tables_->a, i), load(e2 + i));
      store(add(multiply(load(&source.c1[i]), w, w * all(kQInverse)), zero), &out.c1[i]);
    }
    out.c0 = constant_of(u, tables_->b, c0);
  }

  std::uint32_t phase(const Extract& extract) const override {
    return constant_of(extract.c1.data(), tables_->s, extract.c0);
  }

  int decrypt(const Ciphertext& ciphertext, int alpha, std::int16_t* scores) const override {
    constexpr hn::RebindToSigned<decltype(kU32)> kI32;
    constexpr hn::Rebind<std::int16_t, decltype(kU32)> kNarrow;
    alignas(64) Wiped<std::array<std::uint32_t, 2 * kN>> words;
    std::uint32_t *product = words.data(), *plain = product + kN;
    times_secret(ciphertext.c1, product, plain);
    auto highest = hn::Set(kI32, -alpha);
    for (int i = 0; i < kN; i += kWords) {
      const U32 shifted = add(add(load(&ciphertext.c0[i]), load(plain + i)), all(kQ / 2));
      const auto score = hn::BitCast(kI32, high_product(shifted, all(2 * alpha + 1)) - all(alpha));
      highest = hn::Max(highest, score);
      hn::StoreU(hn::DemoteTo(kNarrow, score), kNarrow, scores + i);
    }
    return hn::GetLane(hn::MaxOfLanes(kI32, highest));
  }

  void sum(const Ciphertext* columns, std::span<const Query> queries,
           Ciphertext* sums) const override {
    std::fill_n(sums, queries.size(), Ciphertext{});
    if (queries.size() == 1) {
      fold_all<true, true>(columns, queries[0].plus, queries[0].minus, *sums);
      fold_all<false, true>(columns, queries[0].minus, {}, *sums);
      return;
    }
    // A group of columns stays in the second-level cache while every query takes its share.
    constexpr int kGroup = 32;
    for (int first = 0, left = 1; left > 0; first += kGroup) {
      left = 0;
      const auto share = [&](std::span<const std::uint16_t> terms) {
        const auto end = std::ranges::lower_bound(terms, first + kGroup);
        left += terms.end() - end;
        return std::span(std::ranges::lower_bound(terms, first), end);
      };
      for (std::size_t i = 0; i < queries.size(); ++i) {
        fold_all<true, false>(columns, share(queries[i].plus), {}, sums[i]);
        fold_all<false, false>(columns, share(queries[i].minus), {}, sums[i]);
      }
    }
  }

 private:
  static HWY_INLINE U32 noise(U32 word, U32 ten_more) {
    return subtract(hn::PopulationCount(word) + hn::PopulationCount(ten_more), all(kNoiseBits));
  }

  // Writes the two noises, and then the ternary polynomial.
  static void sample(const Coin& coin, std::uint32_t* words) {
    std::uint32_t *e1 = words, *e2 = e1 + kN, *u = e2 + kN;
    chacha20(coin, {reinterpret_cast<std::uint8_t*>(words), 3 * sizeof(Poly)});
    for (int i = 0; i < kN; i += kWords) {
      const U32 rest = load(u + i), ten = all(0x3ff), twelve = hn::ShiftRight<20>(rest);
      store(noise(load(e1 + i), rest & ten), e1 + i);
      store(noise(load(e2 + i), hn::ShiftRight<10>(rest) & ten), e2 + i);
      store(subtract(hn::ShiftRight<12>(twelve + twelve + twelve + all(1)), all(1)), u + i);
    }
  }

  void times_secret(const Poly& transformed, std::uint32_t* spare, std::uint32_t* out) const {
    for (int i = 0; i < kN; i += kWords) {
      store(multiply(load(&transformed[i]), tables_->s, i), spare + i);
    }
    inverse(tables_->inverse, spare, out);
  }

  std::unique_ptr<const Wiped<Tables>> tables_;
};

}  // namespace faceveil::kernels::idface::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
