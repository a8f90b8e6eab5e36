// Cameras that are recorded day and night. docs/service.md describes how.
#pragma once

#include <memory>

#include "faceveil/video.hpp"

namespace faceveil {

struct CameraSetup {
  std::string name;              // letters, digits, - and _; it begins each segment's name
  std::filesystem::path input;   // a URL, a device or a named pipe
  std::filesystem::path folder;  // of its segments, and of no other camera's
  std::vector<PublicKey> recipients;
  // By default a segment has 600 seconds, and a run ends after 60 without its camera.
  EncryptOptions options;
  bool expires = false;  // its signatures then say that old segments get deleted
};

struct CameraStatus {
  std::string problem;  // why it is not recording; empty if it is
  std::uint64_t frames = 0, dropped_frames = 0, faces = 0, outages = 0, bytes = 0;
  double outage_seconds = 0;           // an outage counts once it is over
  double delay_seconds = 0;            // from the last frame's arrival until it was written
  std::optional<WallTime> last_frame;  // when that came
  std::optional<bool> publishing;      // if it is meant to
  std::vector<StageReport> stages;     // of its latest run
};

// Whether an input of that InputOptions::format is a path, unless it is a URL. A screen is not.
bool reads_a_path(const std::string& input_format);

// Throws what a camera would keep failing with, as far as that is known without opening its input.
// It downloads the detector's model if that is missing.
void check_camera(Engine& engine, const CameraSetup& setup, const Observer& observer = {});

// Records on threads of its own, and starts again after any failure. Threads may share it.
class Camera {
 public:
  // `log` is told of failures, recoveries and warnings, on any thread.
  Camera(Engine& engine, CameraSetup setup, std::function<void(const std::string&)> log);
  // Closes the segment in hand.
  ~Camera();

  // Starts that, and does not wait for it.
  void stop();
  void set_expires(bool expires);

  CameraStatus status() const;
  // "live.m3u8", or a file that this names. Nothing until its first seconds have been recorded.
  std::optional<std::string> live_file(const std::string& name) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// How much of one camera's folder is kept. What is absent is no limit.
struct Retention {
  std::filesystem::path folder;
  std::optional<double> days, gigabytes;
};

struct RetentionReport {
  std::uint64_t stored_bytes = 0, deleted_segments = 0;
  std::string failure;  // why a segment that is due is still there
};

// Deletes finished segments that a Camera wrote, from the oldest on, until each folder is within
// its limits and all of them within `gigabytes`. Other files are neither counted nor touched.
std::vector<RetentionReport> apply_retention(const std::vector<Retention>& folders,
                                             std::optional<double> gigabytes = {});

// Puts the secret where the URL says {password}; or else after its user; or else, as
// USER:PASSWORD, before its host. SRT takes it as its passphrase. Throws UsageError.
std::string with_password(const std::string& url, std::string_view secret);

}  // namespace faceveil
