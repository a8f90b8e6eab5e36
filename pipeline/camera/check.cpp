#include <unistd.h>

#include <algorithm>

#include "faceveil/camera.hpp"
#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "pipeline/detect/face_finder.hpp"
#include "pipeline/io/input.hpp"
#include "pipeline/io/url.hpp"
#include "pipeline/seal/recorder.hpp"
#include "pipeline/seal/supervisor.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// The input is never quoted: a mistyped URL may hold a password.
void check_camera_input(const fs::path& input, const InputOptions& options) {
  if (!options.format.empty()) av::locate("rtsp://", options.format);
  if (av::is_url(input.native())) {
    const std::string& url = input.native();
    const bool is_known =
        url.starts_with("rtsp") || avio_find_protocol_name(url.c_str()) != nullptr;
    if (!is_known) throw UsageError("`input` is a kind of URL that FFmpeg does not read");
    av::locate(input, options.format);
    const av::Url verifiable(url, display_name(input), options);
    return;
  }
  std::error_code absent;
  const fs::file_status status = fs::status(input, absent);
  const bool lacks_its_scheme = input.native().find('@') != std::string::npos;
  const bool may_come =
      !lacks_its_scheme && (!options.format.empty() || input.native().starts_with("/dev/"));
  if (absent ? may_come : fs::is_fifo(status) || fs::is_character_file(status)) return;
  throw UsageError(
      "`input` takes a URL such as rtsp://camera.local/main, a device or a named pipe; for a file, "
      "use 'faceveil encrypt'");
}

void check_camera_folder(fs::path folder) {
  for (folder = fs::absolute(folder); !is_taken(folder);) folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK | X_OK) == 0) return;
  const std::string cause = last_error();
  throw Error("cannot write in " + folder.string() + ": " + cause);
}

// Only an encoder knows its presets.
void try_encoder(const EncoderOptions& options) {
  if (options.preset.empty()) return;
  const Frame blank{.picture = av::make_picture(AV_PIX_FMT_YUV420P, 256, 256)};
  const Observer nobody;
  const av::Encoder encoder({options, &recording_container({}), {1, 90'000}, {25, 1}}, blank,
                            nobody);
}

}  // namespace

bool reads_a_path(const std::string& input_format) try {
  if (input_format.empty()) return true;
  const AVInputFormat* format = av::locate("rtsp://", input_format).format;
  return format != nullptr && (format->flags & AVFMT_NOFILE) == 0;
} catch (const UsageError&) {
  return true;  // check_camera names the format that is unknown
}

void check_camera(Engine& engine, const CameraSetup& setup, const Observer& observer) {
  constexpr std::size_t kLongestName = 64;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (setup.name.empty() || setup.name.size() > kLongestName ||
      !std::ranges::all_of(setup.name, is_plain)) {
    throw UsageError("a camera's name has up to 64 of the letters a to z, digits, - and _");
  }
  const EncryptOptions& options = setup.options;
  check_recipients(setup.recipients);
  check_recording(options, {});
  try_encoder(options.encoding);
  check_camera_input(setup.input, options.input);
  check_camera_folder(setup.folder);
  if (!options.hls.empty()) check_camera_folder(fs::absolute(options.hls).parent_path());
  make_face_finder(engine, choose_detector(options.detection, observer), options.detection,
                   {.tick = 1}, observer);
}

}  // namespace faceveil
