#include "pipeline/review/following.hpp"

#include "faceveil/error.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/track/change_meter.hpp"
#include "pipeline/track/track.hpp"

namespace faceveil {
namespace {

constexpr float kHelpfulConfidence = 0.15F;
constexpr float kDriftMargin = 0.15F;  // of a box in which the detector sees no face
constexpr double kHandOverSeconds =
    1;  // as the face of another track, after which it is that one's

// The detector may have missed a face in the whole picture, and yet see it from close by.
std::optional<Detection> face_within(FaceSearch& search, const Scene& scene, const Box& box) {
  const Hint hints[] = {{box}, {grown(box, -0.17F)}};
  for (const Detection& face : distinct(search.detect_roi(scene, hints))) {
    if (face.confidence >= kHelpfulConfidence && share_inside(face.box, box) > 0.6F &&
        face.box.area() > 0.15F * box.area()) {
      return face;
    }
  }
  return std::nullopt;
}

// Goes by its looks, and by the detector's sightings where there are any.
class BoxFollower {
 public:
  BoxFollower(FaceSearch& search, const Scene& scene, const Box& given)
      : search_(search),
        given_(given),
        face_(face_within(search, scene, given)),
        track_(scene, 0, face_.value_or(Detection{given}), false),
        anchor_(track_.box()) {
    track_.number = 1;
  }

  const Track& track() const { return track_; }
  bool is_sighted() const { return face_ && track_.misses == 0; }

  void step(const Scene& scene, double seconds, Change change) {
    track_.step(scene, seconds, change == Change::Flash);
    if (track_.follower.locked()) track_.last_seen = seconds;
    const Hint hint = track_.hint();
    ++track_.misses;
    if (!face_) return;
    for (const Detection& seen : distinct(search_.detect_roi(scene, {&hint, 1}))) {
      if (seen.confidence >= kHelpfulConfidence && track_.distance(seen))
        return track_.sight(scene, seconds, seen);
    }
  }

  Box mask(bool adds_margin) const {
    const float scale = side(track_.box()) / side(anchor_);
    const Box moved = box_around(centre(track_.box()) + (centre(given_) - centre(anchor_)) * scale,
                                 given_.size() * scale);
    if (face_) return moved | grown(track_.head(), kDefaultMargin);
    return adds_margin ? grown(moved, kDriftMargin) : moved;
  }

 private:
  FaceSearch& search_;
  Box given_;
  std::optional<Detection> face_;
  Track track_;
  Box anchor_;  // the track's box when it was `given_`
};

}  // namespace

std::vector<Region> follow_box(const Following& setup, const Region& start, std::uint64_t goal) {
  const TrackList* const others = setup.others;
  Converter converter;
  ChangeMeter meter;
  std::optional<BoxFollower> follower;
  std::vector<Region> boxes;
  std::size_t needed = 0;  // of those: up to the last that no other mask stands in for
  double needed_seconds = 0;
  for (std::uint64_t at = start.frame;; at += goal > at ? 1 : -1) {
    const double seconds = std::abs(setup.outline.times[at] - setup.outline.times[start.frame]);
    const Frame frame = setup.read(at);
    const Scene scene(frame, converter);
    const Change change = meter.next(scene, seconds);
    if (!follower) {
      if (const Rect part = clipped_to(frame.upright_size(), start); part.width * part.height == 0)
        throw UsageError("the box lies outside the picture");
      follower.emplace(setup.search, scene, scene.from_picture(box_of(start)));
    } else {
      follower->step(scene, seconds, change);
      if (others != nullptr && (change == Change::Cut || follower->track().has_run_out(seconds) ||
                                seconds > Review::kFollowedSeconds)) {
        break;
      }
    }
    const Rect mask = scene.to_picture(follower->mask(others != nullptr));
    if (mask.width == 0 || mask.height == 0) break;
    boxes.push_back(region_of(at, mask, start.track));

    const Box core = box_of(region_of(at, scene.to_picture(follower->track().box()), 0));
    // A mask that merely lies over it may yet be removed.
    const auto is_its_own = [&](const Region& other) {
      return follower->is_sighted() && share_inside(core, box_of(other)) > 0.99F &&
             overlap(box_of(other), box_of(boxes.back())) > 0.5F;
    };
    if (others == nullptr || at == start.frame ||
        std::ranges::none_of(others->at(at), is_its_own)) {
      needed = boxes.size();
      needed_seconds = seconds;
    }
    if (at == goal || seconds > needed_seconds + kHandOverSeconds) break;
  }
  boxes.resize(needed);
  return boxes;
}

}  // namespace faceveil
