// Hands a run's coded picture and sound to its live outputs, as they go into the recording.
#pragma once

#include <list>

#include "pipeline/io/track.hpp"
#include "pipeline/live/outlet.hpp"
#include "pipeline/live/playlist.hpp"

namespace faceveil::av {

class Broadcast {
 public:
  // It serves the options' `publish` and `hls`, and `in_memory` unless that is null. Of the sound
  // only the first track is published.
  Broadcast(const EncryptOptions& options, bool overwrite, Playlist* in_memory,
            const std::vector<Track>& sound, const Observer& observer);

  // As MuxerSetup::tap. It never waits for an output.
  void add(const AVStream& stream, const AVPacket& packet, AVRational time_base);
  // After the last packet of a run that nothing follows.
  void end();

  bool is_publishing() const { return publisher_ != nullptr && publisher_->is_open(); }

 private:
  void follow_picture(const AVStream& stream, AVRational time_base);
  void strip_adts(AVPacket& sound);

  std::mutex mutex_;  // sound that has piled up comes on another thread
  LiveTracks::Track sound_;
  bool sound_is_described_ = false;
  std::shared_ptr<const LiveTracks> tracks_;
  std::optional<Playlist> on_disk_;
  std::list<Outlet> outlets_;
  const Outlet* publisher_ = nullptr;
};

}  // namespace faceveil::av
