// A tile of a level: its pixels, shrunk and summed in one pass, and the contrast of its windows.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_HAAR_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_HAAR_TILE_INL
#undef FACEVEIL_SIMD_HAAR_TILE_INL
#else
#define FACEVEIL_SIMD_HAAR_TILE_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "kernels/common/simd_targets.hpp"
#include "kernels/haar/cascade.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::haar::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A block is 16 bytes of a vector.
inline constexpr hn::CappedTag<std::int32_t, 16> kI32;
inline constexpr hn::Repartition<std::uint32_t, decltype(kI32)> kU32;
inline constexpr hn::Repartition<std::uint16_t, decltype(kI32)> kU16;
inline constexpr hn::Repartition<std::uint8_t, decltype(kI32)> kU8;
inline constexpr hn::Repartition<float, decltype(kI32)> kF32;
using I32 = hn::Vec<decltype(kI32)>;
using F32 = hn::Vec<decltype(kF32)>;
using U16 = hn::Vec<decltype(kU16)>;
inline constexpr int kLanes = hn::MaxLanes(kI32);

// A tile's size in windows. Its tables stay in the second-level cache, and have one pitch for every
// picture, so that offsets are worked out once.
inline constexpr int kTileColumns = 128, kTileRows = 64;
inline constexpr int kPitch = kTileColumns + kMaxWindow;
inline constexpr int kPlane = kPitch * (kTileRows + kMaxWindow / 2 + 1);

// Window (column, row) has the place row * kPitch + column, and the sum at its corner (x, y) lies
// this far from it. At step 2, odd and even rows and columns make four planes, so that a vector of
// neighbouring windows is still one load.
constexpr int corner_offset(int step, int x, int y) {
  return step == 1 ? y * kPitch + x : (y % 2 * 2 + x % 2) * kPlane + y / 2 * kPitch + x / 2;
}
static_assert(4 * kPlane <= 1 << 16, "offsets are 16 bits");

// A vector whose blocks come from base + starts[0], base + starts[Skip] and so on.
template <int Skip, class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* base, const int* starts) {
  constexpr int kCount = hn::MaxLanes(D()) * sizeof(T) / 16;
  if constexpr (kCount == 1) {
    return hn::LoadU(d, base + *starts);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks<Skip>(half, base, starts + Skip * kCount / 2),
                       load_blocks<Skip>(half, base, starts));
  }
}

template <int Distance = 1>
HWY_INLINE I32 running_sum(I32 v) {
  if constexpr (Distance == kLanes) {
    return v;
  } else {
    const I32 from = hn::Iota(kI32, -Distance);
    const I32 moved =
        hn::TableLookupLanes(v, hn::IndicesFromVec(kI32, from & hn::Set(kI32, kLanes - 1)));
    return running_sum<2 * Distance>(v + hn::IfThenElseZero(from > hn::Set(kI32, -1), moved));
  }
}

HWY_INLINE I32 last_lane(I32 v) {
  return hn::TableLookupLanes(v, hn::IndicesFromVec(kI32, hn::Set(kI32, kLanes - 1)));
}

// Makes up to kPitch of a level's columns from a picture's rows.
class Resampler {
 public:
  // Columns first, first + step and so on. Those beyond the level repeat its last one.
  void aim(const Band& band, int first, int count) {
    const Picture& picture = band.picture;
    by_shuffle_ = picture.width >= 16;
    for (int i = 0; i < count; ++i) {
      const int column = std::min(first + i * band.level.step, band.level.width - 1);
      const Tap tap = taps_[i] = haar::tap(column, picture.width, band.level.width);
      if (i % 4 == 0) starts_[i / 4] = std::min(tap.first, picture.width - 16);
      const int start = starts_[i / 4];
      by_shuffle_ &= tap.second - start < 16;
      // A byte of 0x80 picks zero.
      picks_[i] = 0x8000'8000U | (tap.first - start) | (tap.second - start) << 16;
      weights_[i] = tap.weight;
    }
  }

  // sample, for columns i to i + kLanes - 1.
  HWY_INLINE I32 sample(const std::uint8_t* upper, const std::uint8_t* lower, int weight,
                        int i) const {
    // At most 255 * 256, so the left and right pixels blend side by side in 16 bits.
    const auto both = hn::BitCast(kU32, pairs(upper, i) * hn::Set(kU16, 256 - weight) +
                                            pairs(lower, i) * hn::Set(kU16, weight));
    const I32 left = hn::BitCast(kI32, both & hn::Set(kU32, 0xffff));
    const I32 right = hn::BitCast(kI32, hn::ShiftRight<16>(both));
    return hn::ShiftRight<16>(hn::ShiftLeft<8>(left) + hn::Set(kI32, 1 << 15) +
                              (right - left) * hn::Load(kI32, weights_ + i));
  }

 private:
  // In each lane, the two source pixels of a column.
  HWY_INLINE U16 pairs(const std::uint8_t* row, int i) const {
    if (HWY_LIKELY(by_shuffle_)) {
      return hn::BitCast(kU16, hn::TableLookupBytesOr0(load_blocks<1>(kU8, row, starts_ + i / 4),
                                                       hn::Load(kU32, picks_ + i)));
    }
    alignas(64) std::uint32_t lanes[kLanes];
    for (int k = 0; k < kLanes; ++k) {
      lanes[k] = row[taps_[i + k].first] | row[taps_[i + k].second] << 16;
    }
    return hn::BitCast(kU16, hn::Load(kU32, lanes));
  }

  alignas(64) std::uint32_t picks_[kPitch];
  alignas(64) std::int32_t weights_[kPitch];
  int starts_[kPitch / 4];
  Tap taps_[kPitch];
  // Whether every four columns lie within 16 source pixels, as they do up to a scale of 4.6.
  bool by_shuffle_;
};

struct Extent {
  int column, row, columns, rows;  // in windows
};

class Tile {
 public:
  // For windows of up to this size.
  void fill(const Band& band, const Extent& extent, int width, int height) {
    step_ = band.level.step;
    step_ == 1 ? integrate<1>(band, extent, width, height)
               : integrate<2>(band, extent, width, height);
  }

  // Fills contrasts() for windows of this size.
  void measure(const Extent& extent, int width, int height) {
    const int corners[4] = {corner_offset(step_, 1, 1), corner_offset(step_, width - 1, height - 1),
                            corner_offset(step_, width - 1, 1),
                            corner_offset(step_, 1, height - 1)};
    const auto inside = [&](const std::int32_t* at) HWY_ATTR {
      return hn::LoadU(kI32, at + corners[0]) + hn::LoadU(kI32, at + corners[1]) -
             hn::LoadU(kI32, at + corners[2]) - hn::LoadU(kI32, at + corners[3]);
    };
    const int inner = inner_pixels(width, height);
    for (int row = 0; row < extent.rows; ++row) {
      for (int place = row * kPitch; place < row * kPitch + extent.columns; place += kLanes) {
        const F32 squared = spread(inside(sums_ + place), inside(squares_ + place), inner);
        hn::Store(hn::Sqrt(squared), kF32, contrasts_ + place);
      }
    }
  }

  int step() const { return step_; }
  // Modulo 2^16.
  const std::uint16_t* sums() const { return short_sums_; }
  const float* contrasts() const { return contrasts_; }

 private:
  // float(inner * squares - sum^2), rounded once although it takes up to 34 bits. With the sum as
  // 256 a + b and the squares as 65536 c + d, it is 65536 high + low; both parts are made small
  // enough for a float to hold, and a fused multiply-add gives the same, as the product is exact.
  static HWY_INLINE F32 spread(I32 sum, I32 squares, int inner) {
    const I32 n = hn::Set(kI32, inner), low_half = hn::Set(kI32, 0xffff);
    const I32 a = hn::ShiftRight<8>(sum), b = sum & hn::Set(kI32, 0xff);
    const I32 low = n * (squares & low_half) - b * (sum + hn::ShiftLeft<8>(a));  // within 2^27
    const I32 high = n * hn::ShiftRight<16>(squares) - a * a + hn::ShiftRight<16>(low);
    return hn::MulAdd(hn::ConvertTo(kF32, high), hn::Set(kF32, 65536),
                      hn::ConvertTo(kF32, low & low_half));
  }

  // Adds a row's running sums to the table's row above. A lane holds Step neighbouring values.
  template <int Step>
  static HWY_INLINE void accumulate(const I32 (&values)[Step], I32& before,
                                    const std::int32_t* above, std::int32_t* below) {
    I32 own = values[0];
    if constexpr (Step == 2) own += values[1];
    const I32 through = running_sum(own);
    I32 left = before + through - own;
    before += last_lane(through);
    for (int k = 0; k < Step; ++k) {
      hn::Store(hn::Load(kI32, above + k * kPlane) + left, kI32, below + k * kPlane);
      left += values[k];
    }
  }

  template <int Step>
  void integrate(const Band& band, const Extent& extent, int width, int height) {
    const int count = hwy::RoundUpTo(extent.columns + width / Step, kLanes);
    for (int k = 0; k < Step; ++k) {
      resamplers_[k].aim(band, extent.column * Step + k, count);
      std::fill_n(sums_ + k * kPlane, count, 0);
      std::fill_n(short_sums_ + k * kPlane, count, 0);
      std::fill_n(squares_ + k * kPlane, count, 0);
    }
    const Picture& picture = band.picture;
    const int top = extent.row * Step;
    const int rows = std::min((extent.rows - 1) * Step + height, band.level.height - top);
    for (int y = 0; y < rows; ++y) {
      const Tap tap = haar::tap(top + y, picture.height, band.level.height);
      const std::uint8_t* upper = picture.pixels + tap.first * picture.stride;
      const std::uint8_t* lower = picture.pixels + tap.second * picture.stride;
      const int above = corner_offset(Step, 0, y), below = corner_offset(Step, 0, y + 1);
      I32 sum = hn::Zero(kI32), sum_of_squares = sum;
      for (int i = 0; i < count; i += kLanes) {
        I32 pixels[Step], squares[Step];
        for (int k = 0; k < Step; ++k) {
          pixels[k] = resamplers_[k].sample(upper, lower, tap.weight, i);
          const auto narrow = hn::BitCast(kU16, pixels[k]);
          squares[k] = hn::BitCast(kI32, narrow * narrow);
        }
        accumulate(pixels, sum, sums_ + above + i, sums_ + below + i);
        accumulate(squares, sum_of_squares, squares_ + above + i, squares_ + below + i);
        for (int k = 0; k < Step; ++k) {
          const hn::Rebind<std::uint16_t, decltype(kI32)> half;
          const int place = below + k * kPlane + i;
          const auto wide = hn::BitCast(kU32, hn::Load(kI32, sums_ + place));
          hn::Store(hn::TruncateTo(half, wide), half, short_sums_ + place);
        }
      }
    }
  }

  // Lanes beyond a tile's last window read what earlier tiles left, and are masked out.
  alignas(64) std::int32_t sums_[4 * kPlane];
  alignas(64) std::int32_t squares_[4 * kPlane];
  alignas(64) std::uint16_t short_sums_[4 * kPlane];
  alignas(64) float contrasts_[kPitch * kTileRows];
  Resampler resamplers_[2];
  int step_;
};

}  // namespace faceveil::kernels::haar::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
