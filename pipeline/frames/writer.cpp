#include <utility>

#include "faceveil/frame_files.hpp"
#include "pipeline/frames/borrowing.hpp"
#include "pipeline/frames/intake.hpp"
#include "pipeline/seal/single_recording.hpp"

namespace faceveil {

class RecordingWriter::Impl {
 public:
  Impl(Engine& engine, std::vector<PublicKey> recipients, const Output& output,
       const WriterOptions& options, Observer observer)
      : options_(options),
        observer_(std::move(observer)),
        recipients_(std::move(recipients)),
        card_(engine, observer_),
        intake_(engine, card_, options.frames, observer_,
                [this](Frame frame) { conceal(std::move(frame)); }),
        recording_(open_file(output),
                   {engine,
                    recipients_,
                    {.options = options.encoding,
                     .container = &recording_container(output.path),
                     .time_base = av::kMicroseconds,
                     .frame_rate = av_d2q(options.frames.frames_per_second, 1'001'000),
                     .threads = engine.threads(),
                     .fragmented = true,
                     .low_delay = output.path == "-" || options.frames.mask == Mask::Noise,
                     .card = &card_},
                    {&recording_container(output.path), true, output.path == "-"},
                    extras_,
                    observer_},
                   options.frames.mask, options.faces, card_) {}

  void write(const VideoFrame& frame, std::span<const Rect> conceal) {
    intake_.check_is_open();
    av::Picture picture = copy_of(frame, card_);
    if (intake_.count() == 0 && !card_.is_open()) card_.open(picture->width, picture->height);
    intake_.admit({card_.receive(std::move(picture), false),
                   frame.microseconds,
                   {conceal.begin(), conceal.end()}});
    intake_.search(FrameIntake::Newest::Waits);
  }

  bool has_unwritten_frames() const { return intake_.count() > 0 && !intake_.has_ended(); }

  VideoSummary finish(Completion completion) {
    intake_.check_is_open();
    has_end_ = completion == Completion::Whole;
    intake_.search(FrameIntake::Newest::IsLast);
    VideoSummary summary = recording_.finish(completion);
    summary.detector = intake_.detector();
    summary.searched_for = describe_search(intake_.detector(), options_.frames.detection);
    summary.lost_tracks = intake_.lost_tracks();
    return summary;
  }

 private:
  std::unique_ptr<OutputFile> open_file(const Output& output) const {
    auto file =
        std::make_unique<OutputFile>(output, std::vector{options_.frames.detection.model},
                                     OutputSetup{.naming = Naming::Early, .warn = observer_.warn});
    file->keep();
    return file;
  }

  void conceal(Frame frame) {
    frame.last = frame.last && has_end_;
    recording_.add(std::move(frame));
  }

  const WriterOptions options_;
  const Observer observer_;
  const std::vector<PublicKey> recipients_;
  Card card_;
  FrameIntake intake_;
  av::Extras extras_;
  SingleRecording recording_;
  bool has_end_ = false;
};

RecordingWriter::RecordingWriter(Engine& engine, std::vector<PublicKey> recipients,
                                 const Output& output, const WriterOptions& options,
                                 const Observer& observer) {
  check_recipients(recipients);
  av::check_encoding(options.encoding, recording_container(output.path));
  av::listen_to_log();
  impl_ = std::make_unique<Impl>(engine, std::move(recipients), output, options, observer);
}

RecordingWriter::~RecordingWriter() try {
  if (impl_->has_unwritten_frames()) impl_->finish(Completion::Lacking);
} catch (...) {
  return;  // what had been written stays, and nobody is left to tell
}

void RecordingWriter::write(const VideoFrame& frame, std::span<const Rect> conceal) {
  with_frames_at_stake([&] { impl_->write(frame, conceal); });
}

VideoSummary RecordingWriter::finish() {
  return with_frames_at_stake([&] { return impl_->finish(Completion::Whole); });
}

}  // namespace faceveil
