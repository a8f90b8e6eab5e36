#include "apps/video/evaluate.hpp"

#include <cmath>

#include "apps/video/printing.hpp"
#include "apps/video/runs.hpp"
#include "faceveil/coverage.hpp"
#include "faceveil/error.hpp"

namespace faceveil::cli {
namespace {

struct Evaluation {
  Coverage all, clear;
  std::vector<std::string> missed_in;  // the photo of each missed face
  std::uint64_t photos = 0, searched = 0;
};

// Rounded down, so that 100% means all.
void print_covered(std::string_view label, const Coverage& coverage) {
  print("{:<10} {} of {} ({:.1f}%)\n", label, coverage.covered(), counted(coverage.faces, "face"),
        std::floor(1000.0 * coverage.covered() / coverage.faces) / 10);
}

void print_evaluation(const Request& request, const Evaluation& result) {
  const Coverage& coverage = result.all;
  if (request.common.json) {
    Json json = {{"input", display_name(request.input)},
                 {"faces", coverage.faces},
                 {"covered", coverage.covered()},
                 {"labelled_area", coverage.labelled_area},
                 {"concealed_area", coverage.concealed_area},
                 {"picture_area", coverage.picture_area},
                 {"masks", coverage.masks},
                 {"false_masks", coverage.false_masks},
                 {"missed", to_json(coverage.missed)}};
    for (std::size_t i = 0; i < result.missed_in.size(); ++i)
      json["missed"][i]["file"] = result.missed_in[i];
    if (result.photos > 0) {
      json.update({{"photos", result.photos},
                   {"searched_now", result.searched},
                   {"clear_faces", result.clear.faces},
                   {"clear_covered", result.clear.covered()}});
    }
    print_json(json);
    return;
  }
  if (result.searched > 0) {
    print("{} of {} have no recording here, and so count as 'encrypt' would conceal them\n",
          result.searched, counted(result.photos, "photo"));
  }
  const double concealed = coverage.concealed_area;
  print("Concealed  {:.1f}% of the picture", 100 * concealed / coverage.picture_area);
  if (coverage.faces == 0) {
    print("; no face is labelled\n");
    return;
  }
  print(", {:.2f} times the labelled area\n", concealed / coverage.labelled_area);
  print("False      {} of {}\n", coverage.false_masks, counted(coverage.masks, "mask"));
  if (result.clear.faces > 0) print_covered("Clear", result.clear);
  print_covered("Covered", coverage);
  print_some(coverage.missed, [&](const Region& face) {
    const std::string where = result.photos > 0 ? result.missed_in[&face - coverage.missed.data()]
                                                : fmt::format("frame {}", face.frame);
    return fmt::format("missed in {}, at {},{},{},{}", where, face.x, face.y, face.width,
                       face.height);
  });
}

void refuse_detection_options(const Request& request, const std::string& recording) {
  if (request.encrypt.detection == DetectionOptions()) return;
  throw UsageError(
      recording +
      " is measured as it is; the detector's options are for photos that have no recording");
}

// What 'encrypt' has made of a photo, under its name; empty if there is nothing.
std::string concealed_form(const std::string& photo) {
  for (const char* ending : {"", ".jpg", ".png"}) {
    if (is_concealed_photo(photo + ending)) return photo + ending;
  }
  return std::filesystem::exists(photo + ".mp4") ? photo + ".mp4" : "";
}

ExitCode evaluate_folder(const Request& request) {
  Engine engine(request.common.engine());
  Evaluation result;
  ExitCode code = ExitCode::Done;
  for (const LabelledPhoto& photo : load_photo_labels(request.boxes_file)) {
    const std::filesystem::path source = request.input / photo.file,
                                recording = concealed_form(source);
    const bool is_recorded = !recording.empty();
    if (is_recorded) refuse_detection_options(request, recording);
    std::vector<Region> concealed;
    const auto add = [&](const Region& region) { concealed.push_back(region); };
    const VideoSummary summary =
        is_recorded ? inspect_video(recording, add)
                    : detect_video(engine, source, request.encrypt.detection, add,
                                   {.warn = result.searched++ == 0 ? print_warning : nullptr});
    code = std::max(code, exit_code(is_recorded ? recording : source, summary));
    result.all.add(measure_coverage(summary, concealed, photo.faces));
    result.clear.add(measure_coverage(summary, concealed, photo.clear_faces));
    result.missed_in.resize(result.all.missed.size(), photo.file);
    ++result.photos;
  }
  if (result.photos == 0) throw Error(request.boxes_file + " names no photo");
  print_evaluation(request, result);
  return code;
}

}  // namespace

ExitCode evaluate(const Request& request) {
  if (std::filesystem::is_directory(request.input)) return evaluate_folder(request);
  refuse_detection_options(request, display_name(request.input));
  const RegionList labels = load_regions(request.boxes_file);
  std::vector<Region> concealed;
  const VideoSummary summary =
      inspect_video(request.input, [&](const Region& region) { concealed.push_back(region); });
  print_evaluation(request, {measure_coverage(summary, concealed, labels)});
  return exit_code(request.input, summary);
}

}  // namespace faceveil::cli
