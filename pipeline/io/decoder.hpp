// Decodes one stream, of pictures or of sound, and carries on past damage.
#pragma once

#include <string>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

class Decoder {
 public:
  enum class Damage { Patch, Reject };  // a frame that cannot be decoded in full

  // `file` is for messages. Throws Error if this FFmpeg cannot decode the stream.
  Decoder(const AVStream& stream, int threads, const std::string& file,
          Damage damage = Damage::Patch);

  // Null ends the stream. Call it only once receive() has returned null.
  void send(const AVPacket* packet);
  // The next frame, in display order, or null if there is none for now. The decoder may still
  // refer to its memory.
  Picture receive();

  bool has_ended() const { return ended_; }
  bool met_damage() const { return met_damage_ || concealment_.has_heard(); }

 private:
  void note_failure(int code);

  ConcealmentWatch concealment_;
  Codec codec_;
  bool ended_ = false, met_damage_ = false;
};

}  // namespace faceveil::av
