// The corrections so far, with undo and redo.
#pragma once

#include "apps/video/review/draft.hpp"
#include "faceveil/error.hpp"

namespace faceveil::cli {

// A value: a change that cannot be kept is made on a copy, which is then dropped.
class History {
 public:
  explicit History(const Outline& outline) : outline_(&outline), tracks_(outline.tracks) {}

  const TrackList& tracks() const { return tracks_; }
  const std::vector<Correction>& corrections() const { return done_; }
  // One for each correction, as change_json gives them.
  const Json& changes() const { return changes_; }
  bool can_redo() const { return !undone_.empty(); }

  // Each throws UsageError if it cannot be done.
  void add(Correction correction) {
    apply(std::move(correction));
    undone_.clear();
  }

  void undo() {
    if (done_.empty()) throw UsageError("there is nothing to undo");
    undone_.push_back(std::move(done_.back()));
    done_.pop_back();
    changes_.erase(done_.size());
    tracks_ = outline_->tracks;
    for (const Correction& correction : done_) tracks_.apply(correction);
  }

  void redo() {
    if (undone_.empty()) throw UsageError("there is nothing to redo");
    apply(std::move(undone_.back()));
    undone_.pop_back();
  }

 private:
  void apply(Correction correction) {
    const TrackList before = tracks_;
    tracks_.apply(correction);
    changes_.push_back(change_json(correction, before, *outline_));
    done_.push_back(std::move(correction));
  }

  const Outline* outline_;
  TrackList tracks_;
  std::vector<Correction> done_, undone_;
  Json changes_ = Json::array();
};

}  // namespace faceveil::cli
