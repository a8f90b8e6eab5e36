#include "pipeline/review/bystanders.hpp"

#include <cmath>

#include "pipeline/io/input.hpp"
#include "pipeline/picture/cv_rect.hpp"
#include "pipeline/picture/upright_region.hpp"

namespace faceveil {
namespace {

// A track's box accounts for the masks that are much the same. One that was drawn may be loose, so
// if it is the requester's and has no such mask, it accounts for the nearest face that lies in it.
void drop_its_face(std::vector<Face>& faces, const Box& box, bool is_requesters) {
  const auto likeness = [&](const Face& face) { return overlap(as_cv(face.rect), box); };
  const auto is_same = [&](const Face& face) { return likeness(face) >= 0.5F; };
  if (std::erase_if(faces, is_same) > 0 || !is_requesters) return;
  const auto nearest = std::ranges::max_element(faces, {}, likeness);
  if (nearest != faces.end() && share_inside(face_in(as_cv(nearest->rect)), box) >= 0.75F)
    faces.erase(nearest);
}

}  // namespace

std::map<std::uint64_t, std::vector<Region>> find_bystanders(Engine& engine, const Footage& footage,
                                                             const DetectorChoice& detector,
                                                             const TrackList& tracks,
                                                             const AccessRequest& range,
                                                             const Observer& observer) {
  constexpr double kTick = 1e-6;
  std::map<std::uint64_t, std::vector<Region>> found;
  const auto note = [&](const Frame& frame) {
    std::vector<Face> left = frame.faces;
    for (const TrackState state :
         {TrackState::Concealed, TrackState::Revealed, TrackState::Removed}) {
      for (const Region& known : tracks.at(frame.index, state))
        drop_its_face(left, box_of(known), range.tracks.contains(known.track));
    }
    for (const Face& face : left)
      found[frame.index].push_back(region_of(frame.index, face.rect, 0));
  };
  const auto time_of = [&](std::uint64_t at) {
    return std::llround(footage.outline.times[std::min(at, footage.outline.frames() - 1)] / kTick);
  };
  const std::unique_ptr<Cursor> cursor = footage.cursor(0);
  const std::unique_ptr<FaceFinder> finder =
      make_face_finder(engine, detector, {}, {.tick = kTick, .lists_lost_tracks = false}, {});
  for (std::uint64_t at = range.first_frame; at <= range.last_frame; ++at) {
    av::throw_if_stopped(observer.stop);
    Frame frame = cursor->at(at);
    frame.faces.clear();
    frame.time = time_of(at);
    frame.duration = at == 0 ? time_of(1) - frame.time : frame.time - time_of(at - 1);
    frame.last = at == range.last_frame;
    finder->add(std::move(frame), note);
  }
  return found;
}

}  // namespace faceveil
