#include "apps/match/results.hpp"

#include <fmt/format.h>

#include <set>

#include "apps/common/console.hpp"
#include "apps/common/json.hpp"
#include "apps/match/describe.hpp"
#include "apps/match/service_api.hpp"

namespace faceveil::match {
namespace {

using cli::Json;
using cli::print_json;
using Origin = Threshold::Origin;

constexpr char kBorrowed[] =
    "identify uses the threshold for verify, with which strangers match more often the larger the "
    "gallery is; calibrate, or store an --identify-threshold";

Json to_json(const std::optional<Threshold>& threshold) {
  if (!threshold) return nullptr;
  return {{"value", threshold->value},
          {"origin", name(threshold->origin)},
          {"expected_rate", threshold->rate ? Json(*threshold->rate) : Json()},
          {"expected_miss_rate", threshold->miss_rate ? Json(*threshold->miss_rate) : Json()}};
}

Json to_json(const ErrorRates& rates) {
  return {{"accuracy", 100 * rates.best.accuracy},
          {"best_threshold", rates.best.threshold},
          {"eer", 100 * rates.eer},
          {"threshold", rates.used.threshold},
          {"accuracy_at_threshold", 100 * rates.used.accuracy},
          {"fmr", 100 * rates.used.fmr},
          {"fnmr", 100 * rates.used.fnmr}};
}

Json to_json(const std::optional<FalseMatchCurve>& curve) {
  if (!curve) return nullptr;
  return {{"people", curve->people},
          {"labelled", curve->labelled},
          {"pairs", curve->pairs},
          {"measured_to", curve->measured_to}};
}

Json to_json(const std::optional<FaceModel>& model) {
  if (!model) return nullptr;
  return {
      {"name", model->name}, {"sha256", model->sha256}, {"preprocessing", model->preprocessing}};
}

// Only a ternary encoding has an alpha and a beta.
Json weight(std::size_t value) { return value > 0 ? Json(value) : Json(); }

// Adds the photos that were left out, if the input was photos.
Json with_skipped(Json result, const Photos* photos) {
  if (photos != nullptr) result["skipped"] = photos->skipped;
  return result;
}

void warn_of_doubts(const Thresholds& thresholds) {
  const std::optional<Threshold> verify = thresholds.verify();
  if (!verify) {
    cli::print_warning(
        "there is no threshold, so verify will need --threshold; 'evaluate' helps to find one, and "
        "'thresholds' stores it");
    return;
  }
  if (verify->origin == Origin::Given) return;
  if (!thresholds.curve->labelled) {
    cli::print_warning(
        "without --labels every row counted as another person; if people repeat, the thresholds "
        "are stricter than they need be");
  }
  if (verify->origin == Origin::Extrapolated) {
    cli::print_warning(fmt::format(
        "the sample is too small to measure a false-match rate of {:g}, so the threshold is "
        "extrapolated; calibrate on more people",
        thresholds.fmr));
  }
  if (verify->rate > thresholds.fmr) {
    cli::print_warning(
        fmt::format("no threshold reaches a false-match rate of {:g}", thresholds.fmr));
  }
}

}  // namespace

void print_done(const Request& request, const cli::Json& json, const std::string& line,
                std::string_view more) {
  if (request.common.json) {
    cli::print_json(json);
  } else if (!request.common.quiet) {
    cli::print("{}\n", line);
    fmt::print("{}", more);
  }
}

void print_check(const Request& request, const GalleryCheck& found, GalleryScheme scheme) {
  const char* advice = scheme == GalleryScheme::IdFace
                           ? "restore a backup, or 'remove' all those ids in one command"
                           : "restore a backup, or 'remove --template' the damaged";
  cli::Json damaged = cli::Json::array();
  for (const auto& [id, number] : found.damaged) {
    damaged.push_back({{"id", id.empty() ? cli::Json() : cli::Json(id)},
                       {"template", id.empty() ? cli::Json() : cli::Json(number)}});
    cli::print_error(id.empty() ? "a template has lost its id"
                                : fmt::format("template {} of {:?} is damaged", number, id));
  }
  print_done(
      request,
      {{"gallery", request.gallery},
       {"ids", found.size.ids},
       {"templates", found.size.templates},
       {"damaged", damaged}},
      fmt::format("{} has {} of {}; {}", request.gallery,
                  cli::counted(found.size.templates, "template"),
                  cli::counted(found.size.ids, "id"), damaged.empty() ? "all are intact" : advice));
}

void print_key(const Request& request, const GalleryPublicKey& key, const std::string& stem) {
  if (request.common.json) {
    print_json({{"scheme", name(key.scheme())},
                {"fingerprint", key.fingerprint()},
                {"public_key_file", stem + ".pub"},
                {"secret_key_file", stem + ".key"}});
  } else if (!request.common.quiet) {
    cli::print(
        "Made the {0} key {1}\n  {2}.pub makes galleries; give it to anyone\n"
        "  {2}.key compares and reveals their templates; keep it secret, and keep a copy\n",
        name(key.scheme()), key.fingerprint(), stem);
  }
}

void print_gallery(const Request& request, std::string_view verb, const GallerySettings& settings,
                   const GallerySize& size) {
  const Thresholds& thresholds = settings.thresholds;
  if (request.common.json) {
    print_json({{"gallery", request.gallery},
                {"scheme", name(settings.key.scheme())},
                {"fingerprint", settings.key.fingerprint()},
                {"encoding", name(settings.encoding.kind())},
                {"dim", settings.encoding.dim()},
                {"bits", settings.encoding.bits()},
                {"alpha", weight(settings.encoding.alpha())},
                {"beta", weight(settings.encoding.beta())},
                {"model", to_json(settings.model)},
                {"template_bytes", settings.ciphertext_bytes()},
                {"ids", size.ids},
                {"templates", size.templates},
                {"calibration", to_json(thresholds.curve)},
                {"verify_threshold", to_json(thresholds.verify())},
                {"identify_threshold", to_json(thresholds.identify(size.templates))}});
  } else if (verb.empty() || !request.common.quiet) {
    const auto line = [](std::string_view label, const std::string& text) {
      cli::print("  {:<12}{}\n", label, text);
    };
    cli::print("{}{}{}: {}\n", verb, verb.empty() ? "" : " ", request.gallery, describe(size));
    line("key", fmt::format("{} {}", name(settings.key.scheme()), settings.key.fingerprint()));
    line("encoding", fmt::format("{}; {} encrypted", describe(settings.encoding),
                                 cli::human_bytes(settings.ciphertext_bytes())));
    if (const std::optional<FaceModel>& model = settings.model) {
      line("model", fmt::format("{:?}, SHA-256 {:?}", model->name, model->sha256.substr(0, 12)));
      line("", fmt::format("{:?}", model->preprocessing));
    }
    if (is_address(request.gallery)) return line("thresholds", "are the key server's");
    if (thresholds.curve) line("calibrated", describe(*thresholds.curve));
    line("verify", describe(thresholds.verify(), settings.encoding));
    if (size.templates > 0 || !thresholds.curve || thresholds.given_identify) {
      line("identify", describe(thresholds.identify(size.templates), settings.encoding));
    } else {
      line("identify", "follows the gallery's size; at 1000 templates:");
      line("", describe(thresholds.identify(1000), settings.encoding));
    }
  }
  if (!verb.empty() && !request.common.quiet) {
    std::fflush(stdout);
    warn_of_doubts(thresholds);
  }
}

void print_change(const Request& request, std::string_view verb, const GallerySize& change,
                  const Photos* photos) {
  if (request.common.json) {
    print_json(with_skipped(
        {{"gallery", request.gallery}, {"ids", change.ids}, {"templates", change.templates}},
        photos));
  } else if (!request.common.quiet) {
    fmt::print("{} {}\n", verb, describe(change));
  }
}

void print_list(const Request& request, std::span<const Enrolled> list) {
  if (request.common.json) {
    Json ids = Json::array();
    for (const Enrolled& one : list) ids.push_back({{"id", one.id}, {"templates", one.templates}});
    return print_json({{"gallery", request.gallery}, {"ids", std::move(ids)}});
  }
  fmt::print("id,templates\n");
  for (const Enrolled& one : list) fmt::print("{},{}\n", csv_cell(one.id), one.templates);
}

void print_matches(const Request& request, const Encoding& encoding, std::span<const Match> results,
                   const std::optional<Threshold>& stored, const Photos* photos) {
  std::optional<Threshold> threshold = request.identity ? stored : std::nullopt;
  if (request.thresholds.threshold) threshold = {.value = *request.thresholds.threshold};
  const std::size_t probes = results.empty() ? 0 : results.back().probe + 1;
  std::set<std::size_t> matched;
  for (const Match& result : results) {
    if (result.match) matched.insert(result.probe);
  }

  const auto place = [&](const Match& result) {
    return photos != nullptr ? photos->places[result.probe] : result.probe;
  };

  if (request.common.json) {
    Json rows = Json::array();
    for (const Match& result : results) {
      Json row = {{"probe", place(result)},
                  {"id", result.id.empty() ? Json() : Json(result.id)},
                  {"match", result.match}};
      if (result.score) row["score"] = *result.score;
      if (photos != nullptr) row["file"] = photos->files[result.probe];
      rows.push_back(std::move(row));
    }
    print_json(with_skipped({{"gallery", request.gallery},
                             {"probes", probes},
                             {"matched", matched.size()},
                             {"threshold", to_json(threshold)},
                             {"results", std::move(rows)}},
                            photos));
  } else {
    const bool files = photos != nullptr && request.photos->files;
    fmt::print("probe,id,match{}{}\n", request.scores ? ",score" : "", files ? ",file" : "");
    for (const Match& result : results) {
      fmt::print("{},{},{:d}{}{}{}\n", place(result), csv_cell(result.id), result.match,
                 request.scores ? "," : "", result.score ? std::to_string(*result.score) : "",
                 files ? "," + csv_cell(photos->files[result.probe]) : "");
    }
  }

  std::fflush(stdout);
  if (!request.common.quiet && !request.common.json) {
    cli::print_note(fmt::format("{} of {} matched{}", matched.size(), cli::counted(probes, "probe"),
                                threshold ? " at " + describe(threshold, encoding) : ""));
  }
  if (request.identity && !threshold) {
    cli::print_warning("the gallery has no threshold, so nothing matches; give --threshold");
  }
  if (threshold && threshold->origin == Origin::Borrowed) cli::print_warning(kBorrowed);
}

void print_evaluation(const Request& request, const GallerySettings& settings,
                      const Evaluation& evaluation) {
  const std::optional<Threshold> threshold = settings.thresholds.verify();
  if (request.common.json) {
    return print_json({{"scheme", name(settings.key.scheme())},
                       {"encoding", name(settings.encoding.kind())},
                       {"bits", settings.encoding.bits()},
                       {"alpha", weight(settings.encoding.alpha())},
                       {"beta", weight(settings.encoding.beta())},
                       {"same_pairs", evaluation.same_pairs},
                       {"different_pairs", evaluation.different_pairs},
                       {"calibration", to_json(settings.thresholds.curve)},
                       {"threshold", to_json(threshold)},
                       {"cosine", to_json(evaluation.cosine)},
                       {"plain", to_json(evaluation.plain)},
                       {"protected", to_json(evaluation.encrypted)},
                       {"disagreements", evaluation.disagreements}});
  }
  fmt::print("{} pairs of one person and {} of two; {}; {}\n\n", evaluation.same_pairs,
             evaluation.different_pairs, describe(settings.encoding), name(settings.key.scheme()));
  fmt::print("{:<20}{:>15}{:>8}{:>12}{:>10}{:>8}{:>8}\n", "", "best accuracy", "EER", "threshold",
             "accuracy", "FMR", "FNMR");
  const auto line = [](std::string_view label, const ErrorRates& rates, int decimals) {
    fmt::print("{:<20}{:>14.2f}%{:>7.2f}%{:>12.{}f}{:>9.2f}%{:>7.2f}%{:>7.2f}%\n", label,
               100 * rates.best.accuracy, 100 * rates.eer, rates.used.threshold, decimals,
               100 * rates.used.accuracy, 100 * rates.used.fmr, 100 * rates.used.fnmr);
  };
  line("floats, 1 - cosine", evaluation.cosine, 3);
  line("plain templates", evaluation.plain, 0);
  line("protected templates", evaluation.encrypted, 0);
  fmt::print("\nProtected and plain scores differ in {} of {} pairs.\n", evaluation.disagreements,
             evaluation.same_pairs + evaluation.different_pairs);
  if (!threshold)
    return fmt::print("With no threshold set, each line has its most accurate one.\n");
  fmt::print("Threshold: {}.\nOn these pairs the most accurate is {}.\n",
             describe(threshold, settings.encoding), evaluation.encrypted.best.threshold);
  std::fflush(stdout);
  if (!request.common.quiet) warn_of_doubts(settings.thresholds);
}

void print_embedded(const Request& request, const Photos& photos, const std::string& ids_file) {
  const std::size_t ids = std::set(photos.ids.begin(), photos.ids.end()).size();
  if (request.common.json) {
    print_json({{"output", request.output},
                {"ids_file", ids_file},
                {"rows", photos.files.size()},
                {"dim", photos.dim},
                {"ids", ids},
                {"model", to_json(photos.model)},
                {"skipped", photos.skipped}});
  } else if (!request.common.quiet) {
    cli::print("Embedded {} of {} with {}\n", cli::counted(photos.files.size(), "photo"),
               cli::counted(ids, "id"), photos.model.name);
    cli::print("  {}: {} values a row, not encrypted\n  {}: each row's id and file\n",
               request.output, photos.dim, ids_file);
  }
}

}  // namespace faceveil::match
