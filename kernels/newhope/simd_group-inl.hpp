// NewHope on one group at a time, all in the first-level cache.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_NEWHOPE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_NEWHOPE_INL
#undef FACEVEIL_SIMD_NEWHOPE_INL
#else
#define FACEVEIL_SIMD_NEWHOPE_INL
#endif

#include <cstring>

#include "kernels/common/keccak-inl.hpp"
#include "kernels/newhope/reference_poly.hpp"
#include "kernels/newhope/routines.hpp"
#include "kernels/newhope/simd_noise-inl.hpp"
#include "kernels/newhope/simd_ntt-inl.hpp"
#include "kernels/newhope/simd_pack-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

template <Set S>
class Cipher final : public CpuCipher {
 public:
  explicit Cipher(const Key& key) {
    using reference::operator*;
    const Poly one_nth(kSet.n, inverse(kSet.n));
    prepare(key.a, a_);
    prepare(key.b * one_nth, b_);
    prepare(key.s * one_nth, s_);
  }

  void encrypt(const GroupRange& run, const std::uint8_t* plain,
               std::uint8_t* sealed) const override {
    Wiped<Workspace> work{};
    for (std::size_t first = run.start; first < run.start + run.groups; first += kHashLanes) {
      const int count = hashed_together(run, first);
      hash_coins(run, first, count, plain, work);
      for (int i = 0; i < count; ++i) {
        encrypt_group(plain + (first + i) * kGroupBytes, work.coins[i],
                      sealed + (first + i) * kSealedBytes, work);
      }
    }
    wipe_stack();
  }

  std::uint32_t decrypt(const GroupRange& run, const std::uint8_t* sealed,
                        std::uint8_t* plain) const override {
    Wiped<Workspace> work{};
    U16 difference = hn::Zero(kU16);
    for (std::size_t first = run.start; first < run.start + run.groups; first += kHashLanes) {
      const int count = hashed_together(run, first);
      for (std::size_t g = first; g < first + count; ++g) {
        decrypt_group(sealed + g * kSealedBytes, plain + g * kGroupBytes, work);
      }
      hash_coins(run, first, count, plain, work);
      for (int i = 0; i < count; ++i) {
        encrypt_group(plain + (first + i) * kGroupBytes, work.coins[i], work.again, work);
        const std::uint8_t* given = sealed + (first + i) * kSealedBytes;
        for (std::size_t at = 0; at < kSealedBytes; at += 2 * kLanes) {
          difference |=
              hn::BitCast(kU16, hn::Load(kU8, work.again + at) ^ hn::LoadU(kU8, given + at));
        }
      }
    }
    hn::Store(hn::BitCast(kI16, difference), kI16, work.x);
    std::uint32_t mismatch = 0;
    for (int lane = 0; lane < kLanes; ++lane) mismatch |= work.x[lane];
    wipe_stack();
    return mismatch;
  }

 private:
  static constexpr Params kSet = params(S);
  static constexpr std::size_t kGroupBytes = kSet.group_bytes();
  static constexpr std::size_t kSealedBytes = kSet.sealed_bytes();
  static constexpr int kHashedWords = GroupRange::kPrefixWords + 1 + kGroupBytes / 8;

  using Rows = std::array<Factors, kSet.rows()>;

  struct Workspace {
    alignas(64) std::int16_t x[kSet.n];
    alignas(64) std::int16_t y[kSet.n];
    alignas(64) std::int16_t z[kSet.n];
    alignas(64) std::uint8_t again[kSealedBytes];
    alignas(64) std::uint64_t words[kHashedWords][kHashLanes];
    U64 state[25];
    Coin coins[kHashLanes];
  };

  static void prepare(const Poly& p, Rows& rows) {
    for (std::size_t i = 0; i < p.size(); ++i) rows[i / kColumns].set(i % kColumns, p[i]);
  }

  static HWY_INLINE I16 load(const std::int16_t* poly, int row, int column) {
    return hn::Load(kI16, poly + row * kColumns + column);
  }

  static int hashed_together(const GroupRange& run, std::size_t first) {
    return static_cast<int>(std::min<std::size_t>(kHashLanes, run.start + run.groups - first));
  }

  static HWY_NOINLINE void hash_coins(const GroupRange& run, std::size_t first, int count,
                                      const std::uint8_t* plain, Workspace& work) {
    for (int i = 0; i < GroupRange::kPrefixWords; ++i) {
      hn::Store(hn::Set(kU64, run.prefix[i]), kU64, work.words[i]);
    }
    hn::Store(hn::Iota(kU64, 0) + hn::Set(kU64, run.first_index + (first - run.start)), kU64,
              work.words[GroupRange::kPrefixWords]);
    for (int lane = 0; lane < kHashLanes; ++lane) {
      // Spare lanes repeat the last group.
      const std::uint8_t* message = plain + (first + std::min(lane, count - 1)) * kGroupBytes;
      for (std::size_t i = 0; i < kGroupBytes / 8; ++i) {
        std::memcpy(&work.words[GroupRange::kPrefixWords + 1 + i][lane], message + 8 * i, 8);
      }
    }
    shake256(work.words, kHashedWords, work.state);
    for (std::size_t i = 0; i < kCoinBytes / 8; ++i) {
      hn::Store(work.state[i], kU64, work.words[i]);
      for (int lane = 0; lane < kHashLanes; ++lane) {
        std::memcpy(&work.coins[lane][2 * i], &work.words[i][lane], 8);
      }
    }
  }

  HWY_NOINLINE HWY_FLATTEN void encrypt_group(const std::uint8_t* HWY_RESTRICT message,
                                              const Coin& coin, std::uint8_t* HWY_RESTRICT sealed,
                                              Workspace& work) const {
    noise<S>(coin, 0, work.x);
    ntt<kSet.n, kSet.k>(work.x, work.y);
    noise<S>(coin, 1, work.x);
    ntt<kSet.n, kSet.k>(work.x, work.z);
    // c1 = a∘e1 + e2, and b∘e1 while e1 is at hand.
    for_strips<kSet.rows()>([&](int row, int column) HWY_ATTR {
      pack_strip<kQBits>(sealed, row, column, [&]<int I>() HWY_ATTR {
        const I16 e1 = load(work.y, row + I, column);
        hn::Store(multiply(e1, b_[row + I], column), kI16, work.x + (row + I) * kColumns + column);
        return canonical(multiply(e1, a_[row + I], column) + load(work.z, row + I, column));
      });
    });

    inverse_ntt<kSet.n>(work.x, work.y);
    noise<S>(coin, 2, work.x);
    static_assert(kTransformedMax + kSet.k + kQ / 2 <= kLaneMax);
    for_strips<kSet.rows()>([&](int row, int column) HWY_ATTR {
      const I16 bits = hn::BitCast(kI16, hn::LoadU(kU8, message + word_offset<1>(row, column, 0)));
      pack_strip<kSet.c2_bits>(sealed + kSet.c1_bytes(), row, column, [&]<int I>() HWY_ATTR {
        const I16 m = hn::BroadcastSignBit(hn::ShiftLeft<15 - I>(bits)) & hn::Set(kI16, kQ / 2);
        return compress<kSet.c2_bits>(load(work.y, row + I, column) +
                                      load(work.x, row + I, column) + m);
      });
    });
  }

  HWY_NOINLINE HWY_FLATTEN void decrypt_group(const std::uint8_t* HWY_RESTRICT sealed,
                                              std::uint8_t* HWY_RESTRICT message,
                                              Workspace& work) const {
    static_assert((1 << kQBits) <= kTransformedMax && kReducedMax + kTransformedMax <= kLaneMax);
    for_strips<kSet.rows()>([&](int row, int column) HWY_ATTR {
      for_constants<16>([&]<int I>() HWY_ATTR {
        hn::Store(multiply(unpack<kQBits, I>(sealed, row, column), s_[row + I], column), kI16,
                  work.x + (row + I) * kColumns + column);
      });
    });
    inverse_ntt<kSet.n>(work.x, work.y);
    for_strips<kSet.rows()>([&](int row, int column) HWY_ATTR {
      pack_strip<1>(message, row, column, [&]<int I>() HWY_ATTR {
        const I16 c2 = unpack<kSet.c2_bits, I>(sealed + kSet.c1_bytes(), row, column);
        const I16 m = reduce(decompress<kSet.c2_bits>(c2) - load(work.y, row + I, column));
        return hn::ShiftRight<15>(hn::BitCast(kU16, hn::Set(kI16, kQ / 4) - hn::Abs(m)));
      });
    });
  }

  Rows a_{};
  Rows b_{};         // divided by n, as is s
  Wiped<Rows> s_{};  // zero in a key that only encrypts
};

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
