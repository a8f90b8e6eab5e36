#include "pipeline/track/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>
#include <utility>

namespace faceveil {
namespace {

constexpr float kFaintest = 0.06F;       // a lesser confidence is no sighting
constexpr float kEchoConfidence = 0.4F;  // as a share of the real face's
constexpr int kTrialFrames = 8, kTrialMisses = 2;

// A face's surroundings, on each side, as a share of its size.
constexpr float kMargin = kDefaultMargin;
// A mask's margin grows by this while its face is not seen.
constexpr float kMarginPerSecond = 0.3F, kMostExtraMargin = 0.15F;
constexpr float kSameAfterCut = 0.75F;  // the fit of a template
constexpr float kKeptShare = 0.9F, kHiddenShare = 0.95F;

bool is_in_view(const Scene& scene, const Box& box) { return !(box & scene.bounds()).empty(); }

bool is_kept(const Scene& scene, std::span<const Rect> zones, const Box& box) {
  const Box shown = box & scene.bounds();
  return std::ranges::any_of(zones, [&](const Rect& zone) {
    const Box area = scene.from_picture(Box(zone.x, zone.y, zone.width, zone.height));
    return share_inside(shown.empty() ? grown(box, kMargin) & scene.bounds() : shown, area) >=
           kKeptShare;
  });
}

// The follower of a face that is not seen may go off with one that passes so close.
bool may_mix(const Box& unseen, const Box& seen) { return share_inside(unseen, seen) > 0.25F; }

// A track yields to one that hides its place if it was missed, or was seen as part of that face.
bool yields(const Track& track, const Track& other, float margin) {
  if (&other == &track || other.number == 0 || other.misses > track.misses ||
      (track.is_proven() && !other.is_proven())) {
    return false;
  }
  const float hidden = share_inside(track.box(), grown(other.box(), margin));
  if (track.misses > 0) return hidden > (track.confidence >= 1 ? 0.9F : 0.7F);
  const float share = track.box().area() / other.box().area();
  return track.confidence < 1 && share <= 1 && share > 0.25F &&
         share_inside(track.box(), other.box()) > 0.6F && hidden > 0.9F;
}

}  // namespace

Tracker::Tracker(std::unique_ptr<FaceSearch> search, TrackingSettings settings,
                 const DetectionOptions& options)
    : search_(std::move(search)),
      settings_(settings),
      keep_(options.keep),
      shape_(options.shape),
      margin_(static_cast<float>(options.margin)),
      sure_margin_(std::min(margin_, kMargin) * (shape_ == MaskShape::Ellipse ? 0.4F : 1)),
      next_number_(settings_.first_number) {}

void Tracker::add(Frame frame, const Emit& emit) {
  const bool last = frame.last;
  const double time = frame.time * settings_.tick;
  // Lossy coding can hide a seam in single frames.
  frame.is_spherical |= !held_.empty() && held_.back().scene.wraps() &&
                        held_.back().frame.upright_size() == frame.upright_size();
  Scene scene(frame, converter_);
  Change change = meter_.next(scene, time);
  if (frame.follows_gap) change = Change::Cut;
  held_.push_back({std::move(frame), std::move(scene), time, change, meter_.may_be_jolt(),
                   meter_.dissolved_since()});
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
  if (moment.dissolved_since > 0)
    renumber_since(at - std::min<std::size_t>(at, moment.dissolved_since), at);
  if (starts_shot) {
    search_->start_shot();
    // What was taken for a flash was the start of this shot.
    for (std::size_t flash = at; flash > 0 && held_[flash - 1].change == Change::Flash; --flash) {
      for (Mark& mark : held_[flash - 1].marks) mark.doubtful = true;
    }
  }
  for (Track& track : tracks_) {
    if (starts_shot) {
      track.follower.rescale(held_[at - 1].scene.bounds(), moment.scene.bounds());
      track.as_sighted = track.follower;
    }
    track.step(moment.scene, moment.time, moment.change == Change::Flash);
  }
  if (next) {
    std::vector<View> outlooks;
    outlooks.reserve(tracks_.size());
    for (const Track& track : tracks_) outlooks.push_back(track.follower.outlook());
    held_[at + 1].scene.expect(outlooks);
  }
  // What is seen in a shot's last frame cannot be left to a later search.
  const bool thoroughly = moment.change != Change::Gradual || ends_shot || next == Change::Flash;
  std::vector<Detection> found = detect(moment, thoroughly);
  // A face that has just slipped away may be anywhere.
  const auto slipped = [&](const Track& track) {
    const auto matches = [&](const Detection& face) { return track.distance(face).has_value(); };
    return track.is_proven() && track.misses == 0 &&
           (!track.follower.locked() || track.has_leapt()) && std::ranges::none_of(found, matches);
  };
  if (!thoroughly && std::ranges::any_of(tracks_, slipped)) found = detect(moment, true);
  if (starts_shot) {
    // What looks the same after a cut stays concealed, but may be another person.
    std::erase_if(tracks_, [&](const Track& track) {
      return !track.is_proven() || (track.follower.fit() < kSameAfterCut && !moment.may_be_jolt);
    });
    for (Track& track : tracks_) {
      if (track.number != 0) track.number = next_number_++;
      track.born = track.last_clear = track.last_seen;
      track.changed = false;
    }
  }
  assign(at, found);
  merge_twins();
  retire(moment);

  for (Track& track : tracks_) {
    if (track.number == 0 && track.is_confirmed(moment.scene, ends_shot)) {
      track.number = next_number_++;
      trace_back(at, track);
    }
    if (track.number == 0) continue;
    const auto passes = [&](const Track& other) {
      return other.number != 0 && other.misses == 0 && may_mix(track.box(), other.box());
    };
    track.changed = track.changed || (track.misses > 0 && std::ranges::any_of(tracks_, passes));
    // Until it is clear which is right, both the followed place and the old one are concealed.
    Box box = track.head();
    if (track.is_proven() && track.misses <= kTrialMisses && track.has_leapt())
      box |= track.as_sighted.box();
    moment.marks.push_back({track.number, box, moment.time - track.last_seen, track.changed});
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
      hints.push_back({track.as_sighted.box(), track.pose});
    }
  }
  for (const Detection& candidate : found) {
    const auto is_tracked = [&](const Track& track) {
      return track.misses == 0 && overlap(track.box(), candidate.box) > 0.5F;
    };
    if (std::ranges::none_of(tracks_, is_tracked) && !is_echo(candidate)) {
      hints.push_back({candidate.box, candidate.pose, true, true});
    }
  }
  if (!hints.empty()) {
    std::ranges::copy(search_->detect_roi(moment.scene, hints), std::back_inserter(found));
  }
  // On a sphere each face takes the place that is nearest to its track, or else lies in the
  // picture.
  for (Detection& face : found) {
    if (!moment.scene.wraps()) break;
    const float turn = moment.scene.bounds().width;
    face.box.x -= std::floor(centre(face.box).x / turn) * turn;
    for (const float by : {-turn, turn}) {
      const auto is_there = [&](const Track& track) {
        return overlap(track.box(), face.box + cv::Point2f(by, 0)) > 0.2F;
      };
      if (std::ranges::none_of(tracks_, is_there)) continue;
      face.box.x += by;
      break;
    }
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
    const Box& face = track.box();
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
      if (const std::optional<float> distance = tracks_[track].distance(detections[face])) {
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
    Track& sighted = tracks_[track];
    const bool is_same =
        moment.change == Change::Cut || !sighted.doubts(moment.scene, detections[face].box);
    mend_gap(at, sighted, detections[face].box, is_same);
    if (!is_same && sighted.number != 0) sighted.number = next_number_++;
    sighted.sight(moment.scene, moment.time, detections[face]);
  }
  for (std::size_t face = 0; face < detections.size(); ++face) {
    if (taken[face] || is_echo(detections[face])) continue;
    tracks_.emplace_back(moment.scene, moment.time, detections[face], search_->mistakes_hands());
  }
}

// The follower's error is taken to have grown evenly since the last sighting. It may as well have
// come at once, so the frames between get both the followed box and the corrected one.
void Tracker::mend_gap(std::size_t at, const Track& track, const Box& found, bool is_same) {
  if (held_[at].change == Change::Cut) return;
  for (std::size_t back = 1; std::cmp_less(back, track.misses) && back <= at; ++back) {
    const float share = 1 - static_cast<float>(back) / track.misses;
    for (Mark& mark : held_[at - back].marks) {
      if (mark.number != track.number) continue;
      mark.box |= box_around(centre(mark.box) + (centre(found) - centre(track.box())) * share,
                             mark.box.size() + (found.size() - track.box().size()) * share);
      mark.unseen = std::min(mark.unseen, held_[at].time - held_[at - back].time);
      mark.doubtful = !is_same;
    }
  }
}

void Tracker::renumber_since(std::size_t first, std::size_t at) {
  for (Track& track : tracks_) {
    if (track.number == 0) continue;
    const std::uint32_t old = std::exchange(track.number, next_number_++);
    for (std::size_t index = first; index < at; ++index) {
      for (Mark& mark : held_[index].marks)
        mark.number = mark.number == old ? track.number : mark.number;
    }
  }
}

// One face has one track. If both were real faces, then one has passed before the other, and
// nothing tells which is left.
void Tracker::merge_twins() {
  for (std::size_t index = tracks_.size(); index-- > 0;) {
    const Track& twin = tracks_[index];
    const auto cover = std::ranges::find_if(
        tracks_, [&](const Track& other) { return yields(twin, other, sure_margin_); });
    if (cover == tracks_.end()) continue;
    if (twin.is_proven() && twin.confidence >= 1 && twin.misses <= kTrialFrames &&
        cover->born < twin.last_seen && overlap(twin.box(), cover->box()) > 0.3F) {
      cover->number = next_number_++;
    }
    tracks_.erase(tracks_.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

void Tracker::retire(Moment& moment) {
  std::erase_if(tracks_, [&](const Track& track) {
    if (!is_in_view(moment.scene, grown(track.box(), kMargin))) return true;
    if (track.number == 0) return track.misses > kTrialMisses || track.age > kTrialFrames;
    if (!track.has_run_out(moment.time)) return false;
    if (track.is_proven() && share_inside(track.box(), moment.scene.bounds()) > 0.95F) {
      moment.losses.push_back({track.number, track.box(), moment.time - track.last_seen});
    }
    return true;
  });
}

void Tracker::trace_back(std::size_t from, const Track& track) {
  Track past = track;
  past.follower = track.follower.reversed();
  past.misses = 0;
  past.last_seen = track.born;
  for (std::size_t at = from; at > 0; --at) {
    if (held_[at].change == Change::Cut) {
      if (!held_[at].may_be_jolt || !past.is_proven()) return;
      past.number = next_number_++;
    }
    Moment& moment = held_[at - 1];
    past.step(moment.scene, moment.time, moment.change == Change::Flash);
    const auto is_known = [&](const Box& box) {
      return std::ranges::any_of(moment.marks, [&](const Mark& mark) {
        return mark.unseen == 0 &&
               (overlap(mark.box, box) > 0.5F ||
                share_inside(box, grown(mark.box, sure_margin_)) > kHiddenShare);
      });
    };
    if (!is_in_view(moment.scene, grown(past.box(), kMargin))) return;

    const Hint hint = past.hint();
    const std::vector<Detection> found = distinct(search_->detect_roi(moment.scene, {&hint, 1}));
    const auto same = std::ranges::find_if(found, [&](const Detection& detection) {
      return detection.confidence >= kFaintest && past.distance(detection) &&
             !is_known(detection.box);
    });
    ++past.misses;
    if (same != found.end()) {
      if (past.doubts(moment.scene, same->box)) past.number = next_number_++;
      past.sight(moment.scene, std::min(moment.time, track.born), *same);
    }
    past.born = past.last_clear;  // it earns no longer hold
    if ((moment.time < past.last_seen && past.has_run_out(moment.time)) || is_known(past.box()))
      return;
    const auto passes = [&](const Mark& mark) {
      return mark.unseen == 0 && may_mix(past.box(), mark.box);
    };
    past.changed = past.changed || (past.misses > 0 && std::ranges::any_of(moment.marks, passes));
    const auto hides = [&](const Mark& mark) {
      return share_inside(past.box(), grown(mark.box, sure_margin_)) > kHiddenShare;
    };
    if (std::ranges::any_of(moment.marks, hides)) continue;
    moment.marks.push_back(
        {past.number, past.head(), std::max(past.last_seen - moment.time, 0.0), past.changed});
  }
}

// An ellipse must be larger to hide as much of a face.
Box Tracker::masked_area(const Mark& mark) const {
  const Box box =
      grown(mark.box, margin_ + std::min<float>(kMarginPerSecond * mark.unseen, kMostExtraMargin));
  if (shape_ == MaskShape::Rectangle) return box;
  const float around_the_face = std::numbers::sqrt2_v<float> * mark.box.width / box.width;
  return box_around(centre(box), box.size() * std::max(1.15F, around_the_face));
}

void Tracker::emit_oldest(const Emit& emit) {
  Moment& moment = held_.front();
  const std::vector<Rect> keep = keep_.in(moment.frame);
  std::ranges::sort(moment.marks, {}, &Mark::number);
  const auto before = std::exchange(aliases_, {});
  for (const Mark& mark : moment.marks) {
    if (is_kept(moment.scene, keep, mark.box)) continue;
    std::uint32_t number = mark.number;
    if (mark.doubtful) {
      number = aliases_[mark.number] = before.contains(number) ? before.at(number) : next_number_++;
    }
    for (const float turns : {0.0F, -1.0F, 1.0F}) {
      const Rect rect = moment.scene.to_picture(
          masked_area(mark) + cv::Point2f(turns * moment.scene.bounds().width, 0));
      if (rect.width > 0 && rect.height > 0) moment.frame.faces.push_back({rect, number, shape_});
      if (!moment.scene.wraps()) break;
    }
  }
  for (const Mark& loss : moment.losses) {
    const auto takes_over = [&](const Mark& mark) {
      return share_inside(loss.box, grown(mark.box, sure_margin_)) > 0.5F;
    };
    if (settings_.lists_lost_tracks && std::ranges::none_of(moment.marks, takes_over) &&
        !is_kept(moment.scene, keep, loss.box)) {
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
