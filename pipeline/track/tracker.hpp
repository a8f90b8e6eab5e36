// Turns a detector's sightings into numbered tracks that cover a face in every frame.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "pipeline/detect/face_finder.hpp"
#include "pipeline/detect/face_search.hpp"
#include "pipeline/detect/zones.hpp"
#include "pipeline/track/change_meter.hpp"
#include "pipeline/track/track.hpp"

namespace faceveil {

// Each frame gets a share of the search of the whole picture, and a look at every known face. A
// face that is confirmed is traced back through the frames that are still held, and one that the
// detector loses is followed by its looks for a while.
class Tracker : public FaceFinder {
 public:
  // Frames are held for so long, unless that takes more frames or memory than this. However large
  // they are, there is room for as many as a track's trial can last.
  static constexpr double kLookAheadSeconds = 1;
  static constexpr std::size_t kMaxHeldFrames = 120, kMaxHeldBytes = std::size_t{104} << 20;

  Tracker(std::unique_ptr<FaceSearch> search, TrackingSettings settings,
          const DetectionOptions& options);

  void add(Frame frame, const Emit& emit) override;
  std::vector<LostTrack> lost_tracks() const override { return lost_; }

 private:
  // A track's face in one frame.
  struct Mark {
    std::uint32_t number;
    Box box;
    double unseen;          // seconds from the nearest sighting
    bool doubtful = false;  // it may show somebody else, and so goes out under another number
  };

  struct Moment {
    Frame frame;
    Scene scene;
    double time;
    Change change;
    bool may_be_jolt;  // faces are followed across this cut, under other numbers
    int dissolved_since;
    std::vector<Mark> marks;
    std::vector<Mark> losses;  // tracks that ran out here, to be reported unless one takes over
  };

  std::size_t capacity() const;
  void process(std::size_t at, std::optional<Change> next);
  std::vector<int> parts_due(const Moment& moment, bool all);
  std::vector<Detection> detect(const Moment& moment, bool thoroughly);
  bool is_echo(const Detection& detection) const;
  void assign(std::size_t at, const std::vector<Detection>& detections);
  void mend_gap(std::size_t at, const Track& track, const Box& found, bool is_same);
  void renumber_since(std::size_t first, std::size_t at);
  void merge_twins();
  void retire(Moment& moment);
  void trace_back(std::size_t from, const Track& track);
  Box masked_area(const Mark& mark) const;
  void emit_oldest(const Emit& emit);

  std::unique_ptr<FaceSearch> search_;
  TrackingSettings settings_;
  FixedZones keep_;
  MaskShape shape_;
  float margin_;
  float sure_margin_;  // the box that is so much larger than a face lies within its mask
  Converter converter_;
  ChangeMeter meter_;
  std::deque<Moment> held_;  // the newest waits to learn whether it ends a shot
  std::vector<Track> tracks_;
  std::vector<LostTrack> lost_;
  std::uint32_t next_number_;
  std::map<std::uint32_t, std::uint32_t> aliases_;  // of the doubtful marks that went out last
  double parts_owed_ = 0;
  int next_part_ = 0;
};

}  // namespace faceveil
