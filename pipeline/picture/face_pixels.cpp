#include "pipeline/picture/face_pixels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <opencv2/core.hpp>

#include "faceveil/error.hpp"

namespace faceveil {
namespace {

// Where a rectangle lies in one plane.
struct Window {
  int first_row = 0, rows = 0;
  int first_byte = 0, row_bytes = 0;
};

Window window(Rect rect, AVPixelFormat format, std::size_t plane) {
  const int index = static_cast<int>(plane);
  if (index >= av_pix_fmt_count_planes(format)) return {};
  const int shift = plane == 1 || plane == 2 ? av_pix_fmt_desc_get(format)->log2_chroma_h : 0;
  return {static_cast<int>(rect.y >> shift), AV_CEIL_RSHIFT(static_cast<int>(rect.height), shift),
          av_image_get_linesize(format, static_cast<int>(rect.x), index),
          av_image_get_linesize(format, static_cast<int>(rect.width), index)};
}

std::uint8_t* corner(const AVFrame& picture, std::size_t plane, const Window& part) {
  if (part.rows == 0) return nullptr;
  return picture.data[plane] + std::ptrdiff_t{part.first_row} * picture.linesize[plane] +
         part.first_byte;
}

// Where the samples of one component of a rectangle lie.
struct Samples {
  Samples(const AVFrame& picture, Rect rect, int component) {
    const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(av::pixel_format(picture));
    const AVComponentDescriptor& place = format.comp[component];
    const bool chroma = component == 1 || component == 2;
    const int x_shift = chroma ? format.log2_chroma_w : 0;
    const int y_shift = chroma ? format.log2_chroma_h : 0;
    size = {AV_CEIL_RSHIFT(static_cast<int>(rect.width), x_shift),
            AV_CEIL_RSHIFT(static_cast<int>(rect.height), y_shift)};
    stride = picture.linesize[place.plane];
    step = place.step;
    wide = place.depth > 8;
    low = wide && (format.flags & AV_PIX_FMT_FLAG_BE) != 0 ? 1 : 0;
    first = picture.data[place.plane] + (rect.y >> y_shift) * stride + (rect.x >> x_shift) * step +
            place.offset;
  }

  cv::Size size;
  std::ptrdiff_t stride, step;
  bool wide;
  int low;  // which byte of a wide sample
  std::uint8_t* first;
};

void copy_rect(const AVFrame& from, Rect source, AVFrame& to, Rect target) {
  const AVPixelFormat format = av::pixel_format(from);
  for (std::size_t plane = 0; plane < kMaxPlanes; ++plane) {
    const Window part = window(source, format, plane);
    av_image_copy_plane(corner(to, plane, window(target, format, plane)), to.linesize[plane],
                        corner(from, plane, part), from.linesize[plane], part.row_bytes, part.rows);
  }
}

}  // namespace

bool is_sealable(AVPixelFormat format) {
  constexpr std::uint64_t kUnfit = AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM |
                                   AV_PIX_FMT_FLAG_HWACCEL | AV_PIX_FMT_FLAG_BAYER |
                                   AV_PIX_FMT_FLAG_FLOAT;
  const AVPixFmtDescriptor* descriptor = av_pix_fmt_desc_get(format);
  if (descriptor == nullptr || (descriptor->flags & kUnfit) != 0 ||
      sws_isSupportedInput(format) == 0 || sws_isSupportedOutput(format) == 0) {
    return false;
  }
  const bool big_endian = (descriptor->flags & AV_PIX_FMT_FLAG_BE) != 0;
  return std::all_of(descriptor->comp, descriptor->comp + descriptor->nb_components,
                     [&](const AVComponentDescriptor& sample) {
                       if (sample.shift != 0) return false;
                       if (sample.depth == 8 || sample.depth == 16) return true;
                       return sample.depth > 8 && sample.step == 2 && !big_endian;
                     });
}

AVPixelFormat sealable_format(AVPixelFormat format) {
  if (is_sealable(format)) return format;
  const bool deep = av_pix_fmt_desc_get(format)->comp[0].depth > 8;
  if (is_grey(format)) return deep ? AV_PIX_FMT_GRAY16LE : AV_PIX_FMT_GRAY8;
  if (!is_rgb(format)) return deep ? AV_PIX_FMT_YUV444P16LE : AV_PIX_FMT_YUV444P;
  if (has_alpha(format)) return deep ? AV_PIX_FMT_RGBA64LE : AV_PIX_FMT_BGRA;
  return deep ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;
}

Rect round_outward(Rect rect, AVPixelFormat format, Size picture) {
  const Size block = chroma_block(format);
  const auto down = [](std::uint32_t value, std::uint32_t step) { return value / step * step; };
  const std::uint32_t x = down(rect.x, block.width), y = down(rect.y, block.height);
  const std::uint32_t right = down(rect.x + rect.width + block.width - 1, block.width);
  const std::uint32_t bottom = down(rect.y + rect.height + block.height - 1, block.height);
  return {x, y, std::min(right, picture.width) - x, std::min(bottom, picture.height) - y};
}

std::vector<Rect> rects_of(const FrameInfo& frame) {
  std::vector<Rect> rects(frame.records.size());
  std::ranges::transform(frame.records, rects.begin(), &RecordInfo::rect);
  return rects;
}

std::array<std::uint32_t, kMaxPlanes> plane_bytes(Rect rect, AVPixelFormat format) {
  std::array<std::uint32_t, kMaxPlanes> bytes{};
  for (std::size_t plane = 0; plane < kMaxPlanes; ++plane) {
    const Window part = window(rect, format, plane);
    bytes[plane] = part.rows * part.row_bytes;
  }
  return bytes;
}

std::size_t raw_bytes(Rect rect, AVPixelFormat format) {
  const auto planes = plane_bytes(rect, format);
  return std::accumulate(planes.begin(), planes.end(), std::size_t{0});
}

void check_face_limits(const FrameInfo& frame, AVPixelFormat format) {
  std::size_t bytes = 0;
  for (const RecordInfo& record : frame.records) bytes += raw_bytes(record.rect, format);
  if (frame.records.size() <= kMaxRecordsPerFrame && bytes <= kMaxFaceBytesPerFrame) return;
  throw Error(fmt::format(
      "a frame has {} faces with {:.1f} MiB of pixels; the limit is {} faces and {} MiB",
      frame.records.size(), static_cast<double>(bytes) / (1 << 20), kMaxRecordsPerFrame,
      kMaxFaceBytesPerFrame >> 20));
}

void read_plane(const AVFrame& picture, Rect rect, std::size_t plane,
                std::span<std::uint8_t> bytes) {
  const Window part = window(rect, av::pixel_format(picture), plane);
  av_image_copy_plane(bytes.data(), part.row_bytes, corner(picture, plane, part),
                      picture.linesize[plane], part.row_bytes, part.rows);
}

void write_plane(AVFrame& picture, Rect rect, std::size_t plane,
                 std::span<const std::uint8_t> bytes) {
  const Window part = window(rect, av::pixel_format(picture), plane);
  av_image_copy_plane(corner(picture, plane, part), picture.linesize[plane], bytes.data(),
                      part.row_bytes, part.row_bytes, part.rows);
}

void limit_to_depth(std::span<std::uint8_t> bytes, AVPixelFormat format) {
  const int spare_bits = (16 - av_pix_fmt_desc_get(format)->comp[0].depth) % 8;
  if (spare_bits == 0) return;
  for (std::size_t high = 1; high < bytes.size(); high += 2) bytes[high] &= 0xFF >> spare_bits;
}

void fill_black(AVFrame& picture, Rect rect) {
  const AVPixelFormat format = av::pixel_format(picture);
  std::uint8_t* corners[kMaxPlanes];
  std::ptrdiff_t strides[kMaxPlanes];
  for (std::size_t plane = 0; plane < kMaxPlanes; ++plane) {
    corners[plane] = corner(picture, plane, window(rect, format, plane));
    strides[plane] = picture.linesize[plane];
  }
  av::check(av_image_fill_black(corners, strides, format, picture.color_range,
                                static_cast<int>(rect.width), static_cast<int>(rect.height)),
            "cannot mask a face");
}

av::Picture cut_out(const AVFrame& picture, Rect rect) {
  av::Picture part = av::make_picture(av::pixel_format(picture), static_cast<int>(rect.width),
                                      static_cast<int>(rect.height));
  part->colorspace = picture.colorspace;
  part->color_range = picture.color_range;
  part->sample_aspect_ratio = picture.sample_aspect_ratio;
  copy_rect(picture, rect, *part, {0, 0, rect.width, rect.height});
  return part;
}

void paste(AVFrame& picture, Rect rect, const AVFrame& part) {
  copy_rect(part, {0, 0, rect.width, rect.height}, picture, rect);
}

std::vector<cv::Mat> read_components(const AVFrame& picture, Rect rect) {
  std::vector<cv::Mat> components(av_pix_fmt_desc_get(av::pixel_format(picture))->nb_components);
  for (std::size_t index = 0; index < components.size(); ++index) {
    const Samples samples(picture, rect, static_cast<int>(index));
    components[index].create(samples.size, CV_16U);
    for (int y = 0; y < samples.size.height; ++y) {
      const std::uint8_t* from = samples.first + y * samples.stride;
      auto* to = components[index].ptr<std::uint16_t>(y);
      for (int x = 0; x < samples.size.width; ++x, from += samples.step) {
        to[x] = from[samples.low] | (samples.wide ? from[1 - samples.low] << 8 : 0);
      }
    }
  }
  return components;
}

void write_components(AVFrame& picture, Rect rect, std::span<const cv::Mat> components) {
  for (std::size_t index = 0; index < components.size(); ++index) {
    const Samples samples(picture, rect, static_cast<int>(index));
    for (int y = 0; y < samples.size.height; ++y) {
      const auto* from = components[index].ptr<std::uint16_t>(y);
      std::uint8_t* to = samples.first + y * samples.stride;
      for (int x = 0; x < samples.size.width; ++x, to += samples.step) {
        to[samples.low] = from[x] & 0xFF;
        if (samples.wide) to[1 - samples.low] = from[x] >> 8;
      }
    }
  }
}

}  // namespace faceveil
