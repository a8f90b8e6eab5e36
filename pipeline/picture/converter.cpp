#include "pipeline/picture/converter.hpp"

#include <opencv2/core.hpp>

#include "pipeline/card/card_picture.hpp"

namespace faceveil {
namespace {

constexpr std::string_view kConversionFailure = "cannot convert a picture";

bool has_flag(AVPixelFormat format, std::uint64_t flag) {
  return (av_pix_fmt_desc_get(format)->flags & flag) != 0;
}

bool is_full_range(const AVFrame& picture) {
  const AVPixelFormat format = av::pixel_format(picture);
  return picture.color_range == AVCOL_RANGE_JPEG || is_rgb(format) ||
         without_range(format) != format ||
         (is_grey(format) && picture.color_range != AVCOL_RANGE_MPEG);
}

// A picture with the properties of `model`, and no pixels yet.
av::Picture picture_like(const AVFrame& model, AVPixelFormat format, Size size) {
  av::Picture picture = av::make_frame();
  av::check(av_frame_copy_props(picture.get(), &model), kConversionFailure);
  picture->format = format;
  picture->width = static_cast<int>(size.width);
  picture->height = static_cast<int>(size.height);
  return picture;
}

void allocate(AVFrame& picture) { av::check(av_frame_get_buffer(&picture, 0), kConversionFailure); }

void tag_colours(const AVFrame& from, AVFrame& to) {
  const AVPixelFormat format = av::pixel_format(to);
  if (is_rgb(format)) {
    to.colorspace = AVCOL_SPC_RGB;
    to.color_range = AVCOL_RANGE_JPEG;
  } else if (is_rgb(av::pixel_format(from))) {
    to.colorspace = AVCOL_SPC_BT709;
    to.color_range = is_grey(format) ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  } else {
    if (is_full_range(from)) to.color_range = AVCOL_RANGE_JPEG;
    if (to.colorspace == AVCOL_SPC_RGB) to.colorspace = AVCOL_SPC_UNSPECIFIED;  // a grey PNG
  }
  if (without_range(format) != format) to.color_range = AVCOL_RANGE_JPEG;
}

}  // namespace

bool is_rgb(AVPixelFormat format) {
  return has_flag(format, AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL);
}

bool is_grey(AVPixelFormat format) {
  return !is_rgb(format) && av_pix_fmt_desc_get(format)->nb_components <= 2;
}

bool has_alpha(AVPixelFormat format) { return has_flag(format, AV_PIX_FMT_FLAG_ALPHA); }

Size chroma_block(AVPixelFormat format) {
  const AVPixFmtDescriptor& descriptor = *av_pix_fmt_desc_get(format);
  return {1U << descriptor.log2_chroma_w, 1U << descriptor.log2_chroma_h};
}

AVPixelFormat without_range(AVPixelFormat format) {
  switch (format) {
    case AV_PIX_FMT_YUVJ411P:
      return AV_PIX_FMT_YUV411P;
    case AV_PIX_FMT_YUVJ420P:
      return AV_PIX_FMT_YUV420P;
    case AV_PIX_FMT_YUVJ422P:
      return AV_PIX_FMT_YUV422P;
    case AV_PIX_FMT_YUVJ440P:
      return AV_PIX_FMT_YUV440P;
    case AV_PIX_FMT_YUVJ444P:
      return AV_PIX_FMT_YUV444P;
    default:
      return format;
  }
}

av::Picture Converter::convert(const AVFrame& picture, AVPixelFormat format, Size size) {
  av::Picture result = picture_like(picture, format, size);
  tag_colours(picture, *result);
  if (size == size_of(picture) && is_full_range(picture) == is_full_range(*result) &&
      without_range(format) == without_range(av::pixel_format(picture))) {
    av::Picture same(av::allocated(av_frame_clone(&picture)));
    same->format = format;
    same->color_range = result->color_range;
    same->colorspace = result->colorspace;
    return same;
  }
  allocate(*result);
  prepare(picture, *result);
  const av::Picture source = on_host(picture);
  av::check(sws_scale(scaler_.get(), source->data, source->linesize, 0, picture.height,
                      result->data, result->linesize),
            kConversionFailure);
  return result;
}

void Converter::prepare(const AVFrame& from, const AVFrame& to) {
  const auto describe = [](const AVFrame& picture) {
    return Description(picture.format, picture.width, picture.height, picture.color_range,
                       picture.colorspace);
  };
  if (scaler_ && describe(from) == from_ && describe(to) == to_) return;

  const AVPixelFormat from_format = without_range(av::pixel_format(from));
  const AVPixelFormat to_format = without_range(av::pixel_format(to));
  // swscale takes all grey for full range. Calling the YUV side full too leaves the values alone.
  const bool luma_only =
      (is_grey(from_format) || is_grey(to_format)) && !is_rgb(from_format) && !is_rgb(to_format);
  const int from_full = luma_only || is_full_range(from) ? 1 : 0;
  const int to_full = luma_only || is_full_range(to) ? 1 : 0;
  const int flags = SWS_BICUBIC | SWS_ACCURATE_RND | (is_rgb(to_format) ? SWS_FULL_CHR_H_INT : 0);

  scaler_.reset(av::allocated(sws_alloc_context()));
  const std::pair<const char*, int> settings[] = {
      {"srcw", from.width},     {"srch", from.height},  {"src_format", from_format},
      {"dstw", to.width},       {"dsth", to.height},    {"dst_format", to_format},
      {"src_range", from_full}, {"dst_range", to_full}, {"sws_flags", flags}};
  for (const auto& [name, value] : settings) {
    av::check(av_opt_set_int(scaler_.get(), name, value, 0), kConversionFailure);
  }
  av::check(sws_init_context(scaler_.get(), nullptr, nullptr), kConversionFailure);
  if (is_rgb(from_format) != is_rgb(to_format)) {
    const int* matrix = sws_getCoefficients(is_rgb(from_format) ? to.colorspace : from.colorspace);
    constexpr int kUnchanged = 1 << 16;
    sws_setColorspaceDetails(scaler_.get(), matrix, from_full, matrix, to_full, 0, kUnchanged,
                             kUnchanged);
  }
  from_ = describe(from);
  to_ = describe(to);
}

cv::Mat plane_view(const AVFrame& picture, int plane) {
  const AVPixelFormat format = av::pixel_format(picture);
  const AVPixFmtDescriptor* descriptor = av_pix_fmt_desc_get(format);
  int steps[4];
  av_image_fill_max_pixsteps(steps, nullptr, descriptor);
  const int shift = plane == 1 || plane == 2 ? descriptor->log2_chroma_h : 0;
  return {AV_CEIL_RSHIFT(picture.height, shift),
          av_image_get_linesize(format, picture.width, plane) / steps[plane], CV_8UC(steps[plane]),
          picture.data[plane], static_cast<std::size_t>(picture.linesize[plane])};
}

av::Picture pad(const AVFrame& picture, Size size) {
  av::Picture padded = picture_like(picture, av::pixel_format(picture), size);
  allocate(*padded);
  const av::Picture source = on_host(picture);
  for (int plane = 0; plane < av_pix_fmt_count_planes(av::pixel_format(picture)); ++plane) {
    const cv::Mat from = plane_view(*source, plane);
    cv::Mat to = plane_view(*padded, plane);
    cv::copyMakeBorder(from, to, 0, to.rows - from.rows, 0, to.cols - from.cols,
                       cv::BORDER_REPLICATE);
  }
  return padded;
}

AVPixelFormat transposed(AVPixelFormat format) {
  constexpr std::pair<AVPixelFormat, AVPixelFormat> kTwins[] = {
      {AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUV440P},
      {AV_PIX_FMT_YUV422P10, AV_PIX_FMT_YUV440P10},
      {AV_PIX_FMT_YUV422P12, AV_PIX_FMT_YUV440P12}};
  for (const auto& [wide, tall] : kTwins) {
    if (format == wide || format == tall) return format == wide ? tall : wide;
  }
  const Size block = chroma_block(format);
  return block.width == block.height ? format : AV_PIX_FMT_NONE;
}

av::Picture turn_upright(const AVFrame& picture, Orientation orientation) {
  const AVPixelFormat format = av::pixel_format(picture);
  av::Picture upright =
      picture_like(picture, orientation.transposes() ? transposed(format) : format,
                   orientation.upright(size_of(picture)));
  allocate(*upright);
  const av::Picture source = on_host(picture);
  if (orientation.transposes() && picture.sample_aspect_ratio.num > 0) {
    upright->sample_aspect_ratio = av_inv_q(picture.sample_aspect_ratio);
  }
  for (int plane = 0; plane < av_pix_fmt_count_planes(av::pixel_format(picture)); ++plane) {
    cv::Mat to = plane_view(*upright, plane);
    if (orientation.transposes()) {
      cv::transpose(plane_view(*source, plane), to);
    } else {
      plane_view(*source, plane).copyTo(to);
    }
    if (orientation.mirrors_x()) cv::flip(to, to, 1);
    if (orientation.mirrors_y()) cv::flip(to, to, 0);
  }
  return upright;
}

av::Picture thumbnail(const AVFrame& picture, Orientation orientation, Size bounds, bool enlarge,
                      Converter& converter) {
  const AVRational aspect = picture.sample_aspect_ratio;
  const double width = picture.width * (aspect.num > 0 ? av_q2d(aspect) : 1);
  const Size room = orientation.upright(bounds);
  double scale = std::min(room.width / width, 1.0 * room.height / picture.height);
  if (!enlarge) scale = std::min(scale, 1.0);
  const auto side = [&](double length) { return std::max(1U, unsigned(cvRound(length * scale))); };
  return turn_upright(
      *converter.convert(picture, AV_PIX_FMT_RGB24, {side(width), side(picture.height)}),
      orientation);
}

}  // namespace faceveil
