// What is done to rectangles of samples. All of it is in integers, so every back end makes the same
// bytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace faceveil::kernels::picture {

// One component of a rectangle, by its place in some memory.
struct Samples {
  std::ptrdiff_t offset;
  int stride;              // in bytes, as is the step
  std::uint8_t step = 1;   // from a sample to the next in its row
  bool wide = false;       // 10 bits in an aligned little-endian word, rather than a byte
  std::uint8_t shift = 0;  // of those bits in their word

  constexpr std::ptrdiff_t at(int x, int y) const {
    return offset + std::ptrdiff_t{y} * stride + x * step;
  }
  constexpr int load(const std::uint8_t* memory, int x, int y) const {
    const std::uint8_t* sample = memory + at(x, y);
    return wide ? (sample[0] | sample[1] << 8) >> shift : sample[0];
  }
  constexpr void store(std::uint8_t* memory, int x, int y, int value) const {
    std::uint8_t* sample = memory + at(x, y);
    sample[0] = value << shift & 255;
    if (wide) sample[1] = value << shift >> 8 & 255;
  }
};

// Gathers or pastes. Wide samples are rounded if they go into bytes; bytes never go into words.
struct Copy {
  Samples from, to;
  int width, height;

  constexpr int value_at(const std::uint8_t* source, int x, int y) const {
    const int value = from.load(source, x, y);
    if (from.wide == to.wide) return value;
    return value >= 1020 ? 255 : (value + 2) >> 2;
  }
  // The same job makes a level of a pyramid, from twice as many bytes each way.
  constexpr int halved_at(const std::uint8_t* source, int x, int y) const {
    const std::uint8_t* upper = source + from.at(2 * x, 2 * y);
    return (upper[0] + upper[1] + upper[from.stride] + upper[from.stride + 1] + 2) >> 2;
  }
};

// Masks.
struct Fill {
  Samples to;
  int width, height, value;
};

// A symmetric filter whose weights, from the middle outwards, add up to 256 over both sides.
struct Smoothing {
  static constexpr int kMostRadius = 5;

  int radius = 0;
  int weights[kMostRadius + 1] = {256};

  // `value(i)` is a sample of a row or column of `size`, which is mirrored at its ends.
  template <class Value>
  constexpr int sum(int middle, int size, Value value) const {
    int total = weights[0] * value(middle);
    for (int i = 1; i <= kMostRadius; ++i) {
      if (i > radius) break;
      total += weights[i] * (value(mirrored(middle - i, size)) + value(mirrored(middle + i, size)));
    }
    return total;
  }

 private:
  static constexpr int mirrored(int i, int size) {
    while (i < 0 || i >= size) i = i < 0 ? -i : 2 * (size - 1) - i;
    return i;
  }
};

// One of the points by which a picture's light and noise are judged.
struct SurveyPoint {
  static constexpr int kGrid = 48, kCount = kGrid * kGrid;
  static constexpr std::int16_t kFlat = -1;

  std::int16_t level;
  std::int16_t roughness;  // the response to Immerkær's mask, or kFlat

  // The luma is of bytes, at least 3 each way.
  static constexpr SurveyPoint of(const std::uint8_t* luma, std::ptrdiff_t stride, int width,
                                  int height, int index) {
    const std::uint8_t* middle = luma + (1 + index / kGrid * (height - 2) / kGrid) * stride + 1 +
                                 index % kGrid * (width - 2) / kGrid;
    const auto curve = [](const std::uint8_t* at) { return at[-1] - 2 * at[0] + at[1]; };
    const int above = curve(middle - stride), own = curve(middle), below = curve(middle + stride);
    if (above == 0 && own == 0 && below == 0) return {*middle, kFlat};
    const int response = above - 2 * own + below;
    return {*middle, static_cast<std::int16_t>(response < 0 ? -response : response)};
  }
};

// One component of 4:2:0 in the limited range of BT.709, from packed bytes of red, green and blue.
struct Recolour {
  Samples red, to;
  int width, height;  // of the source
  int to_blue;        // from a pixel's red byte: 2 or -2
  int component;      // Y, U or V

  constexpr int side() const { return component == 0 ? 1 : 2; }
  constexpr int value_at(const std::uint8_t* source, int x, int y) const {
    int r = 0, g = 0, b = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const int column = x * side() + corner % 2 * (side() - 1);
      const int row = y * side() + corner / 2 * (side() - 1);
      const std::uint8_t* pixel =
          source + red.at(column < width ? column : width - 1, row < height ? row : height - 1);
      r += pixel[0], g += pixel[to_blue / 2], b += pixel[to_blue];
    }
    const int sum = component == 0   ? 11966 * r + 40254 * g + 4064 * b + (16 << 18)
                    : component == 1 ? -6596 * r - 22188 * g + 28784 * b + (128 << 18)
                                     : 28784 * r - 26145 * g - 2639 * b + (128 << 18);
    return (sum + (1 << 17)) >> 18;
  }
};

}  // namespace faceveil::kernels::picture
