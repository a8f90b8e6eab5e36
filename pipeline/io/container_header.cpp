#include "pipeline/io/container_header.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace faceveil::av {
namespace {

constexpr std::uint64_t kMaxMovieBytes = 256 << 20;
constexpr std::uint64_t kRewindableBytes = 32'000;  // a stream's buffer keeps so many

// Big-endian; 0 where the bytes have ended.
std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  if (offset + size > bytes.size()) return 0;
  for (const unsigned char byte : bytes.substr(offset, size)) value = value << 8 | byte;
  return value;
}

// A box of MP4, or an element of Matroska.
struct Element {
  std::uint64_t id = 0, head = 0, size = 0;  // the size is that of its contents
  std::string_view contents;
};

constexpr std::size_t kLongestHead = 16;
using HeadReader = std::optional<Element> (*)(std::string_view);

std::optional<Element> box_head(std::string_view bytes) {
  const bool is_long = number_at(bytes, 0, 4) == 1;
  const std::uint64_t size = is_long ? number_at(bytes, 8, 8) : number_at(bytes, 0, 4);
  const std::uint64_t head = is_long ? 16 : 8;
  if (bytes.size() < head || size < head) return std::nullopt;
  return Element{number_at(bytes, 4, 4), head, size - head};
}

std::optional<Element> ebml_head(std::string_view bytes) {
  const auto length_at = [&](std::size_t offset) -> std::size_t {
    return std::countl_zero(static_cast<std::uint8_t>(number_at(bytes, offset, 1))) + 1;
  };
  const std::size_t id = length_at(0), size = length_at(id);
  if (id > 4 || size > 8 || id + size > bytes.size()) return std::nullopt;
  return Element{number_at(bytes, 0, id), id + size,
                 number_at(bytes, id, size) & ((std::uint64_t{1} << 7 * size) - 1)};
}

std::vector<Element> elements_in(std::string_view bytes, HeadReader read_head) {
  std::vector<Element> all;
  while (std::optional<Element> element = read_head(bytes)) {
    element->contents = bytes.substr(element->head, element->size);
    bytes.remove_prefix(element->head + element->contents.size());
    all.push_back(*element);
  }
  return all;
}

// The contents of the first with that id; empty if there is none.
std::string_view child(std::string_view bytes, std::uint64_t id, HeadReader read_head) {
  const std::vector<Element> all = elements_in(bytes, read_head);
  const auto found = std::ranges::find(all, id, &Element::id);
  return found == all.end() ? std::string_view() : found->contents;
}

std::uint64_t box_id(std::string_view type) { return number_at(type, 0, 4); }

// Follows a path such as "mdia/hdlr".
std::string_view box_at(std::string_view bytes, std::string_view path) {
  for (std::size_t at = 0; at < path.size(); at += 5) {
    bytes = child(bytes, box_id(path.substr(at)), box_head);
  }
  return bytes;
}

std::string_view after(std::string_view bytes, std::size_t count) {
  return bytes.substr(std::min(count, bytes.size()));
}

// Walks the top level of a file up to the element `id`, whose contents it reads. It enters
// `parent`.
std::string seek_element(AVIOContext& source, std::uint64_t id, std::uint64_t parent,
                         HeadReader read_head, std::int64_t& position) {
  const std::uint64_t end =
      source.seekable != 0 ? std::max<std::int64_t>(avio_size(&source), 0) : kRewindableBytes;
  for (position = 0; position + kLongestHead <= end;) {
    if (avio_seek(&source, position, SEEK_SET) < 0) break;
    const std::optional<Element> element = read_head(take(source, kLongestHead));
    if (!element) break;
    position += element->head;
    if (element->id == parent) continue;
    if (element->size > end - position) break;
    if (element->id == id && element->size <= kMaxMovieBytes) {
      avio_seek(&source, position, SEEK_SET);
      return take(source, static_cast<int>(element->size));
    }
    position += element->size;
  }
  return {};
}

std::optional<Crop> crop_within(double width, double height, double left, double top,
                                double shown_width, double shown_height) {
  const double x = std::max(std::round(left), 0.0), y = std::max(std::round(top), 0.0);
  const double w = std::min(std::round(shown_width), width - x);
  const double h = std::min(std::round(shown_height), height - y);
  if (!(w >= 1 && h >= 1 && std::max(width, height) < 65536) || (w == width && h == height)) {
    return std::nullopt;
  }
  const auto whole = [](double value) { return static_cast<std::uint32_t>(value); };
  return Crop{
      static_cast<int>(width), static_cast<int>(height), {whole(x), whole(y), whole(w), whole(h)}};
}

std::optional<Crop> clean_aperture(std::string_view entry) {
  constexpr std::size_t kFixedFields = 78;
  const std::string_view clap = box_at(after(entry, kFixedFields), "clap");
  const auto fraction = [&](std::size_t index) {
    const double below = number_at(clap, 8 * index + 4, 4);
    return below == 0 ? 0 : static_cast<std::int32_t>(number_at(clap, 8 * index, 4)) / below;
  };
  const double width = number_at(entry, 24, 2), height = number_at(entry, 26, 2);
  return crop_within(width, height, (width - fraction(0)) / 2 + fraction(2),
                     (height - fraction(1)) / 2 + fraction(3), fraction(0), fraction(1));
}

std::optional<Crop> pixel_crop(std::string_view video) {
  const auto value = [&](std::uint64_t id) -> double {
    const std::string_view bytes = child(video, id, ebml_head);
    return number_at(bytes, 0, bytes.size());
  };
  const double width = value(0xB0), height = value(0xBA), left = value(0x54CC), top = value(0x54BB);
  std::optional<Crop> crop = crop_within(width, height, left, top, width - left - value(0x54DD),
                                         height - top - value(0x54AA));
  // The size on the screen is that of the cropped picture, but most tools leave the whole one's.
  const double wide = value(0x54B0), high = value(0x54BA);
  if (crop && wide > 0 && high > 0 && wide * height != high * width) {
    crop->pixel_aspect = av_d2q(wide * crop->shown.height / (high * crop->shown.width), 1000);
  }
  return crop;
}

ContainerHeader of_matroska_tracks(std::string_view tracks) {
  ContainerHeader header;
  for (int place = 0; const Element& track : elements_in(tracks, ebml_head)) {
    if (track.id != 0xAE || !child(track.contents, 0x83, ebml_head).ends_with('\1')) continue;
    if (const auto crop = pixel_crop(child(track.contents, 0xE0, ebml_head))) {
      header.crops[place] = *crop;
    }
    ++place;
  }
  return header;
}

// Of a movie's header or a track's.
bool is_all_ones_duration(std::string_view box) {
  const bool is_long = number_at(box, 0, 1) == 1;
  const std::uint64_t duration = is_long ? number_at(box, 24, 8) : number_at(box, 16, 4);
  return duration == UINT32_MAX || duration == UINT64_MAX;
}

// The true size of a sample is in the pcmC box. FFmpeg 5 takes the entry's, which is often just 16,
// and knows floats only by QuickTime's names.
void correct_pcm(const Element& entry, std::int64_t position, Corrections& corrections) {
  constexpr std::size_t kFixedFields = 28, kSampleSize = 19;
  const bool is_float = entry.id == box_id("fpcm");
  if (!is_float && entry.id != box_id("ipcm")) return;
  const std::uint64_t bits = number_at(box_at(after(entry.contents, kFixedFields), "pcmC"), 5, 1);
  if (bits == 0) return;
  if (bits != number_at(entry.contents, kSampleSize, 1)) corrections[position + kSampleSize] = bits;
  if (!is_float) return;
  for (int index = 0; index < 4; ++index) {
    corrections[position - 4 + index] = (bits == 64 ? "fl64" : "fl32")[index];
  }
}

}  // namespace

ContainerHeader ContainerHeader::of_movie(std::string_view moov, std::int64_t position) {
  ContainerHeader header{.has_unknown_duration = is_all_ones_duration(box_at(moov, "mvhd"))};
  for (int place = 0; const Element& track : elements_in(moov, box_head)) {
    if (track.id != box_id("trak")) continue;
    const std::string_view media = box_at(track.contents, "mdia");
    header.has_unknown_duration |= is_all_ones_duration(box_at(media, "mdhd"));
    const bool is_video = after(box_at(media, "hdlr"), 8).starts_with("vide");
    const auto entries = elements_in(after(box_at(media, "minf/stbl/stsd"), 8), box_head);
    for (const Element& entry : entries) {
      correct_pcm(entry, position + (entry.contents.data() - moov.data()), header.corrections);
    }
    if (!is_video) continue;
    if (const auto crop = entries.empty() ? std::nullopt : clean_aperture(entries[0].contents)) {
      header.crops[place] = *crop;
    }
    ++place;
  }
  return header;
}

ContainerHeader ContainerHeader::read(AVIOContext& source) {
  constexpr std::uint64_t kSegment = 0x18538067, kTracks = 0x1654AE6B;
  const std::string start = peek(source, 8);
  const std::string_view type = after(start, 4);
  ContainerHeader header;
  std::int64_t position = 0;
  if (start.starts_with("\x1A\x45\xDF\xA3")) {
    header = of_matroska_tracks(seek_element(source, kTracks, kSegment, ebml_head, position));
  } else if (source.seekable != 0 && (type == "ftyp" || type == "moov" || type == "mdat" ||
                                      type == "wide" || type == "free" || type == "skip")) {
    const std::string moov = seek_element(source, box_id("moov"), UINT64_MAX, box_head, position);
    header = of_movie(moov, position);
  } else {
    return header;
  }
  check(static_cast<int>(avio_seek(&source, 0, SEEK_SET)), "cannot read ahead");
  return header;
}

CorrectedBytes::CorrectedBytes(AVIOContext& source, Corrections corrections)
    : source_(source),
      corrections_(std::move(corrections)),
      context_(reading_context(this, [](void* opaque, std::uint8_t* buffer, int size) {
        const auto& self = *static_cast<CorrectedBytes*>(opaque);
        const std::int64_t start = avio_tell(&self.source_);
        const int count = avio_read(&self.source_, buffer, size);
        for (const auto& [position, byte] : self.corrections_) {
          if (position >= start && position < start + count) buffer[position - start] = byte;
        }
        return count == 0 ? AVERROR_EOF : count;
      })) {
  context_->seekable = source.seekable;
  context_->seek = [](void* opaque, std::int64_t offset, int whence) {
    AVIOContext* bytes = &static_cast<CorrectedBytes*>(opaque)->source_;
    return whence == AVSEEK_SIZE ? avio_size(bytes) : avio_seek(bytes, offset, whence);
  };
}

}  // namespace faceveil::av
