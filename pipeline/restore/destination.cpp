#include "pipeline/restore/destination.hpp"

#include <optional>
#include <utility>

#include "faceveil/error.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/io/muxer.hpp"
#include "pipeline/io/retimer.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

const AVOutputFormat& container_for(const fs::path& path) {
  const AVOutputFormat* container =
      av_guess_format(path == "-" ? "matroska" : nullptr, path.filename().c_str(), nullptr);
  const std::string_view name = container != nullptr ? container->name : "";
  if (name != "mp4" && name != "mov" && name != "matroska") {
    throw UsageError(display_name(path) +
                     ": end the output's name in .mp4, .mov or .mkv or, for a still picture, in "
                     ".png, .jpg, .webp, .tif or .bmp");
  }
  return *container;
}

// Its codec starts with the first frame.
class RestoredVideo : public Destination {
 public:
  RestoredVideo(OutputFile& file, const RecordingFile& recording, const EncoderOptions& encoding,
                int threads, Card& card, const Observer& observer, Excerpt excerpt)
      : file_(file),
        observer_(observer),
        length_(excerpt.length),
        muxing_{.container = &container_for(file.path()),
                .low_delay = file.is_pipe() || !recording.file().is_repeatable()},
        encoding_{.options = encoding,
                  .container = muxing_.container,
                  .time_base = recording.file().video().time_base,
                  .frame_rate = recording.file().frame_rate(),
                  .threads = threads,
                  .keep_odd_size = true,
                  .fragmented = muxing_.low_delay && !av::is_matroska(*muxing_.container),
                  .low_delay = muxing_.low_delay,
                  .card = &card},
        extras_(recording, *muxing_.container, excerpt, observer),
        retimer_(encoding_.time_base) {
    av::inherit_descriptions(*descriptions_, recording.file().video());
  }

  void add_other(av::Packet packet) override {
    if (packet) {
      extras_.add(std::move(packet));
    } else {
      extras_.sound.finish();
    }
  }

  void add(Frame frame) override {
    frame.time = retimer_.next(frame.time, frame.duration);
    if (!encoder_) {
      av::inherit_descriptions(*frame.picture, *descriptions_);
      encoder_.emplace(encoding_, frame, observer_);
      muxer_.emplace(file_, muxing_, *encoder_, extras_).take_over_sound();
    }
    write(encoder_->encode(frame));
  }

  void finish() override {
    write(encoder_->finish());
    muxer_->finish(length_);
  }

  std::uint64_t bytes() const override { return muxer_ ? muxer_->bytes() : 0; }

 private:
  void write(std::vector<av::Packet> packets) {
    for (av::Packet& packet : packets) muxer_->write_picture(std::move(packet));
  }

  OutputFile& file_;
  const Observer& observer_;
  std::optional<std::int64_t> length_;
  av::MuxerSetup muxing_;
  av::EncoderSetup encoding_;
  ExcerptExtras extras_;
  av::Retimer retimer_;
  av::Picture descriptions_ = av::make_frame();
  std::optional<av::Encoder> encoder_;
  std::optional<av::Muxer> muxer_;
};

class RestoredImage : public Destination {
 public:
  RestoredImage(OutputFile& file, bool lossless) : file_(file), lossless_(lossless) {}

  void add(Frame frame) override {
    if (frame_) {
      throw UsageError(file_.name() + " can hold one frame, and the recording has more; end the " +
                       "name in .mp4, .mov or .mkv");
    }
    frame_ = std::move(frame);
  }

  void finish() override {
    image::write(*on_host(*frame_->picture), frame_->orientation, file_, lossless_);
    bytes_ = fs::file_size(file_.working_path());
  }

  std::uint64_t bytes() const override { return bytes_; }

 private:
  OutputFile& file_;
  bool lossless_;
  std::optional<Frame> frame_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

ExcerptExtras::ExcerptExtras(const RecordingFile& recording, const AVOutputFormat& container,
                             Excerpt excerpt, const Observer& observer)
    : av::Extras(recording.file(), container,
                 {.origin = av_rescale_q(excerpt.start, recording.file().video().time_base,
                                         av::kMicroseconds),
                  .used_stream = recording.face_track().index},
                 observer) {
  if (excerpt.start > 0) tags["creation_time"] = tags["timecode"] = "";
  if (!excerpt.length) return;
  const std::int64_t end =
      av_rescale_q(*excerpt.length, recording.file().video().time_base, av::kMicroseconds);
  std::erase_if(chapters, [&](const av::Chapter& chapter) { return chapter.start >= end; });
  for (av::Chapter& chapter : chapters) chapter.end = std::min(chapter.end, end);
}

void check_destination(const fs::path& path, const EncoderOptions& encoding) {
  if (!image::is_writable_name(path)) {
    av::check_encoding(encoding, container_for(path));
  } else if (!encoding.encoder.empty() || encoding.crf || !encoding.preset.empty()) {
    throw UsageError(display_name(path) + ": a picture takes no `encoder`, `crf` or `preset`");
  } else {
    image::check_lossless(path, encoding.lossless);
  }
}

std::unique_ptr<Destination> make_destination(OutputFile& file, const RecordingFile& recording,
                                              const EncoderOptions& encoding, int threads,
                                              Card& card, const Observer& observer,
                                              Excerpt excerpt) {
  if (image::is_writable_name(file.path()))
    return std::make_unique<RestoredImage>(file, encoding.lossless);
  return std::make_unique<RestoredVideo>(file, recording, encoding, threads, card, observer,
                                         excerpt);
}

}  // namespace faceveil
