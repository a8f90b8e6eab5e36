#include "pipeline/io/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"
#include "faceveil/packet.hpp"
#include "pipeline/io/track.hpp"

namespace faceveil::av {
namespace {

constexpr int kMaxThreads = 8;  // each holds a picture, and more gain little

std::string decoding_failure(const AVCodecParameters& parameters, const std::string& file) {
  return fmt::format("{}: cannot decode its {} stream", file,
                     avcodec_get_name(parameters.codec_id));
}

// FFmpeg's own decoders of VP8 and VP9 ignore WebM's alpha. Null if the stream has none.
const AVCodec* decoder_with_alpha(const AVStream& stream, const std::string& file) {
  const AVCodecID id = stream.codecpar->codec_id;
  if (tag(stream.metadata, "alpha_mode") != "1" ||
      (id != AV_CODEC_ID_VP8 && id != AV_CODEC_ID_VP9)) {
    return nullptr;
  }
  const AVCodec* decoder =
      avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  if (decoder != nullptr) return decoder;
  throw Error(file + " has transparent parts, which this FFmpeg would show, since it lacks libvpx");
}

}  // namespace

Codec decoding_context(const AVCodecParameters& parameters, AVRational time_base,
                       const std::string& file, const AVCodec* decoder) {
  if (decoder == nullptr) decoder = avcodec_find_decoder(parameters.codec_id);
  if (decoder == nullptr) {
    throw Error(fmt::format("{}: this FFmpeg has no decoder for its codec ({})", file,
                            avcodec_get_name(parameters.codec_id)));
  }
  Codec codec(allocated(avcodec_alloc_context3(decoder)));
  check(avcodec_parameters_to_context(codec.get(), &parameters),
        decoding_failure(parameters, file));
  codec->pkt_timebase = time_base;
  codec->max_pixels = std::int64_t{kMaxPictureSide} * kMaxPictureSide;
  codec->flags |= AV_CODEC_FLAG_UNALIGNED;  // crop exactly, at the left edge too
#ifdef AV_CODEC_FLAG_COPY_OPAQUE
  codec->flags |= AV_CODEC_FLAG_COPY_OPAQUE;
#endif
  return codec;
}

#ifdef AV_CODEC_FLAG_COPY_OPAQUE
void set_label(AVPacket& packet, std::int64_t label) {
  packet.opaque = reinterpret_cast<void*>(label);
}
std::int64_t label_of(const AVFrame& picture) {
  return reinterpret_cast<std::int64_t>(picture.opaque);
}
#else
void set_label(AVPacket& packet, std::int64_t label) { packet.pos = label; }
std::int64_t label_of(const AVFrame& picture) { return picture.pkt_pos; }
#endif

Decoder::Decoder(const AVStream& stream, int threads, const std::string& file, Damage damage)
    : Decoder(*stream.codecpar, stream.time_base, threads, file, damage,
              decoder_with_alpha(stream, file)) {}

Decoder::Decoder(const AVCodecParameters& parameters, AVRational time_base, int threads,
                 const std::string& file, Damage damage, const AVCodec* decoder)
    : parameters_(allocated(avcodec_parameters_alloc())),
      codec_(decoding_context(parameters, time_base, file, decoder)) {
  const std::string failure = decoding_failure(parameters, file);
  check(avcodec_parameters_copy(parameters_.get(), &parameters), failure);
  codec_->thread_count = std::min(threads, kMaxThreads);
  if (damage == Damage::Reject) codec_->err_recognition |= AV_EF_EXPLODE;
  concealment_.watch(*codec_);
  check(avcodec_open2(codec_.get(), codec_->codec, nullptr), failure);
}

void Decoder::skim(const AVPacket& packet) {
  // Told to skip all, HEVC's decoder skips the parameter sets too.
  codec_->skip_frame = codec_->codec_id == AV_CODEC_ID_H264 ? AVDISCARD_ALL : AVDISCARD_NONKEY;
  send(&packet);
  while (receive()) continue;
}

void Decoder::restart() {
  if (codec_->skip_frame == AVDISCARD_DEFAULT) return;
  avcodec_flush_buffers(codec_.get());
  codec_->skip_frame = AVDISCARD_DEFAULT;
  met_damage_ = false;
}

void Decoder::send(const AVPacket* packet) {
  if (packet != nullptr && packet->size == 0) return;  // it would be taken for the end
  ended_ = packet == nullptr;
  const int code = avcodec_send_packet(codec_.get(), packet);
  if (code < 0 && code != AVERROR_EOF) note_failure(code);
}

Picture Decoder::receive() {
  Picture frame = make_frame();
  // A failure uses up one packet, and good frames may wait behind it on the other threads.
  for (int attempt = 0; attempt <= kMaxThreads; ++attempt) {
    const int code = avcodec_receive_frame(codec_.get(), frame.get());
    if (code == AVERROR(EAGAIN) || code == AVERROR_EOF) break;
    if (code >= 0) {
      met_damage_ |= frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0;
      return frame;
    }
    note_failure(code);
  }
  return nullptr;
}

void Decoder::note_failure(int code) {
  if (code == AVERROR(ENOMEM)) throw std::bad_alloc();
  forget_complaint();
  met_damage_ = true;
}

}  // namespace faceveil::av
