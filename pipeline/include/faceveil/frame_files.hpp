// Writes the frames of another pipeline as the ordinary MP4 recording, and reads one frame by
// frame. Each object is for one thread at a time. The engine must outlive it, and the frames that
// it gives.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "faceveil/frames.hpp"

namespace faceveil {

struct WriterOptions {
  FrameOptions frames;
  EncoderOptions encoding;
  FaceCoding faces = FaceCoding::Lossless;
};

// One that goes without `finish` writes the frames that it holds, as a recording without an end.
class RecordingWriter {
 public:
  RecordingWriter(Engine& engine, std::vector<PublicKey> recipients, const Output& output,
                  const WriterOptions& options = {}, const Observer& observer = {});
  RecordingWriter(const RecordingWriter&) = delete;
  RecordingWriter& operator=(const RecordingWriter&) = delete;
  ~RecordingWriter();

  // Copies the frame, and leaves it as it is. On return its memory is free for the next, on a card
  // for work on the frame's stream. `conceal` is hidden beside the faces that are found.
  void write(const VideoFrame& frame, std::span<const Rect> conceal = {});
  // Throws UsageError if there was no frame.
  VideoSummary finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

struct ReaderOptions {
  PixelLayout layout = PixelLayout::I420;
  std::optional<GpuStream> gpu;       // where the frames are wanted; nothing for host memory
  std::vector<std::uint32_t> tracks;  // only these are restored; empty means all
};

struct RecordedFrame {
  std::uint64_t index = 0;
  VideoFrame frame;           // upright, with its planes packed; it owns them
  std::vector<Region> faces;  // restored or not
};

// Makes the checks of decrypt_video as it goes, and throws as that does.
class RecordingReader {
 public:
  RecordingReader(Engine& engine, std::vector<SecretKey> keys, const std::filesystem::path& input,
                  const ReaderOptions& options = {}, const Observer& observer = {});
  RecordingReader(const RecordingReader&) = delete;
  RecordingReader& operator=(const RecordingReader&) = delete;
  ~RecordingReader();

  // Nothing after the last.
  std::optional<RecordedFrame> read();
  // From then on. The recording was whole only if this has no shortfall.
  const VideoSummary& summary() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faceveil
