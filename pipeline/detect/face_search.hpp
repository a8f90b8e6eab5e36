// What the tracker asks of a detector.
#pragma once

#include <span>
#include <vector>

#include "pipeline/detect/scene.hpp"

namespace faceveil {

struct Detection {
  Box box;  // tight
  // From 1 it is a clear face. At a half, several sightings in a row make one.
  float confidence = 1;
  Pose pose;
  float facing = 0;  // from -1 for a profile that looks to the scene's left, to 1
};

// A still picture has no second sighting, and so needs only this.
inline constexpr float kStillConfidence = 0.3F;

// Where a face is expected.
struct Hint {
  Box box;
  Pose pose;
  bool unsure = false;    // it was not seen in the frame before, so more poses are worth trying
  bool on_trial = false;  // it may be no face, so the search must not flatter it
  bool rigid = false;     // it keeps its looks, as a hand that moves does not
};

class FaceSearch {
 public:
  // The search of the whole picture comes in parts, which can go to different frames.
  struct Pace {
    int parts = 1;
    double seconds = 0;  // in which all should have had their turn; 0 means in every frame
  };

  virtual ~FaceSearch() = default;

  // Whether its false alarms are mostly hands, which move, rather than clutter, which does not.
  virtual bool mistakes_hands() const { return false; }
  virtual Pace pace() const = 0;
  // The next scene may be from another camera.
  virtual void start_shot() {}
  // Both may report a face more than once.
  virtual std::vector<Detection> detect_full(const Scene& scene, std::span<const int> parts) = 0;
  virtual std::vector<Detection> detect_roi(const Scene& scene, std::span<const Hint> hints) = 0;
};

// The picture, with as much of a sphere's other side as a face across its seam needs.
inline Box searched_area(const Scene& scene) {
  const Box& bounds = scene.bounds();
  return box_around(centre(bounds), {bounds.width * (scene.wraps() ? 1.125F : 1), bounds.height});
}

// Keeps the most confident detection of each face, and puts the most confident first.
std::vector<Detection> distinct(std::vector<Detection> detections);

}  // namespace faceveil
