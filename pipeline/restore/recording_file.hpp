// Reads the packets of a recording, and tells those of the sealed faces from the rest.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "faceveil/error.hpp"
#include "faceveil/video.hpp"
#include "pipeline/io/demuxer.hpp"

namespace faceveil {

struct NoFaceTrack : Error {
  using Error::Error;
};

class RecordingFile {
 public:
  // Throws NoFaceTrack if the file has no track of sealed faces.
  explicit RecordingFile(const std::filesystem::path& path, av::Stop stop = {},
                         av::Demuxer::Edits edits = av::Demuxer::Edits::Shift);

  const av::Demuxer& file() const { return file_; }
  const AVStream& face_track() const { return *face_track_; }
  std::uint64_t expected_frames() const;

  // The next packet of any stream, or null at the end. Throws Refused for an oversized one.
  av::Packet read();
  void seek(std::int64_t time) { file_.seek(time); }

  // Whether the index of a local file ends with a packet that is marked as the last. Reads only
  // that.
  bool ends_properly() const;

  // Whether a trim has left frames before the start, which an edit list hides.
  bool hides_start() const;
  // Whether that packet is decoded only after all that an edit list shows of its track.
  bool is_past_end(const AVPacket& packet) const;

  // Adds to the counts of a run over this file what it lacks. Throws Error if there was no frame.
  VideoSummary conclude(VideoSummary counts, Scheme scheme) const;

 private:
  [[noreturn]] void fail_without_track() const;

  av::Demuxer file_;
  AVStream* face_track_ = nullptr;
  bool recognised_ = false;  // by its name or its first packet
};

// Runs `read`, and puts the file's name in front of a refusal.
template <class Read>
VideoSummary naming_file(const std::filesystem::path& path, Read read) {
  try {
    return read();
  } catch (const Refused& refusal) {
    throw Refused(display_name(path) + ": " + refusal.what());
  }
}

}  // namespace faceveil
