#include "pipeline/picture/face_codec.hpp"

#include <algorithm>
#include <opencv2/core.hpp>

#include "pipeline/io/still.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/ffv1.hpp"

namespace faceveil {
namespace {

constexpr std::string_view kCodingFailure = "cannot code a face";

// One step for all frequencies gives the least error for its bytes. Rounding to it costs about
// step²/12 in the mean square even for pure noise, which is 42 dB.
constexpr int kJpegStep = 7;
constexpr int kUnitScale = 8;    // at which FFmpeg takes a matrix as it is
constexpr int kFfv1Version = 1;  // each frame has its own header

// Whether both have the same components, however they lie in memory.
bool same_samples(AVPixelFormat one, AVPixelFormat other) {
  const AVPixFmtDescriptor &a = *av_pix_fmt_desc_get(one), &b = *av_pix_fmt_desc_get(other);
  return a.nb_components == b.nb_components && a.comp[0].depth == b.comp[0].depth &&
         chroma_block(one) == chroma_block(other);
}

// The format in which `codec` holds those samples, or AV_PIX_FMT_NONE.
AVPixelFormat coded_format(FaceCodec codec, AVPixelFormat format) {
  if (codec == FaceCodec::Jpeg) {
    if (format == AV_PIX_FMT_GRAY8) return AV_PIX_FMT_YUVJ420P;  // FFmpeg writes no grey JPEG
    for (AVPixelFormat jpeg : {AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_YUVJ422P, AV_PIX_FMT_YUVJ444P}) {
      if (same_samples(jpeg, format)) return jpeg;
    }
    return AV_PIX_FMT_NONE;
  }
  const AVPixelFormat* offered = av::pixel_formats(av::still_encoder(AV_CODEC_ID_FFV1));
  for (; *offered != AV_PIX_FMT_NONE; ++offered) {
    if (is_sealable(*offered) && same_samples(*offered, format) &&
        is_rgb(*offered) == is_rgb(format))
      break;
  }
  return *offered;
}

AVCodecID codec_id(FaceCodec codec) {
  return codec == FaceCodec::Jpeg ? AV_CODEC_ID_MJPEG : AV_CODEC_ID_FFV1;
}

void configure_jpeg(AVCodecContext& codec, AVFrame& face) {
  codec.flags |= AV_CODEC_FLAG_QSCALE;
  codec.qmin = codec.qmax = kUnitScale;
  face.quality = kUnitScale * FF_QP2LAMBDA;
  codec.intra_matrix =
      static_cast<std::uint16_t*>(av::allocated(av_malloc_array(64, sizeof(std::uint16_t))));
  std::fill_n(codec.intra_matrix, 64, kJpegStep);
}

}  // namespace

std::string_view name(FaceCoding coding) {
  if (coding == FaceCoding::Raw) return "raw";
  return coding == FaceCoding::Lossless ? "lossless" : "lossy";
}

FaceCodec codec_for(FaceCoding coding, AVPixelFormat format) {
  const auto holds = [&](FaceCodec codec) {
    return coded_format(codec, format) != AV_PIX_FMT_NONE;
  };
  if (coding == FaceCoding::Lossy && holds(FaceCodec::Jpeg)) return FaceCodec::Jpeg;
  return coding != FaceCoding::Raw && holds(FaceCodec::Ffv1) ? FaceCodec::Ffv1 : FaceCodec::Raw;
}

av::Packet encode_face(const AVFrame& picture, Rect rect, FaceCodec codec) {
  const AVPixelFormat format = coded_format(codec, av::pixel_format(picture));
  if (codec == FaceCodec::Ffv1 && format == AV_PIX_FMT_YUV420P)
    return encode_ffv1_420(read_components(picture, rect));
  const Rect whole = {0, 0, rect.width, rect.height};
  const av::Picture face =
      av::make_picture(format, static_cast<int>(rect.width), static_cast<int>(rect.height));
  if (codec == FaceCodec::Jpeg) face->color_range = AVCOL_RANGE_JPEG;
  if (is_grey(av::pixel_format(picture)) && codec == FaceCodec::Jpeg) fill_black(*face, whole);
  write_components(*face, whole, read_components(picture, rect));

  const av::Codec context = av::still_context(av::still_encoder(codec_id(codec)), *face);
  if (codec == FaceCodec::Jpeg) {
    configure_jpeg(*context, *face);
  } else {
    context->level = kFfv1Version;
  }
  return av::encode_still(*context, *face, kCodingFailure);
}

bool decode_face(AVFrame& picture, Rect rect, FaceCodec codec,
                 std::span<const std::uint8_t> bytes) {
  const AVPixelFormat format = av::pixel_format(picture), expected = coded_format(codec, format);
  const av::Picture face = av::decode_still(codec_id(codec), bytes, static_cast<int>(rect.width),
                                            static_cast<int>(rect.height));
  if (!face || expected == AV_PIX_FMT_NONE || !is_sealable(av::pixel_format(*face)) ||
      !same_samples(av::pixel_format(*face), expected)) {
    return false;
  }
  std::vector<cv::Mat> components = read_components(*face, {0, 0, rect.width, rect.height});
  components.resize(av_pix_fmt_desc_get(format)->nb_components);
  write_components(picture, rect, components);
  return true;
}

}  // namespace faceveil
