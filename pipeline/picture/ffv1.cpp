#include "pipeline/picture/ffv1.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

extern "C" {
#include <libavutil/intreadwrite.h>
}

namespace faceveil {
namespace {

// Range-coded: a key frame, version 1, Golomb-Rice, YCbCr of 8 bits, 4:2:0, no alpha, and the
// tables of level_of() for three gradients. It does not hold the picture's size.
constexpr std::uint8_t kFfv1Header[] = {0x9a, 0xec, 0x87, 0x30, 0x9a, 0x49, 0x6d, 0xf6, 0x56, 0x68,
                                        0x99, 0x57, 0xfd, 0x95, 0x4a, 0x81, 0x9b, 0x52, 0xa5, 0x16};
constexpr int kGradientLevels = 11;
constexpr int kContexts = (kGradientLevels * kGradientLevels * kGradientLevels + 1) / 2;
constexpr int kLongestPrefix = 12;  // of a code; then the value follows in eight bits

// The sample's difference wraps around, as a byte's does.
std::int16_t wrapped(int difference) { return static_cast<std::int8_t>(difference); }

std::int16_t level_of(int difference) {
  const std::int16_t gradient = wrapped(difference);
  const auto size = static_cast<std::int16_t>(std::max<std::int16_t>(gradient, -gradient));
  const std::int16_t level = (size >= 1) + (size >= 2) + (size >= 5) + (size >= 12) + (size >= 35);
  return gradient < 0 ? -level : level;
}

// Most significant bit first. It writes up to eight bytes past its last bit.
class BitWriter {
 public:
  explicit BitWriter(std::uint8_t* start) : next_(start) {}

  void put(int count, std::uint32_t bits) {
    pending_ = pending_ << count | bits;
    used_ += count;
    AV_WB64(next_, pending_ << (64 - used_));
    next_ += used_ / 8;
    used_ %= 8;
  }
  const std::uint8_t* end() const { return next_ + (used_ > 0 ? 1 : 0); }

 private:
  std::uint8_t* next_;
  std::uint64_t pending_ = 0;
  unsigned used_ = 0;
};

// The adaptive Golomb-Rice code of one context, as in JPEG-LS.
class RiceCode {
 public:
  void put(int residual, BitWriter& out) {
    const int value = wrapped(residual - bias_);
    // The least k for which count << k reaches the sum.
    int k = std::max(std::countl_zero(count_) - std::countl_zero(error_sum_ | 1), 0);
    k += static_cast<int>(count_ << k < error_sum_);
    const int signed_code = value ^ (2 * drift_ + static_cast<int>(count_)) >> 31;
    const auto code = static_cast<std::uint32_t>(2 * signed_code ^ signed_code >> 31);
    if (const int prefix = static_cast<int>(code >> k); prefix < kLongestPrefix) {
      out.put(prefix + 1 + k, 1U << k | (code & ((1U << k) - 1)));
    } else {
      out.put(kLongestPrefix + 8, code - (kLongestPrefix - 1));
    }
    adapt(value);
  }

 private:
  void adapt(int value) {
    const int halves = static_cast<int>(count_ / 128);
    error_sum_ = (error_sum_ + std::abs(value)) >> halves;
    count_ = (count_ >> halves) + 1;
    const int drift = (drift_ + value) >> halves, count = static_cast<int>(count_);
    const int step = static_cast<int>(drift > 0) - static_cast<int>(drift <= -count);
    bias_ = std::clamp(bias_ + step, -128, 127);
    drift_ = std::min(std::max(drift - step * count, 1 - count), 0);
  }

  unsigned count_ = 1, error_sum_ = 4;
  int drift_ = 0, bias_ = 0;
};

using RiceCodes = std::array<RiceCode, kContexts>;

// Runs of exact predictions, in pieces that grow while runs are long.
class RunCode {
 public:
  // A run that a wrong prediction ends, or else the row's end.
  void put(int length, bool ends_row, BitWriter& out) {
    for (; length >= 1 << bits(); ++index_) {
      length -= 1 << bits();
      out.put(1, 1);
    }
    if (!ends_row) {
      out.put(1 + bits(), length);
      index_ = std::max(index_ - 1, 0);
    } else if (length > 0) {
      out.put(1, 1);
    }
  }

 private:
  // The standard's log2_run.
  int bits() const { return index_ < 16 ? index_ / 4 : index_ < 24 ? index_ / 2 - 4 : index_ - 16; }

  int index_ = 0;
};

// The median predictor. Both rows can be read one sample past either end.
void predict_row(const std::int16_t* row, const std::int16_t* above, int width,
                 std::int16_t* __restrict contexts, std::int16_t* __restrict residuals) {
  for (int x = 0; x < width; ++x) {
    const std::int16_t left = row[x - 1], top = above[x], corner = above[x - 1];
    const std::int16_t context =
        level_of(left - corner) +
        kGradientLevels * (level_of(corner - top) + kGradientLevels * level_of(top - above[x + 1]));
    const std::int16_t predicted = std::min(
        std::max<std::int16_t>(left + top - corner, std::min(left, top)), std::max(left, top));
    contexts[x] = context < 0 ? -context : context;
    residuals[x] = wrapped(context < 0 ? predicted - row[x] : row[x] - predicted);
  }
}

BitWriter encode_plane(const cv::Mat& plane, RiceCodes& codes, BitWriter out) {
  const int width = plane.cols;
  const std::ptrdiff_t pitch = width + 2;
  std::vector<std::int16_t> memory(4 * pitch);
  std::int16_t *row = memory.data() + 1, *above = row + pitch;
  std::int16_t *const contexts = above + pitch, *const residuals = contexts + pitch;
  RunCode runs;
  for (int y = 0; y < plane.rows; ++y, std::swap(row, above)) {
    std::copy_n(plane.ptr<std::uint16_t>(y), width, row);
    row[-1] = above[0];
    above[width] = above[width - 1];
    predict_row(row, above, width, contexts, residuals);
    for (int x = 0; x < width; ++x) {
      int residual = residuals[x];
      if (contexts[x] == 0) {
        const int start = x;
        while (x < width && residuals[x] == 0) ++x;
        runs.put(x - start, x == width, out);
        if (x == width) break;
        residual = residuals[x] - static_cast<int>(residuals[x] > 0);
      }
      codes[contexts[x]].put(residual, out);
    }
  }
  return out;
}

}  // namespace

av::Packet encode_ffv1_420(std::span<const cv::Mat> components) {
  // A sample takes at most 20 bits, after a run's length of at most 15.
  constexpr std::size_t kMostBytesPerSample = 5;
  std::size_t room = sizeof kFfv1Header;
  for (const cv::Mat& plane : components) room += kMostBytesPerSample * plane.total();
  av::Packet packet = av::make_packet();
  av::check(av_new_packet(packet.get(), static_cast<int>(room)), "cannot code a face");

  BitWriter out(std::ranges::copy(kFfv1Header, packet->data).out);
  RiceCodes luma, chroma;
  out = encode_plane(components[0], luma, out);
  for (const cv::Mat& plane : components.subspan(1)) out = encode_plane(plane, chroma, out);
  av_shrink_packet(packet.get(), static_cast<int>(out.end() - packet->data));
  return packet;
}

}  // namespace faceveil
