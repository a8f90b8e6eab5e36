#include "apps/video/person_results.hpp"

#include <functional>
#include <tuple>
#include <utility>

#include "apps/common/console.hpp"
#include "apps/video/printing.hpp"

namespace faceveil::cli {
namespace {

struct Phrases {
  std::string_view name, clause;
};

Phrases wording(Obstacle obstacle) {
  constexpr Phrases kWordings[] = {{"no_face", "it shows no clear face"},
                                   {"too_small", "its face is too small"},
                                   {"second_face", "it shows a second face"}};
  return kWordings[static_cast<int>(obstacle)];
}

std::string describe(const PersonTrack& track) {
  if (track.obstacle) {
    return fmt::format("track {}: concealed, and not compared: {}", track.track,
                       wording(*track.obstacle).clause);
  }
  if (track.close) {
    return fmt::format("track {}: concealed but close, similarity {:.2f} and at most {:.2f}",
                       track.track, *track.similarity, *track.highest);
  }
  if (track.restored == 0) {
    return fmt::format("track {}: concealed, similarity {:.2f}", track.track, *track.similarity);
  }
  return fmt::format(
      "track {}: restored {} of {} in frames {} to {}, similarity {:.2f}{}", track.track,
      track.restored, counted(track.faces, "face"), track.first_frame, track.last_frame,
      *track.similarity,
      track.overlapped > 0 ? fmt::format("; another mask lies over {}", track.overlapped) : "");
}

}  // namespace

Json person_json(const PersonReport& report) {
  Json tracks = Json::array();
  for (const PersonTrack& track : report.tracks) {
    const bool restored = track.restored > 0;
    tracks.push_back({{"track", track.track},
                      {"faces", track.faces},
                      {"restored", track.restored},
                      {"overlapped", track.overlapped},
                      {"first_frame", restored ? Json(track.first_frame) : Json()},
                      {"last_frame", restored ? Json(track.last_frame) : Json()},
                      {"similarity", track.similarity ? Json(*track.similarity) : Json()},
                      {"highest", track.highest ? Json(*track.highest) : Json()},
                      {"close", track.close},
                      {"obstacle", track.obstacle ? Json(wording(*track.obstacle).name) : Json()}});
  }
  return {{"threshold", report.threshold}, {"tracks", std::move(tracks)}};
}

void print_person(const PersonReport& report) {
  print("  {}, against a threshold of {:.2f}\n", counted(report.tracks.size(), "track"),
        report.threshold);
  std::vector<PersonTrack> tracks = report.tracks;
  std::ranges::stable_sort(tracks, std::greater(), [](const PersonTrack& track) {
    return std::tuple(track.restored > 0, track.close, track.similarity);
  });
  print_some(tracks, describe);
  if (std::ranges::any_of(tracks, &PersonTrack::close)) {
    print("  To see a close track, give --track N --sheet FILE.png in place of --person.\n");
  }
}

}  // namespace faceveil::cli
