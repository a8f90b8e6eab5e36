// The rows of a view, as floats.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_YUNET_VIEW_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_YUNET_VIEW_INL
#undef FACEVEIL_YUNET_VIEW_INL
#else
#define FACEVEIL_YUNET_VIEW_INL
#endif

#include "kernels/yunet/simd_rows-inl.hpp"
#include "kernels/yunet/view.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::yunet::simd::HWY_NAMESPACE {

inline constexpr hn::Rebind<std::int32_t, decltype(kF32)> kI32;
inline constexpr hn::Rebind<std::uint8_t, decltype(kF32)> kBytes;
using I32 = hn::Vec<decltype(kI32)>;

// Row `y` of what a view shows of a plane; `count` is a multiple of 16.
HWY_NOINLINE inline void sample_row(const Plane& plane, int y, int count,
                                    std::int32_t* HWY_RESTRICT out) {
  const bool copies = std::abs(plane.across_x) == kOne && plane.across_y == 0 &&
                      ((plane.x_at(0, y) | plane.y_at(0, y)) & 0xff00) == 0;
  const I32 lane = hn::Iota(kI32, 0), byte = hn::Set(kI32, 255);
  const I32 steps_x = lane * hn::Set(kI32, plane.across_x),
            steps_y = lane * hn::Set(kI32, plane.across_y);
  for (int x = 0; x < count; x += kFloats) {
    const int u = plane.x_at(x, y), v = plane.y_at(x, y), last = x + kFloats - 1;
    const int left = std::min(u, plane.x_at(last, y)) >> 16,
              right = std::max(u, plane.x_at(last, y)) >> 16;
    const auto [top, bottom] = std::minmax({v >> 16, plane.y_at(last, y) >> 16});
    // A gather reads four bytes of two rows.
    if (left >= 0 && top >= 0 && right + (copies ? 0 : 3) < plane.width &&
        bottom + (copies ? 0 : 1) < plane.height) {
      if (copies) {
        const I32 some = hn::PromoteTo(
            kI32, hn::LoadU(kBytes, plane.pixels + std::ptrdiff_t{top} * plane.stride + left));
        hn::StoreU(plane.across_x > 0 ? some : hn::Reverse(kI32, some), kI32, out + x);
        continue;
      }
      const I32 us = hn::Set(kI32, u) + steps_x, vs = hn::Set(kI32, v) + steps_y;
      const auto mix = [&](I32 a, I32 b, I32 position) HWY_ATTR {
        return hn::ShiftLeft<8>(a) + (b - a) * (hn::ShiftRight<8>(position) & byte);
      };
      const auto gathered = [&](const std::uint8_t* row) HWY_ATTR {
        const I32 offsets =
            hn::ShiftRight<16>(vs) * hn::Set(kI32, plane.stride) + hn::ShiftRight<16>(us);
        const I32 pair =
            hn::GatherOffset(kI32, reinterpret_cast<const std::int32_t*>(row), offsets);
        return mix(pair & byte, hn::ShiftRight<8>(pair) & byte, us);
      };
      // Gathers are slow. Pixels that lie close together in one row can be permuted instead.
      const auto permuted = [&](const std::uint8_t* row) HWY_ATTR {
        const I32 places = hn::ShiftRight<16>(us) - hn::Set(kI32, left);
        const auto order = hn::IndicesFromVec(kI32, places & hn::Set(kI32, kFloats - 1));
        const auto pick = [&](const std::uint8_t* from) HWY_ATTR {
          return hn::IfThenElse(
              places < hn::Set(kI32, kFloats),
              hn::TableLookupLanes(hn::PromoteTo(kI32, hn::LoadU(kBytes, from)), order),
              hn::TableLookupLanes(hn::PromoteTo(kI32, hn::LoadU(kBytes, from + kFloats)), order));
        };
        return mix(pick(row), pick(row + 1), us);
      };
      const std::uint8_t* row = plane.pixels + std::ptrdiff_t{top} * plane.stride + left;
      const I32 mixed =
          top == bottom && right - left < 2 * kFloats && left + 2 * kFloats < plane.width
              ? mix(permuted(row), permuted(row + plane.stride), vs)
              : mix(gathered(plane.pixels), gathered(plane.pixels + plane.stride), vs);
      hn::StoreU(hn::ShiftRight<16>(mixed + hn::Set(kI32, kOne / 2)), kI32, out + x);
    } else if (bottom < -1 || top >= plane.height ||
               (!plane.wraps && (right < -1 || left >= plane.width))) {
      hn::StoreU(hn::Set(kI32, kBlank), kI32, out + x);
    } else {
      for (int i = x; i <= last; ++i) {
        out[i] = sample(plane, i, y, [&](int column, int row) {
          return plane.pixels[std::ptrdiff_t{row} * plane.stride + column];
        });
      }
    }
  }
}

// Makes a view's rows in order.
class ViewRows {
 public:
  static std::size_t scratch_words(int width) { return std::size_t{4} * width; }

  ViewRows(const View& view, std::int32_t* scratch)
      : view_(view),
        luma_(scratch),
        u_(luma_ + view.width),
        v_(u_ + view.width),
        half_(v_ + view.width) {}

  // The rows of B, G and R lie `pitch` apart.
  void make(int y, float* HWY_RESTRICT out, std::ptrdiff_t pitch) const {
    const auto store = [&](int colour, int x, I32 level) HWY_ATTR {
      hn::Store(hn::ConvertTo(kF32, level), kF32, out + colour * pitch + x);
    };
    if (view_.colours == Colours::Bgr) {
      const std::uint8_t* row = view_.planes[0].pixels + std::ptrdiff_t{y} * view_.planes[0].stride;
      for (int x = 0; x < view_.width; x += kFloats, row += std::ptrdiff_t{3} * kFloats) {
        hn::Vec<decltype(kBytes)> blue, green, red;
        hn::LoadInterleaved3(kBytes, row, blue, green, red);
        store(0, x, hn::PromoteTo(kI32, blue));
        store(1, x, hn::PromoteTo(kI32, green));
        store(2, x, hn::PromoteTo(kI32, red));
      }
      return;
    }
    sample_row(view_.planes[0], y, view_.width, luma_);
    if (y % 2 == 0) {
      doubled_chroma(view_.planes[1], y / 2, u_);
      doubled_chroma(view_.planes[2], y / 2, v_);
    }
    const ColourMatrix m = ColourMatrix::of(view_.colours);
    const auto all = [](int value) HWY_ATTR { return hn::Set(kI32, value); };
    for (int x = 0; x < view_.width; x += kFloats) {
      const I32 grey = (hn::LoadU(kI32, luma_ + x) - all(m.black)) * all(m.luma) + all(kOne / 2);
      const I32 u = hn::LoadU(kI32, u_ + x), v = hn::LoadU(kI32, v_ + x);
      const auto level = [&](I32 tint) HWY_ATTR {
        return hn::Min(hn::Max(hn::ShiftRight<16>(grey + tint), all(0)), all(255));
      };
      store(0, x, level(u * all(m.blue_u)));
      store(1, x, level(u * all(m.green_u) + v * all(m.green_v)));
      store(2, x, level(v * all(m.red_v)));
    }
  }

 private:
  void doubled_chroma(const Plane& plane, int y, std::int32_t* HWY_RESTRICT out) const {
    const std::ptrdiff_t count = view_.width / 2;
    sample_row(plane, y, count, half_);
    for (std::ptrdiff_t x = 0; x < count; x += kFloats) {
      const I32 centred = hn::LoadU(kI32, half_ + x) - hn::Set(kI32, 128);
      hn::StoreInterleaved2(centred, centred, kI32, out + 2 * x);
    }
  }

  const View& view_;
  std::int32_t *luma_, *u_, *v_, *half_;
};

}  // namespace faceveil::kernels::yunet::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
