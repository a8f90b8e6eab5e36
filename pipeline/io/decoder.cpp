#include "pipeline/io/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"
#include "faceveil/packet.hpp"

namespace faceveil::av {
namespace {

constexpr int kMaxThreads = 8;  // each holds a picture, and more gain little

}  // namespace

Decoder::Decoder(const AVStream& stream, int threads, const std::string& file, Damage damage) {
  const char* name = avcodec_get_name(stream.codecpar->codec_id);
  const AVCodec* decoder = avcodec_find_decoder(stream.codecpar->codec_id);
  if (decoder == nullptr) {
    throw Error(fmt::format("{}: this FFmpeg has no decoder for its codec ({})", file, name));
  }
  const std::string failure = fmt::format("{}: cannot decode its {} stream", file, name);
  codec_.reset(allocated(avcodec_alloc_context3(decoder)));
  check(avcodec_parameters_to_context(codec_.get(), stream.codecpar), failure);
  codec_->pkt_timebase = stream.time_base;
  codec_->thread_count = std::min(threads, kMaxThreads);
  codec_->max_pixels = std::int64_t{kMaxPictureSide} * kMaxPictureSide;
  codec_->flags |= AV_CODEC_FLAG_UNALIGNED;  // crop exactly, at the left edge too
  if (damage == Damage::Reject) codec_->err_recognition |= AV_EF_EXPLODE;
  concealment_.watch(*codec_);
  check(avcodec_open2(codec_.get(), decoder, nullptr), failure);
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
