#include "pipeline/card/codec_self_test.hpp"

#include <opencv2/core.hpp>

#include "pipeline/card/nvdec.hpp"
#include "pipeline/card/nvenc.hpp"
#include "pipeline/io/decoder.hpp"
#include "pipeline/io/encoder_settings.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/masks.hpp"

namespace faceveil {
namespace {

// Larger than the smallest picture that any NVDEC or NVENC takes, and cropped at the bottom.
constexpr int kPatternWidth = 192, kPatternHeight = 152, kPatternFrames = 3;
constexpr AVRational kPatternTick = {1, 30};
constexpr Rect kPatternFace = {32, 48, 96, 64};
// The pattern is at least 80 levels from black, and 16 from its next frame.
constexpr double kCodingError = 4;
constexpr std::string_view kNoPattern = "cannot make the pattern for a self-test";

struct Clip {
  av::Parameters parameters;
  std::vector<av::Packet> packets;

  void describe(const AVCodecContext& codec) {
    parameters.reset(av::allocated(avcodec_parameters_alloc()));
    check_codec(avcodec_parameters_from_context(parameters.get(), &codec), kNoPattern);
  }
};

av::Codec pattern_context(const AVCodec& encoder, AVPixelFormat format, av::Options& settings) {
  av::Codec codec(av::allocated(avcodec_alloc_context3(&encoder)));
  codec->width = kPatternWidth;
  codec->height = kPatternHeight;
  codec->pix_fmt = format;
  codec->time_base = kPatternTick;
  codec->framerate = av_inv_q(kPatternTick);
  codec->gop_size = 60;
  codec->thread_count = 1;
  codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  av::configure(*codec, settings, {}, false);
  return codec;
}

av::Picture pattern(int frame) {
  av::Picture picture = av::make_picture(AV_PIX_FMT_YUV420P, kPatternWidth, kPatternHeight);
  for (int plane = 0; plane < 3; ++plane) {
    cv::Mat_<std::uint8_t> samples = plane_view(*picture, plane);
    for (int y = 0; y < samples.rows; ++y) {
      for (int x = 0; x < samples.cols; ++x) {
        samples(y, x) = 96 + (x / 16 * (plane + 1) + y / 16 * 3 + frame) % 8 * 16;
      }
    }
  }
  picture->pts = frame;
  return picture;
}

Clip coded_pattern() {
  const AVCodec* x264 = avcodec_find_encoder_by_name("libx264");
  if (x264 == nullptr) throw CodecFailure("its self-test needs libx264, which this FFmpeg lacks");
  av::Options settings;
  const av::Codec codec = pattern_context(*x264, AV_PIX_FMT_YUV420P, settings);
  codec->slices = 4;
  check_codec(avcodec_open2(codec.get(), x264, settings.address()), kNoPattern);
  Clip clip;
  clip.describe(*codec);
  for (int frame = 0; frame <= kPatternFrames; ++frame) {
    const av::Picture picture = frame < kPatternFrames ? pattern(frame) : nullptr;
    check_codec(avcodec_send_frame(codec.get(), picture.get()), kNoPattern);
    for (av::Packet packet;
         packet = av::make_packet(), avcodec_receive_packet(codec.get(), packet.get()) == 0;) {
      clip.packets.push_back(std::move(packet));
    }
  }
  return clip;
}

template <class Decoder>
std::vector<av::Picture> decode_all(Decoder&& decoder, const Clip& clip) {
  std::vector<av::Picture> pictures;
  for (std::size_t next = 0; next <= clip.packets.size(); ++next) {
    decoder.send(next < clip.packets.size() ? clip.packets[next].get() : nullptr);
    while (av::Picture picture = decoder.receive()) pictures.push_back(std::move(picture));
  }
  return pictures;
}

std::vector<av::Picture> by_cpu(const Clip& clip) {
  return decode_all(av::Decoder(*clip.parameters, kPatternTick, 1, "the self-test"), clip);
}

std::vector<av::Picture> by_nvdec(const CardLink& link, const Clip& clip) {
  return decode_all(Nvdec(link, *clip.parameters, kPatternTick), clip);
}

void conceal_pattern(const std::vector<av::Picture>& pictures) {
  for (const av::Picture& picture : pictures) {
    apply_mask(*picture, {.records = {{.rect = kPatternFace}}}, Mask::Solid, nullptr);
  }
}

bool agree(const std::vector<av::Picture>& shown, const std::vector<av::Picture>& expected,
           double tolerance) {
  return std::ranges::equal(shown, expected, [&](const av::Picture& one, const av::Picture& other) {
    const av::Picture pixels = on_host(*one);
    return mean_difference(*pixels, *other) <= tolerance &&
           mean_difference(*cut_out(*pixels, kPatternFace), *cut_out(*other, kPatternFace)) <=
               tolerance;
  });
}

}  // namespace

double mean_difference(const AVFrame& one, const AVFrame& other) {
  const auto layout = layout_of(av::pixel_format(one));
  if (size_of(one) != size_of(other) || one.format != other.format || !layout) return INFINITY;
  const bool deep = host::picture::is_deep(*layout);
  double most = 0;
  for (int plane = 0; plane < 3; ++plane) {
    const auto samples = [&](const AVFrame& picture) {
      const cv::Mat bytes = plane_view(picture, plane);
      return cv::Mat(bytes.size(), deep ? CV_16U : CV_8U, bytes.data, bytes.step);
    };
    most = std::max(most, cv::norm(samples(one), samples(other), cv::NORM_L1) /
                              samples(one).size().area() / (deep ? 4 : 1));
  }
  return most;
}

std::string find_fault_in_nvdec(const CardLink& link) {
  Clip clip = coded_pattern();
  const std::vector<av::Picture> shown = by_nvdec(link, clip), expected = by_cpu(clip);
  conceal_pattern(shown);
  conceal_pattern(expected);
  if (!agree(shown, expected, 0)) return "it failed the self-test, with a wrong picture";

  // The first picture loses its last slices, and part of another.
  clip.packets.resize(1);
  av_shrink_packet(clip.packets[0].get(), clip.packets[0]->size * 3 / 4);
  try {
    by_nvdec(link, clip);
  } catch (const CodecFailure&) {
    return {};
  }
  return "it failed the self-test, by taking a damaged picture for whole";
}

std::string find_fault_in_nvenc(const CardLink& link, const AVCodec& encoder, AVPixelFormat format,
                                bool after_nvdec) {
  av::Options settings;
  av::Codec context = pattern_context(encoder, format, settings);
  Nvenc nvenc(link, std::move(context), settings);

  std::vector<av::Picture> source, expected;
  Converter converter;
  for (int frame = 0; frame < kPatternFrames; ++frame) {
    expected.push_back(converter.convert(*pattern(frame), format, {kPatternWidth, kPatternHeight}));
    source.push_back(CardPicture::upload(link, *expected.back()));
  }
  if (after_nvdec && format == AV_PIX_FMT_YUV420P) source = by_nvdec(link, coded_pattern());
  conceal_pattern(expected);

  Clip result;
  result.describe(nvenc.codec());
  for (av::Picture& picture : source) {
    apply_mask(*picture, {.records = {{.rect = kPatternFace}}}, Mask::Solid, nullptr);
    nvenc.add(std::move(picture), 1);
    nvenc.run(false, result.packets);
  }
  nvenc.run(true, result.packets);
  if (agree(by_cpu(result), expected, kCodingError)) return {};
  return "it failed the self-test, with a picture that is wrong or not masked";
}

}  // namespace faceveil
