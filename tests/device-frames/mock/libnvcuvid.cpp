// NVDEC, on FFmpeg's software decoders. Like the real one, it succeeds on damaged slices, and tells
// of them only when it is asked.
#include <algorithm>
#include <map>
#include <set>

#include "tests/device-frames/mock/parameter_sets.hpp"
#include "tests/device-frames/mock/state.hpp"

namespace faceveil::mock {
namespace {

constexpr auto kDecoderFailure = static_cast<CUresult>(999);

class MockDecoder {
 public:
  explicit MockDecoder(const CUVIDDECODECREATEINFO& info)
      : info_(info), pitch_((info.ulWidth * (info.bitDepthMinus8 > 0 ? 2 : 1) + 511) / 512 * 512) {
    const AVCodec* decoder = avcodec_find_decoder(is_h264() ? AV_CODEC_ID_H264 : AV_CODEC_ID_HEVC);
    codec_.reset(avcodec_alloc_context3(decoder));
    codec_->opaque = this;
    codec_->thread_count = 1;
    codec_->log_level_offset = AV_LOG_TRACE;
    codec_->err_recognition = AV_EF_EXPLODE;
    // Pictures are wanted in the order of decoding.
    codec_->get_buffer2 = [](AVCodecContext* codec, AVFrame* frame, int flags) {
      const int code = avcodec_default_get_buffer2(codec, frame, flags);
      if (code == 0) static_cast<MockDecoder*>(codec->opaque)->begun_.reset(av_frame_clone(frame));
      return code;
    };
    avcodec_open2(codec_.get(), decoder, nullptr);
    with_state([](const Config&, Counters& counted) { ++counted.live_decoders; });
  }
  MockDecoder(const MockDecoder&) = delete;
  MockDecoder& operator=(const MockDecoder&) = delete;
  ~MockDecoder() {
    for (std::uint8_t* surface : outputs_) driver::release(surface);
    with_state([](const Config&, Counters& counted) { --counted.live_decoders; });
  }

  void decode(const CUVIDPICPARAMS& picture) {
    std::vector<std::uint8_t> bytes, sets = is_h264()
                                                ? h264_parameter_sets(picture)
                                                : hevc_parameter_sets(picture.CodecSpecific.hevc);
    if (sets != sets_) bytes = sets_ = sets;
    bytes.insert(bytes.end(), picture.pBitstreamData,
                 picture.pBitstreamData + picture.nBitstreamDataLen);
    const av::Packet packet = av::make_packet();
    av_new_packet(packet.get(), static_cast<int>(bytes.size()));
    std::ranges::copy(bytes, packet->data);
    bool damaged = avcodec_send_packet(codec_.get(), packet.get()) < 0;
    for (const av::Picture out = av::make_frame();
         avcodec_receive_frame(codec_.get(), out.get()) == 0;) {
      damaged |= out->decode_error_flags != 0;
    }
    pictures_[picture.CurrPicIdx] = {std::move(begun_), damaged};
  }

  bool is_damaged(int index) { return pictures_[index].damaged || !pictures_[index].planes; }

  // Null if there is no surface left.
  std::uint8_t* map(int index, CUstream stream) {
    const std::size_t bytes = pitch_ * info_.ulHeight * 3 / 2;
    auto idle = std::ranges::find_if(outputs_, [&](auto* one) { return !mapped_.contains(one); });
    if (idle == outputs_.end()) {
      if (outputs_.size() == info_.ulNumOutputSurfaces) return nullptr;
      std::uint8_t* fresh = driver::allocate(bytes);
      if (fresh == nullptr) return nullptr;
      idle = outputs_.insert(idle, fresh);
    }
    mapped_.insert(*idle);
    const bool spoilt = with_state([&](const Config& config, Counters& counted) {
      counted.most_mapped = std::max<int>(counted.most_mapped, static_cast<int>(mapped_.size()));
      counted.on_null_stream += stream == nullptr ? 1 : 0;
      return counted.decoded++ >= config.decodes_rightly;
    });
    const Paired surface = {*idle, pitch_, static_cast<int>(info_.ulHeight)};
    driver::queue(stream, "NVDEC", *idle, bytes, driver::Use::Write,
                  [surface, spoilt, planes = pictures_[index].planes] {
                    if (planes) surface.write(*planes);
                    if (spoilt) surface.memory[surface.pitch * 20 + 20] ^= 128;
                  });
    return *idle;
  }

  void unmap(std::uint8_t* surface) { mapped_.erase(surface); }
  unsigned pitch() const { return pitch_; }

 private:
  struct Decoded {
    std::shared_ptr<AVFrame> planes;
    bool damaged;
  };

  bool is_h264() const { return info_.CodecType == cudaVideoCodec_H264; }

  CUVIDDECODECREATEINFO info_;
  std::size_t pitch_;
  av::Codec codec_;
  std::vector<std::uint8_t> sets_;
  av::Picture begun_;
  std::map<int, Decoded> pictures_;
  std::vector<std::uint8_t*> outputs_;
  std::set<std::uint8_t*> mapped_;
};

CUresult result(bool succeeded) { return succeeded ? CUDA_SUCCESS : kDecoderFailure; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

CUresult cuvidGetDecoderCaps(CUVIDDECODECAPS* caps) {
  const Config config = with_state([](const Config& own, const Counters&) { return own; });
  const bool known = caps->eCodecType == cudaVideoCodec_H264 ||
                     (caps->eCodecType == cudaVideoCodec_HEVC && config.decodes_hevc);
  caps->bIsSupported =
      config.has_nvdec && known && caps->eChromaFormat == cudaVideoChromaFormat_420 ? 1 : 0;
  caps->nMinWidth = 48;
  caps->nMinHeight = 16;
  caps->nMaxWidth = config.widest_decoded;
  caps->nMaxHeight = 4096;
  caps->nMaxMBCount = 65536;
  return result(driver::call());
}

CUresult cuvidCreateDecoder(MockDecoder** decoder, CUVIDDECODECREATEINFO* info) {
  require_context("cuvidCreateDecoder has no context");
  if (info->ulNumDecodeSurfaces > 32 || !driver::call()) return kDecoderFailure;
  *decoder = new MockDecoder(*info);
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(MockDecoder* decoder) {
  delete decoder;
  return result(driver::call());
}

CUresult cuvidDecodePicture(MockDecoder* decoder, CUVIDPICPARAMS* picture) {
  if (!driver::call()) return kDecoderFailure;
  decoder->decode(*picture);
  return CUDA_SUCCESS;
}

CUresult cuvidGetDecodeStatus(MockDecoder* decoder, int index, CUVIDGETDECODESTATUS* status) {
  const bool tells =
      with_state([](const Config& own, const Counters&) { return own.reports_damage; });
  *status = {tells && decoder->is_damaged(index) ? cuvidDecodeStatus_Error_Concealed
                                                 : cuvidDecodeStatus_Success};
  return result(driver::call());
}

CUresult cuvidMapVideoFrame64(MockDecoder* decoder, int index, std::uint8_t** surface,
                              unsigned* pitch, CUVIDPROCPARAMS* how) {
  *surface = driver::call() ? decoder->map(index, how->output_stream) : nullptr;
  *pitch = decoder->pitch();
  return result(*surface != nullptr);
}

CUresult cuvidUnmapVideoFrame64(MockDecoder* decoder, std::uint8_t* surface) {
  decoder->unmap(surface);
  return result(driver::call());
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace faceveil::mock
