#include "pipeline/track/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace faceveil {
namespace {

// Evidence of 1 confirms a track, so a steady confidence of 1 - kFading does in the end.
constexpr float kFading = 0.7F;
constexpr float kFaintest = 0.09F;       // a lesser confidence is no sighting
constexpr float kEchoConfidence = 0.4F;  // as a share of the real face's
constexpr int kTrialFrames = 8, kTrialMisses = 2;

// How long a face is concealed without a sighting. While its patch is followed, that is as long as
// it had been tracked, up to the longer time.
constexpr double kHoldSeconds = 0.5, kLongestHoldSeconds = 3;

// On each side, as a share of the face's size. It grows while the face is not seen.
constexpr float kMargin = 0.25F, kMarginPerSecond = 0.3F, kWidestMargin = 0.4F;
constexpr float kSlowestShrinking = 0.9F;  // per frame; detectors undersize half-hidden faces
constexpr float kSameAfterCut = 0.75F;     // the fit of a template
constexpr float kKeptShare = 0.9F;

bool is_in_view(const Scene& scene, const Box& box) { return !(box & scene.bounds()).empty(); }

bool is_kept(const Scene& scene, std::span<const Rect> zones, const Box& box) {
  const Box shown = box & scene.bounds();
  return std::ranges::any_of(zones, [&](const Rect& zone) {
    const Box area = scene.from_picture(Box(zone.x, zone.y, zone.width, zone.height));
    return share_inside(shown.empty() ? grown(box, kMargin) & scene.bounds() : shown, area) >=
           kKeptShare;
  });
}

}  // namespace

std::optional<float> Tracker::Track::distance(const Box& box) const {
  const Box& own = follower.box();
  const float offset = cv::norm(centre(box) - centre(own)) / std::max(side(box), side(own));
  const float growth = std::abs(std::log2(side(box) / side(own)));
  if (offset > (follower.locked() ? 0.5F : 1.0F) || growth > 0.8F) return std::nullopt;
  // Of two tracks on one face, the same one must win each time.
  return offset + growth / 2 + (misses > 0 ? 0.3F : 0) + (number == 0 ? 0.5F : 0);
}

void Tracker::Track::sight(const Moment& moment, const Detection& detection) {
  const cv::Size2f least = follower.box().size() * kSlowestShrinking;
  follower.correct(moment.scene, box_around(centre(detection.box),
                                            {std::max(detection.box.width, least.width),
                                             std::max(detection.box.height, least.height)}));
  angle = detection.angle;
  confidence = detection.confidence;
  evidence += detection.confidence;
  misses = 0;
  last_seen = moment.time;
  sighted = follower.box();
}

Tracker::Tracker(std::unique_ptr<FaceSearch> search, TrackingSettings settings,
                 std::vector<Zone> keep)
    : search_(std::move(search)),
      settings_(settings),
      keep_(std::move(keep)),
      next_number_(settings_.first_number) {}

void Tracker::add(Frame frame, const Emit& emit) {
  const bool last = frame.last;
  const double time = frame.time * settings_.tick;
  Scene scene(frame, converter_);
  Change change = meter_.next(scene);
  if (frame.follows_gap) change = Change::Cut;
  held_.push_back({std::move(frame), std::move(scene), time, change});
  if (held_.size() > 1) process(held_.size() - 2, change);
  if (last) process(held_.size() - 1, std::nullopt);

  // However low the frame rate, a track that is on trial can still be traced back.
  constexpr std::size_t kFewestHeld = 4;
  const auto is_due = [&] {
    return held_.size() > capacity() ||
           (held_.size() > kFewestHeld && time - held_.front().time > kLookAheadSeconds);
  };
  while (!held_.empty() && (last || is_due())) emit_oldest(emit);
}

std::size_t Tracker::capacity() const {
  return std::clamp<std::size_t>(kMaxHeldBytes / held_.back().scene.bytes(), kTrialFrames + 2,
                                 kMaxHeldFrames);
}

// `next` is how the following frame differs, if there is one.
void Tracker::process(std::size_t at, std::optional<Change> next) {
  Moment& moment = held_[at];
  const bool starts_shot = moment.change == Change::Cut, ends_shot = !next || next == Change::Cut;
  for (Track& track : tracks_) {
    if (starts_shot) track.follower.rescale(held_[at - 1].scene.bounds(), moment.scene.bounds());
    if (starts_shot) track.sighted = track.follower.box();
    track.follower.step(moment.scene);
    track.evidence *= kFading;
    ++track.age;
  }
  // What is seen in a shot's last frame cannot be left to a later sweep.
  const bool thoroughly = moment.change != Change::Gradual || ends_shot;
  std::vector<Detection> found = detect(moment, thoroughly);
  // A face that has just slipped away may be anywhere.
  const auto slipped = [&](const Track& track) {
    const auto matches = [&](const Detection& face) {
      return track.distance(face.box).has_value();
    };
    return track.number != 0 && track.misses == 0 &&
           (!track.follower.locked() || track.has_leapt()) && std::ranges::none_of(found, matches);
  };
  if (!thoroughly && std::ranges::any_of(tracks_, slipped)) found = detect(moment, true);
  assign(at, found);
  if (starts_shot) {
    // What looks the same after a cut stays concealed, but may be another person.
    std::erase_if(tracks_, [](const Track& track) { return track.follower.fit() < kSameAfterCut; });
    for (Track& track : tracks_) {
      if (track.number == 0) continue;
      track.number = next_number_++;
      track.born = std::min(moment.time, track.last_seen);
    }
  }
  retire(moment);

  for (Track& track : tracks_) {
    // A trial that the end of the shot breaks off is judged by where it was heading.
    const float needed = ends_shot ? 1 - std::pow(kFading, track.age + 1) : 1;
    if (track.number == 0 && track.evidence >= needed) {
      track.number = next_number_++;
      trace_back(at, track);
    }
    if (track.number == 0) continue;
    // Until it is clear which is right, both the followed place and the old one are concealed.
    Box box = track.follower.box();
    if (track.misses <= kTrialMisses && track.has_leapt()) box |= track.sighted;
    moment.marks.push_back({track.number, box, moment.time - track.last_seen});
  }
}

std::vector<int> Tracker::parts_due(const Moment& moment, bool all) {
  const FaceSearch::Pace pace = search_->pace();
  if (all || pace.seconds == 0) {
    parts_owed_ = pace.parts;
  } else {
    // A round takes at least three frames if that is within half a second, and always ends while
    // its first frame is held.
    const double seconds = std::max<std::int64_t>(moment.frame.duration, 1) * settings_.tick;
    const double frames = std::max(pace.seconds / seconds, std::min(3.0, 0.5 / seconds));
    parts_owed_ += pace.parts / std::max(std::min(frames, capacity() / 2.0), 1.0);
  }
  std::vector<int> parts;
  for (; parts_owed_ >= 1; parts_owed_ -= 1) {
    parts.push_back(next_part_);
    next_part_ = (next_part_ + 1) % pace.parts;
  }
  return parts;
}

std::vector<Detection> Tracker::detect(const Moment& moment, bool thoroughly) {
  const std::vector<int> parts = parts_due(moment, thoroughly);
  std::vector<Detection> found;
  if (!parts.empty()) found = distinct(search_->detect_full(moment.scene, parts));

  std::vector<Hint> hints;
  hints.reserve(tracks_.size() + found.size());
  for (const Track& track : tracks_) {
    hints.push_back(track.hint());
    if (track.number != 0 && track.misses == 0 && track.has_leapt()) {
      hints.push_back({track.sighted, track.angle});
    }
  }
  for (const Detection& candidate : found) {
    const auto is_tracked = [&](const Track& track) {
      return track.misses == 0 && overlap(track.follower.box(), candidate.box) > 0.5F;
    };
    if (std::ranges::none_of(tracks_, is_tracked) && !is_echo(candidate)) {
      hints.push_back({candidate.box, candidate.angle, true});
    }
  }
  if (!hints.empty()) {
    std::ranges::copy(search_->detect_roi(moment.scene, hints), std::back_inserter(found));
  }
  std::erase_if(found, [&](const Detection& detection) {
    return detection.confidence < kFaintest || !is_in_view(moment.scene, detection.box);
  });
  return distinct(std::move(found));
}

// Detectors also fire, faintly, on the chin or the hair of a clear face, and on all its
// surroundings.
bool Tracker::is_echo(const Detection& detection) const {
  return std::ranges::any_of(tracks_, [&](const Track& track) {
    const Box& face = track.follower.box();
    return track.misses == 0 && track.confidence >= 1 &&
           detection.confidence < kEchoConfidence * track.confidence &&
           (share_inside(detection.box, grown(face, kMargin)) > 0.7F ||
            share_inside(face, detection.box) > 0.9F);
  });
}

// The closest pairs go first. A detection that is left over starts a track.
void Tracker::assign(std::size_t at, const std::vector<Detection>& detections) {
  const Moment& moment = held_[at];
  std::vector<std::tuple<float, std::size_t, std::size_t>> pairs;
  for (std::size_t track = 0; track < tracks_.size(); ++track) {
    for (std::size_t face = 0; face < detections.size(); ++face) {
      if (const std::optional<float> distance = tracks_[track].distance(detections[face].box)) {
        pairs.emplace_back(*distance, track, face);
      }
    }
    ++tracks_[track].misses;
  }
  std::ranges::sort(pairs);
  std::vector<bool> taken(detections.size());
  for (const auto& [distance, track, face] : pairs) {
    if (taken[face] || tracks_[track].misses == 0) continue;
    taken[face] = true;
    mend_gap(at, tracks_[track], detections[face].box);
    tracks_[track].sight(moment, detections[face]);
  }
  for (std::size_t face = 0; face < detections.size(); ++face) {
    if (taken[face] || is_echo(detections[face])) continue;
    tracks_.push_back({.follower = TemplateTracker(moment.scene, detections[face].box),
                       .angle = detections[face].angle,
                       .confidence = detections[face].confidence,
                       .evidence = detections[face].confidence,
                       .born = moment.time,
                       .last_seen = moment.time,
                       .sighted = detections[face].box});
  }
}

// The follower's error is taken to have grown evenly since the last sighting. It may as well
// have come at once, so the frames between get both the followed box and the corrected one.
void Tracker::mend_gap(std::size_t at, const Track& track, const Box& found) {
  if (held_[at].change == Change::Cut) return;
  const Box& followed = track.follower.box();
  for (std::size_t back = 1; std::cmp_less(back, track.misses) && back <= at; ++back) {
    const float share = 1 - static_cast<float>(back) / track.misses;
    for (Mark& mark : held_[at - back].marks) {
      if (mark.number != track.number) continue;
      mark.box |= box_around(centre(mark.box) + (centre(found) - centre(followed)) * share,
                             mark.box.size() + (found.size() - followed.size()) * share);
      mark.unseen = std::min(mark.unseen, held_[at].time - held_[at - back].time);
    }
  }
}

void Tracker::retire(Moment& moment) {
  std::erase_if(tracks_, [&](const Track& track) {
    const Box& box = track.follower.box();
    if (!is_in_view(moment.scene, grown(box, kMargin))) return true;
    if (track.number == 0) return track.misses > kTrialMisses || track.age > kTrialFrames;
    const double earned = track.follower.locked() ? track.last_seen - track.born : 0;
    const double unseen = moment.time - track.last_seen;
    if (track.misses <= 1 || unseen <= std::clamp(earned, kHoldSeconds, kLongestHoldSeconds)) {
      return false;
    }
    if (share_inside(box, moment.scene.bounds()) > 0.95F) {
      moment.losses.push_back({track.number, box, unseen});
    }
    return true;
  });
}

void Tracker::trace_back(std::size_t from, const Track& track) {
  Track past = track;
  past.follower = track.follower.reversed();
  past.misses = 0;
  past.last_seen = track.born;
  for (std::size_t at = from; at > 0 && held_[at].change != Change::Cut; --at) {
    Moment& moment = held_[at - 1];
    past.follower.step(moment.scene);
    const auto is_known = [&](const Box& box) {
      return std::ranges::any_of(moment.marks, [&](const Mark& mark) {
        return mark.unseen == 0 && overlap(mark.box, box) > 0.5F;
      });
    };
    if (!is_in_view(moment.scene, grown(past.follower.box(), kMargin))) return;

    const Hint hint = past.hint();
    const std::vector<Detection> found = distinct(search_->detect_roi(moment.scene, {&hint, 1}));
    const auto same = std::ranges::find_if(found, [&](const Detection& detection) {
      return detection.confidence >= kFaintest && past.distance(detection.box) &&
             !is_known(detection.box);
    });
    ++past.misses;
    if (same != found.end()) past.sight(moment, *same);
    const double unseen = std::max(past.last_seen - moment.time, 0.0);
    if ((past.misses > 1 && unseen > kHoldSeconds) || is_known(past.follower.box())) return;
    moment.marks.push_back({track.number, past.follower.box(), unseen});
  }
}

void Tracker::emit_oldest(const Emit& emit) {
  Moment& moment = held_.front();
  const std::vector<Rect> keep = keep_.in(moment.frame);
  std::ranges::sort(moment.marks, {}, &Mark::number);
  for (const Mark& mark : moment.marks) {
    const float margin = std::min<float>(kMargin + kMarginPerSecond * mark.unseen, kWidestMargin);
    const Rect rect = moment.scene.to_picture(grown(mark.box, margin));
    if (rect.width > 0 && rect.height > 0 && !is_kept(moment.scene, keep, mark.box)) {
      moment.frame.faces.push_back({rect, mark.number});
    }
  }
  for (const Mark& loss : moment.losses) {
    const auto takes_over = [&](const Mark& mark) {
      return share_inside(loss.box, grown(mark.box, kMargin)) > 0.5F;
    };
    if (std::ranges::none_of(moment.marks, takes_over) && !is_kept(moment.scene, keep, loss.box)) {
      lost_.push_back(
          {loss.number, moment.frame.index, moment.time, moment.scene.to_picture(loss.box)});
    }
  }
  Frame frame = std::move(moment.frame);
  // The scene lets go of the picture first, or masking would have to copy it.
  held_.pop_front();
  emit(std::move(frame));
}

}  // namespace faceveil
