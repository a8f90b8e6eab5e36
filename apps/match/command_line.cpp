#include "apps/match/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <utility>

#include "apps/match/commands.hpp"
#include "apps/match/options.hpp"
#include "faceveil/error.hpp"

namespace faceveil::match {
namespace {

constexpr char kOverview[] = R"(Examples:
  faceveil-match keygen -o office
  faceveil-match create staff.db -r office.pub --calibrate sample.npy --labels sample.txt
  faceveil-match enroll staff.db faces.npy --ids names.txt
  faceveil-match verify staff.db probes.npy --ids claims.txt -i office.key
  faceveil-match identify staff.db probes.npy -i office.key

Exit codes: 0 done, whether or not faces matched; 1 bad input or a failure; 2 wrong usage;
3 wrong key, altered data or a refused certificate; 5 no match, under verify --exit-code.)";

// For the commands that go through open_gallery.
void add_gallery(CLI::App& command, Request& request) {
  add_text(command, "GALLERY", request.gallery, "FILE", "The gallery, or its server's HOST:PORT")
      ->required();
  add_client_options(command, request);
}

void add_rows(CLI::App& command, Request& request, const std::string& name) {
  add_text(
      command, name, request.input, "FILE",
      "Embeddings, a row per face, as .npy, .npz, JSON or CSV; or a photo, or a folder of them")
      ->required();
  add_photo_options(command, request);
}

void add_encoding(CLI::App& command, EncodingOptions& options) {
  add_text(command, "--calibrate", options.calibrate, "EMBEDDINGS",
           "Fit centring, cuts and thresholds to a sample from your model");
  add_text(command, "--labels", options.labels, "FILE", "The person in each row of that sample");
  constexpr EncodingKind kKinds[] = {EncodingKind::Lssc, EncodingKind::Bits, EncodingKind::Ternary};
  add_named<EncodingKind>(
      command, "--encoding", options.kind, kKinds,
      "lssc for floats, bits for rows of 0 and 1, ternary for idface (default: by the key)");
  add_whole(command, "--dim", options.dim, 2, kMaxDim, "The number of values in a row");
  const auto parse_cuts = [&options](const std::string& text) {
    for (const std::string& cut : CLI::detail::split(text, ',')) {
      options.cuts.push_back(number<float>("--cuts", cut));
    }
  };
  command
      .add_option_function<std::string>("--cuts", parse_cuts,
                                        "Cut rows of length 1 here, with no centring")
      ->type_name("A,B,C");
  add_whole(command, "--alpha", options.alpha, 1, kMaxTernaryDim,
            "For idface: the values that a template keeps (default: two thirds)");
  add_whole(command, "--beta", options.beta, 1, kMaxTernaryDim,
            "For idface: the values that a probe keeps (default: two thirds, up to 170)");
}

void add_comparison(CLI::App& command, Request& request) {
  add_gallery(command, request);
  add_rows(command, request, "PROBES");
  add_identity(command, request, "The gallery's secret key");
  add_threshold(
      command, request,
      "The largest distance that matches; for idface, the lowest score (default: the gallery's)");
  command.add_flag("--scores", request.scores,
                   "Print the Hamming distances too; for idface, the inner products");
}

void add_keygen(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, keygen, "keygen", "Make a key pair for galleries",
                  "  faceveil-match keygen -o office\n"
                  "  faceveil-match keygen --scheme idface -o national\n"
                  "  faceveil-match keygen --scheme kyber1024 -o keys/border --passphrase");
  add_text(command, "-o,--output", request.output, "NAME", "Write NAME.key (secret) and NAME.pub")
      ->required();
  add_named<GalleryScheme>(command, "--scheme", request.scheme, kGallerySchemes,
                           "The scheme (default: kyber768; to search many faces, idface)");
  command.add_flag("--passphrase", request.lock_key, "Lock the secret key, and ask for the phrase");
  add_text(command, "--passphrase-file", request.passphrase_file, "FILE",
           "Lock it with the first line of this file");
  command.add_flag("-f,--force", request.force)->group("");  // to answer that keys never are
}

void add_create(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, create, "create", "Make an empty gallery",
      "  faceveil-match create staff.db -r office.pub --calibrate sample.npy --labels sample.txt\n"
      "  faceveil-match create staff.db -r office.pub --calibrate photos/\n"
      "  faceveil-match create staff.db -r office.pub --dim 128 --cuts=-0.1,0,0.1 --threshold 60\n"
      "  faceveil-match create all.db -r national.pub --calibrate sample.npy --beta 63\n"
      "  faceveil-match create iris.db -r office.pub --encoding bits --dim 2048 --threshold 650");
  add_gallery_file(command, request);
  add_text(command, "-r,--recipient", request.recipient, "NAME.pub", "The public key")->required();
  add_encoding(command, request.encoding);
  add_photo_options(command, request);
  add_verify_rule(command, request);
  add_identify_rule(command, request);
  command.add_flag("-f,--force", request.force, "Overwrite the gallery if it exists");
}

void add_enroll(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, enroll, "enroll", "Encrypt faces into a gallery: all, or none",
                  "  faceveil-match enroll staff.db faces.npy --ids names.txt\n"
                  "  faceveil-match enroll staff.db photos/\n"
                  "  faceveil-match enroll staff.db ana.csv --id 'Ana Ruiz'");
  add_gallery(command, request);
  add_rows(command, request, "INPUT");
  add_ids(command, request);
  CLI::Option* unique = command.add_flag("--unique", request.unique,
                                         "Enrol none if a face is in the gallery under another id");
  add_identity(command, request, "For --unique on a file: the secret key")->needs(unique);
}

void add_verify(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, verify, "verify", "Check each face against the id that it claims",
      "  faceveil-match verify staff.db probes.npy --ids claims.txt -i office.key\n"
      "  faceveil-match verify staff.db door.npy --id 'Ana Ruiz' -i office.key --scores");
  add_comparison(command, request);
  add_ids(command, request);
  command.add_flag("--exit-code", request.answer_in_exit_code,
                   "Exit with 5 unless every face matches");
}

void add_identify(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, identify, "identify", "Search the whole gallery for each face",
                  "  faceveil-match identify staff.db probes.npy -i office.key\n"
                  "  faceveil-match identify staff.db visitors/ -i office.key --files\n"
                  "  faceveil-match identify staff.db probes.npy -i office.key --top 5 --scores");
  add_comparison(command, request);
  add_whole(command, "--top", request.top, 1, 1'000'000, "The most ids for a probe (default: 1)");
  add_whole(command, "--beta", request.beta, 1, kMaxTernaryDim,
            "For idface: the values that a probe keeps; fewer are faster (default: the gallery's)");
}

void add_remove(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, remove, "remove", "Erase ids and their templates from the file",
                  "  faceveil-match remove staff.db 'Ana Ruiz' 1042\n"
                  "  faceveil-match remove staff.db 'Ana Ruiz' --template 2\n"
                  "  faceveil-match remove staff.db -- -starts-with-a-dash");
  add_gallery(command, request);
  command.add_option("ID", request.ids, "If one is unknown, none is erased")
      ->required()
      ->type_name("");
  add_identity(command, request, "The secret key, which only an idface gallery needs here");
  add_whole(command, "--template", request.template_number, 1, 1'000'000'000,
            "Erase only this one of an id's templates, counted from 1 as they were enrolled");
}

void add_rename(CLI::App& app, Request& request) {
  CLI::App& command = add_command(app, request, rename, "rename", "Give an id's templates a new id",
                                  "  faceveil-match rename staff.db 'Ana Ruiz' 'Ana Vidal'");
  add_gallery(command, request);
  add_text(command, "OLD", request.id, "", "An id that is enrolled")->required();
  add_text(command, "NEW", request.new_id, "", "One that is not")->required();
}

void add_check(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, check, "check", "Read a whole gallery, and name what is damaged",
                  "  faceveil-match check staff.db\n"
                  "  faceveil-match check staff.db -i office.key");
  add_gallery_file(command, request);
  add_identity(command, request, "Decrypt each template too");
}

void add_backup(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, backup, "backup", "Copy a gallery, which may be in use",
                  "  faceveil-match backup staff.db -o backups/monday.db");
  add_gallery_file(command, request);
  add_text(command, "-o,--output", request.output, "FILE", "Under idface, FILE-columns too")
      ->required();
  command.add_flag("-f,--force", request.force, "Overwrite it if it exists");
}

void add_rekey(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, rekey, "rekey", "Move a gallery to a new key",
                  "  faceveil-match rekey staff.db -i office.key -r new.pub\n"
                  "  faceveil-match rekey all.db -r new.pub --key-server vault:7451 --tls tls");
  add_gallery_file(command, request);
  add_identity(command, request, "The gallery's present secret key");
  add_text(command, "-r,--recipient", request.recipient, "NAME.pub", "The new public key")
      ->required();
  add_key_server_options(command, request);
}

void add_thresholds(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, set_thresholds, "thresholds", "Change what counts as a match",
                  "  faceveil-match thresholds staff.db --fmr 0.00001 --fpir 0.001\n"
                  "  faceveil-match thresholds staff.db --threshold 95 --identify-threshold 70");
  add_gallery_file(command, request);
  add_verify_rule(command, request);
  add_identify_rule(command, request);
}

void add_evaluate(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, evaluate, "evaluate", "Measure accuracy on pairs, plain and protected",
      "  faceveil-match evaluate faces.npy --pairs pairs.csv --labels people.txt -o det.svg\n"
      "  faceveil-match evaluate faces.npy --pairs pairs.csv --cuts=-0.1,0,0.1 --scheme saber\n"
      "  faceveil-match evaluate faces.npy --pairs pairs.csv --scheme idface --beta 64\n"
      "  faceveil-match evaluate staff.db faces.npy --pairs pairs.csv");
  add_text(command, "GALLERY", request.gallery, "FILE",
           "Optional: use this gallery's scheme, encoding and threshold");
  add_text(command, "EMBEDDINGS", request.input, "FILE",
           "A row per face; also the sample to calibrate on, if nothing else is given");
  add_text(command, "--pairs", request.pairs, "FILE.csv", "Columns a,b,same: two rows, and 1 or 0")
      ->required();
  add_text(command, "-o,--output", request.output, "FILE.svg", "Draw the DET curves");
  command.add_flag("-f,--force", request.force, "Overwrite the drawing if it exists");
  add_named<GalleryScheme>(command, "--scheme", request.scheme, kGallerySchemes,
                           "The scheme (default: the gallery's, or kyber768)");
  add_identity(command, request, "Use this key (default: one made for the run)");
  add_encoding(command, request.encoding);
  add_verify_rule(command, request);
}

// CLI11 reads "[ana]" in a list as "ana", who would then be erased. A space after it prevents that,
// and is no part of an id.
std::vector<std::string> with_brackets_kept(int argc, const char* const* argv) {
  std::vector<std::string> words(argv, argv + argc);
  const auto command = std::ranges::find_if(
      words, [](const std::string& word) { return word == "remove" || word == "unlock"; });
  for (auto word = words.end(); word - command > 2;) {
    --word;
    if (word->starts_with('[') && word->ends_with(']')) *word += ' ';
  }
  return words;
}

}  // namespace

CLI::App& add_command(CLI::App& app, Request& request, std::function<void(const Request&)> run,
                      const std::string& name, const std::string& description,
                      const std::string& examples) {
  return *app.add_subcommand(name, description)
              ->footer("Examples:\n" + examples +
                       "\n\nAlso --backend, --device, --threads, --quiet and --json: see "
                       "'faceveil-match --help'.")
              ->callback([&request, run = std::move(run)] { request.run = run; });
}

std::optional<Request> parse_command_line(int argc, const char* const* argv) {
  Request request;
  CLI::App app("Checks faces against a gallery that is never stored in the clear.",
               "faceveil-match");
  cli::add_common_options(app, request.common);
  app.require_subcommand(0, 1)->footer(kOverview);
  add_keygen(app, request);
  add_create(app, request);
  add_enroll(app, request);
  add_verify(app, request);
  add_identify(app, request);
  add_gallery(
      add_command(app, request, list, "list", "List the ids, and how many templates each has",
                  "  faceveil-match list staff.db"),
      request);
  add_remove(app, request);
  add_rename(app, request);
  add_gallery(add_command(app, request, info, "info", "Show a gallery's key, size and thresholds",
                          "  faceveil-match info staff.db --json"),
              request);
  add_thresholds(app, request);
  add_rekey(app, request);
  add_check(app, request);
  add_backup(app, request);
  add_evaluate(app, request);
  add_embed(app, request);
  add_service_commands(app, request);
  const std::vector<std::string> words = with_brackets_kept(argc, argv);
  std::vector<const char*> pointers(words.size());
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return word.c_str(); });
  if (!cli::parse_arguments(app, argc, pointers.data())) return std::nullopt;
  if (!request.run) throw UsageError("name a command\nSee 'faceveil-match --help'.");
  return request;
}

}  // namespace faceveil::match
