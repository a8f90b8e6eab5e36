// FFmpeg tells of some faults only in its log, so we listen to that.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

struct AVCodecContext;

namespace faceveil::av {

// Sets the log's callback, once for the process. The rest hears nothing without it.
void listen_to_log();

// What FFmpeg first complained of on this thread, since that was last forgotten.
std::string_view complaint();
void forget_complaint();
bool complained_of(std::string_view words);

// What this thread has last seen, since the last call, of HTTP's chunked encoding.
enum class Chunks { None, Unfinished, Finished };
[[nodiscard]] Chunks heard_of_chunks();

// Whether this thread's demuxer has found its file cut short since the last call, as Matroska's
// may.
[[nodiscard]] bool heard_of_early_end();

// Hears a decoder's error concealment. On several threads FFmpeg 5 may hand out such a picture
// before it has flagged it.
class ConcealmentWatch {
 public:
  ConcealmentWatch();
  ConcealmentWatch(const ConcealmentWatch&) = delete;
  ConcealmentWatch& operator=(const ConcealmentWatch&) = delete;
  ~ConcealmentWatch();

  // Before the decoder is opened, which must be closed before this ends.
  void watch(AVCodecContext& decoder);
  bool has_heard() const { return heard_; }

 private:
  std::atomic<bool> heard_ = false;
};

}  // namespace faceveil::av
