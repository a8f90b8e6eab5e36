#include "pipeline/io/log.hpp"

#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <set>
#include <utility>

#include "faceveil/video.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {
namespace {

// The first is kept, since those that follow tend to be its consequences.
thread_local char first_complaint[256];
thread_local bool early_end = false;
thread_local Chunks last_chunks = Chunks::None;

std::atomic<bool> log_is_silenced = false;

// The program may have decoders of its own, whose `opaque` is no flag of ours.
struct WatchedFlags {
  std::mutex mutex;
  std::set<void*> all;
};

// Never destroyed: a decoder may outlive main.
WatchedFlags& watched_flags() {
  static auto* const kFlags = new WatchedFlags;
  return *kFlags;
}

void note_concealment(void* context) {
  if (context == nullptr || *static_cast<const AVClass**>(context) != avcodec_get_class()) return;
  void* flag = static_cast<AVCodecContext*>(context)->opaque;
  const std::lock_guard lock(watched_flags().mutex);
  if (watched_flags().all.contains(flag)) *static_cast<std::atomic<bool>*>(flag) = true;
}

void hear(void* context, int level, const char* format, std::va_list arguments) {
  if (!log_is_silenced) {
    std::va_list copy;
    va_copy(copy, arguments);
    av_log_default_callback(context, level, format, copy);
    va_end(copy);
  }
  const auto says = [&](std::string_view start) {
    return std::string_view(format).starts_with(start);
  };
  if (level == AV_LOG_TRACE && says("Chunked encoding data size")) {
    last_chunks = va_arg(arguments, std::uint64_t) > 0 ? Chunks::Unfinished : Chunks::Finished;
  }
  if (level == AV_LOG_INFO && says("concealing ")) note_concealment(context);
  if (level > AV_LOG_ERROR) return;
  early_end = early_end || says("File ended prematurely");
  if (first_complaint[0] != '\0') return;
  std::vsnprintf(first_complaint, sizeof first_complaint, format, arguments);
}

}  // namespace

void listen_to_log() {
  static std::once_flag once;
  std::call_once(once, av_log_set_callback, hear);
}

std::string_view complaint() { return first_complaint; }

void forget_complaint() { first_complaint[0] = '\0'; }

bool complained_of(std::string_view words) {
  return complaint().find(words) != std::string_view::npos;
}

Chunks heard_of_chunks() { return std::exchange(last_chunks, Chunks::None); }

bool heard_of_early_end() { return std::exchange(early_end, false); }

ConcealmentWatch::ConcealmentWatch() {
  const std::lock_guard lock(watched_flags().mutex);
  watched_flags().all.insert(&heard_);
}

ConcealmentWatch::~ConcealmentWatch() {
  const std::lock_guard lock(watched_flags().mutex);
  watched_flags().all.erase(&heard_);
}

void ConcealmentWatch::watch(AVCodecContext& decoder) { decoder.opaque = &heard_; }

}  // namespace faceveil::av

void faceveil::capture_ffmpeg_log() {
  av::log_is_silenced = true;
  av::listen_to_log();
}
