#include "apps/match/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "apps/common/console.hpp"
#include "apps/common/key_names.hpp"
#include "apps/common/passphrase.hpp"
#include "apps/match/opening.hpp"
#include "apps/match/photo_input.hpp"
#include "apps/match/results.hpp"
#include "apps/match/service_api.hpp"
#include "apps/match/work.hpp"
#include "faceveil/evaluation.hpp"
#include "faceveil/files.hpp"
#include "faceveil/gallery_store.hpp"

namespace faceveil::match {
namespace {

namespace fs = std::filesystem;

constexpr GalleryScheme kDefaultScheme = GalleryScheme::Kyber768;

// Results that lack a damaged template are printed, but must not pass for whole.
std::unique_ptr<Gallery> open_gallery(const Request& request, Engine& engine) {
  return match::open_gallery(request, engine, [&] { request.exit_code = cli::ExitCode::Refused; });
}

void require_unique(Gallery& gallery, const Input& input, std::span<const std::string> ids) {
  const std::vector<Match> found = find_duplicates(gallery, input.rows(), ids);
  for (const Match& one : found) {
    const std::string row = input.photos() != nullptr ? input.photos()->files[one.probe]
                                                      : input.rows().where(one.probe);
    cli::print_error(
        fmt::format("{}: the face of {:?} is enrolled as {:?}", row, ids[one.probe], one.id));
  }
  if (found.empty()) return;
  throw Error(fmt::format("nothing was enrolled, for --unique has found {} under another id",
                          cli::counted(found.size(), "face")));
}

Embeddings load_rows(const std::string& path) {
  Embeddings rows = Embeddings::load(path);
  if (const std::optional<std::size_t> line = rows.first_empty_line()) {
    cli::print_warning(
        fmt::format("{}: line {} has only separators, and does not count as a row; if pandas wrote "
                    "it, it was a row of NaN",
                    path, *line));
  }
  return rows;
}

Input load_input(const Request& request, const Gallery& gallery, std::optional<IdUse> with_ids) {
  if (!uses_photos(request)) return Input(load_rows(request.input));
  return {gallery_photos(request, gallery.settings(), with_ids), request.input};
}

void require_ids(const Request& request) {
  if (request.ids_file || request.id || uses_photos(request)) return;
  throw UsageError("give --ids FILE, or --id for all rows");
}

std::vector<std::string> ids_for(const Request& request, const Input& input, IdUse use) {
  if (input.photos() != nullptr) return input.photos()->ids;
  const Embeddings& rows = input.rows();
  if (request.ids_file) return load_ids(*request.ids_file, rows, use);
  std::vector<std::string> ids(rows.rows(), canonical_id(*request.id, use));
  if (use == IdUse::New) check_own_names(rows, ids, "--id");
  return ids;
}

MatchOptions match_options(const Request& request, const Gallery& gallery, Work& work) {
  check_threshold(request.thresholds.threshold, gallery.settings().encoding, request.beta);
  const auto incomplete = [&request] {
    cli::print_warning("damaged templates were not searched; 'check' on the file names them");
    request.exit_code = cli::ExitCode::Refused;
  };
  return {request.top, request.thresholds.threshold, request.scores, work.progress(), request.beta,
          incomplete};
}

// With neither a sample nor --dim, rows have `dim` values. `labels` stand in for that option's
// file.
GallerySettings settings_for(const Request& request, const GalleryPublicKey& key,
                             const std::optional<Embeddings>& sample, std::size_t dim,
                             std::vector<std::string> labels = {}) {
  EncodingOptions options = request.encoding;
  if (options.labels && !sample) throw UsageError("--labels goes with --calibrate");
  if (options.labels && labels.empty()) labels = load_labels(*options.labels, *sample);
  if (!sample) options.dim = options.dim.value_or(dim);
  GallerySettings settings = make_settings(key, options, request.thresholds, sample, labels);
  if (options.labels && !settings.thresholds.verify()) {
    throw Error(fmt::format(
        "{} has too few people to set a threshold from; give a few hundred, or --threshold",
        *options.labels));
  }
  return settings;
}

void check_replaceable(const Request& request, const fs::path& path, std::vector<fs::path> inputs) {
  inputs.emplace_back(request.encoding.calibrate.value_or(""));
  inputs.emplace_back(request.encoding.labels.value_or(""));
  faceveil::check_replaceable(path, request.force, inputs);
}

}  // namespace

void keygen(const Request& request) {
  const std::string stem = cli::key_stem(request.output, ".pub", "office");
  std::optional<Passphrase> passphrase;
  if (request.lock_key || request.passphrase_file) {
    passphrase = cli::new_passphrase(request.passphrase_file);
  }
  const auto key = GallerySecretKey::generate(request.scheme.value_or(kDefaultScheme));
  key.save(stem + ".key", stem + ".pub", passphrase);
  print_key(request, key.public_key(), stem);
}

void create(const Request& request) {
  const EncodingOptions& options = request.encoding;
  if (!options.calibrate && !options.dim && !uses_photos(request)) {
    throw UsageError("give --calibrate with a sample from your model, or else --dim");
  }
  const GalleryPublicKey key = GalleryPublicKey::load(request.recipient);
  check_replaceable(request, request.gallery, {});
  const Engine engine(request.common.engine());  // for its limit on threads
  const Photos photos = uses_photos(request) ? calibration_photos(request) : Photos();
  std::optional<Embeddings> sample;
  if (options.calibrate) {
    sample = photos.values.empty() ? load_rows(*options.calibrate)
                                   : Embeddings(photos.values, photos.dim, *options.calibrate);
  }
  GallerySettings settings = settings_for(request, key, sample, photos.dim, photos.ids);
  if (photos.dim > 0) attach_model(settings, photos);
  create_gallery(request.gallery, settings, request.force);
  print_gallery(request, "Made", settings, {});
}

void enroll(const Request& request) {
  require_ids(request);
  Engine engine(request.common.engine());
  const std::unique_ptr<Gallery> gallery = open_gallery(request, engine);
  const Input input = load_input(request, *gallery, IdUse::New);
  const std::vector<std::string> ids = ids_for(request, input, IdUse::New);
  if (request.unique) require_unique(*gallery, input, ids);
  if (input.photos() != nullptr) remember_model(request, *gallery, input.photos()->model);
  gallery->enroll(input.rows(), ids,
                  Work("Enrolling", "templates", request.common.quiet).progress());
  print_change(request, "Enrolled",
               {std::set<std::string_view>(ids.begin(), ids.end()).size(), ids.size()},
               input.photos());
}

void verify(const Request& request) {
  require_ids(request);
  Engine engine(request.common.engine());
  const std::unique_ptr<Gallery> gallery = open_gallery(request, engine);
  const Input probes = load_input(request, *gallery, IdUse::Lookup);
  const std::vector<Match> results = probes.naming_photos([&] {
    Work work("Verifying", "probes", request.common.quiet);
    return gallery->verify(probes.rows(), ids_for(request, probes, IdUse::Lookup),
                           match_options(request, *gallery, work));
  });
  print_matches(request, gallery->settings().encoding, results,
                gallery->settings().thresholds.verify(), probes.photos());
  const bool all_match = !results.empty() && std::ranges::all_of(results, &Match::match);
  if (request.answer_in_exit_code && !all_match && request.exit_code == cli::ExitCode::Done) {
    request.exit_code = cli::ExitCode::NoMatch;
  }
}

void identify(const Request& request) {
  Engine engine(request.common.engine());
  const std::unique_ptr<Gallery> gallery = open_gallery(request, engine);
  const Input probes = load_input(request, *gallery, std::nullopt);
  const std::vector<Match> results = [&] {
    Work work("Searching", "templates", request.common.quiet);
    return gallery->identify(probes.rows(), match_options(request, *gallery, work));
  }();
  std::optional<Threshold> threshold;
  if (request.identity) {
    threshold = gallery->settings().identify_threshold(gallery->size().templates, request.beta);
  }
  print_matches(request, gallery->settings().encoding, results, threshold, probes.photos());
  if (threshold && !request.thresholds.threshold &&
      gallery->settings().out_of_reach(threshold->value, request.beta)) {
    cli::print_warning(kOutOfReach);
  }
}

void list(const Request& request) {
  Engine engine(request.common.engine());
  print_list(request, open_gallery(request, engine)->list());
}

void remove(const Request& request) {
  Engine engine(request.common.engine());
  if (const std::optional<std::uint64_t> number = request.template_number) {
    if (request.ids.size() != 1) throw UsageError("--template goes with one id");
    open_gallery(request, engine)->remove_template(request.ids[0], *number);
    return print_change(request, "Removed", {1, 1});
  }
  std::set<std::string> ids;
  for (const std::string& id : request.ids) ids.insert(canonical_id(id, IdUse::Lookup));
  print_change(request, "Removed",
               {ids.size(), open_gallery(request, engine)->remove(request.ids)});
}

void rename(const Request& request) {
  Engine engine(request.common.engine());
  const std::string from = canonical_id(*request.id, IdUse::Lookup),
                    to = canonical_id(request.new_id);
  open_gallery(request, engine)->rename(from, to);
  print_done(request, {{"gallery", request.gallery}, {"from", from}, {"to", to}},
             fmt::format("Renamed {:?} to {:?}", from, to));
}

void check(const Request& request) {
  Engine engine(request.common.engine());
  const GalleryCheck found = check_gallery(engine, request.gallery, load_identity(request));
  print_check(request, found, GalleryStore(request.gallery).settings().key.scheme());
  if (!found.damaged.empty()) request.exit_code = cli::ExitCode::Refused;
}

void backup(const Request& request) {
  Engine engine(request.common.engine());
  const GallerySize size = backup_gallery(engine, request.gallery, request.output, request.force,
                                          Work("Copying", "steps", true).progress());
  print_done(request,
             {{"gallery", request.gallery},
              {"backup", request.output},
              {"ids", size.ids},
              {"templates", size.templates}},
             fmt::format("Copied {} of {} to {}", cli::counted(size.templates, "template"),
                         cli::counted(size.ids, "id"), request.output));
}

void info(const Request& request) {
  Engine engine(request.common.engine());
  const std::unique_ptr<Gallery> gallery = open_gallery(request, engine);
  print_gallery(request, "", gallery->settings(), gallery->size());
}

void set_thresholds(const Request& request) {
  const ThresholdChoice& options = request.thresholds;
  if (!options.threshold && !options.identify_threshold && !options.fmr && !options.fpir) {
    throw UsageError("give --fmr, --fpir, --threshold or --identify-threshold; 'info' shows them");
  }
  GalleryStore store(request.gallery);
  GallerySettings settings = store.settings();
  apply_thresholds(options, settings);
  store.set_thresholds(settings.thresholds);
  print_gallery(request, "Changed", settings, store.size());
  if (!request.common.quiet) {
    cli::print_note(
        "Servers follow a stricter threshold at once. For a looser one, give the key server "
        "the new settings, and SIGHUP.");
  }
}

void rekey(const Request& request) {
  const GalleryPublicKey new_key = GalleryPublicKey::load(request.recipient);
  const std::optional<GallerySecretKey> old_key = load_identity(request);
  if (new_key == (old_key ? old_key->public_key() : GalleryStore(request.gallery).settings().key)) {
    throw UsageError(request.recipient + " belongs to the old key; 'keygen' makes a new one");
  }
  Engine engine(request.common.engine());
  if (Work work("Rekeying", "templates", request.common.quiet); old_key) {
    rekey_gallery(engine, request.gallery, *old_key, new_key, work.progress());
  } else if (!rekey_if_key_server(request, engine, new_key, work.progress())) {
    throw UsageError("give the present secret key with -i, or its --key-server");
  }
  const GalleryStore store(request.gallery);
  print_gallery(request, "Rekeyed", store.settings(), store.size());
  if (!request.common.quiet) {
    cli::print_note(fmt::format("Backups stay readable until {} is destroyed.",
                                request.identity.value_or("the old secret key")));
  }
}

void evaluate(const Request& request) {
  if (request.gallery.empty()) throw UsageError("name the file of embeddings");
  const bool has_gallery = !request.input.empty();
  const EncodingOptions& options = request.encoding;
  if (has_gallery && (options.calibrate || options.labels || options.kind || options.dim ||
                      !options.cuts.empty() || options.ternary())) {
    throw UsageError("a gallery brings its own encoding; leave out either it or those options");
  }
  if (request.scheme && request.identity) throw UsageError("give --scheme or -i, but not both");
  if (!request.output.empty()) {
    check_replaceable(request, request.output, {request.gallery, request.input, request.pairs});
    if (fs::path(request.output).extension() != ".svg") {
      throw UsageError("the drawing is SVG, so its name must end in .svg");
    }
  }

  Engine engine(request.common.engine());
  std::optional<GallerySecretKey> key = load_identity(request);
  std::optional<GallerySettings> settings;
  if (has_gallery) {
    settings = faceveil::open_gallery(engine, request.gallery, key)->settings();
    apply_thresholds(request.thresholds, *settings);
  }
  if (!key) {
    const GalleryScheme fitting = options.ternary() ? GalleryScheme::IdFace : kDefaultScheme;
    key = GallerySecretKey::generate(
        request.scheme.value_or(settings ? settings->key.scheme() : fitting));
  }
  const Embeddings rows = load_rows(has_gallery ? request.input : request.gallery);
  const std::vector<Pair> pairs = load_pairs(request.pairs, rows);
  if (!settings) {
    std::optional<Embeddings> sample;
    if (options.calibrate) {
      sample = load_rows(*options.calibrate);
    } else if (options.labels ||
               (!options.dim && options.cuts.empty() && options.kind != EncodingKind::Bits)) {
      sample = rows;
    }
    settings = settings_for(request, key->public_key(), sample, rows.dim());
  }
  const std::optional<Threshold> threshold = settings->thresholds.verify();
  const Evaluation result =
      faceveil::evaluate(engine, *key, settings->encoding, rows, pairs,
                         threshold ? std::optional(threshold->value) : std::nullopt);
  if (!request.output.empty()) write_output(request.output, det_plot(result), request.force);
  settings->key = key->public_key();
  print_evaluation(request, *settings, result);
}

}  // namespace faceveil::match
