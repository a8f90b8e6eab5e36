// What the tracker asks of a detector.
#pragma once

#include <span>
#include <vector>

#include "pipeline/detect/scene.hpp"

namespace faceveil {

struct Detection {
  Box box;  // tight
  // At 1 this sighting alone proves a face. At a third, several in a row do.
  float confidence = 1;
  float angle = 0;  // of the head, in degrees clockwise
};

// Where a face is expected.
struct Hint {
  Box box;
  float angle = 0;
  bool unsure = false;  // it was not seen in the frame before, so more poses are worth trying
};

class FaceSearch {
 public:
  // The search of the whole picture comes in parts, which can go to different frames.
  struct Pace {
    int parts = 1;
    double seconds = 0;  // in which all should have had their turn; 0 means in every frame
  };

  virtual ~FaceSearch() = default;

  virtual Pace pace() const = 0;
  // Both may report a face more than once.
  virtual std::vector<Detection> detect_full(const Scene& scene, std::span<const int> parts) = 0;
  virtual std::vector<Detection> detect_roi(const Scene& scene, std::span<const Hint> hints) = 0;
};

// Keeps the most confident detection of each face, and puts the most confident first.
std::vector<Detection> distinct(std::vector<Detection> detections);

}  // namespace faceveil
