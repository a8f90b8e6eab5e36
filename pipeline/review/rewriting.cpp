#include "pipeline/review/rewriting.hpp"

#include <fmt/format.h>

#include "pipeline/restore/decrypt.hpp"
#include "pipeline/seal/single_recording.hpp"

namespace faceveil {
namespace {

class Rewriter : public Destination {
 public:
  struct Job {
    Engine& engine;
    const RewrittenPart& part;
    const Rewrite& rewrite;
    const Observer& observer;
    std::unique_ptr<OutputFile> file;
    VideoSummary summary;
  };

  Rewriter(Job& job, const RecordingFile& input, Card& card)
      : job_(job),
        name_(input.file().name()),
        quiet_{.warn = job.observer.warn},
        next_(job.rewrite.first) {
    const RewriteOptions& options = job.rewrite.options;
    const AVStream& video = input.file().video();
    av::inherit_descriptions(*descriptions_, video);
    if (options.recipients.empty()) {
      plain_ = make_destination(*job.file, input, options.encoding, job.engine.threads(), card,
                                quiet_, job.part.excerpt);
      return;
    }
    const AVOutputFormat& container = recording_container(job.file->path());
    extras_.emplace(input, container, job.part.excerpt, quiet_);
    recording_.emplace(std::move(job.file),
                       Segment::Setup{job.engine,
                                      options.recipients,
                                      {.options = options.encoding,
                                       .container = &container,
                                       .time_base = video.time_base,
                                       .frame_rate = input.file().frame_rate(),
                                       .threads = job.engine.threads(),
                                       .fragmented = true,
                                       .low_delay = options.mask == Mask::Noise,
                                       .card = &card},
                                      {&container, true},
                                      *extras_,
                                      quiet_},
                       options.mask, options.faces, card);
  }

  void add_other(av::Packet packet) override {
    if (plain_) return plain_->add_other(std::move(packet));
    packet ? extras_->add(std::move(packet)) : extras_->sound.finish();
  }

  void add(Frame frame) override {
    const Rewrite& rewrite = job_.rewrite;
    frame.index -= job_.part.first_index;
    if (frame.index != next_ || next_ > rewrite.last) return;
    frame.picture = on_host(*frame.picture);
    av::inherit_descriptions(*frame.picture, *descriptions_);
    rewrite.prepare(frame);
    frame.time -= job_.part.excerpt.start;
    frame.last = next_++ == rewrite.last && job_.part.has_end;
    plain_ ? plain_->add(std::move(frame)) : recording_->add(std::move(frame));
    if (job_.observer.progress)
      job_.observer.progress({next_ - rewrite.first, rewrite.last + 1 - rewrite.first});
  }

  void finish() override {
    if (next_ <= job_.rewrite.last)
      throw Error(fmt::format("{}: the picture of frame {} cannot be decoded", name_, next_));
    if (recording_) {
      job_.summary = recording_->finish(Completion::Whole, job_.part.excerpt.length);
      return;
    }
    plain_->finish();
    job_.file->commit();
    job_.summary = {.extent = {0, next_ - job_.rewrite.first, true},
                    .bytes = plain_->bytes(),
                    .outputs = {job_.file->path()}};
  }

  std::uint64_t bytes() const override { return 0; }

 private:
  Job& job_;
  std::string name_;
  Observer quiet_;
  std::uint64_t next_;
  av::Picture descriptions_ = av::make_frame();
  std::unique_ptr<Destination> plain_;  // or else these two
  std::optional<ExcerptExtras> extras_;
  std::optional<SingleRecording> recording_;
};

}  // namespace

VideoSummary rewrite_recording(Engine& engine, const std::vector<SecretKey>& keys,
                               const std::filesystem::path& input, const RewrittenPart& part,
                               const Rewrite& rewrite, const Observer& observer) {
  const bool is_plain = rewrite.options.recipients.empty();
  if (is_plain) check_destination(rewrite.output.path, rewrite.options.encoding);
  Rewriter::Job job{
      engine, part, rewrite, observer,
      std::make_unique<OutputFile>(rewrite.output, std::vector{input},
                                   OutputSetup{.is_private = is_plain, .warn = observer.warn})};
  restore_excerpt(engine, keys, input, part.excerpt, {.warn = observer.warn, .stop = observer.stop},
                  [&](const RecordingFile& recording, Card& card) {
                    return std::make_unique<Rewriter>(job, recording, card);
                  });
  return job.summary;
}

}  // namespace faceveil
