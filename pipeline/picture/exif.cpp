#include "pipeline/picture/exif.hpp"

#include <algorithm>
#include <string_view>

namespace faceveil {
namespace {

using namespace std::string_view_literals;

// Shorter, or empty, where the bytes end.
std::string_view part(std::string_view bytes, std::size_t at, std::size_t count) {
  return bytes.substr(std::min(at, bytes.size()), count);
}

std::size_t number(std::string_view bytes, bool big_endian) {
  std::size_t value = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    value = value << 8 |
            static_cast<std::uint8_t>(bytes[big_endian ? index : bytes.size() - 1 - index]);
  }
  return value;
}

// EXIF has the layout of a TIFF file.
std::string_view find_exif(std::string_view file) {
  const bool png = file.starts_with("\x89PNG");
  if (!png && !(file.starts_with("RIFF") && part(file, 8, 4) == "WEBP")) return file;
  for (std::size_t at = png ? 8 : 12; at < file.size();) {
    const std::size_t length = number(part(file, at + (png ? 0 : 4), 4), png);
    if (part(file, at + (png ? 4 : 0), 4) == (png ? "eXIf" : "EXIF")) {
      const std::string_view exif = part(file, at + 8, length);
      return exif.substr(exif.starts_with("Exif\0\0"sv) ? 6 : 0);
    }
    at += 8 + length + (png ? 4 : length % 2);
  }
  return {};
}

std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

enum TiffTag {
  kSubfileType = 254,
  kCompression = 259,
  kOrientation = 274,
  kTileWidth = 322,
  kSubDirectories = 330,
};

// An image file directory: the tags of one picture.
class Directory {
 public:
  static Directory first(std::string_view tiff) {
    const bool is_tiff = tiff.starts_with("MM\0*"sv) || tiff.starts_with("II*\0"sv);
    return Directory(is_tiff ? tiff : "", 4);
  }

  bool exists() const { return start_ != 0; }
  Directory next() const { return {tiff_, entry(entries())}; }

  // Of a tag that holds one number.
  std::optional<std::size_t> value(TiffTag tag) const {
    constexpr std::size_t kShort = 3;
    for (std::size_t index = 0; index < entries(); ++index) {
      const std::size_t at = entry(index);
      if (field(at, 2) == tag) return field(at + 8, field(at + 2, 2) == kShort ? 2 : 4);
    }
    return std::nullopt;
  }

 private:
  Directory(std::string_view tiff, std::size_t link) : tiff_(tiff), start_(field(link, 4)) {}

  std::size_t field(std::size_t at, std::size_t bytes) const {
    return number(part(tiff_, at, bytes), tiff_.starts_with('M'));
  }
  std::size_t entries() const { return exists() ? field(start_, 2) : 0; }
  std::size_t entry(std::size_t index) const { return start_ + 2 + 12 * index; }

  std::string_view tiff_;
  std::size_t start_;
};

}  // namespace

std::optional<Orientation> exif_orientation(std::span<const std::uint8_t> file) {
  const std::size_t code =
      Directory::first(find_exif(as_text(file))).value(kOrientation).value_or(0);
  if (code < 1 || code > 8) return std::nullopt;
  return Orientation::from_exif(code);
}

std::string_view unreadable_part_of_tiff(std::span<const std::uint8_t> file) {
  constexpr std::size_t kReducedCopy = 1, kOldJpeg = 6, kJpeg = 7;
  constexpr int kMaxCopies = 64;
  const auto is_reduced = [](const Directory& one) {
    return (one.value(kSubfileType).value_or(0) & kReducedCopy) != 0;
  };
  Directory directory = Directory::first(as_text(file));
  if (is_reduced(directory) || directory.value(kSubDirectories)) {
    return "is a camera's raw file, or a TIFF with further pictures in it";
  }
  if (directory.value(kTileWidth)) return "is a tiled TIFF";
  const std::size_t compression = directory.value(kCompression).value_or(0);
  if (compression == kOldJpeg || compression == kJpeg) return "is a JPEG-compressed TIFF";
  for (int copies = 0; (directory = directory.next()).exists(); ++copies) {
    if (!is_reduced(directory) || copies == kMaxCopies) return "is a TIFF of several pages";
  }
  return {};
}

}  // namespace faceveil
