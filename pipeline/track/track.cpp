#include "pipeline/track/track.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace faceveil {
namespace {

// How long a proven face is concealed without a sighting. While its patch is followed, that is as
// long as it had been tracked, up to the longer time.
constexpr double kHoldSeconds = 0.5, kLongestHoldSeconds = 3;
// Per frame. Detectors undersize half-hidden faces, and a doubtful box says little of the size.
constexpr float kSlowestShrinking = 0.9F, kDoubtfulGrowth = 1.06F;
constexpr float kHeadAspect = 1.2F;  // the depth of a head over the height of its face

constexpr float kClear = 0.9F, kDoubtful = 0.5F;  // confidences
constexpr float kProof = 0.2F;
// Evidence fades by this in each frame. What may be a hand needs so much to start and to go on.
constexpr float kFading = 0.7F, kToConfirm = 1.6F, kToKeep = 0.6F;
// What keeps its looks is no hand, and so counts for more and fades more slowly.
constexpr float kRigidFrom = 0.94F, kRigidWeight = 1, kRigidFading = 0.1F;

// Correlations of a template.
constexpr float kSteady = 0.85F, kLeap = 0.2F, kLeastLeap = 0.06F, kUnsteadyLeap = 3;
// Frames so far apart may be the photos of a slide show.
constexpr double kSlideSeconds = 0.5;
constexpr float kSameSlide = 0.93F, kSameAfterFlash = 0.9F;
constexpr float kSameAfterChange = 0.8F, kSameAfterGap = 0.55F, kSameInMotion = 0.3F;

// A large true face is seldom doubtful, and a large false one costs much.
float weight(const Detection& detection) {
  constexpr float kLarge = 128;
  if (detection.confidence >= kClear) return detection.confidence;
  return detection.confidence * std::clamp(kLarge / side(detection.box), 0.3F, 1.0F);
}

}  // namespace

Track::Track(const Scene& scene, double time, const Detection& detection, bool hand)
    : follower(scene, detection.box),
      as_sighted(follower),
      pose(detection.pose),
      facing(detection.facing),
      confidence(detection.confidence),
      evidence(weight(detection)),
      proof(std::max(confidence - kClear, 0.0F)),
      may_be_hand(hand),
      born(time),
      last_seen(time),
      last_clear(time),
      last_step(time) {}

void Track::step(const Scene& scene, double time, bool flash) {
  follower.step(scene);
  if (scene.wraps()) {
    const float turns = std::floor(centre(box()).x / scene.bounds().width);
    for (TemplateTracker* one : {&follower, &as_sighted}) {
      one->shift({-turns * scene.bounds().width, 0});
    }
  }
  if (may_be_hand) rigidity = std::clamp((steadiness - kRigidFrom) / (1 - kRigidFrom), 0.0F, 1.0F);
  evidence *= kFading + kRigidFading * rigidity;
  ++age;
  const bool is_slide = std::abs(time - std::exchange(last_step, time)) >= kSlideSeconds;
  const bool after_flash = std::exchange(in_flash, flash);
  if (in_flash) return;
  // A face that barely moved is held to its looks more closely.
  const float expected =
      std::clamp(1 - kUnsteadyLeap * (1 - steadiness) - kLeastLeap, steadiness - kLeap, 1.0F);
  if (is_slide || after_flash || (steadiness > kSteady && follower.fit() < expected)) {
    sameness = std::max(
        {sameness, is_slide ? kSameSlide : std::min(expected, after_flash ? kSameAfterFlash : 1),
         kSameAfterChange});
    changed = true;
  }
  if (!after_flash) steadiness = age == 1 ? follower.fit() : (2 * steadiness + follower.fit()) / 3;
}

void Track::sight(const Scene& scene, double time, const Detection& detection) {
  confidence = detection.confidence;
  const auto length = [&](float own, float seen) {
    seen = std::max(seen, own * kSlowestShrinking);
    return is_proven() && confidence < kDoubtful ? std::min(seen, own * kDoubtfulGrowth) : seen;
  };
  follower.correct(scene,
                   box_around(centre(detection.box), {length(box().width, detection.box.width),
                                                      length(box().height, detection.box.height)}));
  if (confidence >= (kClear + kDoubtful) / 2) follower.learn_colour(scene);
  if (!in_flash) as_sighted = follower;
  pose = detection.pose;
  if (confidence >= 0.4F) facing = (facing + detection.facing) / 2;
  evidence += weight(detection) * (1 + kRigidWeight * rigidity);
  proof += std::max(confidence - kClear, 0.0F);
  changed = false;
  sameness = 0;
  misses = 0;
  last_seen = time;
  if (confidence >= kClear) last_clear = time;
}

Box Track::head() const {
  Box head = box();
  if (!is_proven() || (misses == 0 && confidence >= kClear)) return head;
  const float behind = std::max(kHeadAspect * head.height - head.width, 0.0F) * std::abs(facing);
  if (facing > 0) head.x -= behind;
  head.width += behind;
  return head;
}

std::optional<float> Track::distance(const Detection& detection) const {
  const Box& other = detection.box;
  const float offset = cv::norm(centre(other) - centre(box())) / std::max(side(other), side(box()));
  const float growth = std::abs(std::log2(side(other) / side(box())));
  if (offset > (follower.locked() ? 0.5F : 1.0F) || growth > 0.8F) return std::nullopt;
  // Of two tracks on one face, the same one must win each time.
  return offset + growth / 2 + (misses > 0 ? 0.3F : 0) + (number == 0 ? 0.5F : 0) -
         0.3F * std::min(detection.confidence, 1.0F);
}

bool Track::is_proven() const { return proof >= kProof || (!may_be_hand && number != 0); }

bool Track::is_confirmed(const Scene& scene, bool broken_off) const {
  if (scene.is_still()) return confidence >= kStillConfidence;
  const float share = broken_off ? 1 - std::pow(kFading, age + 1) : 1;
  return evidence >= share * (is_proven() || !may_be_hand ? 1 : kToConfirm);
}

bool Track::doubts(const Scene& scene, const Box& found) const {
  if (in_flash) return false;
  if (!changed && follower.locked() && !has_leapt() && overlap(box(), found) > 0.4F) return false;
  const float needed = changed      ? std::max(sameness, kSameAfterChange)
                       : misses > 2 ? kSameAfterGap
                                    : kSameInMotion;
  return as_sighted.likeness(scene, found) < needed;
}

bool Track::has_run_out(double time) const {
  if (!is_proven()) return evidence < kToKeep;
  const double earned = follower.locked() ? last_clear - born : 0;
  return misses > 1 &&
         std::abs(time - last_seen) > std::clamp(earned, kHoldSeconds, kLongestHoldSeconds);
}

}  // namespace faceveil
