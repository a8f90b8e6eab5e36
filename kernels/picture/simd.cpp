// Samples pass through vectors of words. Interleaved ones are stored with their neighbours as those
// were, and a row's last sample is never in a vector, so that nothing past it is touched.
#include <cstring>

#include "kernels/picture/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/picture/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/common/simd_targets.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::picture::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<std::uint16_t> kWords;
constexpr hn::RebindToSigned<decltype(kWords)> kSigned;
constexpr hn::Rebind<std::uint8_t, decltype(kWords)> kNarrow;
constexpr hn::Repartition<std::uint8_t, decltype(kWords)> kPairs;
using Words = hn::Vec<decltype(kWords)>;

HWY_INLINE Words load(const Samples& samples, const std::uint8_t* at) {
  if (samples.step == 1) return hn::PromoteTo(kWords, hn::LoadU(kNarrow, at));
  Words words = hn::BitCast(kWords, hn::LoadU(kPairs, at)), others;
  if (!samples.wide) return hn::And(words, hn::Set(kWords, 255));
  if (samples.step == 4) {
    hn::LoadInterleaved2(kWords, reinterpret_cast<const std::uint16_t*>(at), words, others);
  }
  return hn::ShiftRightSame(words, samples.shift);
}

HWY_INLINE void store(const Samples& samples, std::uint8_t* at, Words words) {
  if (samples.step == 1) {
    return hn::StoreU(hn::DemoteTo(kNarrow, hn::BitCast(kSigned, words)), kNarrow, at);
  }
  words = hn::ShiftLeftSame(words, samples.shift);
  if (samples.step == 4) {
    auto* pairs = reinterpret_cast<std::uint16_t*>(at);
    Words old, others;
    hn::LoadInterleaved2(kWords, pairs, old, others);
    return hn::StoreInterleaved2(words, others, kWords, pairs);
  }
  if (!samples.wide) {
    words = hn::OrAnd(words, hn::BitCast(kWords, hn::LoadU(kPairs, at)), hn::Set(kWords, 0xFF00));
  }
  hn::StoreU(hn::BitCast(kPairs, words), kPairs, at);
}

}  // namespace

void copy(const Copy& given, const std::uint8_t* source, std::uint8_t* target) {
  const Copy job = given;  // which no store can change
  const int lanes = static_cast<int>(hn::Lanes(kWords));
  for (int y = 0; y < job.height; ++y) {
    if (job.from.step == 1 && job.to.step == 1) {
      std::memcpy(target + job.to.at(0, y), source + job.from.at(0, y), job.width);
      continue;
    }
    int x = 0;
    for (; x + lanes < job.width; x += lanes) {
      Words words = load(job.from, source + job.from.at(x, y));
      if (job.from.wide != job.to.wide) {
        words =
            hn::ShiftRight<2>(hn::Add(hn::Min(words, hn::Set(kWords, 1020)), hn::Set(kWords, 2)));
      }
      store(job.to, target + job.to.at(x, y), words);
    }
    for (; x < job.width; ++x) job.to.store(target, x, y, job.value_at(source, x, y));
  }
}

void fill(const Fill& given, std::uint8_t* target) {
  const Fill job = given;
  const int lanes = static_cast<int>(hn::Lanes(kWords));
  const Words words = hn::Set(kWords, job.value);
  for (int y = 0; y < job.height; ++y) {
    int x = 0;
    for (; x + lanes < job.width; x += lanes) store(job.to, target + job.to.at(x, y), words);
    for (; x < job.width; ++x) job.to.store(target, x, y, job.value);
  }
}

}  // namespace faceveil::kernels::picture::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace faceveil::kernels::picture {

void copy_on_cpu(InstructionSet set, const Copy& job, const std::uint8_t* source,
                 std::uint8_t* target) {
  using namespace simd;
  FACEVEIL_DISPATCH(set, copy)(job, source, target);
}

void fill_on_cpu(InstructionSet set, const Fill& job, std::uint8_t* target) {
  using namespace simd;
  FACEVEIL_DISPATCH(set, fill)(job, target);
}

}  // namespace faceveil::kernels::picture
#endif
