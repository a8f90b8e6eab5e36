// What a run owes to a camera that outlives it.
#pragma once

#include "faceveil/video.hpp"
#include "pipeline/live/playlist.hpp"
#include "pipeline/run/stage_log.hpp"

namespace faceveil {

// It is called on the run's threads.
class Supervisor {
 public:
  struct Written {
    const FrameInfo& frame;
    double seconds;       // that it lasts
    std::uint64_t bytes;  // of the run so far
    const StageLog& stages;
    bool is_publishing;
  };

  virtual av::Playlist& playlist() = 0;
  // When the last frame of the runs before came.
  virtual std::optional<WallTime> recorded_until() const = 0;
  virtual bool expires() const = 0;
  // Before the file has its name. It may throw.
  virtual void note_segment(const std::filesystem::path& path) = 0;
  virtual void note_frame(const Written& written) = 0;

 protected:
  ~Supervisor() = default;
};

// Throws UsageError for what encrypt_video refuses before it opens its input.
void check_recording(const EncryptOptions& options, const std::filesystem::path& output);

// As encrypt_video, for a live input. The summary lists nothing that would grow with the run.
VideoSummary encrypt_supervised(Engine& engine, const std::vector<PublicKey>& recipients,
                                const std::filesystem::path& input, const Output& output,
                                const EncryptOptions& options, const Observer& observer,
                                Supervisor& supervisor);

}  // namespace faceveil
