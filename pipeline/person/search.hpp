// Looks for a person among the faces of a recording, which it holds only in memory.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <vector>

#include "faceveil/person.hpp"
#include "pipeline/person/face_crop.hpp"
#include "pipeline/person/track_matcher.hpp"

namespace faceveil {

class PersonSearch {
 public:
  struct Result {
    std::set<FaceKey> faces;  // each was compared with the person
    PersonReport report;
  };

  explicit PersonSearch(Person& person) : person_(person) {}

  // Each frame in turn, with all its faces restored.
  void add(const Frame& frame, const FrameInfo& info);
  Result finish() &&;

 private:
  // The rectangles of one track that follow on from each other, frame by frame.
  struct Trail {
    TrackMatcher matcher;
    FaceKey latest;
    // While its faces are unlike the person only some are compared, and the rest wait here in case
    // the next is like them.
    bool promising = true;
    std::vector<FaceCrop> waiting;
  };

  struct TrackEvidence {
    std::uint64_t faces = 0;
    std::vector<double> similarities;
    std::map<Obstacle, std::uint64_t> obstacles;
  };

  struct Embedded {
    TrackMatcher::Compared compared;
    std::vector<float> embedding;
  };

  std::optional<Embedded> examine(const FaceCrop& crop);
  void catch_up(Trail& trail);
  void end(Trail& trail);

  Person& person_;
  Converter converter_;
  std::uint64_t frames_ = 0;
  std::list<Trail> trails_;
  std::map<std::uint32_t, TrackEvidence> evidence_;
  std::vector<TrackMatcher::Stretch> stretches_;
};

}  // namespace faceveil
