// One face, as it is followed from frame to frame.
#pragma once

#include <cstdint>
#include <optional>

#include "pipeline/detect/face_search.hpp"
#include "pipeline/track/template_tracker.hpp"

namespace faceveil {

struct Track {
  Track(const Scene& scene, double time, const Detection& detection, bool hand);

  // To the next scene. In a flash its looks say nothing of who it is.
  void step(const Scene& scene, double time, bool flash);
  void sight(const Scene& scene, double time, const Detection& detection);

  const Box& box() const { return follower.box(); }
  // What to conceal: as a face turns away, also the head that was behind it.
  Box head() const;
  Hint hint() const {
    return {box(), pose, misses > 0 || !is_proven(), !is_proven(), rigidity > 0.5F};
  }
  // How unlike its face a detection is, or nothing if it cannot be that face.
  std::optional<float> distance(const Detection& detection) const;

  // It has been seen so clearly that it is no hand.
  bool is_proven() const;
  // Whether it is to be concealed. A trial that is broken off is judged by where it was heading.
  bool is_confirmed(const Scene& scene, bool broken_off) const;
  // So far from its last sighting that the follower may have locked on something else.
  bool has_leapt() const { return overlap(box(), as_sighted.box()) < 0.5F; }
  // Whether what is sighted there may be somebody else.
  bool doubts(const Scene& scene, const Box& found) const;
  // Whether it has gone unseen for too long, going either way in time.
  bool has_run_out(double time) const;

  TemplateTracker follower, as_sighted;
  std::uint32_t number = 0;  // 0 until it is confirmed
  Pose pose;
  float facing = 0;      // of late
  float confidence = 0;  // of the last sighting
  float evidence = 0;    // the sum of its confidences, with older ones fading
  float proof = 0;       // the sum of what they had beyond a clear one
  float steadiness = 0;  // how well the follower has fitted of late
  float rigidity = 0;    // the same, from 0 for a hand that moves to 1 for a photo
  float sameness = 0;    // how alike it must look after a change, by how steady it was before
  bool may_be_hand;
  bool in_flash = false;
  bool changed = false;  // since the last sighting its looks have leapt, or another face has passed
  int age = 0;           // in frames
  int misses = 0;        // frames since the last sighting
  double born = 0, last_seen = 0, last_clear = 0, last_step = 0;
};

}  // namespace faceveil
