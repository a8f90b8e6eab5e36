#include <future>
#include <utility>

#include "faceveil/frame_files.hpp"
#include "pipeline/frames/borrowing.hpp"
#include "pipeline/restore/decrypt.hpp"
#include "pipeline/run/stages.hpp"

namespace faceveil {
namespace {

VideoFrame host_frame(const AVFrame& picture, PixelLayout layout, const Card& card) {
  const Size size = size_of(picture);
  const auto memory = std::make_shared_for_overwrite<std::uint8_t[]>(
      Surface::packed(layout, size.width, size.height, nullptr).bytes());
  const Surface pixels = Surface::packed(layout, size.width, size.height, memory.get());
  host::picture::convert(card.link().cpu, surface_of(*on_host(picture)), pixels);
  return {.pixels = pixels, .owner = memory};
}

VideoFrame card_frame(const AVFrame& picture, PixelLayout layout, const Card& card, GpuStream gpu) {
  // Its next use follows what the caller has queued by the time that it lets go.
  struct Loan {
    ~Loan() {
      // This runs on the caller's thread at any time, and so leaves its device as it was.
      const host::cuda::KeptSelection callers_device;
      host::cuda::regardless([&] { timeline.follow(stream); });
    }

    host::Timeline& timeline;
    host::cuda::Stream stream;
    host::Timeline::Block memory;
  };
  host::Timeline& timeline = *card.link().timeline;
  const Size size = size_of(picture);
  VideoFrame frame{.gpu = gpu};
  timeline.insist([&] {
    const auto loan = std::make_shared<Loan>(
        timeline, gpu.stream,
        timeline.take(Surface::packed(layout, size.width, size.height, nullptr).bytes()));
    frame.pixels = Surface::packed(layout, size.width, size.height, loan->memory.get());
    if (is_on_card(picture)) {
      host::picture::convert(timeline, CardPicture::of(picture)->surface(), frame.pixels);
    } else {
      const Rect all = host::picture::whole(frame.pixels);
      host::picture::paste(timeline, card.link().cpu, surface_of(*on_host(picture)), frame.pixels,
                           {&all, 1});
    }
    timeline.wait(timeline.now());
    frame.owner = loan;
  });
  return frame;
}

}  // namespace

class RecordingReader::Impl {
 public:
  Impl(Engine& engine, std::vector<SecretKey> keys, const std::filesystem::path& input,
       ReaderOptions options, Observer observer)
      : options_(std::move(options)), observer_(std::move(observer)) {
    observer_.stop = [this, asked = observer_.stop] {
      return closing_.stop_requested() || (asked && asked());
    };
    run_ = std::async(std::launch::async, &Impl::restore, this, std::ref(engine), std::move(keys),
                      input);
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { closing_.request_stop(); }

  std::optional<RecordedFrame> read() {
    std::optional<RecordedFrame> next = frames_.pop();
    if (!next) std::ignore = run_.get();
    has_ended_ = !next;
    return next;
  }

  const VideoSummary& summary() const {
    if (!has_ended_) throw UsageError("a recording has a summary once it has been read to its end");
    return run_.get();
  }

 private:
  static constexpr std::size_t kFramesAhead = 2;

  VideoSummary restore(Engine& engine, std::vector<SecretKey> keys,
                       const std::filesystem::path& input) try {
    const FrameSink sink = {options_.gpu ? std::optional(options_.gpu->device) : std::nullopt,
                            std::bind_front(&Impl::deliver, this)};
    VideoSummary summary = with_frames_at_stake([&] {
      return restore_frames(engine, std::move(keys), input, {.tracks = options_.tracks}, observer_,
                            sink);
    });
    frames_.close();
    return summary;
  } catch (...) {
    frames_.close();
    throw;
  }

  void deliver(Card& card, Frame frame, std::vector<Region> faces) {
    av::Picture picture =
        converter_.convert(*frame.picture, format_of(options_.layout), size_of(*frame.picture));
    if (frame.orientation != Orientation()) picture = turn_upright(*picture, frame.orientation);
    VideoFrame given = options_.gpu ? card_frame(*picture, options_.layout, card, *options_.gpu)
                                    : host_frame(*picture, options_.layout, card);
    given.full_range = picture->color_range == AVCOL_RANGE_JPEG;
    given.matrix = matrix_of(*picture);
    given.microseconds = frame.time;
    frames_.push({frame.index, std::move(given), std::move(faces)});
  }

  const ReaderOptions options_;
  Observer observer_;
  Converter converter_;
  bool has_ended_ = false;
  std::stop_source closing_;
  Queue<RecordedFrame> frames_{closing_.get_token(), kFramesAhead};
  std::shared_future<VideoSummary> run_;  // last, so that it ends first
};

RecordingReader::RecordingReader(Engine& engine, std::vector<SecretKey> keys,
                                 const std::filesystem::path& input, const ReaderOptions& options,
                                 const Observer& observer)
    : impl_(std::make_unique<Impl>(engine, std::move(keys), input, options, observer)) {}

RecordingReader::~RecordingReader() = default;

std::optional<RecordedFrame> RecordingReader::read() { return impl_->read(); }
const VideoSummary& RecordingReader::summary() const { return impl_->summary(); }

}  // namespace faceveil
