// Kyber and Saber on as many templates at a time as a vector has slots.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_TEMPLATES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_TEMPLATES_INL
#undef FACEVEIL_SIMD_TEMPLATES_INL
#else
#define FACEVEIL_SIMD_TEMPLATES_INL
#endif

#include <array>
#include <cstring>
#include <optional>

#include "kernels/common/keccak-inl.hpp"
#include "kernels/mlwe/reference.hpp"
#include "kernels/mlwe/simd_coding-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE {

// Rows of small or centred polynomials, ready to be multiplied by a vector: modulo q for Kyber, and
// over the integers for Saber. The vector is within InputMax, and Saber's results within ResultMax.
template <ModuleSet S, int InputMax, int ResultMax>
class Multiplier {
  static constexpr ModuleParams kSet = params(S);

 public:
  struct Work {
    Rings transformed[kSet.saber ? 2 : 1][kSet.rank];
    Rings residues[kSet.saber ? 2 : 1];
  };

  explicit Multiplier(std::span<const std::int16_t> polys)
      : first_(Prime<kKyberQ>::prepare_key(polys)) {
    if constexpr (kSet.saber) second_ = Prime<kSecondPrime>::prepare_key(polys);
  }

  // Sets polynomial k of the vector.
  template <class GetRow>
  HWY_INLINE static void load(int k, Work& work, GetRow get) {
    Rings& plain = work.transformed[0][k];
    for (int row = 0; row < kRingRows; ++row) plain.row[row] = get(row);
    if constexpr (kSet.saber) transform<kSecondPrime>(plain, work.transformed[1][k]);
    transform<kKyberQ>(plain, plain);
  }

  // Multiplies the vector by one row of the key.
  HWY_INLINE void multiply(int key_row, bool whole, Work& work) const {
    const int at = key_row * kSet.rank * kRingRows;
    // Kyber leaves room to add a value within q / 2 + 3.
    constexpr int kLimit = kSet.saber ? kResidueMax : 32767 - kKyberQ / 2 - 3;
    dot<kKyberQ, kSet.rank, InputMax, kLimit>(work.transformed[0], &first_[at], whole,
                                              work.residues[0]);
    if constexpr (kSet.saber) {
      dot<kSecondPrime, kSet.rank, InputMax, kLimit>(work.transformed[1], &second_[at], whole,
                                                     work.residues[1]);
    }
  }

  HWY_INLINE static I16 result(const Work& work, int row) {
    if constexpr (kSet.saber) {
      return lift<ResultMax>(work.residues[0].row[row], work.residues[1].row[row]);
    } else {
      return work.residues[0].row[row];
    }
  }

 private:
  SecretVector<KeyRow> first_, second_;
};

template <ModuleSet S>
class TemplateCipher final : public CpuTemplateCipher {
  static constexpr ModuleParams kSet = params(S);
  static constexpr NoiseLayout kNoise{kSet};
  static constexpr std::size_t kSealed = kSet.ciphertext_bytes();
  static constexpr int kUMax = kSet.saber ? 1 << (kSaberPBits - 1) : kKyberQ / 2 + 1;

  // One input bound for both lets them share their code.
  using Public = Multiplier<S, kUMax, largest_product(kSet, 1 << (kSaberQBits - 1))>;
  using Secret = Multiplier<S, kUMax, largest_product(kSet, kUMax)>;

 public:
  explicit TemplateCipher(const ModuleKey& key)
      : public_(reference::public_coefficients(key)),
        secret_(reference::secret_coefficients(key)) {}

  void run(const TemplateBatch& batch) const override {
    if (batch.work == TemplateWork::Subtract) return subtract(batch);
    batch.decrypts() ? decrypt(batch) : encrypt(batch);
    wipe_stack();
  }

  void hamming(const TemplateShape& shape, const std::uint8_t* probe, const std::uint8_t* rows,
               std::size_t count, std::uint32_t* distances) const override {
    constexpr hn::CappedTag<std::uint8_t, kBlockBytes> kBytes;
    constexpr hn::Repartition<std::uint64_t, decltype(kBytes)> kWords;
    const std::size_t each = shape.plain_bytes();
    for (std::size_t row = 0; row < count; ++row, rows += each) {
      auto ones = hn::Zero(kWords);
      for (std::size_t at = 0; at < each; at += hn::MaxLanes(kBytes)) {
        ones += hn::PopulationCount(
            hn::BitCast(kWords, hn::LoadU(kBytes, probe + at) ^ hn::LoadU(kBytes, rows + at)));
      }
      distances[row] = hn::GetLane(hn::SumOfLanes(kWords, ones));
    }
  }

 private:
  struct Encryption {
    Slot<8 * kNoise.words()> noise[kHashLanes];
    Slot<kBlockBytes> message[kSlots];
    Slot<kSealed> sealed[kSlots];
    typename Public::Work product;
    U64 state[25];
    HWY_ALIGN std::uint64_t words[kNoise.rate_words][kHashLanes];
  };

  struct Decryption {
    Slot<kSealed> sealed[kSlots];
    Slot<kBlockBytes> plain[kSlots];
    typename Secret::Work product;
  };

  static void subtract(const TemplateBatch& batch) {
    for (std::size_t i = 0; i < batch.count; ++i) {
      const TemplateBatch one = batch.part(i, 1);
      for (std::size_t at = 0; at < batch.shape.sealed_bytes(); at += kSealed) {
        subtract_block<S>(one.first + at, one.second + at, one.out + at);
      }
    }
  }

  HWY_NOINLINE void encrypt(const TemplateBatch& batch) const {
    Wiped<Encryption> work{};
    const std::size_t blocks = batch.count * batch.shape.blocks();
    for (std::size_t first = 0; first < blocks; first += kSlots) {
      if (first % kHashLanes == 0) {
        squeeze_noise(batch.second + first * kModuleSeedBytes,
                      std::min<std::size_t>(kHashLanes, blocks - first), work);
      }
      const std::size_t used = std::min<std::size_t>(kSlots, blocks - first);
      for (std::size_t i = 0; i < used; ++i) {
        std::memcpy(work.message[i].bytes, batch.first + (first + i) * kBlockBytes, kBlockBytes);
      }
      encrypt_slots(work.noise + first % kHashLanes, work);
      for (std::size_t i = 0; i < used; ++i) {
        std::memcpy(batch.out + (first + i) * kSealed, work.sealed[i].bytes, kSealed);
      }
    }
  }

  static void squeeze_noise(const std::uint8_t* coins, std::size_t count, Encryption& work) {
    constexpr int kCoinWords = kModuleSeedBytes / 8;
    U64 seed[kCoinWords];
    for (int word = 0; word < kCoinWords; ++word) {
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(&work.words[0][i], coins + i * kModuleSeedBytes + 8 * word, 8);
      }
      seed[word] = hn::Load(kU64, work.words[0]);
    }
    for (int stream = 0; stream < kNoise.streams; ++stream) {
      for (int i = 0; i < 25; ++i) work.state[i] = i < kCoinWords ? seed[i] : hn::Zero(kU64);
      work.state[kCoinWords] = hn::Set(kU64, kNoise.suffix(stream));
      work.state[kNoise.rate_words - 1] = hn::Set(kU64, kShakePadEnd);
      const int end = kNoise.start_of_stream(stream + 1);
      for (int at = kNoise.start_of_stream(stream); at < end; at += kNoise.rate_words) {
        keccak(work.state);
        const int words = std::min(kNoise.rate_words, end - at);
        for (int word = 0; word < words; ++word)
          hn::Store(work.state[word], kU64, work.words[word]);
        for (int word = 0; word < words; ++word) {
          FACEVEIL_UNROLL
          for (int i = 0; i < kHashLanes; ++i) {
            std::memcpy(work.noise[i].bytes + 8 * (at + word), &work.words[word][i], 8);
          }
        }
      }
    }
  }

  template <int Eta, class Noise>
  HWY_INLINE static I16 noise_row(const Noise* noise, int poly, int row) {
    return binomial_row<Eta>(gather(noise, 8 * kNoise.start_of_poly(poly) + 2 * Eta * row));
  }

  template <class Noise>
  void encrypt_slots(const Noise* noise, Encryption& work) const {
    for (int k = 0; k < kSet.rank; ++k) {
      Public::load(k, work.product,
                   [&](int row) HWY_ATTR { return noise_row<kSet.eta>(noise, k, row); });
    }
    for (int k = 0; k < kSet.rank; ++k) {
      finish<kSet.u_bits, kSaberQBits>(k, noise, work, [](int) HWY_ATTR { return hn::Zero(kI16); });
    }
    finish<kSet.v_bits, kSaberPBits>(kSet.rank, noise, work, [&](int row) HWY_ATTR {
      const I16 set = hn::ShiftRight<15>(unpack_row<1>(gather(work.message, row)));
      return set & hn::Set(kI16, kSet.saber ? 1 << (kSaberPBits - 1) : kKyberQ / 2 + 1);
    });
  }

  // Polynomial k of the ciphertext. Saber rounds it to Bits from FromBits.
  template <int Bits, int FromBits, class Noise, class GetMessage>
  HWY_INLINE void finish(int k, const Noise* noise, Encryption& work, GetMessage message) const {
    public_.multiply(k, true, work.product);
    for (int row = 0; row < kRingRows; ++row) {
      I16 x = Public::result(work.product, row) + message(row);
      if constexpr (kSet.saber) {
        x = hn::ShiftRight<FromBits - Bits>(x + hn::Set(kI16, kSaberH1)) &
            hn::Set(kI16, (1 << Bits) - 1);
      } else {
        x = kyber_compress<Bits>(x + noise_row<kKyberEta2>(noise, kSet.rank + k, row));
      }
      scatter(pack_row<Bits>(x), work.sealed, k * kBlockBytes * kSet.u_bits + row * Bits);
    }
  }

  HWY_NOINLINE void decrypt(const TemplateBatch& batch) const {
    Wiped<Decryption> work{};
    const std::uint32_t blocks = batch.shape.blocks();
    // For a whole block, and for the last.
    alignas(16) std::uint8_t live[2][kBlockBytes];
    for (int i = 0; i < int{kBlockBytes}; ++i) {
      live[0][i] = 0xff;
      live[1][i] = (1 << std::clamp(batch.shape.live_bits(blocks - 1) - 8 * i, 0, 8)) - 1;
    }

    for (std::size_t first = 0; first < batch.count; first += kSlots) {
      const TemplateBatch some = batch.part(first, kSlots);
      U64 ones = hn::Zero(kU64);
      for (std::uint32_t block = 0; block < blocks; ++block) {
        stage(some, block, work);
        const bool whole = batch.shape.live_bits(block) > kDegree / 2;
        multiply_by_secret(whole, upcoming(batch, (first + kSlots) * blocks + block * kSlots),
                           work);
        for (int half = 0; half < 2; ++half) {
          U64 bits = half == 0 || whole ? decode_half(half, batch.h2(), work) : hn::Zero(kU64);
          bits &= hn::BitCast(kU64, hn::LoadDup128(kU8, live[block == blocks - 1] + 16 * half));
          ones += hn::PopulationCount(bits);
          if (batch.work == TemplateWork::Decrypt) scatter(bits, work.plain, 16 * half);
        }
        for (std::size_t i = 0; batch.work == TemplateWork::Decrypt && i < some.count; ++i) {
          std::memcpy(some.out + (i * blocks + block) * kBlockBytes, work.plain[i].bytes,
                      kBlockBytes);
        }
      }
      if (batch.work == TemplateWork::Decrypt) continue;
      scatter(ones + hn::Shuffle01(ones), work.plain, 0);
      for (std::size_t i = 0; i < some.count; ++i)
        std::memcpy(some.out + 4 * i, work.plain[i].bytes, 4);
    }
  }

  // Puts that block of each template, or of each difference, in its slot.
  HWY_INLINE static void stage(const TemplateBatch& some, std::uint32_t block, Decryption& work) {
    for (std::size_t i = 0; i < some.count; ++i) {
      const std::size_t at = (i * some.shape.blocks() + block) * kSealed;
      if (some.work == TemplateWork::Compare) {
        subtract_block<S>(some.first + (some.one_first ? block * kSealed : at), some.second + at,
                          work.sealed[i].bytes);
      } else {
        std::memcpy(work.sealed[i].bytes, some.first + at, kSealed);
      }
    }
  }

  // A batch seldom fits the cache, and its subtraction would wait for memory. So while the
  // multipliers are busy, kSlots blocks of each operand are fetched for a later turn.
  using Upcoming = std::array<const std::uint8_t*, 2>;

  // From that block of the batch on; nothing near its end.
  static std::optional<Upcoming> upcoming(const TemplateBatch& batch, std::size_t block) {
    if (block + kSlots > batch.count * batch.shape.blocks()) return std::nullopt;
    const bool compares = batch.work == TemplateWork::Compare;
    const std::uint8_t* rows = (compares ? batch.second : batch.first) + block * kSealed;
    return Upcoming{rows, compares && !batch.one_first ? batch.first + block * kSealed : rows};
  }

  HWY_INLINE void multiply_by_secret(bool whole, std::optional<Upcoming> next,
                                     Decryption& work) const {
    constexpr std::size_t kStep = kSlots * kSealed / (kSet.rank * kRingRows);
    for (int k = 0; k < kSet.rank; ++k) {
      Secret::load(k, work.product, [&](int row) HWY_ATTR {
        if (next) {
          for (const std::uint8_t* from : *next)
            __builtin_prefetch(from + (k * kRingRows + row) * kStep, 0, 2);
        }
        const I16 u =
            unpack_row<kSet.u_bits>(gather(work.sealed, (k * kRingRows + row) * kSet.u_bits));
        return kSet.saber ? hn::ShiftRight<16 - kSet.u_bits>(u) : kyber_decompress<kSet.u_bits>(u);
      });
    }
    secret_.multiply(0, whole, work.product);
  }

  // 128 bits of each slot's message.
  HWY_INLINE static U64 decode_half(int half, int h2, const Decryption& work) {
    constexpr int kBits = kSet.v_bits, kRowsPerLoad = kBits <= 4 ? 4 : 2;
    U16 columns = hn::Zero(kU16);
    for_constants<16>([&]<int I>() HWY_ATTR {
      constexpr int kSkipped = I % kRowsPerLoad;
      const int row = 16 * half + I;
      const I16 v = unpack_row<kBits, kSkipped * kBits>(
          gather(work.sealed, kSet.u_bytes() + (row - kSkipped) * kBits));
      const I16 product = Secret::result(work.product, row);
      const U16 phase =
          hn::BitCast(kU16, kSet.saber ? product + hn::Set(kI16, h2) -
                                             hn::ShiftRight<16 - kSaberPBits>(top_bits<kBits>(v))
                                       : kyber_phase(kyber_decompress<kBits>(v) - product));
      const U16 moved = I < 9 ? hn::ShiftRight<std::max(9 - I, 0)>(phase)
                              : hn::ShiftLeft<std::max(I - 9, 0)>(phase);
      columns = hn::OrAnd(columns, moved, hn::Set(kU16, 1 << I));
    });
    return transpose_bits(columns);
  }

  Public public_;
  Secret secret_;
};

}  // namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
