// The tracks of a recording under review, and what a reviewer does to them. Frames count from 0 for
// the first that the recording has.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "faceveil/regions.hpp"

namespace faceveil {

struct Correction {
  enum class Kind {
    Follow,       // these three add `boxes` to the track, which may be new
    Interpolate,  //
    Stretch,      //
    Split,        // from `frame` on, its boxes go to the new track `other`
    Merge,        // all its boxes go to `other`
    Remove,       // it is no face
    Reveal,       // it is a person who may be seen
    Conceal,      // takes either back
    Dismiss,      // there is nothing to conceal at the doubt in `boxes`
  };

  Kind kind = Kind::Follow;
  std::uint32_t track = 0, other = 0;
  std::uint64_t frame = 0;
  std::vector<Region> boxes;
  std::string note;
};

enum class TrackState { Concealed, Revealed, Removed };

class ReviewedTrack {
 public:
  ReviewedTrack() = default;
  ReviewedTrack(std::uint32_t number, std::vector<Region> boxes);

  // By frame, and never empty. A frame may have several, or none.
  const std::vector<Region>& boxes() const { return *boxes_; }
  std::span<const Region> at(std::uint64_t frame) const;
  // The last by that frame, or else the first.
  const Region& near(std::uint64_t frame) const;

  TrackState state = TrackState::Concealed;
  bool is_corrected = false;

 private:
  std::shared_ptr<const std::vector<Region>> boxes_;
  std::uint64_t first_ = 0, last_ = 0;
};

// Copies are cheap. Only Remove and Reveal ever uncover a pixel.
class TrackList {
 public:
  TrackList() = default;
  // Each track's boxes are by frame. Those of track 0 may be anybody's, and get numbers.
  TrackList(std::uint64_t frames, std::map<std::uint32_t, std::vector<Region>> boxes);

  const std::map<std::uint32_t, ReviewedTrack>& all() const { return tracks_; }
  // Throws UsageError if there is none.
  const ReviewedTrack& track(std::uint32_t number) const;
  std::uint32_t free_number() const;
  // Of the tracks in that state.
  std::vector<Region> at(std::uint64_t frame, TrackState state = TrackState::Concealed) const;
  const std::vector<Region>& dismissed() const { return dismissed_; }

  // Both throw UsageError, and change nothing, for what does not fit the recording.
  void check(const Region& box) const;
  void apply(const Correction& correction);

 private:
  void add_boxes(std::uint32_t number, std::vector<Region> boxes);
  void split(std::uint32_t number, std::uint64_t frame, std::uint32_t later);
  void merge(std::uint32_t number, std::uint32_t into);
  void set_state(std::uint32_t number, TrackState state);

  std::uint64_t frames_ = 0;
  std::map<std::uint32_t, ReviewedTrack> tracks_;
  std::vector<Region> dismissed_;
};

}  // namespace faceveil
