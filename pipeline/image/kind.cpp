#include "pipeline/image/kind.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "faceveil/error.hpp"
#include "faceveil/photo_options.hpp"
#include "faceveil/video.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::image {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

// The usual extension comes first.
constexpr std::pair<Kind, const char*> kExtensions[] = {{Kind::Jpeg, "jpg,jpeg,jpe,jfif,mpo"},
                                                        {Kind::Png, "png"},
                                                        {Kind::Heic, "heic,heif,hif"},
                                                        {Kind::Avif, "avif"},
                                                        {Kind::Webp, "webp"},
                                                        {Kind::Gif, "gif"},
                                                        {Kind::Tiff, "tif,tiff"},
                                                        {Kind::Bmp, "bmp"},
                                                        {Kind::Pnm, "pnm,ppm,pgm"},
                                                        {Kind::Jpeg2000, "jp2"},
                                                        {Kind::JpegXl, "jxl"}};

struct Signature {
  Kind kind;
  std::string_view start;
  std::size_t offset = 0;  // of `more`
  std::string_view more = {};
};

constexpr Signature kSignatures[] = {{Kind::Jpeg, "\xFF\xD8\xFF"},
                                     {Kind::Png, "\x89PNG\r\n\x1A\n"},
                                     {Kind::Webp, "RIFF", 8, "WEBP"},
                                     {Kind::Gif, "GIF8", 5, "a"},
                                     {Kind::Tiff, "II*\0"sv},
                                     {Kind::Tiff, "MM\0*"sv},
                                     {Kind::Tiff, "II+\0"sv},
                                     {Kind::Tiff, "MM\0+"sv},
                                     {Kind::Bmp, "BM", 15, "\0\0\0"sv},
                                     {Kind::Jpeg2000, "\0\0\0\x0CjP  "sv},
                                     {Kind::JpegXl, "\0\0\0\x0CJXL "sv},
                                     {Kind::JpegXl, "\xFF\x0A"}};

bool has_at(std::string_view text, std::size_t offset, std::string_view part) {
  return text.size() >= offset && text.substr(offset).starts_with(part);
}

bool has_brand(std::string_view start, std::string_view brand) {
  if (!has_at(start, 4, "ftyp")) return false;
  const std::string_view box = start.substr(0, static_cast<std::uint8_t>(start[3]));
  for (std::size_t at = 8; at < box.size(); at += 4) {
    if (has_at(box, at, brand)) return true;
  }
  return false;
}

}  // namespace

bool is_avif_sequence(Bytes start) {
  return has_brand(as_text(start).substr(0, kSignatureBytes), "avis");
}

bool looks_like_video(Bytes start) {
  std::array<std::uint8_t, kSignatureBytes + AVPROBE_PADDING_SIZE> padded{};
  const std::size_t size = std::min(start.size(), kSignatureBytes);
  std::copy_n(start.begin(), size, padded.begin());
  const AVProbeData probe{"", padded.data(), static_cast<int>(size)};
  int score = 0;
  return av_probe_input_format3(&probe, 1, &score) != nullptr && score > AVPROBE_SCORE_EXTENSION;
}

std::optional<Kind> kind_of(Bytes start) {
  const std::string_view text = as_text(start).substr(0, kSignatureBytes);
  for (const auto& [kind, first, offset, more] : kSignatures) {
    if (text.starts_with(first) && has_at(text, offset, more)) return kind;
  }
  if (text.size() > 3 && text[0] == 'P' && text[1] >= '1' && text[1] <= '6' &&
      std::isspace(start[2]) != 0 && (text[3] == '#' || std::isdigit(start[3]) != 0)) {
    return Kind::Pnm;
  }
  if (is_avif_sequence(start) || has_at(text, 4, "ftypmsf1") || has_at(text, 4, "ftyphevc"))
    return std::nullopt;
  if (has_brand(text, "avif")) return Kind::Avif;
  const bool is_heif =
      has_brand(text, "heic") || has_brand(text, "heix") || has_brand(text, "mif1");
  return is_heif ? std::optional(Kind::Heic) : std::nullopt;
}

std::optional<Kind> kind_of_file(const fs::path& path) {
  if (std::error_code ignored; path == "-" || !fs::is_regular_file(path, ignored)) return {};
  std::array<char, kSignatureBytes> start{};
  const auto count =
      std::ifstream(path, std::ios::binary).read(start.data(), start.size()).gcount();
  return kind_of(as_bytes({start.data(), static_cast<std::size_t>(count)}));
}

std::optional<Kind> kind_named(const fs::path& path) {
  for (const auto& [kind, extensions] : kExtensions) {
    if (av_match_ext(path.filename().c_str(), extensions) != 0) return kind;
  }
  return std::nullopt;
}

std::string usual_extension(Kind kind) {
  const std::string_view all =
      std::ranges::find(kExtensions, kind, &std::pair<Kind, const char*>::first)->second;
  return std::string(all.substr(0, all.find(',')));
}

void refuse_unreadable_kind(const fs::path& path, Bytes start) {
  const std::string_view text = as_text(start);
  const std::string name = display_name(path);
  if (is_raw_name(path) || has_at(text, 4, "ftypcrx ") || text.starts_with("FUJIFILMCCD-RAW") ||
      text.starts_with("IIRO") || text.starts_with("IIU\0"sv) ||
      (kind_of(start) == Kind::Tiff && has_at(text, 8, "CR\2"))) {
    refuse_raw_file(name);
  }
  // FFmpeg would give one layer of some of them, or a preview.
  constexpr std::pair<const char*, const char*> kDocuments[] = {
      {"psd,psb", "a Photoshop document"}, {"xcf", "a GIMP document"}, {"pdf", "a PDF document"},
      {"svg,svgz", "an SVG drawing"},      {"eps", "an EPS drawing"},  {"ico", "an icon file"}};
  for (const auto& [extensions, what] : kDocuments) {
    if (av_match_ext(path.filename().c_str(), extensions) == 0 || kind_of(start)) continue;
    throw Error(fmt::format("{} is {}, which faceveil cannot read; export it as PNG", name, what));
  }
}

void refuse_raw_file(const std::string& name) {
  throw Error(name +
              " is a camera's raw file, which faceveil cannot develop; export it as JPEG or TIFF");
}

}  // namespace faceveil::image
