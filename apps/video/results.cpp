#include "apps/video/results.hpp"

#include <cmath>

#include "apps/common/console.hpp"
#include "apps/video/evidence_results.hpp"
#include "apps/video/printing.hpp"

namespace faceveil::cli {
namespace {

Json to_json(const ImageStatistics& statistics) {
  return {{"entropy", statistics.entropy},
          {"correlation",
           {{"horizontal", statistics.correlation.horizontal},
            {"vertical", statistics.correlation.vertical},
            {"diagonal", statistics.correlation.diagonal}}},
          {"histograms", statistics.histograms}};
}

// Each file's name, and what it does.
using KeyFile = std::pair<std::string, std::string_view>;

void print_pair(const CommonOptions& common, std::string_view scheme,
                const std::string& fingerprint, const KeyFile& secret, const KeyFile& shared) {
  if (common.json) {
    print_json({{"scheme", scheme},
                {"fingerprint", fingerprint},
                {"public_key_file", shared.first},
                {"secret_key_file", secret.first}});
  } else if (!common.quiet) {
    print("Made the {} key {}\n", scheme, fingerprint);
    print("  {} {}; give it to anyone\n", shared.first, shared.second);
    print("  {} {}\n", secret.first, secret.second);
  }
}

}  // namespace

void print_key(const CommonOptions& common, const PublicKey& key, const std::string& secret_path,
               const std::string& public_path) {
  print_pair(common, name(key.scheme()), key.fingerprint(),
             {secret_path, "restores faces; keep it secret, and keep a copy"},
             {public_path, "encrypts"});
}

void print_key(const CommonOptions& common, const VerifyingKey& key, const std::string& secret_path,
               const std::string& public_path) {
  print_pair(common, kSigningScheme, key.fingerprint(), {secret_path, "signs; keep it secret"},
             {public_path, "checks signatures"});
}

void print_inspection(const Request& request, const VideoSummary& summary,
                      const std::vector<Region>& regions) {
  if (request.common.json) {
    Json result = summary_json(display_name(request.input), summary);
    add_evidence(result, summary);
    if (request.list_regions) result["regions"] = to_json(regions);
    print_json(result);
  } else if (request.list_regions) {
    print("frame,x,y,w,h,track\n");
    for (const Region& region : regions) {
      print("{},{},{},{},{},{}\n", region.frame, region.x, region.y, region.width, region.height,
            region.track);
    }
  } else if (is_photo(summary)) {
    print("Scheme   {}\n", name(summary.scheme));
    print("Photo    {}x{}, from a .{} file\n", summary.width, summary.height,
          summary.original_extension);
    print("Faces    {}\n", summary.faces);
    print_claims(summary);
    print("Size     {}\n", human_bytes(summary.bytes));
  } else {
    const Extent& extent = summary.extent;
    print("Scheme   {}\n", name(summary.scheme));
    print("Picture  {}x{}, {}\n", summary.width, summary.height, summary.pixel_format);
    print("Frames   {} ({} to {}), {:.2f} s, {}\n", extent.frames, extent.first,
          extent.first + extent.frames - 1, summary.video_seconds,
          extent.complete() ? "complete" : "partial");
    print("Faces    {} in {}\n", tracks_and_masks(summary),
          counted(summary.frames_with_faces, "frame"));
    print_claims(summary);
    print("Size     {}\n", human_bytes(summary.bytes));
  }
}

void print_models(const CommonOptions& common, const std::filesystem::path& folder) {
  Json entries = Json::array();
  for (const Model& model : kModels) {
    const std::string path = (folder / model.file).string();
    const auto [word, remark] = [&]() -> std::pair<std::string_view, std::string_view> {
      const ModelState state = model_state(model, folder);
      if (state == ModelState::Verified) return {"verified", ""};
      if (state == ModelState::Missing)
        return {"missing", "  It is fetched at first use, or by 'faceveil models --download'"};
      return {"different",
              "  It is not the hub's file, but is used; 'faceveil models --download' replaces it"};
    }();
    entries.push_back({{"name", model.name},
                       {"state", word},
                       {"path", path},
                       {"repository", model.repository},
                       {"sha256", model.sha256}});
    if (common.json || common.quiet) continue;
    print("{}  {}  {}\n", model.name, word, path);
    if (!remark.empty()) print("{}\n", remark);
  }
  if (common.json) print_json({{"models", entries}});
}

void print_analysis(const CommonOptions& common, Scheme scheme, const Analysis& analysis) {
  const ImageStatistics &original = analysis.original, &cipher = analysis.cipher;
  if (common.json) {
    Json result = {{"scheme", name(scheme)},
                   {"width", analysis.width},
                   {"height", analysis.height},
                   {"npcr", analysis.difference.npcr},
                   {"uaci", analysis.difference.uaci}};
    result.update(to_json(cipher));
    result["original"] = to_json(original);
    print_json(result);
    return;
  }
  const auto row = [](std::string_view label, std::optional<double> before, double after,
                      double ideal) {
    print("{:<24}{:>10}{:>10.4f}{:>10.4f}\n", label, before ? fmt::format("{:.4f}", *before) : "",
          after, ideal);
  };
  print("{}x{}, {}, {}\n", analysis.width, analysis.height,
        cipher.histograms.size() == 1 ? "grey" : "mean of red, green and blue", name(scheme));
  print("{:<24}{:>10}{:>10}{:>10}\n", "", "original", "cipher", "ideal");
  row("Entropy, bits", original.entropy, cipher.entropy, 8);
  row("Correlation, horizontal", original.correlation.horizontal, cipher.correlation.horizontal, 0);
  row("Correlation, vertical", original.correlation.vertical, cipher.correlation.vertical, 0);
  row("Correlation, diagonal", original.correlation.diagonal, cipher.correlation.diagonal, 0);
  row("NPCR, %", {}, analysis.difference.npcr, 100.0 * 255 / 256);
  row("UACI, %", {}, analysis.difference.uaci, 100.0 * 257 / (3 * 256));
}

void print_devices(const CommonOptions& common, const std::vector<DeviceReport>& devices) {
  Json list = Json::array();
  for (const DeviceReport& report : devices) {
    list.push_back({{"backend", name(report.backend)},
                    {"device", report.device ? Json(*report.device) : Json()},
                    {"hardware", report.hardware},
                    {"usable", report.usable},
                    {"detail", report.detail}});
    if (!common.json) {
      print("{:<11}{:<10}{}{}{}\n",
            fmt::format("{} {}", name(report.backend),
                        report.device ? fmt::to_string(*report.device) : ""),
            report.usable ? "usable" : "unusable", report.hardware,
            report.hardware.empty() || report.detail.empty() ? "" : ": ", report.detail);
    }
    if (!report.usable || !report.device) continue;
    for (const auto& [stage, place, reason] : plan_stages(*report.device)) {
      list.back()["stages"][stage] = {{"on", place}, {"reason", reason}};
      if (common.json) continue;
      print("  {:<9}{}\n", stage, reason.empty() ? place : fmt::format("{:<10}{}", place, reason));
    }
  }
  if (common.json) print_json({{"devices", list}});
}

}  // namespace faceveil::cli
