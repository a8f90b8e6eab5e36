#include "pipeline/person/search.hpp"

#include <algorithm>
#include <utility>

#include "pipeline/photo/recogniser.hpp"

namespace faceveil {
namespace {

constexpr std::size_t kStride = 8;   // between the frames of a stranger that are compared
constexpr float kMinOverlap = 0.3F;  // of a trail's rectangle with the one before

float key_overlap(const FaceKey& one, const FaceKey& other) {
  const auto box = [](const FaceKey& key) {
    return Box(key.rect[0], key.rect[1], key.rect[2], key.rect[3]);
  };
  return one.track == other.track ? overlap(box(one), box(other)) : 0;
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

void PersonSearch::add(const Frame& frame, const FrameInfo& info) {
  ++frames_;
  // Rectangles from a regions file may all have the number 0, so the place counts too.
  std::list<Trail> before = std::exchange(trails_, {});
  for (const RecordInfo& record : info.records) {
    const FaceKey key = FaceKey::of(info, record);
    const auto nearest = std::ranges::max_element(
        before, {}, [&](const Trail& trail) { return key_overlap(trail.latest, key); });
    if (nearest != before.end() && key_overlap(nearest->latest, key) >= kMinOverlap) {
      trails_.splice(trails_.end(), before, nearest);
    } else {
      trails_.push_back({TrackMatcher(person_.threshold())});
    }
    Trail& trail = trails_.back();
    trail.latest = key;
    ++evidence_[record.track].faces;
    trail.waiting.emplace_back(frame, info, record, converter_);
    if (trail.promising || trail.waiting.size() == kStride) catch_up(trail);
  }
  for (Trail& trail : before) end(trail);
}

std::optional<PersonSearch::Embedded> PersonSearch::examine(const FaceCrop& crop) {
  Recogniser& recogniser = *person_.recogniser_;
  TrackEvidence& evidence = evidence_[crop.key().track];
  const std::variant<LocatedFace, Obstacle> found = crop.find_face(recogniser.locator());
  if (const Obstacle* obstacle = std::get_if<Obstacle>(&found)) {
    ++evidence.obstacles[*obstacle];
    return std::nullopt;
  }
  const auto& face = std::get<LocatedFace>(found);
  std::vector<float> embedding = recogniser.embed(crop.picture(), face);
  const double similarity = person_.similarity(embedding);
  evidence.similarities.push_back(similarity);
  return Embedded{
      {.face = crop.key(), .similarity = similarity, .under = crop.rectangles_over(face)},
      std::move(embedding)};
}

// Goes back through the waiting frames until it meets a face that is unlike the person.
void PersonSearch::catch_up(Trail& trail) {
  const double doubtful = TrackMatcher::doubtful_from(person_.threshold());
  std::vector<Embedded> found;
  while (!trail.waiting.empty() &&
         (found.empty() || found.back().compared.similarity >= doubtful)) {
    if (auto embedded = examine(trail.waiting.back())) found.push_back(std::move(*embedded));
    trail.waiting.pop_back();
  }
  if (found.empty()) return;
  trail.promising = found.front().compared.similarity >= doubtful;
  found.back().compared.weight += trail.waiting.size();
  trail.waiting.clear();
  for (; !found.empty(); found.pop_back()) {
    trail.matcher.add(found.back().compared, std::move(found.back().embedding));
  }
}

void PersonSearch::end(Trail& trail) {
  catch_up(trail);
  std::ranges::move(std::move(trail.matcher).finish(), std::back_inserter(stretches_));
}

PersonSearch::Result PersonSearch::finish() && {
  for (Trail& trail : trails_) end(trail);
  Result result{.report = {.threshold = person_.threshold()}};
  std::map<std::uint32_t, std::vector<TrackMatcher::Compared>> restored;
  for (const TrackMatcher::Stretch& stretch : stretches_) {
    if (stretch.matches < std::min<std::uint64_t>(TrackMatcher::kMinMatches, frames_)) continue;
    for (const TrackMatcher::Compared& face : stretch.faces) {
      result.faces.insert(face.face);
      restored[face.face.track].push_back(face);
    }
  }
  for (auto& [number, evidence] : evidence_) {
    PersonTrack track{.track = number, .faces = evidence.faces};
    if (!evidence.similarities.empty()) track.highest = std::ranges::max(evidence.similarities);
    if (const std::vector<TrackMatcher::Compared>& faces = restored[number]; !faces.empty()) {
      const auto [first, last] = std::ranges::minmax(faces, {}, &TrackMatcher::Compared::face);
      track.restored = faces.size();
      track.first_frame = first.face.frame;
      track.last_frame = last.face.frame;
      evidence.similarities.clear();
      const auto is_restored = [&](const FaceKey& key) { return result.faces.contains(key); };
      for (const TrackMatcher::Compared& face : faces) {
        evidence.similarities.push_back(face.similarity);
        if (!std::ranges::all_of(face.under, is_restored)) ++track.overlapped;
      }
    }
    if (!evidence.similarities.empty()) {
      track.similarity = median(std::move(evidence.similarities));
    } else {
      track.obstacle = std::ranges::max_element(evidence.obstacles, {}, [](const auto& entry) {
                         return entry.second;
                       })->first;
    }
    track.close =
        track.restored == 0 && track.highest >= TrackMatcher::doubtful_from(person_.threshold());
    result.report.tracks.push_back(track);
  }
  return result;
}

}  // namespace faceveil
