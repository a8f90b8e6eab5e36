#include "pipeline/io/container_header.hpp"

#include <algorithm>

#include "pipeline/io/boxes.hpp"
#include "pipeline/io/track_header.hpp"

namespace faceveil::av {
namespace {

constexpr std::uint64_t kMaxMovieBytes = 256 << 20;
constexpr std::uint64_t kRewindableBytes = 32'000;  // a stream's buffer keeps so many

constexpr std::size_t kLongestHead = 16;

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

std::optional<Crop> crop_of_entry(std::string_view entry) {
  constexpr std::size_t kFixedFields = 78;
  const int width = static_cast<int>(number_at(entry, 24, 2)),
            height = static_cast<int>(number_at(entry, 26, 2));
  const auto shown = clean_aperture(box_at(after(entry, kFixedFields), "clap"), width, height);
  return shown ? std::optional(Crop{width, height, *shown}) : std::nullopt;
}

std::optional<Crop> pixel_crop(std::string_view video) {
  const auto value = [&](std::uint64_t id) -> double {
    const std::string_view bytes = child(video, id, ebml_head);
    return number_at(bytes, 0, bytes.size());
  };
  const double width = value(0xB0), height = value(0xBA), left = value(0x54CC), top = value(0x54BB);
  const std::optional<Rect> shown = part_within(
      width, height, left, top, width - left - value(0x54DD), height - top - value(0x54AA));
  if (!shown) return std::nullopt;
  Crop crop{static_cast<int>(width), static_cast<int>(height), *shown};
  // The size on the screen is that of the cropped picture, but most tools leave the whole one's.
  const double wide = value(0x54B0), high = value(0x54BA);
  if (wide > 0 && high > 0 && wide * height != high * width) {
    crop.pixel_aspect = av_d2q(wide * shown->height / (high * shown->width), 1000);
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
  ContainerHeader header{.tracks = track_headers(moov),
                         .has_unknown_duration = is_all_ones_duration(box_at(moov, "mvhd"))};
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
    if (const auto crop = entries.empty() ? std::nullopt : crop_of_entry(entries[0].contents)) {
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
