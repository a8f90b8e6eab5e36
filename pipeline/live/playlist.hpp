// The last few seconds of the live picture as HLS (RFC 8216), in memory or in files.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "faceveil/clock.hpp"
#include "host/base/name_lock.hpp"

namespace faceveil::av {

// Throws UsageError unless it is empty, or may name a playlist.
void check_playlist_name(const std::filesystem::path& path);

// Threads may share it.
class Playlist {
 public:
  // In memory, as live.m3u8.
  Playlist() = default;
  // Its segments lie beside it. An older playlist of ours goes, with its own. Throws Error if
  // anything else has the name, unless that may be overwritten.
  Playlist(const std::filesystem::path& path, bool overwrite);

  // Fragmented MP4: a header, and the segments that follow it. They throw Error if a write fails.
  void begin(std::string header);
  void add(std::string segment, double seconds);
  // Tells players that nothing follows.
  void end();

  // Of one in memory: the playlist, or a file that it names.
  std::optional<std::string> file(const std::string& name) const;

 private:
  struct Entry {
    std::uint64_t number, header;   // a header has the number of its first segment
    std::uint64_t discontinuities;  // up to and with its own
    double seconds;
  };

  std::string name_of(std::uint64_t number, std::string_view extension) const;
  void store(const std::string& name, std::string contents);
  void drop(const std::string& name);
  void write_list(bool ended);

  std::optional<std::filesystem::path> folder_;
  std::optional<host::NameLock> lock_;
  std::string stem_ = "live";
  mutable std::mutex mutex_;
  std::map<std::string, std::string> files_;
  std::deque<Entry> entries_;
  std::string header_;  // until its first segment comes
  // From the clock, so that numbers still rise after a restart.
  std::uint64_t next_ = wall_clock().time_since_epoch() / std::chrono::seconds(1);
  long target_seconds_ = 1;
};

}  // namespace faceveil::av
