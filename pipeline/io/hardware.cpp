#include "pipeline/io/hardware.hpp"

#include <fmt/format.h>

#include "faceveil/error.hpp"

namespace faceveil::av {

bool needs_upload(const AVCodec& encoder) {
  const AVPixelFormat* format = pixel_formats(encoder);
  if (format == nullptr) return false;
  for (; *format != AV_PIX_FMT_NONE; ++format) {
    if ((av_pix_fmt_desc_get(*format)->flags & AV_PIX_FMT_FLAG_HWACCEL) == 0) return false;
  }
  return true;
}

void attach_device(AVCodecContext& codec) {
  const std::string failure = fmt::format(
      "cannot start the encoder {}, which needs its card and driver", codec.codec->name);
  const AVCodecHWConfig* wanted = avcodec_get_hw_config(codec.codec, 0);
  if (wanted == nullptr) throw Error(failure);
  AVBufferRef* created = nullptr;
  check(av_hwdevice_ctx_create(&created, wanted->device_type, nullptr, nullptr, 0), failure);
  const Reference device(created);

  codec.hw_frames_ctx = allocated(av_hwframe_ctx_alloc(device.get()));
  auto& frames = *reinterpret_cast<AVHWFramesContext*>(codec.hw_frames_ctx->data);
  frames.format = wanted->pix_fmt;
  frames.sw_format = codec.pix_fmt;
  frames.width = codec.width;
  frames.height = codec.height;
  check(av_hwframe_ctx_init(codec.hw_frames_ctx), failure);
  codec.pix_fmt = wanted->pix_fmt;
}

Picture upload(const AVFrame& picture, const AVCodecContext& codec) {
  constexpr std::string_view kFailure = "cannot copy a picture to the encoder's card";
  Picture uploaded = make_frame();
  check(av_hwframe_get_buffer(codec.hw_frames_ctx, uploaded.get(), 0), kFailure);
  check(av_hwframe_transfer_data(uploaded.get(), &picture, 0), kFailure);
  check(av_frame_copy_props(uploaded.get(), &picture), kFailure);
  return uploaded;
}

}  // namespace faceveil::av
