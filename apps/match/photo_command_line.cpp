// The options for photos.
#include <filesystem>

#include "apps/common/console.hpp"
#include "apps/match/command_line.hpp"
#include "apps/match/options.hpp"
#include "apps/match/photo_api.hpp"

namespace faceveil::match {

bool is_photo_input(const std::string& path) {
  std::error_code ignored;
  return is_photo_name(path) || std::filesystem::is_directory(path, ignored);
}

bool uses_photos(const Request& request) {
  if (!request.photos) return false;
  const PhotoRequest& photos = *request.photos;
  if (photos.wanted || is_photo_input(request.encoding.calibrate.value_or(request.input))) {
    return true;
  }
  const PhotoOptions& options = photos.options;
  const bool names_model = !options.model.empty() || !options.preprocessing.empty();
  if (names_model && request.input.empty()) return true;  // for a new gallery
  if (!names_model && options.detector.empty() && !options.largest_face && !photos.skip_unusable &&
      !photos.files) {
    return false;
  }
  const std::string input = request.encoding.calibrate.value_or(request.input);
  if (input.empty()) throw UsageError("the options for photos go with --model or --calibrate");
  throw UsageError(input + " is neither a photo nor a folder, so it takes no options for photos");
}

void add_photo_options(CLI::App& command, Request& request) {
  const auto photos = std::make_shared<PhotoRequest>();
  command.preparse_callback([&request, photos](std::size_t) { request.photos = photos; });
  PhotoOptions& options = photos->options;
  options.warn = cli::print_warning;
  const std::string name = command.get_name();
  photos->wanted = name == "embed" || (name == "serve-http" && can_read_photos());
  std::vector<CLI::Option*> added = {
      add_text(command, "--model", options.model, "FILE",
               "The face model, .onnx or .pb (default: the gallery's, or SFace)"),
      add_text(command, "--preprocess", options.preprocessing, "SPEC",
               "What it expects: sface, arcface, facenet, or settings such as "
               "crop=aligned,size=112,order=rgb,mean=127.5,std=128"),
      add_text(command, "--detector-model", options.detector, "FILE",
               "The YuNet that finds faces (default: the hub's, fetched at first use)"),
      command.add_flag("--largest-face", options.largest_face,
                       "Of a photo with several faces, take the largest")};
  if (name != "serve-http") {
    added.push_back(
        command.add_flag("--skip-unusable", photos->skip_unusable,
                         "Leave out, with a warning, photos that are unreadable or lack one face"));
  }
  if (name == "verify" || name == "identify") {
    added.push_back(command.add_flag("--files", photos->files, "Print each photo's name too"));
  }
  for (CLI::Option* option : added) option->group("Photos");
}

void add_embed(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, embed, "embed", "Turn photos into embeddings, which are not encrypted",
      "  faceveil-match embed staff/ -o faces.npy\n"
      "  faceveil-match embed staff/ -o faces.csv --model r100.onnx --preprocess arcface");
  add_text(command, "PHOTOS", request.input, "FOLDER", "A folder of photos, or one photo")
      ->required();
  add_text(command, "-o,--output", request.output, "NAME.npy",
           "Or NAME.csv; each row's id and file go to NAME.ids.csv")
      ->required();
  command.add_flag("-f,--force", request.force, "Overwrite both if they exist");
  add_ids(command, request);
  add_photo_options(command, request);
}

}  // namespace faceveil::match
