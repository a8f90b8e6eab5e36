#include "pipeline/frames/intake.hpp"

#include <fmt/format.h>

#include <cmath>
#include <opencv2/core.hpp>
#include <utility>

#include "faceveil/warnings.hpp"
#include "pipeline/detect/zones.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil {
namespace {

constexpr std::int64_t kLongestFrame = std::int64_t{1000} * AV_TIME_BASE;

FrameOptions checked(FrameOptions options, const Observer& observer) {
  const bool sensible = options.frames_per_second >= 0.001 && options.frames_per_second <= 10'000;
  if (!sensible) throw UsageError("the frames a second must be from 0.001 to 10000");
  if (observer.warn) warn_of_mask(options.mask, observer.warn);
  return options;
}

// Ten bits at the wrong end of their words make a picture in which no face is found. Colour tells,
// since even black has that near the middle of the range.
void check_depth(AVFrame& picture) {
  if (picture.format != format_of(PixelLayout::I420Deep)) return;
  const Size size = size_of(picture);
  const Rect top = {0, 0, size.width, std::min(size.height, 2U)};
  double most = 0;
  cv::minMaxLoc(read_components(parts_of(picture, {top}), top)[1], nullptr, &most);
  if (most == 0 || (most >= 16 && most < 1024)) return;
  throw UsageError(
      "the frame's 10 bits seem to be at the other end of their words: P010 has them at the top, "
      "and "
      "planar 4:2:0 at the bottom");
}

}  // namespace

FrameIntake::FrameIntake(Engine& engine, Card& card, const FrameOptions& options,
                         const Observer& observer, FaceFinder::Emit emit)
    : card_(card),
      options_(checked(options, observer)),
      observer_(observer),
      emit_(std::move(emit)),
      choice_(choose_detector(options.detection, observer)),
      finder_(make_face_finder(engine, choice_, options.detection,
                               {.tick = av_q2d(av::kMicroseconds)}, observer)) {}

void FrameIntake::check_is_open() const {
  if (ended_) throw UsageError("the recording has ended, with its last frame or with a failure");
}

std::int64_t FrameIntake::time_of(std::optional<std::int64_t> given) const {
  if (count_ == 0) return 0;
  if (!given) {
    // From the frame's number, so that rounding does not add up.
    const auto at = [&](std::uint64_t index) {
      return std::llround(static_cast<double>(index) * AV_TIME_BASE / options_.frames_per_second);
    };
    return latest_ + at(count_) - at(count_ - 1);
  }
  const std::int64_t time = av_sat_sub64(*given, origin_);
  if (time > latest_ && time - latest_ <= kLongestFrame) return time;
  throw UsageError(
      fmt::format("frame {} is at {} s, and must follow the one before, at {} s, by at most 1000 s",
                  count_, static_cast<double>(*given) / AV_TIME_BASE,
                  static_cast<double>(origin_ + latest_) / AV_TIME_BASE));
}

std::int64_t FrameIntake::admit(Given given) {
  Frame frame{.picture = std::move(given.picture),
              .index = count_,
              .time = time_of(given.microseconds),
              .duration = std::llround(AV_TIME_BASE / options_.frames_per_second),
              .may_be_bgr = given.may_be_bgr};
  check_zones(options_.detection.keep, frame.upright_size(), "keep");
  if (count_ == 0) check_depth(*frame.picture);
  std::vector<Rect> conceal = FixedZones(given.conceal).in(frame);
  if (conceal.size() < given.conceal.size() && !std::exchange(told_of_box_, true)) {
    warn(observer_,
         fmt::format("a box of frame {} lies wholly outside it; check the boxes' format and scale",
                     count_));
  }
  conceal_.push_back(std::move(conceal));
  if (count_++ == 0) origin_ = given.microseconds.value_or(0);
  if (!admitted_.empty()) frame.duration = admitted_.back().duration = frame.time - latest_;
  latest_ = frame.time;
  admitted_.push_back(std::move(frame));
  return av_sat_add64(origin_, latest_);
}

void FrameIntake::search(Newest newest) {
  ended_ = true;
  if (newest == Newest::IsLast && !admitted_.empty()) admitted_.back().last = true;
  if (newest == Newest::Waits && choice_.detector == Detector::YuNet) {
    if (CardPicture* on_card = CardPicture::of(*admitted_.back().picture))
      on_card->prepare_search();
  }
  std::vector<Frame> found;
  for (; admitted_.size() > (newest == Newest::Waits ? 1 : 0); admitted_.pop_front()) {
    card_.log().time(Stage::Detect, [&] {
      finder_->add(std::move(admitted_.front()),
                   [&](Frame one) { found.push_back(std::move(one)); });
    });
    card_.note_detection(choice_.detector);
  }
  for (Frame& frame : found) {
    for (const Rect& rect : conceal_.front()) frame.faces.push_back({rect});
    conceal_.pop_front();
    emit_(std::move(frame));
  }
  for (const std::vector<LostTrack> lost = finder_->lost_tracks(); losses_told_ < lost.size();) {
    warn(observer_,
         fmt::format("a face was lost in mid-picture; check that it does not show from frame {} on",
                     lost[losses_told_++].frame));
  }
  ended_ = newest == Newest::IsLast;
}

}  // namespace faceveil
