// Numbers and times a caller's frames, and finds their faces.
#pragma once

#include <deque>
#include <optional>

#include "faceveil/frames.hpp"
#include "pipeline/card/card.hpp"
#include "pipeline/detect/face_finder.hpp"

namespace faceveil {

class FrameIntake {
 public:
  struct Given {
    av::Picture picture;
    std::optional<std::int64_t> microseconds;
    std::vector<Rect> conceal;
    bool may_be_bgr = false;
  };

  // Frames go to `emit` in order, with their faces, and their times in microseconds from the first.
  FrameIntake(Engine& engine, Card& card, const FrameOptions& options, const Observer& observer,
              FaceFinder::Emit emit);

  // A frame that is refused changes nothing. Returns its time, by the caller's clock.
  std::int64_t admit(Given given);
  // After each: searches what has been admitted. The newest may have to wait, since only the next
  // call can tell how long it lasts, and whether it is the last.
  enum class Newest { Waits, IsNotLast, IsLast };
  void search(Newest newest);

  // Throws UsageError after the last frame, or a failure.
  void check_is_open() const;
  bool has_ended() const { return ended_; }
  std::uint64_t count() const { return count_; }
  Detector detector() const { return choice_.detector; }
  std::vector<LostTrack> lost_tracks() const { return finder_->lost_tracks(); }

 private:
  std::int64_t time_of(std::optional<std::int64_t> given) const;

  Card& card_;
  FrameOptions options_;
  const Observer& observer_;
  FaceFinder::Emit emit_;
  DetectorChoice choice_;
  std::unique_ptr<FaceFinder> finder_;
  std::deque<Frame> admitted_;
  std::deque<std::vector<Rect>> conceal_;  // of the frames that have not been emitted
  std::int64_t origin_ = 0, latest_ = 0;
  std::uint64_t count_ = 0;
  std::size_t losses_told_ = 0;
  bool ended_ = false, told_of_box_ = false;
};

}  // namespace faceveil
