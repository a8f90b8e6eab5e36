#include "apps/video/review/routes.hpp"

#include <algorithm>
#include <array>

#include "apps/common/console.hpp"

namespace faceveil::cli {
namespace {

using Kind = Correction::Kind;

constexpr std::size_t kShownDoubts = 200, kLongestNote = 2000;
constexpr std::array<std::string_view, 3> kStateNames = {"concealed", "revealed", "removed"};

http::Reply json_reply(const Json& value, int status = 200) {
  return {status, json_text(value), "application/json"};
}

http::Reply jpeg_reply(const Snapshot& picture) {
  return {200, {picture.jpeg.begin(), picture.jpeg.end()}, "image/jpeg"};
}

http::Reply outline_of(Desk& desk, const Json& /*asked*/) {
  const Outline& outline = desk.review().outline();
  std::vector<std::int64_t> milliseconds(outline.times.size());
  std::ranges::transform(outline.times, milliseconds.begin(),
                         [](double time) { return std::llround(1000 * time); });
  return json_reply({{"input", desk.request().input},
                     {"output", desk.request().output},
                     {"isPhoto", outline.is_photo},
                     {"times", milliseconds}});
}

// The stretches of frames in which it has a box, each as its first and its last.
Json spans_of(const ReviewedTrack& track) {
  std::vector<std::array<std::uint64_t, 2>> spans;
  for (const Region& box : track.boxes()) {
    if (spans.empty() || box.frame > spans.back()[1] + 1) spans.push_back({box.frame});
    spans.back()[1] = box.frame;
  }
  return spans;
}

http::Reply tracks_of(Desk& desk, const Json& /*asked*/) {
  const std::shared_ptr<const Desk::State> state = desk.state();
  Json tracks = Json::array();
  for (const auto& [number, track] : state->history.tracks().all()) {
    tracks.push_back({{"number", number},
                      {"state", kStateNames.at(static_cast<std::size_t>(track.state))},
                      {"isCorrected", track.is_corrected},
                      {"boxes", track.boxes().size()},
                      {"spans", spans_of(track)}});
  }
  return json_reply({{"revision", state->revision},
                     {"isUnsaved", state->is_unsaved},
                     {"canRedo", state->history.can_redo()},
                     {"changes", state->history.changes()},
                     {"tracks", std::move(tracks)}});
}

http::Reply doubts_of(Desk& desk, const Json& /*asked*/) {
  const Doubts doubts = desk.review().doubts(desk.state()->history.tracks());
  Json queue = Json::array();
  for (const Doubt& doubt :
       std::span(doubts.queue).first(std::min(doubts.queue.size(), kShownDoubts))) {
    queue.push_back({{"box", box_json(doubt.place)},
                     {"track", doubt.place.track},
                     {"kind", doubt.is_likely() ? "likely" : (doubt.confidence ? "faint" : "lost")},
                     {"span", {doubt.first_frame, doubt.last_frame}}});
  }
  return json_reply({{"queue", std::move(queue)},
                     {"count", doubts.queue.size()},
                     {"searched", doubts.searched_frames},
                     {"detector", name(doubts.detector)},
                     {"failure", doubts.failure}});
}

// A line of JSON with the frame's boxes, and then its JPEG file.
http::Reply frame_of(Desk& desk, const Json& asked) {
  const std::shared_ptr<const Desk::State> state = desk.state();
  const TrackList& tracks = state->history.tracks();
  const std::uint64_t frame = asked.at("frame");
  const Snapshot picture = desk.review().picture(
      frame, asked.value("peek", false) ? std::vector<Region>() : tracks.at(frame), desk.mask(),
      asked.at("side"));
  Json boxes = Json::array();
  for (const auto& [number, track] : tracks.all()) {
    for (const Region& box : track.at(frame))
      boxes.push_back({{"track", number}, {"box", box_json(box)}});
  }
  const Json fields = {{"width", picture.width}, {"height", picture.height}, {"boxes", boxes}};
  return {200, json_text(fields) + '\n' + jpeg_reply(picture).body, "application/octet-stream"};
}

// Of the box that lies at that share of a track.
http::Reply thumbnail_of(Desk& desk, const Json& asked) {
  const ReviewedTrack track = desk.state()->history.tracks().track(asked.at("track"));
  const double share = std::clamp(asked.at("share").get<double>(), 0.0, 1.0);
  return jpeg_reply(
      desk.review().thumbnail(track.boxes().at(std::lround(share * (track.boxes().size() - 1)))));
}

// The key frame, and then the frames on either side of it: up to its track's nearest key frames or,
// where the track has a gap, up to the ends of that.
std::vector<Region> around_key_frame(const History& history, const Region& key) {
  const TrackList& tracks = history.tracks();
  tracks.check(key);
  std::map<std::uint64_t, Region> anchors;
  if (tracks.all().contains(key.track) && tracks.track(key.track).at(key.frame).empty()) {
    for (const Region& box : tracks.track(key.track).boxes()) anchors[box.frame] = box;
  }
  for (const Correction& earlier : history.corrections()) {
    if (earlier.kind == Kind::Interpolate && earlier.track == key.track)
      anchors[earlier.boxes.front().frame] = earlier.boxes.front();
  }
  std::vector<Region> boxes{key};
  if (const auto own = anchors.lower_bound(key.frame); own != anchors.begin())
    std::ranges::copy(interpolate(std::prev(own)->second, key), std::back_inserter(boxes));
  if (const auto later = anchors.upper_bound(key.frame); later != anchors.end())
    std::ranges::copy(interpolate(key, later->second), std::back_inserter(boxes));
  return boxes;
}

Correction correction_from(const Json& asked, const History& history, Review& review,
                           const Observer& observer) {
  const TrackList& tracks = history.tracks();
  Correction correction{.kind = kind_named(asked.at("change")),
                        .track = asked.value("track", tracks.free_number()),
                        .other = asked.value("into", tracks.free_number()),
                        .frame = asked.value("frame", std::uint64_t{0}),
                        .note = asked.value("note", "")};
  if (correction.note.size() > kLongestNote)
    throw UsageError(fmt::format("a note may have {} bytes", kLongestNote));
  const auto drawn = [&] {
    Region box = box_from(asked.at("box"));
    box.track = correction.track;
    return box;
  };
  if (correction.kind == Kind::Follow) correction.boxes = review.follow(drawn(), tracks, observer);
  if (correction.kind == Kind::Interpolate) correction.boxes = around_key_frame(history, drawn());
  if (correction.kind == Kind::Dismiss) correction.boxes = {drawn()};
  if (correction.kind == Kind::Stretch) {
    const ReviewedTrack& track = tracks.track(correction.track);
    if (!track.at(correction.frame).empty())
      throw UsageError("to stretch a track, go to a frame that it does not reach");
    correction.boxes = review.stretch(track.near(correction.frame), correction.frame, observer);
  }
  return correction;
}

void require_confirmation(const Json& asked) {
  if (!asked.value("confirmed", false)) throw UsageError("uncovering anyone takes a confirmation");
}

http::Reply correct(Desk& desk, const Json& asked) {
  desk.change(asked.at("revision"), [&](History& history, const Observer& observer) {
    Correction correction = correction_from(asked, history, desk.review(), observer);
    if (correction.kind == Kind::Remove || correction.kind == Kind::Reveal)
      require_confirmation(asked);
    history.add(std::move(correction));
  });
  return tracks_of(desk, asked);
}

template <void (History::*Step)()>
http::Reply retrace(Desk& desk, const Json& asked) {
  desk.change(asked.at("revision"), [](History& history, const Observer&) { (history.*Step)(); });
  return tracks_of(desk, asked);
}

http::Reply save(Desk& desk, const Json& asked) {
  return json_reply(desk.save(asked.at("revision")));
}

http::Reply hand_over(Desk& desk, const Json& asked) {
  require_confirmation(asked);
  std::optional<PublicKey> key;
  if (asked.contains("key")) key = PublicKey::parse(asked["key"].get<std::string>());
  return json_reply(desk.hand_over(asked.at("revision"),
                                   {asked.at("tracks"), asked.at("first"), asked.at("last")},
                                   asked.at("name"), key));
}

http::Reply progress_of(Desk& desk, const Json& /*asked*/) {
  const Progress progress = desk.progress();
  return json_reply({{"frames", progress.frames}, {"expected", progress.expected_frames}});
}

template <void (Desk::*Signal)()>
http::Reply signal_to(Desk& desk, const Json& /*asked*/) {
  (desk.*Signal)();
  return json_reply({});
}

}  // namespace

http::Reply route(Desk& desk, const http::Call& call) try {
  static const http::PageFiles kPage = {
#include "review/page.inc"
  };
  static const std::map<std::string, http::Reply (*)(Desk&, const Json&)> kRoutes = {
      {"/api/outline", outline_of},
      {"/api/tracks", tracks_of},
      {"/api/doubts", doubts_of},
      {"/api/frame", frame_of},
      {"/api/thumbnail", thumbnail_of},
      {"/api/correct", correct},
      {"/api/undo", retrace<&History::undo>},
      {"/api/redo", retrace<&History::redo>},
      {"/api/save", save},
      {"/api/export", hand_over},
      {"/api/progress", progress_of},
      {"/api/cancel", signal_to<&Desk::cancel>},
      {"/api/close", signal_to<&Desk::close>}};
  const auto found = kRoutes.find(call.path);
  if (call.method == "POST" && found != kRoutes.end()) {
    constexpr int kDeepest = 8;
    return found->second(desk, Json::parse(call.body, [](int depth, auto, const Json&) {
                           if (depth > kDeepest)
                             throw UsageError("the request is nested too deeply");
                           return true;
                         }));
  }
  std::optional<http::Reply> file = http::page_file(kPage, call.path);
  return file && call.method == "GET" ? *std::move(file)
                                      : http::Reply{404, "There is no such page.\n"};
} catch (const Json::exception&) {
  return {400, "The request lacks a field, or is no JSON.\n"};
} catch (const std::exception& error) {
  return {422, with_flags(error.what()) + '\n'};
}

}  // namespace faceveil::cli
