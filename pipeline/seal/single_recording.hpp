// Conceals frames into one file, on the caller's thread.
#pragma once

#include "faceveil/error.hpp"
#include "pipeline/seal/recorder.hpp"

namespace faceveil {

class SingleRecording {
 public:
  SingleRecording(std::unique_ptr<OutputFile> file, Segment::Setup setup, Mask mask,
                  FaceCoding coding, Card& card)
      : file_(std::move(file)),
        setup_(std::move(setup)),
        concealing_{setup_.recipients.front().scheme(), mask, coding, card.log()},
        progress_(setup_.observer, 0),
        recorder_(setup_.encoding.time_base, setup_.muxing.low_delay, progress_, card) {}

  void add(Frame frame) {
    if (!concealer_) {
      if (frame.capture) setup_.muxing.clock = frame.capture->clock;
      const auto segment = std::make_shared<Segment>(std::move(file_), setup_, frame);
      recorder_.add({.segment = segment});
      concealer_.emplace(segment->sealer, segment->encoder, concealing_,
                         [this](Chunk chunk) { recorder_.add({.chunk = std::move(chunk)}); });
    }
    concealer_->add(std::move(frame));
  }

  // Commits the file. Sound from `end` on is left out.
  VideoSummary finish(Completion completion, std::optional<std::int64_t> end = {}) {
    if (!concealer_) throw UsageError("a recording needs at least one frame");
    concealer_->finish();
    concealer_.reset();
    recorder_.add({.end = Recorder::End{end, true}});
    recorder_.commit(completion);
    VideoSummary summary = recorder_.summary();
    summary.face_coding = concealing_.coding;
    return summary;
  }

 private:
  std::unique_ptr<OutputFile> file_;  // until the first frame starts its segment
  Segment::Setup setup_;
  Concealer::Setup concealing_;
  ProgressCounter progress_;
  Recorder recorder_;
  std::optional<Concealer> concealer_;
};

}  // namespace faceveil
