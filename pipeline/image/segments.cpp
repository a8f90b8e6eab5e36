#include "pipeline/image/segments.hpp"

extern "C" {
#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <utility>

#include "faceveil/error.hpp"
#include "host/recording/sealed_photo.hpp"

namespace faceveil::image {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kIdentifier = "faceveil sealed\0"sv;
constexpr std::size_t kPieceHeadBytes = kIdentifier.size() + 4;  // with the piece's number
constexpr std::size_t kJpegPieceBytes = 0xFFFF - 2 - kPieceHeadBytes, kPngPieceBytes = 1 << 20;

constexpr std::string_view kApp1 = "\xE1", kApp2 = "\xE2", kApp15 = "\xEF", kScan = "\xDA",
                           kComment = "\xFE", kSealedChunk = "fvSe";

struct Segment {
  std::string_view type;  // a marker's second byte, or a chunk's four letters
  Bytes whole, contents;

  bool is_metadata() const {
    if (type.size() == 1) return (type[0] & 0xF0) == 0xE0 || type == kComment;
    return (type[0] & 0x20) != 0;
  }
  bool is_piece() const {
    return (type == kApp15 || type == kSealedChunk) && contents.size() > kPieceHeadBytes &&
           as_text(contents).starts_with(kIdentifier);
  }
};

// The first scan and all that follows it, up to the end of the picture, count as one segment.
std::vector<Segment> jpeg_segments(Bytes file) {
  std::vector<Segment> found;
  for (Bytes rest = file.subspan(2); rest.size() >= 4 && rest[0] == 0xFF;) {
    if (rest[1] == 0xFF) {
      rest = rest.subspan(1);
      continue;
    }
    const std::string_view type = as_text(rest.subspan(1, 1));
    std::size_t size = 2 + AV_RB16(&rest[2]);
    if (size < 4 || size > rest.size()) break;
    if (type == kScan) size = std::min(as_text(rest).find("\xFF\xD9", size), rest.size() - 2) + 2;
    found.push_back({type, rest.first(size), rest.subspan(4, size - 4)});
    if (type == kScan) break;
    rest = rest.subspan(size);
  }
  return found;
}

std::vector<Segment> png_segments(Bytes file) {
  std::vector<Segment> found;
  for (Bytes rest = file.subspan(8); rest.size() >= 12;) {
    const std::size_t size = AV_RB32(rest.data());
    if (size > rest.size() - 12) break;
    found.push_back({as_text(rest.subspan(4, 4)), rest.first(size + 12), rest.subspan(8, size)});
    if (found.back().type == "IEND") break;
    rest = rest.subspan(size + 12);
  }
  return found;
}

// As far as they are well formed.
std::vector<Segment> segments_of(Bytes file) {
  const std::optional<Kind> kind = kind_of(file);
  if (kind == Kind::Jpeg) return jpeg_segments(file);
  return kind == Kind::Png ? png_segments(file) : std::vector<Segment>();
}

std::uint32_t png_checksum(Bytes type_and_contents) {
  return ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), UINT32_MAX, type_and_contents.data(),
                 type_and_contents.size());
}

class SegmentWriter {
 public:
  SegmentWriter(bool is_png, std::size_t room) : is_png_(is_png) { file_.reserve(room); }

  void put(Bytes bytes) { file_.insert(file_.end(), bytes.begin(), bytes.end()); }

  void put_metadata(const Metadata& metadata) {
    if (!metadata.exif.empty()) {
      put_segment(is_png_ ? "eXIf" : kApp1, as_bytes(is_png_ ? "" : "Exif\0\0"sv), metadata.exif);
    }
    if (metadata.xmp.empty()) return;
    const std::string_view head =
        is_png_ ? "XML:com.adobe.xmp\0\0\0\0\0"sv : "http://ns.adobe.com/xap/1.0/\0"sv;
    put_segment(is_png_ ? "iTXt" : kApp1, as_bytes(head), as_bytes(metadata.xmp));
  }

  void put_pieces(Bytes sealed) {
    for (std::uint32_t number = 0; !sealed.empty(); ++number) {
      auto head = host::padded<kPieceHeadBytes>(kIdentifier);
      AV_WL32(&head[kIdentifier.size()], number);
      const std::size_t size = std::min(sealed.size(), is_png_ ? kPngPieceBytes : kJpegPieceBytes);
      put_segment(is_png_ ? kSealedChunk : kApp15, head, sealed.first(size));
      sealed = sealed.subspan(size);
    }
  }

  std::vector<std::uint8_t> file() && { return std::move(file_); }

 private:
  void put_number(std::size_t value, int bytes) {
    while (bytes-- > 0) file_.push_back(static_cast<std::uint8_t>(value >> 8 * bytes));
  }

  void put_segment(std::string_view type, Bytes head, Bytes body) {
    const std::size_t size = head.size() + body.size();
    is_png_ ? put_number(size, 4) : put_number(0xFF, 1);
    const std::size_t start = file_.size();
    put(as_bytes(type));
    if (!is_png_) put_number(size + 2, 2);
    put(head);
    put(body);
    if (is_png_) put_number(png_checksum(Bytes(file_).subspan(start)), 4);
  }

  bool is_png_;
  std::vector<std::uint8_t> file_;
};

}  // namespace

std::optional<Bytes> find_segment(Bytes file, std::string_view type) {
  const std::vector<Segment> all = segments_of(file);
  const auto found = std::ranges::find(all, type, &Segment::type);
  return found == all.end() ? std::nullopt : std::optional(found->contents);
}

std::size_t trailing_bytes(Bytes file) {
  const std::vector<Segment> all = segments_of(file);
  if (all.empty() || (all.back().type != kScan && all.back().type != "IEND")) return 0;
  return std::to_address(file.end()) - std::to_address(all.back().whole.end());
}

host::Digest digest_of_picture(Bytes file) {
  SegmentWriter picture(false, 0);
  for (const Segment& segment : segments_of(file)) {
    if (!segment.is_metadata()) picture.put(segment.contents);
  }
  return host::hash<host::Digest>({host::kPictureDomain, std::move(picture).file()});
}

std::vector<std::uint8_t> with_metadata(Bytes file, const Metadata& metadata) {
  const bool is_png = kind_of(file) == Kind::Png;
  SegmentWriter out(is_png, file.size() + 4096);
  out.put(file.first(is_png ? 8 : 2));
  // Some programs know a JPEG file only by its JFIF segment.
  if (!is_png) out.put(as_bytes("\xFF\xE0\0\x10JFIF\0\1\2\0\0\1\0\1\0\0"sv));
  for (bool has_metadata = false; const Segment& segment : segments_of(file)) {
    const std::string_view type = segment.type;
    if (type != "IHDR" && !std::exchange(has_metadata, true)) out.put_metadata(metadata);
    if (!segment.is_metadata() || type == kApp2 || type == "iCCP") {
      out.put(segment.whole);
    }
  }
  return std::move(out).file();
}

std::vector<std::uint8_t> with_sealed_photo(Bytes file, Bytes sealed) {
  const bool is_png = kind_of(file) == Kind::Png;
  SegmentWriter out(is_png, file.size() + carried_bytes(sealed.size()));
  auto copied = file.begin();
  for (const Segment& segment : segments_of(file)) {
    out.put({copied, segment.whole.begin()});
    copied = segment.is_piece() ? segment.whole.end() : segment.whole.begin();
    // A PNG file's come after its picture, which a browser can then show as it loads.
    if (is_png ? segment.type == "IEND" : !segment.is_metadata())
      out.put_pieces(std::exchange(sealed, {}));
  }
  if (!sealed.empty())
    throw Error("the concealed picture is cut short, and cannot hold a sealed photo");
  out.put({copied, file.end()});
  return std::move(out).file();
}

std::size_t carried_bytes(std::size_t sealed_bytes) {
  const std::size_t pieces = (sealed_bytes + kJpegPieceBytes - 1) / kJpegPieceBytes;
  return sealed_bytes + pieces * (4 + kPieceHeadBytes);
}

bool carries_sealed_photo(Bytes file) {
  return std::ranges::any_of(segments_of(file), &Segment::is_piece);
}

std::vector<std::uint8_t> sealed_photo_in(Bytes file, const std::string& name) {
  std::vector<std::uint8_t> sealed;
  bool intact = true;
  for (std::uint32_t number = 0; const Segment& segment : segments_of(file)) {
    if (!segment.is_piece()) continue;
    const Bytes whole = segment.whole;
    intact &= AV_RL32(&segment.contents[kIdentifier.size()]) == number++ &&
              (segment.type == kApp15 ||
               png_checksum(whole.subspan(4, whole.size() - 8)) == AV_RB32(whole.last(4).data()));
    sealed.insert(sealed.end(), segment.contents.begin() + kPieceHeadBytes, segment.contents.end());
  }
  if (intact && !sealed.empty()) return sealed;
  // One changed byte can hide a piece, but not both of these.
  for (const std::string_view trace : {kIdentifier, host::kSealedPhotoMagic}) {
    if (as_text(file).find(trace) == std::string_view::npos) continue;
    throw Refused("its sealed data has been altered or cut short");
  }
  throw Error(name +
              " holds no sealed original. Either faceveil did not write it, or the sealed data has "
              "been stripped, as editors, messengers and upload sites do");
}

}  // namespace faceveil::image
