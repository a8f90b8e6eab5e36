#include "apps/video/run_results.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "apps/video/evidence_results.hpp"
#include "apps/video/person_results.hpp"
#include "apps/video/printing.hpp"

namespace faceveil::cli {
namespace {

void add_encryption(Json& result, const VideoSummary& summary) {
  Json lost_tracks = Json::array();
  for (const LostTrack& lost : summary.lost_tracks) {
    lost_tracks.push_back({{"track", lost.track},
                           {"frame", lost.frame},
                           {"time", lost.seconds},
                           {"x", lost.rect.x},
                           {"y", lost.rect.y},
                           {"w", lost.rect.width},
                           {"h", lost.rect.height}});
  }
  result.update({{"detector", name(*summary.detector)},
                 {"searched_for", summary.searched_for},
                 {"face_coding", name(*summary.face_coding)},
                 {"lost_tracks", lost_tracks},
                 {"kept_faces", summary.kept_faces},
                 {"live", summary.live},
                 {"omitted", summary.omitted}});
}

Json to_json(const Run& run) {
  const VideoSummary& summary = run.summary;
  Json result = summary_json(run.input, summary);
  if (!run.output.empty()) {
    result["output"] = run.output;
    result["outputs"] = std::vector<std::string>(summary.outputs.begin(), summary.outputs.end());
  }
  add_evidence(result, summary);
  if (!run.sheet.empty()) result["sheet"] = run.sheet;
  if (summary.detector) {
    add_encryption(result, summary);
  } else {
    result.update(
        {{"damaged_faces", summary.damaged_faces}, {"damaged_frames", summary.damaged_frames}});
  }
  for (const auto& [stage, place, seconds] : summary.stages) {
    result["stages"][stage] = {{"on", place}, {"seconds", seconds}};
  }
  if (summary.person) result["person"] = person_json(*summary.person);
  result.update(
      {{"seconds", run.seconds}, {"frames_per_second", summary.extent.frames / run.seconds}});
  return result;
}

Json to_json(const FileResult& file) {
  if (!file.skipped && file.error.empty()) return to_json(file.run);
  Json result = {{"input", file.run.input}};
  if (file.skipped) {
    result.update({{"status", "skipped"}, {"output", file.run.output}});
  } else {
    result.update(
        {{"status", file.code == ExitCode::Refused ? "refused" : "failed"}, {"error", file.error}});
  }
  return result;
}

std::string describe_files(const Run& run) {
  const auto& files = run.summary.outputs;
  if (files.size() > 1) {
    return fmt::format("{} files, {} to {}", files.size(), files.front().string(),
                       files.back().string());
  }
  if (files.empty()) return run.input;
  return files.front() == "-" ? "the standard output" : files.front().string();
}

std::string describe_extent(const VideoSummary& summary) {
  if (is_photo(summary)) return fmt::format("a photo of {}x{}", summary.width, summary.height);
  return counted(summary.extent.frames, "frame");
}

// Without a GPU, the line before says it all.
void print_stages(const std::vector<StageReport>& stages) {
  if (std::ranges::all_of(stages, [](const StageReport& one) { return one.place == "cpu"; }))
    return;
  std::vector<std::string> parts;
  parts.reserve(stages.size());
  for (const StageReport& stage : stages) parts.push_back(stage.name + " on " + stage.place);
  print("  {}\n", fmt::format("{}", fmt::join(parts, ", ")));
}

void print_review(const VideoSummary& summary) {
  if (summary.person) print_person(*summary.person);
  if (summary.kept_faces > 0)
    print("  left visible by --keep-person: {}\n", counted(summary.kept_faces, "face"));
  if (!summary.omitted.empty())
    print("  not kept: {}\n", fmt::format("{}", fmt::join(summary.omitted, "; ")));
  print_evidence(summary);
  if (summary.lost_tracks.empty()) return;
  print("  {} lost in mid-picture; check that no face shows from here on:\n",
        counted(summary.lost_tracks.size(), "track"));
  print_some(summary.lost_tracks, [](const LostTrack& lost) {
    return fmt::format("{}  frame {}, track {}, at {},{},{},{}", clock_time(lost.seconds),
                       lost.frame, lost.track, lost.rect.x, lost.rect.y, lost.rect.width,
                       lost.rect.height);
  });
}

}  // namespace

void print_run(const CommonOptions& common, std::string_view verb, const Run& run,
               const Engine& engine) {
  const VideoSummary& summary = run.summary;
  if (common.json) {
    Json result = to_json(run);
    result.update({{"backend", name(engine.in_use().backend)},
                   {"hardware", engine.in_use().hardware},
                   {"threads", engine.threads()}});
    print_json(result);
  } else if (!common.quiet) {
    const bool photo = is_photo(summary);
    if (summary.authenticity && summary.authenticity->frames == 0) verb = "Found";
    print("{} {} in {}{}\n", verb, tracks_and_masks(summary),
          photo ? "" : fmt::format("{} of ", summary.frames_with_faces), describe_extent(summary));
    // The back ends have no part in ML-KEM and AES.
    print("  {:.2f} s, {}{}{} {} ({}, {})\n", run.seconds,
          photo ? "" : fmt::format("{:.1f} frames/s, ", summary.extent.frames / run.seconds),
          name(summary.scheme), photo || summary.scheme == Scheme::MlKem768 ? ", back end" : " on",
          name(engine.in_use().backend), engine.in_use().hardware,
          counted(engine.threads(), "thread"));
    print_stages(summary.stages);
    const bool only_sheet = !run.sheet.empty() && run.output.empty();
    if (run.absence.empty() && !only_sheet) {
      print("  {}: {}\n", describe_files(run), human_bytes(summary.bytes));
    }
    if (!run.sheet.empty()) print("  sheet: {}\n", run.sheet);
    if (summary.detector) {
      print("  detector: {}; faces: {}\n", name(*summary.detector), name(*summary.face_coding));
      if (!summary.searched_for.empty()) print("  searched for {}\n", summary.searched_for);
    }
    print_review(summary);
    if (run.only_verifies) print_unchecked(summary);
  }
  std::fflush(stdout);
}

void print_file(const CommonOptions& common, const FileResult& result) {
  if (common.json || common.quiet || result.skipped || !result.error.empty()) return;
  const VideoSummary& summary = result.run.summary;
  if (result.run.absence.empty()) {
    print("{}: {} in {}, {}\n", describe_files(result.run), tracks_and_masks(summary),
          describe_extent(summary), human_bytes(summary.bytes));
  } else {
    print("{}\n", result.run.absence);
  }
  print_review(summary);
  std::fflush(stdout);
}

void print_folder(const CommonOptions& common, std::string_view verb,
                  const std::vector<FileResult>& results, std::size_t files,
                  const std::vector<std::string>& sidecars, const std::vector<Series>& series) {
  const std::size_t skipped = std::ranges::count(results, true, &FileResult::skipped);
  std::vector<std::string> failed;
  for (const FileResult& result : results) {
    if (!result.error.empty()) failed.push_back(result.run.input);
  }
  const std::size_t absent = count_absences(results), left = files - results.size();
  const std::size_t done = results.size() - skipped - absent - failed.size();
  if (common.json) {
    Json list = Json::array();
    for (const FileResult& result : results) list.push_back(to_json(result));
    print_json({{"processed", done},
                {"skipped", skipped},
                {"without_person", absent},
                {"failed", failed.size()},
                {"remaining", left},
                {"passed_over", sidecars},
                {"series", series_json(series)},
                {"files", list}});
  } else if (!common.quiet) {
    if (!sidecars.empty()) print("Passed over {}:\n", counted(sidecars.size(), "sidecar file"));
    print_some(sidecars, [](const std::string& name) { return name; });
    print_series(series);
    print("{} {} of {}", verb, done, counted(files, "file"));
    if (skipped > 0) print("; {} done before", skipped);
    if (absent > 0) print("; {} without the person", absent);
    if (left > 0) print("; {} not reached", left);
    if (!failed.empty()) print("; {} failed:", failed.size());
    print("\n");
    print_some(failed, [](const std::string& name) { return name; });
    const auto verified = std::ranges::find_if(
        results, [](const FileResult& result) { return result.run.only_verifies; });
    if (verified != results.end()) print_unchecked(verified->run.summary);
  }
  std::fflush(stdout);
}

std::size_t count_absences(const std::vector<FileResult>& results) {
  return std::ranges::count_if(results, [](const FileResult& result) {
    return result.error.empty() && !result.run.absence.empty();
  });
}

std::string describe_damage(const VideoSummary& summary) {
  return fmt::format("{}; in all, {} and the faces of {} stay concealed", summary.refusal,
                     counted(summary.damaged_faces, "damaged face"),
                     counted(summary.damaged_frames, "damaged frame"));
}

}  // namespace faceveil::cli
