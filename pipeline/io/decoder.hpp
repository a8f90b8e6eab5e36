// Decodes one stream, of pictures or of sound, and carries on past damage.
#pragma once

#include <algorithm>
#include <string>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

class Decoder {
 public:
  enum class Damage { Patch, Reject };  // a frame that cannot be decoded in full

  // `file` is for messages. Throws Error if this FFmpeg cannot decode the stream.
  Decoder(const AVStream& stream, int threads, const std::string& file,
          Damage damage = Damage::Patch);

  // `decoder` is null for FFmpeg's choice.
  Decoder(const AVCodecParameters& parameters, AVRational time_base, int threads,
          const std::string& file, Damage damage = Damage::Patch, const AVCodec* decoder = nullptr);

  const AVCodecParameters& parameters() const { return *parameters_; }
  AVRational time_base() const { return codec_->pkt_timebase; }

  // By how many packets its threads delay a picture.
  int lag() const { return std::max(codec_->thread_count - 1, 0); }

  // Learns a packet's parameter sets, at little cost. It may be called until `restart`, after which
  // the stream may go on from any key frame.
  void skim(const AVPacket& packet);
  void restart();

  // Null ends the stream. Call it only once receive() has returned null.
  void send(const AVPacket* packet);
  // The next frame, in display order, or null if there is none for now. The decoder may still
  // refer to its memory.
  Picture receive();

  bool has_ended() const { return ended_; }
  bool met_damage() const { return met_damage_ || concealment_.has_heard(); }

 private:
  void note_failure(int code);

  Parameters parameters_;
  ConcealmentWatch concealment_;
  Codec codec_;
  bool ended_ = false, met_damage_ = false;
};

// A context as a Decoder sets it up, not yet open.
Codec decoding_context(const AVCodecParameters& parameters, AVRational time_base,
                       const std::string& file, const AVCodec* decoder = nullptr);

// A number that a decoder hands on from a packet to its picture.
void set_label(AVPacket& packet, std::int64_t label);
std::int64_t label_of(const AVFrame& picture);

}  // namespace faceveil::av
