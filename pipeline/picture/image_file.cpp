#include "pipeline/picture/image_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "faceveil/error.hpp"
#include "pipeline/io/still.hpp"
#include "pipeline/picture/converter.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

constexpr int kJpegScale = 2, kWebpQuality = 95;

AVCodecID image_codec(const fs::path& path) {
  constexpr std::pair<const char*, AVCodecID> kKinds[] = {{"png", AV_CODEC_ID_PNG},
                                                          {"jpg,jpeg", AV_CODEC_ID_MJPEG},
                                                          {"webp", AV_CODEC_ID_WEBP},
                                                          {"tif,tiff", AV_CODEC_ID_TIFF},
                                                          {"bmp", AV_CODEC_ID_BMP}};
  for (const auto& [extensions, codec] : kKinds) {
    if (av_match_ext(path.filename().c_str(), extensions) != 0) return codec;
  }
  return AV_CODEC_ID_NONE;
}

// Always RGB or grey, since these files have no way to name a YUV matrix.
AVPixelFormat image_format(const AVCodec& encoder, AVPixelFormat source) {
  if (encoder.id == AV_CODEC_ID_MJPEG) return AV_PIX_FMT_RGB24;
  if (encoder.id == AV_CODEC_ID_WEBP) return AV_PIX_FMT_RGB32;
  const bool deep = av_pix_fmt_desc_get(source)->comp[0].depth > 8;
  if (!is_rgb(source) && !is_grey(source)) {
    source = has_alpha(source) ? (deep ? AV_PIX_FMT_RGBA64 : AV_PIX_FMT_RGBA)
                               : (deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24);
  }
  return avcodec_find_best_pix_fmt_of_list(av::pixel_formats(encoder), source,
                                           has_alpha(source) ? 1 : 0, nullptr);
}

av::Picture to_jfif(const AVFrame& rgb) {
  av::Picture jfif = av::make_picture(AV_PIX_FMT_YUVJ444P, rgb.width, rgb.height);
  jfif->color_range = AVCOL_RANGE_JPEG;
  jfif->sample_aspect_ratio = rgb.sample_aspect_ratio;
  jfif->quality = kJpegScale * FF_QP2LAMBDA;
  cv::Mat packed;
  cv::cvtColor(plane_view(rgb, 0), packed, cv::COLOR_RGB2YCrCb);
  cv::Mat planes[] = {plane_view(*jfif, 0), plane_view(*jfif, 2), plane_view(*jfif, 1)};
  cv::split(packed, planes);
  return jfif;
}

}  // namespace

bool is_image_name(const fs::path& path) { return image_codec(path) != AV_CODEC_ID_NONE; }

void require_png_name(const fs::path& path, std::string_view what) {
  if (image_codec(path) == AV_CODEC_ID_PNG) return;
  throw UsageError(
      fmt::format("{}: the {} is a PNG picture; end its name in .png", display_name(path), what));
}

bool is_lossless_image_name(const fs::path& path) {
  return is_image_name(path) && image_codec(path) != AV_CODEC_ID_MJPEG;
}

void write_image(const AVFrame& picture, Orientation orientation, const OutputFile& file,
                 bool lossless) {
  const std::string failure = "cannot write " + file.name();
  const AVCodec& encoder = av::still_encoder(image_codec(file.name()));
  av::Picture image =
      turn_upright(*Converter().convert(picture, image_format(encoder, av::pixel_format(picture)),
                                        size_of(picture)),
                   orientation);
  // An encoder may write the source's orientation, and a viewer would turn the picture again.
  while (image->nb_side_data > 0) av_frame_remove_side_data(image.get(), image->side_data[0]->type);
  if (encoder.id == AV_CODEC_ID_MJPEG) image = to_jfif(*image);
  const av::Codec codec = av::still_context(encoder, *image);
  if (encoder.id == AV_CODEC_ID_MJPEG) codec->flags |= AV_CODEC_FLAG_QSCALE;
  if (encoder.id == AV_CODEC_ID_WEBP) {
    codec->global_quality = kWebpQuality * FF_QP2LAMBDA;
    av::check(av_opt_set_int(codec->priv_data, "lossless", lossless ? 1 : 0, 0), failure);
  }
  const av::Packet packet = av::encode_still(*codec, *image, failure);

  AVIOContext* output = nullptr;
  av::check(avio_open(&output, file.url().c_str(), AVIO_FLAG_WRITE), failure);
  avio_write(output, packet->data, packet->size);
  avio_flush(output);
  const int written = output->error;
  av::check(std::min(written, avio_close(output)), failure);
}

}  // namespace faceveil
