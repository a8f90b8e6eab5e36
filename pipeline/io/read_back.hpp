// Reads a fragmented MP4 file as it is written, so that what is signed is what is stored: a muxer
// rewrites the samples and the parameters of some codecs.
#pragma once

#include <functional>
#include <string>

#include "pipeline/io/container_header.hpp"

namespace faceveil::av {

class ReadBack {
 public:
  // Gets each sample of pictures, sound and subtitles, once its fragment is written.
  using Sink = std::function<void(const AVStream& stream, const AVPacket& sample)>;

  // The file must outlive it.
  ReadBack(AVIOContext& file, Sink sink);
  ReadBack(const ReadBack&) = delete;
  ReadBack& operator=(const ReadBack&) = delete;
  ~ReadBack() { free_reading_context(context_); }

  // For the muxer to write to.
  AVIOContext* context() const { return context_; }

  // Call it after each call of the muxer.
  void catch_up();

  // Empty until the header has been written.
  const std::vector<TrackHeader>& tracks() const { return tracks_; }

 private:
  void read_fragments();

  AVIOContext& file_;
  Sink sink_;
  AVIOContext* context_;
  std::string header_, unread_;
  std::vector<TrackHeader> tracks_;
};

}  // namespace faceveil::av
