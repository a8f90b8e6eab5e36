#include "pipeline/review/doubt_search.hpp"

#include <numeric>

#include "pipeline/detect/face_search.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/track/change_meter.hpp"

namespace faceveil {
namespace {

constexpr double kSearchInterval = 0.25, kTrailGap = 1;  // in seconds
constexpr float kWeakestSighting = 0.15F, kClearSighting = 0.9F;
constexpr float kLostTrackRank = 0.5F;  // as a sighting's confidence

// Whether a mask hides it, or the reviewer has chosen to show it. A clear face must be hidden well.
bool is_settled(const Doubt& doubt, const TrackList& tracks) {
  const float share = doubt.confidence >= kClearSighting ? 0.85F : 0.5F;
  // What was lost is a mask, whose face is smaller.
  const Box face = doubt.confidence ? box_of(doubt.place) : face_in(box_of(doubt.place));
  return std::ranges::any_of(tracks.all(), [&](const auto& entry) {
    return entry.second.state != TrackState::Removed &&
           std::ranges::any_of(entry.second.at(doubt.place.frame), [&](const Region& mask) {
             return share_inside(face, box_of(mask)) >= share;
           });
  });
}

bool is_dismissed(const Doubt& doubt, const TrackList& tracks) {
  return std::ranges::any_of(tracks.dismissed(), [&](const Region& place) {
    return place.frame == doubt.place.frame && overlap(box_of(place), box_of(doubt.place)) > 0.7F;
  });
}

}  // namespace

DoubtSearch::DoubtSearch(Engine& engine, const Footage& footage, const DetectorChoice& detector)
    : footage_(footage),
      state_{.detector = detector.detector},
      thread_([this, &engine, detector](const std::stop_token& stop) {
        try {
          search(engine, detector, stop);
        } catch (const std::exception& error) {
          const std::lock_guard lock(mutex_);
          state_.failure = error.what();
        }
      }) {}

void DoubtSearch::search(Engine& engine, const DetectorChoice& detector,
                         const std::stop_token& stop) {
  const Outline& outline = footage_.outline;
  const std::unique_ptr<Cursor> cursor = footage_.cursor(0);
  const std::unique_ptr<FaceSearch> faces = make_search(engine, detector, kDefaultMinFace, {});
  std::vector<int> parts(faces->pace().parts);
  std::iota(parts.begin(), parts.end(), 0);
  Converter converter;
  ChangeMeter meter;
  double due = 0;
  for (std::uint64_t at = 0; at < outline.frames() && !stop.stop_requested(); ++at) {
    while (pauses_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    const Frame frame = cursor->at(at);
    const Scene scene(frame, converter);
    const bool is_cut = meter.next(scene, outline.times[at]) == Change::Cut;
    std::vector<Detection> found;
    if (is_cut) faces->start_shot();
    if (is_cut || outline.times[at] >= due) {
      due = outline.times[at] + kSearchInterval;
      found = distinct(faces->detect_full(scene, parts));
    }
    const std::lock_guard lock(mutex_);
    if (is_cut) cuts_.insert(at);
    for (const Detection& face : found) {
      const Doubt sighting{region_of(at, scene.to_picture(face.box), 0), face.confidence};
      if (face.confidence < kWeakestSighting || box_of(sighting.place).empty()) continue;
      if (!is_settled(sighting, outline.tracks)) {
        note_sighting(sighting);
      } else if (face.confidence >= kClearSighting) {
        hidden_.push_back(sighting);
      }
    }
    state_.searched_frames = at + 1;
  }
}

// The trails are kept in the order of their latest sightings.
void DoubtSearch::note_sighting(const Doubt& sighting) {
  const std::vector<double>& times = footage_.outline.times;
  for (auto trail = trails_.end(); trail != trails_.begin();) {
    const Region& latest = (--trail)->back().place;
    if (times[sighting.place.frame] - times[latest.frame] > kTrailGap ||
        latest.frame < *cuts_.rbegin()) {
      break;
    }
    if (overlap(box_of(latest), box_of(sighting.place)) < 0.2F) continue;
    trail->push_back(sighting);
    std::rotate(trail, trail + 1, trails_.end());
    return;
  }
  trails_.push_back({sighting});
}

// A track that ends at the picture's edge, or with its shot, is not lost.
void DoubtSearch::add_lost_tracks(const TrackList& tracks, std::vector<Doubt>& queue) const {
  const Outline& outline = footage_.outline;
  const Box inside(1, 1, outline.width - 2.0F, outline.height - 2.0F);
  for (const auto& [number, track] : tracks.all()) {
    if (track.state != TrackState::Concealed) continue;
    const std::vector<Region>& boxes = track.boxes();
    for (auto box = boxes.begin(); box != boxes.end(); ++box) {
      if (box + 1 != boxes.end() && (box + 1)->frame <= box->frame + 1) continue;
      Doubt lost{*box};
      ++lost.place.frame;
      if (lost.place.frame < outline.frames() && !cuts_.contains(lost.place.frame) &&
          (box_of(*box) & inside) == box_of(*box) && !is_settled(lost, tracks) &&
          !is_dismissed(lost, tracks)) {
        queue.push_back(lost);
      }
    }
  }
}

// A mask that was removed as false may have hidden a face for a while. Each gives one doubt.
void DoubtSearch::add_uncovered_faces(const TrackList& tracks, std::vector<Doubt>& queue) const {
  const auto frame_of = [](const Doubt& doubt) { return doubt.place.frame; };
  for (const auto& [number, track] : tracks.all()) {
    if (track.state != TrackState::Removed) continue;
    auto face = std::ranges::lower_bound(hidden_, track.boxes().front().frame, {}, frame_of);
    for (; face != hidden_.end() && face->place.frame <= track.boxes().back().frame; ++face) {
      const Box mask = box_of(track.near(face->place.frame));
      if (share_inside(box_of(face->place), mask) < 0.5F || is_settled(*face, tracks)) continue;
      if (!is_dismissed(*face, tracks)) queue.push_back(*face);
      break;
    }
  }
}

Doubts DoubtSearch::left_by(const TrackList& tracks) const {
  const std::lock_guard lock(mutex_);
  Doubts doubts = state_;
  add_lost_tracks(tracks, doubts.queue);
  add_uncovered_faces(tracks, doubts.queue);
  for (Trail trail : trails_) {
    std::ranges::stable_sort(trail, std::greater(), &Doubt::confidence);
    // A face may later pass over what was dismissed.
    const auto seen =
        std::ranges::find_if(trail, [&](const Doubt& one) { return is_dismissed(one, tracks); });
    if (seen != trail.end()) {
      const float judged = seen->confidence.value_or(0) + kWeakestSighting;
      std::erase_if(trail, [&](const Doubt& one) { return one.confidence <= judged; });
    }
    std::erase_if(trail, [&](const Doubt& one) { return is_settled(one, tracks); });
    if (trail.empty()) continue;
    const auto [first, last] = std::ranges::minmax(trail, {}, &Doubt::first_frame);
    doubts.queue.push_back(
        {trail.front().place, trail.front().confidence, first.first_frame, last.last_frame});
  }
  std::ranges::sort(doubts.queue, {}, [](const Doubt& doubt) {
    return std::tuple(-doubt.confidence.value_or(kLostTrackRank), doubt.place.frame, doubt.place.x);
  });
  return doubts;
}

}  // namespace faceveil
