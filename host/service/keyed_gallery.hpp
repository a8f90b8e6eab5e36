// All of a gallery server that goes with one key of its gallery. Threads may share it.
#pragma once

#include "host/service/gallery_calls.hpp"

namespace faceveil::service {

class KeyedGallery {
 public:
  // What outlasts a change of key.
  struct Site {
    Engine& engine;
    std::filesystem::path path;
    const Channel& key_server;
    Protocol protocol;
    GalleryLimits limits;
    EventLog& log;
    CallMeter& meter;
    OnDamage on_damage;
  };

  explicit KeyedGallery(const Site& site);

  const GalleryStore& store() const { return store_; }
  GalleryCalls& calls() { return calls_; }
  bool has_another_key() const;

  // A call has met damage that could not be set aside.
  void suspect_damage() { suspect_ = true; }
  // Throws what would keep a verification from succeeding. For one thread at a time.
  void check_health();

 private:
  void check_file();

  const Site& site_;
  GalleryStore store_;
  host::GalleryFile file_;
  KeyClient keys_;
  ServedGallery served_;
  AttemptLimiter attempts_;
  GalleryCalls calls_;

  std::atomic<bool> suspect_ = false;
  std::uint64_t times_damaged_ = 0;
  std::optional<std::filesystem::file_time_type> checked_at_;      // the files' time, then
  std::string damage_;                                             // what that check found
  std::optional<std::chrono::steady_clock::time_point> tried_at_;  // none since a fault
};

}  // namespace faceveil::service
