// NVENC, on x264 and x265. It reads a surface by the stream that it was given, reorders as the real
// one does, and has only so many sessions.
#include <ffnvcodec/nvEncodeAPI.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <utility>

#include "tests/device-frames/mock/state.hpp"

namespace faceveil::mock {
namespace {

struct Bitstream {
  av::Packet packet;
  bool is_b_frame = false;
};

NVENCSTATUS status(bool succeeded) { return succeeded ? NV_ENC_SUCCESS : NV_ENC_ERR_GENERIC; }

class Session {
 public:
  NVENCSTATUS start(const NV_ENC_INITIALIZE_PARAMS& wanted) {
    is_h264_ = std::memcmp(&wanted.encodeGUID, &NV_ENC_CODEC_H264_GUID, sizeof(GUID)) == 0;
    const NV_ENC_CONFIG& config = *wanted.encodeConfig;
    if (std::cmp_less(config.gopLength, config.frameIntervalP)) return NV_ENC_ERR_INVALID_PARAM;
    const bool deep = !is_h264_ && std::memcmp(&config.profileGUID,
                                               &NV_ENC_HEVC_PROFILE_MAIN10_GUID, sizeof(GUID)) == 0;
    const AVCodec* encoder = avcodec_find_encoder_by_name(is_h264_ ? "libx264" : "libx265");
    codec_.reset(avcodec_alloc_context3(encoder));
    codec_->log_level_offset = AV_LOG_TRACE;
    codec_->width = static_cast<int>(wanted.encodeWidth);
    codec_->height = static_cast<int>(wanted.encodeHeight);
    codec_->pix_fmt = deep ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P;
    codec_->time_base = {static_cast<int>(wanted.frameRateDen),
                         static_cast<int>(wanted.frameRateNum)};
    codec_->gop_size = static_cast<int>(config.gopLength);
    codec_->max_b_frames = is_h264_ ? std::max(config.frameIntervalP - 1, 0) : 0;
    codec_->thread_count = 1;
    if (is_h264_) codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    const auto& signal = is_h264_ ? config.encodeCodecConfig.h264Config.h264VUIParameters
                                  : config.encodeCodecConfig.hevcConfig.hevcVUIParameters;
    if (signal.videoFullRangeFlag != 0) codec_->color_range = AVCOL_RANGE_JPEG;
    if (signal.colourDescriptionPresentFlag != 0) {
      codec_->colorspace = static_cast<AVColorSpace>(signal.colourMatrix);
    }
    av_opt_set(codec_->priv_data, "preset", "ultrafast", 0);
    av_opt_set(codec_->priv_data, is_h264_ ? "x264-params" : "x265-params",
               is_h264_
                   ? "qp=10:b-pyramid=none:sync-lookahead=0:force-cfr=1"
                   : "qp=10:log-level=none:pools=none:frame-threads=1:rc-lookahead=0:bframes=0",
               0);
    // Opening x265 takes a lock that FFmpeg holds now. It opens later, with its headers in the
    // stream.
    return status(!is_h264_ || avcodec_open2(codec_.get(), encoder, nullptr) == 0);
  }

  std::span<const std::uint8_t> headers() const {
    return {codec_->extradata, static_cast<std::size_t>(codec_->extradata_size)};
  }

  // Success says that the bitstreams of all pictures so far can be locked.
  NVENCSTATUS encode(const NV_ENC_PIC_PARAMS& picture) {
    if ((picture.encodePicFlags & NV_ENC_PIC_FLAG_EOS) != 0)
      return status(waiting_.empty() || code(nullptr));
    const auto [fails, stale] = with_state([&](const Config& config, Counters& counted) {
      counted.on_null_stream += stream == nullptr ? 1 : 0;
      return std::pair(++counted.encoded == config.encoder_fails_at, config.encodes_stale_pictures);
    });
    if (fails) return NV_ENC_ERR_GENERIC;
    av::Picture planes = av::make_frame();
    planes->format = codec_->pix_fmt;
    planes->width = codec_->width;
    planes->height = codec_->height;
    av_frame_get_buffer(planes.get(), 0);
    const Paired& surface = *static_cast<const Paired*>(picture.inputBuffer);
    driver::queue(stream, "NVENC", surface.memory, surface.pitch * surface.rows * 3 / 2,
                  driver::Use::Read, [&] { surface.read(*planes); });
    if (!driver::drain(stream)) return NV_ENC_ERR_GENERIC;
    if (stale) {
      av::Picture before = std::exchange(previous_, av::Picture(av_frame_clone(planes.get())));
      if (before) planes = std::move(before);
    }
    planes->pts = static_cast<std::int64_t>(picture.inputTimeStamp);
    const std::uint32_t captions =
        is_h264_ ? picture.codecPicParams.h264PicParams.seiPayloadArrayCnt : 0;
    with_state([&](const Config&, Counters& counted) { counted.captions += captions > 0 ? 1 : 0; });
    *waiting_.emplace_back(static_cast<Bitstream*>(picture.outputBitstream)) = {};
    if (!code(planes.get())) return NV_ENC_ERR_GENERIC;
    // x264 is some pictures behind, which FFmpeg's own delay in locking covers.
    const bool ends_run = taken_++ % (codec_->max_b_frames + 1) == 0;
    return ends_run ? NV_ENC_SUCCESS : NV_ENC_ERR_NEED_MORE_INPUT;
  }

  CUstream_st* stream = nullptr;
  std::list<Paired> surfaces;
  std::list<Bitstream> bitstreams;

 private:
  bool code(const AVFrame* planes) {
    if (avcodec_open2(codec_.get(), nullptr, nullptr) < 0 ||
        avcodec_send_frame(codec_.get(), planes) < 0)
      return false;
    for (av::Packet packet;
         packet = av::make_packet(), avcodec_receive_packet(codec_.get(), packet.get()) == 0;) {
      const bool is_b_frame = packet->pts < latest_;
      latest_ = std::max(latest_, packet->pts);
      with_state([&](const Config&, Counters& counted) { counted.b_frames += is_b_frame ? 1 : 0; });
      *waiting_.front() = {std::move(packet), is_b_frame};
      waiting_.pop_front();
    }
    return true;
  }

  bool is_h264_ = true;
  av::Codec codec_;
  av::Picture previous_;
  std::deque<Bitstream*> waiting_;
  std::int64_t latest_ = INT64_MIN, taken_ = 0;
};

Session& session(void* handle) { return *static_cast<Session*>(handle); }

void fill_sessions(NV_ENCODE_API_FUNCTION_LIST& api) {
  api.nvEncOpenEncodeSessionEx = [](NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS*, void** handle) {
    if (!driver::call()) return NV_ENC_ERR_GENERIC;
    return with_state([&](const Config& config, Counters& counted) {
      if (config.sessions == 0) return NV_ENC_ERR_UNSUPPORTED_DEVICE;
      if (counted.live_sessions >= config.sessions) return NV_ENC_ERR_OUT_OF_MEMORY;
      ++counted.live_sessions;
      *handle = new Session;
      return NV_ENC_SUCCESS;
    });
  };
  api.nvEncDestroyEncoder = [](void* handle) {
    delete &session(handle);
    with_state([](const Config&, Counters& counted) { --counted.live_sessions; });
    return status(driver::call());
  };
  api.nvEncGetLastErrorString = [](void*) { return "the mock's"; };
  api.nvEncGetEncodeGUIDCount = [](void*, std::uint32_t* count) {
    *count = 2;
    return status(driver::call());
  };
  api.nvEncGetEncodeGUIDs = [](void*, GUID* codecs, std::uint32_t, std::uint32_t* count) {
    codecs[0] = NV_ENC_CODEC_H264_GUID;
    codecs[1] = NV_ENC_CODEC_HEVC_GUID;
    *count = 2;
    return status(driver::call());
  };
  api.nvEncGetEncodeCaps = [](void*, GUID, NV_ENC_CAPS_PARAM* asked, int* value) {
    const NV_ENC_CAPS what = asked->capsToQuery;
    *value = what == NV_ENC_CAPS_WIDTH_MAX || what == NV_ENC_CAPS_HEIGHT_MAX ? 4096 : 3;
    return status(driver::call());
  };
  api.nvEncGetEncodePresetConfigEx = [](void*, GUID, GUID, NV_ENC_TUNING_INFO,
                                        NV_ENC_PRESET_CONFIG* preset) {
    preset->presetCfg.frameIntervalP =
        1 + with_state([](const Config& config, const Counters&) { return config.b_frames; });
    return status(driver::call());
  };
  api.nvEncInitializeEncoder = [](void* handle, NV_ENC_INITIALIZE_PARAMS* wanted) {
    return driver::call() ? session(handle).start(*wanted) : NV_ENC_ERR_GENERIC;
  };
  api.nvEncSetIOCudaStreams = [](void* handle, void* input, void*) {
    session(handle).stream = *static_cast<CUstream_st**>(input);
    return status(driver::call());
  };
  api.nvEncGetSequenceParams = [](void* handle, NV_ENC_SEQUENCE_PARAM_PAYLOAD* out) {
    // x264 adds a long note of its settings, which is cut off.
    const auto all = session(handle).headers();
    constexpr std::uint8_t kNote[] = {0, 0, 1, 6};
    const auto end = std::ranges::search(all, kNote).begin();
    *out->outSPSPPSPayloadSize = end - all.begin();
    std::copy(all.begin(), end, static_cast<std::uint8_t*>(out->spsppsBuffer));
    return status(driver::call());
  };
}

void fill_pictures(NV_ENCODE_API_FUNCTION_LIST& api) {
  api.nvEncRegisterResource = [](void* handle, NV_ENC_REGISTER_RESOURCE* resource) {
    resource->registeredResource = &session(handle).surfaces.emplace_back(
        Paired{static_cast<std::uint8_t*>(resource->resourceToRegister), resource->pitch,
               static_cast<int>(resource->height)});
    return status(driver::call());
  };
  api.nvEncMapInputResource = [](void*, NV_ENC_MAP_INPUT_RESOURCE* resource) {
    resource->mappedResource = resource->registeredResource;
    return status(driver::call());
  };
  api.nvEncCreateBitstreamBuffer = [](void* handle, NV_ENC_CREATE_BITSTREAM_BUFFER* buffer) {
    buffer->bitstreamBuffer = &session(handle).bitstreams.emplace_back();
    return status(driver::call());
  };
  api.nvEncEncodePicture = [](void* handle, NV_ENC_PIC_PARAMS* picture) {
    require_context("nvEncEncodePicture has no context");
    return driver::call() ? session(handle).encode(*picture) : NV_ENC_ERR_GENERIC;
  };
  api.nvEncLockBitstream = [](void*, NV_ENC_LOCK_BITSTREAM* locked) {
    const auto& [packet, is_b_frame] = *static_cast<Bitstream*>(locked->outputBitstream);
    if (!packet || !driver::call()) return NV_ENC_ERR_GENERIC;
    locked->bitstreamBufferPtr = packet->data;
    locked->bitstreamSizeInBytes = packet->size;
    locked->outputTimeStamp = packet->pts;
    locked->pictureType = (packet->flags & AV_PKT_FLAG_KEY) != 0 ? NV_ENC_PIC_TYPE_IDR
                          : is_b_frame                           ? NV_ENC_PIC_TYPE_B
                                                                 : NV_ENC_PIC_TYPE_P;
    return NV_ENC_SUCCESS;
  };
  api.nvEncUnlockBitstream = api.nvEncUnmapInputResource = api.nvEncUnregisterResource =
      api.nvEncDestroyBitstreamBuffer = [](void*, void*) { return status(driver::call()); };
}

}  // namespace

}  // namespace faceveil::mock

NVENCSTATUS NvEncodeAPIGetMaxSupportedVersion(std::uint32_t* version) {
  *version = 13 << 4;
  return NV_ENC_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
NVENCSTATUS NvEncodeAPICreateInstance(NV_ENCODE_API_FUNCTION_LIST* api) {
  faceveil::mock::fill_sessions(*api);
  faceveil::mock::fill_pictures(*api);
  return NV_ENC_SUCCESS;
}
