#include "apps/video/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <limits>
#include <map>

#include "apps/common/console.hpp"
#include "apps/video/option_kinds.hpp"
#include "apps/video/recording_options.hpp"
#include "faceveil/error.hpp"

namespace faceveil::cli {
namespace {

constexpr char kOverview[] = R"(Examples:
  faceveil keygen -o alice
  faceveil encrypt street.mp4 -r alice.pub -o veiled.mp4
  faceveil decrypt veiled.mp4 -i alice.key -o restored.mp4

Exit codes: 0 done, 1 bad input or a failure, 2 wrong usage, 3 wrong key or altered data,
4 the input lacks its start or its end.)";

CLI::App& add_command(CLI::App& app, Request& request, Command command, const std::string& name,
                      const std::string& description, const std::string& examples) {
  CLI::App& added = *app.add_subcommand(name, description);
  added.footer(
      "Examples:\n" + examples +
      "\n\nAlso --backend, --device, --threads, --quiet and --json: see 'faceveil --help'.");
  added.callback([&request, command] { request.command = command; });
  return added;
}

void add_input(CLI::App& command, Request& request, const std::string& name,
               const std::string& description) {
  command.add_option(name, request.input, description)->required()->type_name("FILE");
}

CLI::Option* add_output(CLI::App& command, Request& request, const std::string& description) {
  CLI::Option* output =
      command.add_option("-o,--output", request.output, description)
          ->type_name("FILE")
          ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; });
  command.add_flag("-f,--force", request.force, "Overwrite the output if it exists");
  return output;
}

CLI::Option* add_recipients(CLI::App& command, Request& request, const std::string& description) {
  return command.add_option("-r,--recipient", request.recipients, description)
      ->required()
      ->allow_extra_args(false)
      ->type_name("NAME.pub");
}

CLI::Option* add_identities(CLI::App& command, Request& request) {
  CLI::Option* identities =
      command
          .add_option("-i,--identity", request.identities, "The secret key; repeat to try several")
          ->allow_extra_args(false)
          ->type_name("NAME.key");
  add_file(command, "--passphrase-file", request.passphrase_file,
           "Its first line unlocks the key (default: ask on the terminal)");
  return identities;
}

CLI::Option* add_keep_going(CLI::App& command, Request& request) {
  return command.add_flag("--keep-going", request.decrypt.keep_going,
                          "Leave what is damaged concealed, and go on; the exit code is still 3");
}

// `verb` is what is done with the faces that are chosen.
void add_tracks_and_times(CLI::App& command, Request& request, const std::string& verb) {
  command.add_option("--track", request.decrypt.tracks, verb + " only this track; repeatable")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(0.0, 1.0 * std::numeric_limits<std::uint32_t>::max()).description(""))
      ->type_name("N");
  const auto add_moment = [&](const std::string& flag, std::optional<Moment>& target,
                              const std::string& description) {
    command
        .add_option_function<std::string>(
            flag, [&target](const std::string& text) { target = parse_moment(text); }, description)
        ->type_name("TIME");
  };
  add_moment("--from", request.decrypt.range.from,
             "Only the faces from then on: 1:30 from the start, or a camera's 2026-01-31T12:00:00");
  add_moment("--to", request.decrypt.range.to, "Only the faces before then");
}

std::string unless_empty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

// How faces are compared with the photos of the option `person`.
void add_recognition(CLI::App& command, Request& request, CLI::Option* person,
                     const std::string& model_flag) {
  const auto add_text = [&](const std::string& flag, auto& target, const std::string& type,
                            const std::string& description) {
    return command
        .add_option_function<std::string>(
            flag, [&target](const std::string& text) { target = text; }, description)
        ->check(unless_empty)
        ->type_name(type);
  };
  constexpr char kGroup[] = "One person";
  person->allow_extra_args(false)->check(unless_empty)->type_name("PHOTO")->group(kGroup);
  PhotoOptions& options = request.photos;
  options.warn = print_warning;
  for (CLI::Option* option :
       {add_optional(command, "--similarity", request.similarity, "COSINE",
                     "From which a face is theirs (default: 0.5 for sface, 0.6 for facenet)"),
        add_text(model_flag, options.model, "FILE",
                 "The face model, .onnx or .pb (default: SFace)"),
        add_text("--preprocess", options.preprocessing, "SPEC",
                 "What it expects: sface, arcface, facenet, or KEY=VALUE settings"),
        add_text("--detector-model", options.detector, "FILE", "Another YuNet"),
        command.add_flag("--largest-face", options.largest_face,
                         "Of a photo with several faces, take the largest")}) {
    option->needs(person)->group(kGroup);
  }
}

void add_person(CLI::App& command, Request& request, const std::string& verb) {
  CLI::Option* person =
      command.add_option("--person", request.person,
                         verb + " only the person in this photo; repeat for more photos of them");
  add_recognition(command, request, person->excludes("--track"), "--model");
}

void add_keygen(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, Command::Keygen, "keygen", "Make a key pair",
                  "  faceveil keygen -o alice\n"
                  "  faceveil keygen --scheme mlkem768 --passphrase -o keys/archive\n"
                  "  faceveil keygen --scheme mldsa44 -o camera\n"
                  "  faceveil keygen --from alice.key --passphrase -o alice-locked");
  command.add_option("-o,--output", request.output, "Write NAME.key (secret) and NAME.pub")
      ->required()
      ->type_name("NAME");
  std::map<std::string, std::optional<Scheme>> schemes{{std::string(kSigningScheme), std::nullopt}};
  for (Scheme scheme : kSchemes) schemes.emplace(name(scheme), scheme);
  add_choice(command, "--scheme", request.scheme, schemes,
             "The scheme (default: newhope1024); mlkem768 makes far smaller recordings, and "
             "mldsa44 signs");
  command.add_flag("--passphrase", request.lock, "Lock the secret key; asks on the terminal");
  add_file(command, "--passphrase-file", request.passphrase_file,
           "Lock it with this file's first line");
  CLI::Option* from =
      command
          .add_option("--from", request.input, "Copy this key, to add, change or remove its lock")
          ->excludes("--scheme")
          ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; })
          ->type_name("OLD.key");
  add_file(command, "--old-passphrase-file", request.old_passphrase_file, "Unlocks that key")
      ->needs(from);
  // Accepted, so that the answer can be that keys are never overwritten.
  command.add_flag("-f,--force", request.force)->group("");
}

void add_encrypt(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, Command::Encrypt, "encrypt",
      "Conceal the faces in a video or a photo, and seal them in it",
      "  faceveil encrypt street.mp4 -r alice.pub -o veiled.mp4\n"
      "  faceveil encrypt party.heic -r alice.pub -o veiled.jpg\n"
      "  faceveil encrypt street.mp4 -r alice.pub -o veiled.mp4 --detector none --regions "
      "boxes.csv\n"
      "  faceveil encrypt archive/ -r alice.pub -r bob.pub -o veiled/ --faces lossy\n"
      "  faceveil encrypt rtsp://camera.local/main -r alice.pub -o door.mp4 --segment 600\n"
      "  faceveil encrypt /dev/video0 -r alice.pub -o - --preview | ssh server 'cat > door.mp4'");
  add_input(command, request, "INPUT", "A video, a photo, a folder, a URL, a camera, or -");
  add_recipients(command, request, "The public key; repeat for several mlkem768 keys");
  add_output(command, request, "The .mp4, the .jpg or .png, or the folder to write, or -")
      ->required();
  add_recording_options(command, request);
  add_recognition(command, request,
                  command.add_option("--keep-person", request.kept_people,
                                     "Leave the person in this photo visible, wherever it is "
                                     "surely they; repeatable"),
                  "--face-model");
}

void add_serve(CLI::App& app, Request& request) {
  CLI::App& command = add_command(app, request, Command::Serve, "serve",
                                  "Record many cameras, with live pictures, retention and metrics",
                                  "  faceveil serve site.toml --check\n"
                                  "  faceveil serve site.toml");
  add_input(command, request, "SITE", "The TOML file that lists the cameras; SIGHUP rereads it");
  command.add_flag("--check", request.only_checks, "Name the file's mistakes, and record nothing");
}

void add_decrypt(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, Command::Decrypt, "decrypt",
                  "Restore the faces of a recording, or the original of a photo",
                  "  faceveil decrypt veiled.mp4 -i alice.key -o restored.mp4\n"
                  "  faceveil decrypt veiled.jpg -i alice.key -o party.heic\n"
                  "  faceveil decrypt veiled.mp4 -i alice.key -o exact.mkv --lossless\n"
                  "  faceveil decrypt veiled.mp4 -i alice.key --sheet people.png\n"
                  "  faceveil decrypt veiled.mp4 -i alice.key --track 3 -o one-person.mp4\n"
                  "  faceveil decrypt veiled.mp4 -i alice.key --person ana.jpg -o ana.mp4\n"
                  "  faceveil decrypt - -i alice.key -o - | ffplay -");
  add_input(command, request, "INPUT",
            "A recording, a concealed photo, a folder of them, a URL, or -");
  add_identities(command, request)->required();
  add_keep_going(command, request);
  add_output(command, request, "The .mp4, .mov, .mkv, picture or folder to write, or -");
  add_tracks_and_times(command, request, "Restore");
  add_optional(command, "--sheet", request.sheet, "FILE.png",
               "Draw one face of each track, with its number and times");
  add_encoding(command, request.decrypt.encoding);
  add_person(command, request, "Restore");
}

void add_reseal(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, Command::Reseal, "reseal",
      "Copy a recording with its faces, or some, sealed for other keys",
      "  faceveil reseal veiled.mp4 -i alice.key -r alice.pub -r bob.pub -o shared.mp4\n"
      "  faceveil reseal archive/ -i old.key -r new.pub -o rotated/\n"
      "  faceveil reseal door.mp4 -i alice.key -r ana.pub --person ana.jpg -o ana.mp4\n"
      "  faceveil reseal door.mp4 -i alice.key -r court.pub --from 1:30 --to 2:00 -o part.mp4");
  add_input(command, request, "INPUT",
            "A recording, a concealed photo, a folder of them, a URL, or -");
  add_identities(command, request)->required();
  add_recipients(command, request, "A public key that is to open the copy; no other will");
  add_output(command, request, "The file or the folder to write, or -")->required();
  add_tracks_and_times(command, request, "Hand on");
  add_person(command, request, "Hand on");
}

void add_review(CLI::App& app, Request& request) {
  CLI::App& command =
      add_command(app, request, Command::Review, "review",
                  "Watch a recording in the browser, correct its masks, and answer requests for it",
                  "  faceveil review veiled.mp4 -i alice.key -o corrected.mp4\n"
                  "  faceveil review veiled.jpg -i alice.key -o corrected.jpg --no-browser");
  add_input(command, request, "INPUT", "A recording, or a concealed photo; it is never changed");
  add_identities(command, request)->required();
  add_output(command, request, "The .mp4, or the .jpg or .png, that saving writes")->required();
  add_recipients(command, request, "A public key to seal it to (default: that of the secret key)")
      ->required(false);
  command.add_option("--listen", request.listen, "On this machine only (default: a free port)")
      ->type_name("127.0.0.1:PORT");
  command.add_flag("--no-browser", request.no_browser, "Only print the link");
  add_choice(command, "--mask", request.review_mask, mask_names(),
             "Of all faces in what is saved (default: solid, or a photo's own)");
  add_face_coding(command, request.encrypt.faces);
  add_encoding(command, request.encrypt.encoding);
}

void add_verify(CLI::App& app, Request& request) {
  CLI::App& command = add_command(app, request, Command::Verify, "verify",
                                  "Check who signed a recording, or that it opens whole, or both",
                                  "  faceveil verify veiled.mp4 -i alice.key\n"
                                  "  faceveil verify door/ --signer camera.pub\n"
                                  "  faceveil verify veiled/ -i old.key -i new.key --json");
  add_input(command, request, "INPUT",
            "A recording, a concealed photo, a folder of them, a URL, or -");
  add_identities(command, request);
  CLI::Option* signer =
      command
          .add_option("--signer", request.signers,
                      "A key whose signatures count, or an authority's; repeatable")
          ->allow_extra_args(false)
          ->type_name("NAME.pub");
  command.add_option("--revocations", request.revocations, "That authority's list of revoked keys")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->needs(signer);
  add_file(command, "--sign-certificate", request.sign_certificate,
           "The device's certificate, for a trim too short to carry it")
      ->needs(signer);
  add_keep_going(command, request)->excludes(signer);
}

void add_inspect(CLI::App& app, Request& request) {
  CLI::App& command = add_command(app, request, Command::Inspect, "inspect",
                                  "Show what a recording tells without a key",
                                  "  faceveil inspect veiled.mp4\n"
                                  "  faceveil inspect veiled.mp4 --regions > boxes.csv");
  add_input(command, request, "INPUT", "A recording, or a concealed photo");
  command.add_flag("--regions", request.list_regions,
                   "Print the sealed rectangles, as 'encrypt --regions' takes them");
}

void add_evaluate(CLI::App& app, Request& request) {
  CLI::App& command = add_command(app, request, Command::Evaluate, "evaluate",
                                  "Measure how well a recording conceals labelled faces",
                                  "  faceveil evaluate veiled.mp4 --boxes faces.csv\n"
                                  "  faceveil evaluate veiled.mp4 --boxes faces.csv --json\n"
                                  "  faceveil evaluate photos/ --boxes photos.csv");
  add_input(command, request, "INPUT", "A recording, or a folder of photos, concealed or not");
  add_detection(command, request.encrypt.detection);
  command
      .add_option("--boxes", request.boxes_file,
                  "Tight boxes; the columns are frame,x,y,w,h, or for a folder file,x,y,w,h")
      ->required()
      ->type_name("FILE.csv");
}

void add_models(CLI::App& app, Request& request) {
  add_command(app, request, Command::Models, "models",
              "Show or fetch the face detector, YuNet, and the face model, SFace",
              "  faceveil models\n"
              "  faceveil models --download\n"
              "  FACEVEIL_MODELS=/opt/models faceveil models --download")
      .add_flag("--download", request.download,
                "Fetch them from the Hugging Face hub, or from $HF_ENDPOINT");
}

void add_analyze(CLI::App& app, Request& request) {
  CLI::App& command = add_command(app, request, Command::Analyze, "analyze",
                                  "Measure the cipher image of a picture",
                                  "  faceveil analyze photo.png -r alice.pub -o report.png\n"
                                  "  faceveil analyze photo.png -r alice.pub --json");
  add_input(command, request, "IMAGE", "A picture, or a video for its first frame");
  add_recipients(command, request, "The public key");
  add_output(command, request, "A PNG file with both images and their histograms");
}

}  // namespace

std::optional<Request> parse_command_line(const std::vector<std::string>& arguments) {
  Request request;
  CLI::App app("Conceals the faces in a video so that only a secret key restores them.",
               "faceveil");
  add_common_options(app, request.common);
  app.require_subcommand(0, 1);
  app.footer(kOverview);
  add_keygen(app, request);
  add_encrypt(app, request);
  add_decrypt(app, request);
  add_verify(app, request);
  add_reseal(app, request);
  add_review(app, request);
  add_serve(app, request);
  add_inspect(app, request);
  add_evaluate(app, request);
  add_analyze(app, request);
  add_models(app, request);
  add_command(app, request, Command::Devices, "devices",
              "List the back ends, and why one is unusable",
              "  faceveil devices\n  faceveil devices --json");
  std::vector<const char*> argv(arguments.size());
  std::ranges::transform(arguments, argv.begin(), &std::string::c_str);
  if (!parse_arguments(app, static_cast<int>(argv.size()), argv.data())) return std::nullopt;
  // Checked here, so that a misspelt command is named in CLI11's own complaint.
  if (app.get_subcommands().empty()) throw UsageError("name a command\nSee 'faceveil --help'.");
  return request;
}

}  // namespace faceveil::cli
