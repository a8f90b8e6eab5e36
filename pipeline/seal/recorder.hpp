// Seals the faces of coded frames, and writes them into one file after another.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "pipeline/io/muxer.hpp"
#include "pipeline/run/progress_counter.hpp"
#include "pipeline/seal/concealer.hpp"
#include "pipeline/sign/notary.hpp"

namespace faceveil {

// MP4. Throws UsageError if the name is of another format.
const AVOutputFormat& recording_container(const std::filesystem::path& path);

// One file, which is a whole recording with a secret of its own.
struct Segment {
  struct Setup {
    Engine& engine;
    const std::vector<PublicKey>& recipients;
    av::EncoderSetup encoding;
    av::MuxerSetup muxing;
    av::Extras& extras;
    const Observer& observer;
    bool is_signed = false;
  };

  Segment(std::unique_ptr<OutputFile> output, const Setup& setup, const Frame& first)
      : file(std::move(output)),
        encoder(setup.encoding, first, setup.observer),
        muxer(*file, setup.muxing, encoder, setup.extras,
              setup.is_signed ? std::bind_front(&UnsignedSamples::add, &samples)
                              : av::ReadBack::Sink()),
        sealer(setup.engine, setup.recipients),
        scheme(setup.recipients.front().scheme()),
        start(setup.muxing.start),
        has_timecode(setup.extras.has_timecode()) {}

  std::unique_ptr<OutputFile> file;
  av::Encoder encoder;
  UnsignedSamples samples;
  av::Muxer muxer;
  Sealer sealer;
  Scheme scheme;
  std::int64_t start;
  bool has_timecode;
};

// Starts sealing each chunk's faces as it comes, and writes them a few frames later.
class Recorder {
 public:
  struct End {
    std::optional<std::int64_t> time;  // of the sound too, unless all the rest is to follow
    bool last = false;                 // no file comes after it
  };
  // One of three. For each file come the segment, its chunks, and its end.
  struct Item {
    std::shared_ptr<Segment> segment;
    Chunk chunk;
    std::optional<End> end;
  };

  // With `promptly` no frame waits for later ones, which a GPU's throughput would gain from.
  Recorder(AVRational time_base, bool promptly, ProgressCounter& progress, Card& card,
           std::optional<Notary> notary = {})
      : time_base_(time_base),
        promptly_(promptly),
        progress_(progress),
        card_(card),
        notary_(std::move(notary)) {}

  void add(Item item);

  // After the last file's end: commits it. The files that a series replaces go only if it is whole.
  void commit(Completion completion);

  // After the last file's end: all but what concerns the input and the detector.
  VideoSummary summary() const;

 private:
  void add_chunk(Chunk chunk);
  // `end` is its file's, if it has come.
  void write_oldest(const End* end = nullptr);
  bool oldest_awaits_end() const;
  void end_segment(End end);

  AVRational time_base_;
  bool promptly_;
  ProgressCounter& progress_;
  Card& card_;
  std::optional<Notary> notary_;
  std::shared_ptr<Segment> segment_;
  std::deque<std::variant<av::Packet, FrameFaces>> waiting_;
  std::size_t frames_in_flight_ = 0, bytes_in_flight_ = 0;
  std::vector<std::filesystem::path> files_;
  std::uint64_t bytes_ = 0;
  std::vector<std::unique_ptr<OlderFile>> replaced_;
};

}  // namespace faceveil
