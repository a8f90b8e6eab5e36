// Fuzzes the reader of MP4's and Matroska's headers. It accepts an input in which it finds a crop.
#include <algorithm>
#include <string>

#include "faceveil/error.hpp"
#include "pipeline/io/container_header.hpp"
#include "tests/fuzz/target.hpp"

namespace faceveil::fuzz {
namespace {

using namespace std::string_literals;

std::string big(std::uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}
std::string box(const char* type, const std::string& contents) {
  return big(contents.size() + 8) + type + contents;
}
std::string element(const std::string& id, const std::string& contents) {
  return id + static_cast<char>(0x80 | contents.size()) + contents;
}

std::string track(const char* handler, const std::string& entry) {
  const std::string table = box("stbl", box("stsd", big(0) + big(1) + entry));
  return box("trak", box("mdia", box("hdlr", big(0) + big(0) + handler) + box("minf", table)));
}

}  // namespace

std::vector<Input> seeds() {
  const std::string aperture =
      big(80) + big(1) + big(60) + big(1) + big(-4) + big(1) + big(0) + big(1);
  const std::string picture = std::string(24, 0) + big(96 << 16 | 64) + std::string(50, 0);
  const std::string movie =
      track("vide", box("avc1", picture + box("clap", aperture))) +
      track("soun", box("fpcm", std::string(28, 0) + box("pcmC", big(0) + "\1 ")));
  const std::string video =
      element("\xB0", "`") + element("\xBA", "@") + element("\x54\xDD", "\x10");
  const std::string tracks = element("\xAE", element("\x83", "\1") + element("\xE0", video));
  const std::string matroska = element("\x1A\x45\xDF\xA3", "") +
                               element("\x18\x53\x80\x67", element("\x16\x54\xAE\x6B", tracks));
  return {{movie.begin(), movie.end()}, {matroska.begin(), matroska.end()}};
}

bool run(std::span<const std::uint8_t> input) try {
  av::ContainerHeader header =
      av::ContainerHeader::of_movie({reinterpret_cast<const char*>(input.data()), input.size()}, 0);
  for (const auto& [position, byte] : header.corrections) {
    require(position >= 0 && position < std::ssize(input), "a correction lies in the header");
  }
  const av::Owner<AVIOContext, av::free_reading_context> stream(
      av::reading_context(&input, [](void* rest, std::uint8_t* buffer, int size) {
        const auto part = take(*static_cast<std::span<const std::uint8_t>*>(rest), size);
        std::ranges::copy(part, buffer);
        return part.empty() ? AVERROR_EOF : static_cast<int>(part.size());
      }));
  header.crops.merge(av::ContainerHeader::read(*stream).crops);
  require(avio_tell(stream.get()) == 0, "a stream is left at its start");
  for (const auto& [place, crop] : header.crops) {
    const Rect& part = crop.shown;
    require(part.width > 0 && part.height > 0 && std::int64_t{part.x} + part.width <= crop.width &&
                std::int64_t{part.y} + part.height <= crop.height,
            "a crop lies in its picture");
  }
  return !header.crops.empty();
} catch (const Error&) {
  return false;
}

}  // namespace faceveil::fuzz
