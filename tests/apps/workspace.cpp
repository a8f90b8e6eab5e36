#include "tests/apps/workspace.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "faceveil/keys.hpp"

namespace faceveil::test {
namespace {

std::vector<std::string> words(std::string_view text) {
  std::vector<std::string> list;
  std::istringstream stream{std::string(text)};
  for (std::string word; stream >> word;) list.push_back(word);
  return list;
}

std::string output_of(const Outcome& outcome) {
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return outcome.out;
}

}  // namespace

double psnr(std::string_view one, std::string_view other) {
  if (one.size() != other.size() || one.empty()) throw std::runtime_error("the sizes differ");
  double squares = 0;
  for (std::size_t at = 0; at < one.size(); ++at) {
    const int error = static_cast<unsigned char>(one[at]) - static_cast<unsigned char>(other[at]);
    squares += error * error;
  }
  return 10 * std::log10(255.0 * 255 * one.size() / squares);
}

Workspace::Workspace() {
  setenv("FACEVEIL_MODELS", path("models").c_str(), 1);
  setenv("FACEVEIL_RECEIPTS", path("receipts").c_str(), 1);
  setenv("HF_HUB_OFFLINE", "1", 1);
  SecretKey::generate(Scheme::NewHope1024).save(path("k.key"), path("k.pub"));
  SecretKey::generate(Scheme::MlKem768).save(path("m.key"), path("m.pub"));
  std::filesystem::copy(source_path("samples/astronaut.mp4"), path("sample.mp4"));
}

std::set<std::string> Workspace::files() const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
    names.insert(entry.path().filename());
  }
  return names;
}

Outcome Workspace::run(std::vector<std::string> command, std::string_view arguments) const {
  for (std::string& word : words(arguments)) command.push_back(std::move(word));
  return run_process(command, folder_.path());
}

Outcome Workspace::faceveil(std::string_view arguments) const {
  return run({FACEVEIL_PROGRAM}, arguments);
}

Outcome Workspace::shell(const std::string& script) const {
  const std::string preamble = R"sh(
    PATH=$(dirname "$0"):$PATH
    trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT
    await() {
      until "$@"; do
        ((SECONDS < 240)) || { echo "gave up on: $*" >&2; exit 98; }
        sleep 0.05
      done
    }
  )sh";
  return run({"bash", "-c", preamble + script, FACEVEIL_PROGRAM}, "");
}

std::string Workspace::ffmpeg(std::string_view arguments) const {
  return output_of(run({"ffmpeg", "-v", "error", "-y"}, arguments));
}

std::string Workspace::ffprobe(std::string_view arguments) const {
  return output_of(run({"ffprobe", "-v", "error", "-of", "default=nw=1:nk=1"}, arguments));
}

void Workspace::make_clip(int frames, std::string_view arguments) const {
  ffmpeg(fmt::format("-f lavfi -i testsrc2=96x64:10:{} {}", frames / 10.0, arguments));
}

void Workspace::write_boxes(int frames, std::string_view rect) const {
  std::string text = "frame,x,y,w,h\n";
  for (int frame = 0; frame < frames; ++frame) text += fmt::format("{},{}\n", frame, rect);
  write_file(path("boxes.csv"), text);
}

Outcome Workspace::encrypt_boxes(std::string_view arguments) const {
  return faceveil(
      fmt::format("encrypt -r k.pub --detector none --regions boxes.csv {}", arguments));
}

std::vector<Region> Workspace::sealed_regions(const std::string& file) const {
  return parse_regions(output_of(faceveil("inspect --regions " + file)), file).regions;
}

std::string Workspace::luma(const std::string& file, std::string_view rect) const {
  int x = 0, y = 0, width = 0, height = 0;
  char comma = 0;
  std::istringstream(std::string(rect)) >> x >> comma >> y >> comma >> width >> comma >> height;
  return ffmpeg(
      fmt::format("-i file:{} -map 0:v:0 -vf extractplanes=y,crop={}:{}:{}:{} "
                  "-fps_mode passthrough -f rawvideo -",
                  file, width, height, x, y));
}

std::vector<std::string> Workspace::frame_hashes(const std::string& file,
                                                 const std::string& filter) const {
  std::istringstream lines(ffmpeg(fmt::format(
      "-i file:{} -map 0:v:0 -vf {} -fps_mode passthrough -f framemd5 -", file, filter)));
  std::vector<std::string> hashes;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) hashes.push_back(words(line).at(5));
  }
  if (hashes.empty()) throw std::runtime_error(file + " has no frames");
  return hashes;
}

std::vector<double> Workspace::frame_times(const std::string& file) const {
  const std::vector<std::string> listed =
      words(ffprobe("-select_streams v:0 -show_entries frame=pts_time " + file));
  std::vector<double> times;
  times.reserve(listed.size());
  for (const std::string& time : listed) times.push_back(std::stod(time) - std::stod(listed[0]));
  return times;
}

std::string Workspace::video_facts(const std::string& file, const std::string& entries) const {
  const std::string facts =
      ffprobe(fmt::format("-select_streams v:0 -show_entries stream={} {}", entries, file));
  return fmt::to_string(fmt::join(words(facts), ","));
}

}  // namespace faceveil::test
