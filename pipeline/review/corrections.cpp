#include "faceveil/corrections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"
#include "pipeline/review/footage.hpp"

namespace faceveil {
namespace {

// Each chain has one box in a frame, which overlaps that in the frame before.
std::vector<std::vector<Region>> chains_of(const std::vector<Region>& boxes) {
  std::vector<std::vector<Region>> chains;
  std::vector<std::size_t> open;
  for (const Region& box : boxes) {
    std::erase_if(open, [&](std::size_t at) { return chains[at].back().frame + 1 < box.frame; });
    const auto fit = [&](std::size_t at) {
      const Region& latest = chains[at].back();
      return latest.frame < box.frame ? overlap(box_of(latest), box_of(box)) : 0;
    };
    const auto best = std::ranges::max_element(open, {}, fit);
    if (best != open.end() && fit(*best) > 0.3F) {
      chains[*best].push_back(box);
    } else {
      open.push_back(chains.size());
      chains.push_back({box});
    }
  }
  return chains;
}

}  // namespace

ReviewedTrack::ReviewedTrack(std::uint32_t number, std::vector<Region> boxes) {
  for (Region& box : boxes) box.track = number;
  std::ranges::stable_sort(boxes, {}, &Region::frame);
  boxes.shrink_to_fit();
  first_ = boxes.front().frame;
  last_ = boxes.back().frame;
  boxes_ = std::make_shared<const std::vector<Region>>(std::move(boxes));
}

std::span<const Region> ReviewedTrack::at(std::uint64_t frame) const {
  if (frame < first_ || frame > last_) return {};
  const auto [begin, end] = std::ranges::equal_range(*boxes_, frame, {}, &Region::frame);
  return {begin, end};
}

const Region& ReviewedTrack::near(std::uint64_t frame) const {
  const auto later = std::ranges::upper_bound(*boxes_, frame, {}, &Region::frame);
  return later == boxes_->begin() ? *later : *(later - 1);
}

TrackList::TrackList(std::uint64_t frames, std::map<std::uint32_t, std::vector<Region>> boxes)
    : frames_(frames) {
  const auto unnumbered = boxes.extract(0);
  for (auto& [number, own] : boxes) tracks_.try_emplace(number, number, std::move(own));
  if (!unnumbered) return;
  for (std::vector<Region>& chain : chains_of(unnumbered.mapped())) {
    const std::uint32_t number = free_number();
    tracks_.try_emplace(number, number, std::move(chain));
  }
}

const ReviewedTrack& TrackList::track(std::uint32_t number) const {
  const auto found = tracks_.find(number);
  if (found == tracks_.end()) throw UsageError(fmt::format("there is no track {}", number));
  return found->second;
}

std::uint32_t TrackList::free_number() const {
  std::uint32_t number = tracks_.empty() ? 1 : tracks_.rbegin()->first + 1;
  while (number == 0 || tracks_.contains(number)) ++number;
  return number;
}

std::vector<Region> TrackList::at(std::uint64_t frame, TrackState state) const {
  std::vector<Region> boxes;
  for (const auto& [number, track] : tracks_) {
    if (track.state == state) std::ranges::copy(track.at(frame), std::back_inserter(boxes));
  }
  return boxes;
}

void TrackList::check(const Region& box) const {
  constexpr std::int32_t kFarthest = 1'000'000;
  if (box.frame >= frames_) throw UsageError(fmt::format("there is no frame {}", box.frame));
  if (std::min(box.x, box.y) < -kFarthest || std::min(box.width, box.height) < 1 ||
      std::max({box.x, box.y, box.width, box.height}) > kFarthest) {
    throw UsageError("the box is empty, or lies far outside the picture");
  }
}

void TrackList::apply(const Correction& correction) {
  using enum Correction::Kind;
  for (const Region& box : correction.boxes) check(box);
  switch (correction.kind) {
    case Follow:
    case Interpolate:
    case Stretch:
      return add_boxes(correction.track, correction.boxes);
    case Split:
      return split(correction.track, correction.frame, correction.other);
    case Merge:
      return merge(correction.track, correction.other);
    case Remove:
      return set_state(correction.track, TrackState::Removed);
    case Reveal:
      return set_state(correction.track, TrackState::Revealed);
    case Conceal:
      return set_state(correction.track, TrackState::Concealed);
    case Dismiss:
      std::ranges::copy(correction.boxes, std::back_inserter(dismissed_));
  }
}

void TrackList::add_boxes(std::uint32_t number, std::vector<Region> boxes) {
  if (boxes.empty()) throw UsageError("there is no box to add");
  if (tracks_.contains(number)) {
    if (track(number).state != TrackState::Concealed)
      throw UsageError(fmt::format("track {} is uncovered; conceal it again first", number));
    std::ranges::copy(track(number).boxes(), std::back_inserter(boxes));
  }
  (tracks_[number] = {number, std::move(boxes)}).is_corrected = true;
}

void TrackList::split(std::uint32_t number, std::uint64_t frame, std::uint32_t later) {
  const ReviewedTrack whole = track(number);
  const std::vector<Region>& boxes = whole.boxes();
  const auto middle = std::ranges::lower_bound(boxes, frame, {}, &Region::frame);
  if (middle == boxes.begin() || middle == boxes.end())
    throw UsageError(fmt::format("to split track {}, go to a frame inside it", number));
  if (tracks_.contains(later)) throw UsageError(fmt::format("there is a track {} already", later));
  tracks_[number] = {number, {boxes.begin(), middle}};
  tracks_[later] = {later, {middle, boxes.end()}};
  for (const std::uint32_t part : {number, later}) set_state(part, whole.state);
}

void TrackList::merge(std::uint32_t number, std::uint32_t into) {
  if (number == into) throw UsageError("merging takes two tracks");
  if (track(number).state != TrackState::Concealed || track(into).state != TrackState::Concealed)
    throw UsageError("only concealed tracks can be merged");
  for (const Region& box : track(number).boxes()) {
    const std::span<const Region> beside = track(into).at(box.frame);
    const auto touches = [&](const Region& other) {
      return overlap(box_of(box), box_of(other)) > 0;
    };
    if (beside.empty() || std::ranges::any_of(beside, touches)) continue;
    throw UsageError(fmt::format("tracks {} and {} are apart in frame {}, so they are two people",
                                 number, into, box.frame));
  }
  add_boxes(into, track(number).boxes());
  tracks_.erase(number);
}

void TrackList::set_state(std::uint32_t number, TrackState state) {
  ReviewedTrack changed = track(number);
  changed.state = state;
  changed.is_corrected = true;
  tracks_[number] = changed;
}

}  // namespace faceveil
