// Whole pictures: their pixel formats, sizes and orientation. One that must change leaves its card.
#pragma once

extern "C" {
#include <libswscale/swscale.h>
}

#include <tuple>

#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/picture/orientation.hpp"

namespace cv {
class Mat;
}

namespace faceveil {

bool is_rgb(AVPixelFormat format);
bool is_grey(AVPixelFormat format);
bool has_alpha(AVPixelFormat format);
// The pixels that share one chroma sample.
Size chroma_block(AVPixelFormat format);
// yuv420p for yuvj420p and so on: the same bytes, with the range left to the picture's tag.
AVPixelFormat without_range(AVPixelFormat format);

inline Size size_of(const AVFrame& picture) {
  return {static_cast<std::uint32_t>(picture.width), static_cast<std::uint32_t>(picture.height)};
}
inline Size even(Size size) { return {(size.width + 1) & ~1U, (size.height + 1) & ~1U}; }

// Changes format and size. YUV keeps its matrix and its range, and RGB becomes BT.709.
class Converter {
 public:
  // The result shares the picture's memory if there is nothing to do.
  av::Picture convert(const AVFrame& picture, AVPixelFormat format, Size size);

 private:
  using Description = std::tuple<int, int, int, AVColorRange, AVColorSpace>;

  void prepare(const AVFrame& from, const AVFrame& to);

  av::Owner<SwsContext, sws_freeContext> scaler_;
  Description from_, to_;
};

// Grows the picture to the right and downwards, by repeating its edges.
av::Picture pad(const AVFrame& picture, Size size);

// The format of the same planes with rows and columns swapped, or AV_PIX_FMT_NONE.
AVPixelFormat transposed(AVPixelFormat format);

// To be transposed, the picture's format must have such a twin.
av::Picture turn_upright(const AVFrame& picture, Orientation orientation);

// Upright RGB with square pixels, as large as fits into `bounds`, but not enlarged unless asked.
av::Picture thumbnail(const AVFrame& picture, Orientation orientation, Size bounds, bool enlarge,
                      Converter& converter);

// A view of one plane, with a pixel's bytes as its channels.
cv::Mat plane_view(const AVFrame& picture, int plane);

}  // namespace faceveil
