#include "pipeline/review/bystanders.hpp"

#include <cmath>

#include "pipeline/io/input.hpp"
#include "pipeline/picture/cv_rect.hpp"
#include "pipeline/picture/upright_region.hpp"

namespace faceveil {

std::map<std::uint64_t, std::vector<Region>> find_bystanders(Engine& engine, const Footage& footage,
                                                             const DetectorChoice& detector,
                                                             const TrackList& tracks,
                                                             const AccessRequest& range,
                                                             const Observer& observer) {
  constexpr double kTick = 1e-6;
  std::map<std::uint64_t, std::vector<Region>> found;
  const auto note = [&](const Frame& frame) {
    std::vector<Region> known;
    for (const TrackState state :
         {TrackState::Concealed, TrackState::Revealed, TrackState::Removed})
      std::ranges::copy(tracks.at(frame.index, state), std::back_inserter(known));
    for (const Face& face : frame.faces) {
      const Box bare = face_in(as_cv(face.rect));
      const auto holds = [&](const Region& box) { return share_inside(bare, box_of(box)) >= 0.5F; };
      if (std::ranges::none_of(known, holds))
        found[frame.index].push_back(region_of(frame.index, face.rect, 0));
    }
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
