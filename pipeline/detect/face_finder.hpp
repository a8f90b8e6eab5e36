// The stage that decides what is concealed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// Takes frames in order, and emits every one of them, in order, with its faces added. It may hold a
// bounded number back to look ahead. It leaves the pictures as they are.
class FaceFinder {
 public:
  using Emit = std::function<void(Frame)>;

  virtual ~FaceFinder() = default;

  // A frame that is marked as the last makes it emit all that it holds.
  virtual void add(Frame frame, const Emit& emit) = 0;

  // In the frames that it has emitted.
  virtual std::vector<LostTrack> lost_tracks() const { return {}; }
  // Those that it has left out as the faces of people who are to stay visible.
  virtual std::uint64_t kept_faces() const { return 0; }
};

struct DetectorChoice {
  Detector detector;            // never Auto
  std::filesystem::path model;  // empty for the stock YuNet, the stock set of cascades, and None
};

// Warns if the choice is second best. Throws UsageError for options that contradict each other, and
// Error for a missing model.
DetectorChoice choose_detector(const DetectionOptions& options, const Observer& observer);

// For a summary: "faces from 12 pixels wide, …".
std::string describe_search(Detector detector, const DetectionOptions& options);

class FaceSearch;
// The detector alone. Throws as make_face_finder does.
std::unique_ptr<FaceSearch> make_search(Engine& engine, const DetectorChoice& choice, int min_face,
                                        const Observer& observer);

struct TrackingSettings {
  double tick = 0;                 // of the frames' times, in seconds
  std::uint32_t first_number = 1;  // of a track
  bool lists_lost_tracks = true;
};

// Throws Error for a model that is unusable or cannot be had. Sets OpenCV's number of threads, for
// the whole process.
std::unique_ptr<FaceFinder> make_face_finder(Engine& engine, const DetectorChoice& choice,
                                             const DetectionOptions& options,
                                             TrackingSettings settings, const Observer& observer);

}  // namespace faceveil
