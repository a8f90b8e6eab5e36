// Bounds the guesses at a gallery. An id has the run of failures of NIST SP 800-63B. A replayed
// success would end that run, so each id and each client also has a leaky bucket of failures, which
// only time drains. The counts are in a file, and so outlast the server.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "faceveil/service.hpp"
#include "host/gallery/store/attempt_file.hpp"
#include "host/gallery/store/gallery_file.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {

// After the first of these failures in a row an id waits between attempts; the second locks it.
inline constexpr std::int64_t kFailuresBeforeDelay = 5, kFailuresBeforeLock = 50;
inline constexpr std::chrono::seconds kRetryDelay{30};
// The time in which a full bucket drains.
inline constexpr std::chrono::days kIdDrainTime{30}, kClientDrainTime{1};

// Threads may share it. It neither counts nor refuses a client with the role Bulk or Manage.
class AttemptLimiter {
 public:
  struct Attempt {
    std::string_view id;  // that it claims; empty for none
    bool failed = false;
  };

  struct Counted {
    std::size_t attempts = 0;
    std::optional<CallError> refusal;  // of the next one
  };

  // Throws Error if it cannot write beside the gallery.
  AttemptLimiter(host::GalleryFile& gallery, const GalleryLimits& limits,
                 std::function<Clock::time_point()> clock = Clock::now);

  // Throws CallError if the client, or one of the ids, may make no attempt now. It spares the work
  // of a comparison, and allows nothing: only count() does.
  void precheck(const Peer& client, host::Budget budget, std::span<const std::string> ids);

  // Takes attempts as if they came one by one, up to the first that is not allowed, and has them on
  // the disk before it returns. With a refusal, no decision of the call may be sent.
  [[nodiscard]] Counted count(const Peer& client, host::Budget budget,
                              std::span<const Attempt> attempts);

  // Throws Error while the file cannot be written.
  void check_health();

 private:
  class Ledger;
  void transact(const std::function<void(host::Database&, Ledger&)>& work);

  host::GalleryFile& gallery_;
  GalleryLimits limits_;
  std::function<Clock::time_point()> clock_;
  std::mutex mutex_;
  std::atomic<bool> unproven_ = true;  // until a write succeeds, and again after one fails
};

// A probe that matches two ids counts as a miss. Their order tells which is nearer, so with a face
// of its own in the gallery a client could climb towards another and never miss.
inline std::size_t ids_to_seek(std::size_t top) { return std::max<std::size_t>(top, 2); }
// Cuts what such a search has found down to `top`.
inline AttemptLimiter::Attempt search_attempt(std::vector<std::string>& found, std::size_t top) {
  const bool missed = found.size() != 1;
  found.resize(std::min(found.size(), top));
  return {.failed = missed};
}

}  // namespace faceveil::service
