// Looks through a recording for what its masks may have missed, on a thread of its own.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "pipeline/detect/face_finder.hpp"
#include "pipeline/review/footage.hpp"

namespace faceveil {

class DoubtSearch {
 public:
  DoubtSearch(Engine& engine, const Footage& footage, const DetectorChoice& detector);

  // The search waits for as long as one of these lives, so that a reviewer does not.
  class Pause {
   public:
    explicit Pause(DoubtSearch& search) : count_(search.pauses_) { ++count_; }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { --count_; }

   private:
    std::atomic<int>& count_;
  };

  Doubts left_by(const TrackList& tracks) const;

 private:
  using Trail = std::vector<Doubt>;  // sightings of one thing, one after another

  void search(Engine& engine, const DetectorChoice& detector, const std::stop_token& stop);
  void note_sighting(const Doubt& sighting);
  void add_lost_tracks(const TrackList& tracks, std::vector<Doubt>& queue) const;
  void add_uncovered_faces(const TrackList& tracks, std::vector<Doubt>& queue) const;

  const Footage& footage_;
  std::atomic<int> pauses_ = 0;
  mutable std::mutex mutex_;
  Doubts state_;  // without its queue
  std::vector<Trail> trails_;
  std::vector<Doubt> hidden_;     // the clear faces under the recording's own masks, by frame
  std::set<std::uint64_t> cuts_;  // the frames that start a shot
  std::jthread thread_;
};

}  // namespace faceveil
