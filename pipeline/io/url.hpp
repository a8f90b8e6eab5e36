// Opens a URL, and all that it refers to, so that no password goes to a server that has not proved
// who it is. FFmpeg by itself accepts any certificate.
#pragma once

#include <set>
#include <string>

#include "faceveil/video.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

class Url {
 public:
  // `name` is for messages. Throws Error if the server cannot be verified and the options do not
  // waive that, or if their certificate cannot be read.
  Url(std::string address, const std::string& name, const InputOptions& options);
  Url(const Url&) = delete;
  Url& operator=(const Url&) = delete;

  // Whatever the context opens from now on is verified. FFmpeg's readers that would open a
  // connection behind our back are denied TLS.
  void guard(AVFormatContext& context, Options& options);

  // Whether it is a plain run of bytes, which may be opened before the context is.
  bool is_byte_stream() const;
  // Returns FFmpeg's code.
  int open(AVFormatContext& context, Options& options, Io& bytes);
  // The context gets these bytes when it asks for the URL.
  void hand_over(Io bytes) { opened_ = std::move(bytes); }

  // Whether HTTP has stated no length, so that it may be a camera as well as a download.
  bool is_unsized() const { return unsized_; }
  // Call it after reading, on the same thread.
  void note_chunks();
  // Whether the server has sent the chunk that marks the end.
  bool has_last_chunk() const { return chunks_ == Chunks::Finished; }
  // For a code with which those bytes ran out: AVERROR_EOF if HTTP calls them whole, or a failure.
  int judge_end(int code) const;

  // Why a server was turned down, and what to do about it; empty if none was.
  std::string objection() const;
  // Whether a part that a playlist lists could not be fetched. FFmpeg goes on without it.
  bool lacks_a_part() const { return !failed_.empty(); }

 private:
  int connect(AVFormatContext& context, AVIOContext** bytes, const std::string& address,
              AVDictionary** options);

  std::string address_;
  const InputOptions& options_;
  bool verifies_;
  std::string certified_name_;  // of the options' certificate
  Io opened_;
  bool unsized_ = false, distrusted_ = false;
  Chunks chunks_ = Chunks::None;
  std::set<std::string> failed_;
};

}  // namespace faceveil::av
