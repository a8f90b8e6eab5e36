#include "pipeline/io/encoder_settings.hpp"

#include <fmt/format.h>

#include <cmath>

#include "faceveil/error.hpp"

namespace faceveil::av {
namespace {

constexpr double kDefaultCrf = 18;
constexpr double kBitsPerPixel = 0.2;  // for an encoder that knows only a bit rate

bool is_x265(const AVCodec& encoder) { return std::string_view(encoder.name) == "libx265"; }

bool has_option(const AVCodec& encoder, const char* name) {
  const AVClass* options = encoder.priv_class;
  return options != nullptr && av_opt_find(static_cast<void*>(&options), name, nullptr, 0,
                                           AV_OPT_SEARCH_FAKE_OBJ) != nullptr;
}

// The encoder's nearest thing to a constant rate factor, or null.
const char* quality_option(const AVCodec& encoder) {
  for (const char* name : {"crf", "cq", "qp"}) {
    if (has_option(encoder, name)) return name;
  }
  return std::string_view(encoder.name).ends_with("_qsv") ? "global_quality" : nullptr;
}

void set_quality(Options& settings, const AVCodec& encoder, const EncoderOptions& options) {
  const auto require = [&](bool present, const char* flag) {
    if (present) return;
    throw UsageError(fmt::format("the encoder {} has no --{} setting", encoder.name, flag));
  };
  if (!options.preset.empty()) {
    require(has_option(encoder, "preset"), "preset");
    settings.set("preset", options.preset);
  } else if (is_x264(encoder) || is_x265(encoder)) {
    settings.set("preset", "veryfast");
  }

  if (!options.lossless) {
    const char* quality = quality_option(encoder);
    const double crf = options.crf.value_or(kDefaultCrf);
    if (options.crf) require(quality != nullptr, "crf");
    if (!std::isfinite(crf)) throw UsageError("`crf` must be a number");
    if (is_nvenc(encoder) && crf < 1)
      throw UsageError("NVENC takes a `crf` below 1 for none; give 1, or `lossless`");
    if (quality != nullptr) settings.set(quality, fmt::to_string(crf));
  } else if (options.crf) {
    throw UsageError("`lossless` and `crf` contradict each other");
  } else if (is_x264(encoder)) {
    settings.set("qp", "0");
  } else if (is_nvenc(encoder)) {
    settings.set("tune", "lossless");
  } else if (!is_x265(encoder) &&
             (avcodec_descriptor_get(encoder.id)->props & AV_CODEC_PROP_LOSSY) != 0) {
    require(has_option(encoder, "lossless"), "lossless");
    settings.set("lossless", "1");
  }
}

// An encoder ignores those that it does not have.
void set_low_delay(AVCodecContext& codec, Options& settings) {
  codec.max_b_frames = 0;
  if (is_x264(*codec.codec) || is_x265(*codec.codec)) settings.set("tune", "zerolatency");
  settings.set("zerolatency", "1");    // NVENC
  settings.set("delay", "0");          // NVENC
  settings.set("async_depth", "1");    // VA-API and Quick Sync
  settings.set("lag-in-frames", "0");  // libvpx and libaom
}

}  // namespace

bool is_x264(const AVCodec& encoder) {
  return std::string_view(encoder.name).starts_with("libx264");
}

bool is_nvenc(const AVCodec& encoder) { return std::string_view(encoder.name).ends_with("_nvenc"); }

bool holds_captions(const AVCodec& encoder) { return has_option(encoder, "a53cc"); }

const AVCodec& find_encoder(const EncoderOptions& options, const AVOutputFormat& container,
                            bool rgb) {
  std::string name = options.encoder;
  if (name.empty()) {
    name = "libx264";
    if (options.lossless && rgb) name = "libx264rgb";
    if (options.lossless && is_matroska(container)) name = "ffv1";
  }
  const AVCodec* encoder = avcodec_find_encoder_by_name(name.c_str());
  if (encoder == nullptr || encoder->type != AVMEDIA_TYPE_VIDEO) {
    throw UsageError(fmt::format(
        "this FFmpeg has no video encoder named '{}'; 'ffmpeg -encoders' lists those for `encoder`",
        name));
  }
  if (avformat_query_codec(&container, encoder->id, FF_COMPLIANCE_NORMAL) == 0) {
    throw UsageError(fmt::format("{} files cannot hold the output of {}", container.name, name));
  }
  return *encoder;
}

void check_encoding(const EncoderOptions& options, const AVOutputFormat& container) {
  Options settings;
  set_quality(settings, find_encoder(options, container, false), options);
}

void configure(AVCodecContext& codec, Options& settings, const EncoderOptions& options,
               bool low_delay) {
  const AVCodec& encoder = *codec.codec;
  set_quality(settings, encoder, options);
  // Left alone, many encoders would aim at 200 kbit/s.
  const bool by_rate = !options.lossless && quality_option(encoder) == nullptr;
  const double rate = std::min(av_q2d(codec.framerate), 240.0);
  codec.bit_rate = by_rate ? std::llround(kBitsPerPixel * codec.width * codec.height * rate) : 0;
  if (holds_captions(encoder)) settings.set("a53cc", "1");
  if (low_delay) set_low_delay(codec, settings);
  if (is_nvenc(encoder) && encoder.id == AV_CODEC_ID_H264) settings.set("profile", "high");
  if (is_x265(encoder)) {
    settings.set("x265-params", fmt::format("log-level=none:open-gop=0:pools={}:lossless={:d}",
                                            codec.thread_count, options.lossless));
    codec.thread_count = 0;  // x265 derives its frame threads from the pool
  }
}

}  // namespace faceveil::av
