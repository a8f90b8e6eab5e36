#include "apps/video/review/draft.hpp"

#include <algorithm>
#include <array>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"

namespace faceveil::cli {
namespace {

constexpr int kDraftVersion = 1;
// In the order of Correction::Kind.
constexpr std::array<std::string_view, 9> kKindNames = {
    "follow", "interpolate", "stretch", "split", "merge", "remove", "reveal", "conceal", "dismiss"};

std::string_view name_of(Correction::Kind kind) {
  return kKindNames.at(static_cast<std::size_t>(kind));
}

}  // namespace

Correction::Kind kind_named(const std::string& name) {
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) throw UsageError("there is no such correction");
  return static_cast<Correction::Kind>(found - kKindNames.begin());
}

Region box_from(const Json& list) {
  return {list.at(0), list.at(1), list.at(2), list.at(3), list.at(4)};
}

Json box_json(const Region& box) { return {box.frame, box.x, box.y, box.width, box.height}; }

Json change_json(const Correction& correction, const TrackList& before, const Outline& outline) {
  using enum Correction::Kind;
  const std::vector<Region>& boxes =
      correction.boxes.empty() ? before.track(correction.track).boxes() : correction.boxes;
  auto [first, last] = std::ranges::minmax(boxes, {}, &Region::frame);
  if (correction.kind == Split) first.frame = correction.frame;
  Json change = {{"change", name_of(correction.kind)}};
  if (correction.kind != Dismiss) change["track"] = correction.track;
  if (correction.kind == Split || correction.kind == Merge) change["into"] = correction.other;
  change.update({{"first_frame", first.frame},
                 {"last_frame", last.frame},
                 {"from", outline.times.at(first.frame)},
                 {"to", outline.times.at(last.frame + 1)}});
  if (!correction.note.empty()) change["note"] = correction.note;
  return change;
}

Draft::Contents Draft::read() const try {
  if (!is_taken(path_)) return {};
  const Json draft = Json::parse(read_input(path_));
  if (draft.at("version") != kDraftVersion)
    throw Error(path_.string() + " is a draft that only a later faceveil could read");
  if (draft.at("recording") != id_) {
    throw Error(path_.string() +
                " holds work on another recording; delete it, or choose another `output`");
  }
  std::vector<Correction> corrections;
  for (const Json& entry : draft.at("corrections")) {
    Correction& correction = corrections.emplace_back(Correction{kind_named(entry.at("change")),
                                                                 entry.at("track"),
                                                                 entry.at("other"),
                                                                 entry.at("frame"),
                                                                 {},
                                                                 entry.at("note")});
    for (const Json& box : entry.at("boxes")) correction.boxes.push_back(box_from(box));
  }
  return {std::move(corrections), draft.at("output"), draft.at("unsaved")};
} catch (const Json::exception&) {
  throw Error(path_.string() + " is no draft of a review, or is damaged; move it away");
}

void Draft::write(const Contents& contents) const {
  Json list = Json::array();
  for (const auto& [kind, track, other, frame, boxes, note] : contents.corrections) {
    Json places = Json::array();
    for (const Region& box : boxes) places.push_back(box_json(box));
    list.push_back({{"change", name_of(kind)},
                    {"track", track},
                    {"other", other},
                    {"frame", frame},
                    {"note", note},
                    {"boxes", std::move(places)}});
  }
  write_output(path_,
               json_text({{"version", kDraftVersion},
                          {"recording", id_},
                          {"output", contents.output_stamp},
                          {"unsaved", contents.is_unsaved},
                          {"corrections", std::move(list)}}),
               true);
}

}  // namespace faceveil::cli
