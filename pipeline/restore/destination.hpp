// Where restored frames go: a video, or a picture.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "faceveil/video.hpp"
#include "pipeline/card/card.hpp"
#include "pipeline/io/extras.hpp"
#include "pipeline/io/output_file.hpp"
#include "pipeline/restore/recording_file.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// The part of a recording that an output holds, in its video's time base.
struct Excerpt {
  std::int64_t start = 0;  // becomes 0
  std::optional<std::int64_t> length;
};

// Its sound, subtitles, chapters and tags.
struct ExcerptExtras : av::Extras {
  ExcerptExtras(const RecordingFile& recording, const AVOutputFormat& container, Excerpt excerpt,
                const Observer& observer);
};

class Destination {
 public:
  virtual ~Destination() = default;

  // The reading thread gives it the packets of all other streams, and then null.
  virtual void add_other(av::Packet /*packet*/) {}

  virtual void add(Frame frame) = 0;
  // After at least one frame.
  virtual void finish() = 0;
  virtual std::uint64_t bytes() const = 0;
};

// Throws UsageError for a name or options that no recording could satisfy.
void check_destination(const std::filesystem::path& path, const EncoderOptions& encoding);

// The caller commits `file`.
std::unique_ptr<Destination> make_destination(OutputFile& file, const RecordingFile& recording,
                                              const EncoderOptions& encoding, int threads,
                                              Card& card, const Observer& observer,
                                              Excerpt excerpt = {});

}  // namespace faceveil
