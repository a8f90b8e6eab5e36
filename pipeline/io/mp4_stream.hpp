// An MP4 file that comes through a pipe or a connection, and so cannot be sought in.
//
// FFmpeg keeps an entry for every sample that it has met, and a camera's fragments never end. So
// the stream pauses now and then, and resumes with its header, for a new demuxer.
#pragma once

#include <cstdint>
#include <string>

#include "pipeline/io/container_header.hpp"

namespace faceveil::av {

class Mp4Stream {
 public:
  enum class Layout { Fragments, IndexFirst, IndexLast };

  // Looks at the first bytes, and leaves them to be read.
  static bool starts(AVIOContext& source);

  // Reads up to the first samples. The source must outlive it.
  explicit Mp4Stream(AVIOContext& source);
  Mp4Stream(const Mp4Stream&) = delete;
  Mp4Stream& operator=(const Mp4Stream&) = delete;
  ~Mp4Stream();

  AVIOContext* context() const { return context_; }
  Layout layout() const { return layout_; }
  // Its corrections have been made.
  const ContainerHeader& movie() const { return movie_; }

  // Whether the end that its reader has met is only a pause.
  bool is_paused() const { return paused_; }
  // What follows is the header, and then the next fragment, at its true position.
  void resume();

 private:
  std::string read_box_header();
  int read(std::uint8_t* buffer, int size);

  AVIOContext& source_;
  AVIOContext* context_ = nullptr;
  Layout layout_ = Layout::IndexLast;
  ContainerHeader movie_;
  std::string header_;   // all before the first fragment; empty if it cannot pause
  std::string pending_;  // has been read, and is yet to be delivered
  std::size_t delivered_ = 0;
  std::uint64_t left_in_box_ = 0;
  int fragments_ = 0;  // since the last pause
  bool paused_ = false;
};

}  // namespace faceveil::av
