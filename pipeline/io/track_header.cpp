#include "pipeline/io/track_header.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "host/base/hashing.hpp"
#include "pipeline/io/boxes.hpp"

namespace faceveil::av {
namespace {

bool has_long_times(std::string_view full_box) { return number_at(full_box, 0, 1) == 1; }

std::string_view part(std::string_view bytes, std::size_t offset, std::size_t size) {
  return after(bytes, offset).substr(0, size);
}

void add_item(std::string& description, std::string_view type, std::string_view contents) {
  description += type;
  description += host::as_text(host::bytes_of(static_cast<std::uint32_t>(contents.size())));
  description += contents;
}

// The contents of the descriptor of ISO/IEC 14496-1 at the front; empty if it has another tag.
std::string_view descriptor(std::string_view bytes, std::uint64_t tag) {
  std::size_t size = 0, at = 1;
  for (bool more = true; more && at <= 4; ++at) {
    size = size << 7 | (number_at(bytes, at, 1) & 0x7F);
    more = number_at(bytes, at, 1) >= 0x80;
  }
  return number_at(bytes, 0, 1) == tag ? part(bytes, at, size) : std::string_view();
}

// The kind of codec and its configuration, without the bit rates, which a copy measures anew.
std::string decoder_configuration(std::string_view esds) {
  const std::string_view stream = descriptor(after(esds, 4), 3);
  const std::string_view decoder = descriptor(after(stream, 3), 4);
  return std::string(part(stream, 2, 1))
      .append(part(decoder, 0, 1))
      .append(descriptor(after(decoder, 13), 5));
}

// FFmpeg heeds a box wherever it lies, and the last of two; other players may take the first.
bool has_only_known_boxes(std::string_view parent, std::string_view contents) {
  static const std::map<std::string_view, std::string_view> kChildren = {
      {"trak", "tkhd edts tref mdia udta"},
      {"edts", "elst"},
      {"tref", "chap tmcd cdsc"},
      {"udta", "name kind"},
      {"mdia", "mdhd hdlr elng minf"},
      {"minf", "vmhd smhd sthd nmhd gmhd dinf stbl"},
      {"dinf", "dref"},
      {"stbl", "stsd stts ctts cslg stss stps sdtp stsc stsz stco co64 sgpd sbgp"},
      {"stsd",
       "avcC hvcC av1C esds dOps dfLa dac3 dec3 alac glbl clap pasp colr fiel btrt chan chnl mdcv "
       "clli st3d sv3d"}};
  const auto known = kChildren.find(parent);
  if (known == kChildren.end()) return true;
  std::set<std::uint64_t> seen;
  std::size_t bytes = 0;
  for (const Element& box : elements_in(contents, box_head)) {
    const std::string_view type = contents.substr(bytes + 4, 4);
    bytes += box.head + box.contents.size();
    if (known->second.find(type) % 5 != 0 || known->second.find(type) == std::string_view::npos ||
        !seen.insert(box.id).second ||
        (type != "stsd" && !has_only_known_boxes(type, box.contents))) {
      return false;
    }
  }
  return contents.size() - bytes < 8;
}

// FFmpeg applies what any other box holds to the track before it. The last is one of data.
bool has_only_tracks_until_the_last(const std::vector<Element>& movie) {
  const auto is_track = [](const Element& box) { return box.id == box_id("trak"); };
  const auto rest = std::find_if_not(
      movie.begin() + (movie.empty() ? 0 : 1), movie.end(),
      [&](const Element& box) { return is_track(box) || box.id == box_id("iods"); });
  return std::none_of(rest, movie.end(), is_track) && !movie.empty() &&
         movie.front().id == box_id("mvhd");
}

void describe_entry(const Element& entry, TrackHeader& track) {
  std::string& description = track.description;
  const bool is_video = track.handler == "vide";
  if (!is_video && track.handler != "soun") return;
  // The size of the pictures; or the entry's version, the channels and the rate.
  const std::string_view fields = entry.contents;
  add_item(description, "size",
           is_video ? std::string(part(fields, 24, 4))
                    : std::string(part(fields, 8, 2))
                          .append(part(fields, 16, 2))
                          .append(part(fields, 24, 4)));
  const std::string_view boxes = after(fields, is_video ? 78 : 28);
  track.has_plain_boxes &= has_only_known_boxes("stsd", boxes);
  for (const Element& box : elements_in(boxes, box_head)) {
    for (const std::string_view type :
         {"avcC", "hvcC", "av1C", "dOps", "dfLa", "alac", "glbl", "clap"}) {
      if (box.id == box_id(type)) add_item(description, type, box.contents);
    }
    if (box.id == box_id("esds"))
      add_item(description, "esds", decoder_configuration(box.contents));
    const std::uint64_t across = number_at(box.contents, 0, 4),
                        down = number_at(box.contents, 4, 4);
    if (box.id != box_id("pasp") || across == down) continue;
    const std::uint64_t ratio[] = {across / std::gcd(across, down), down / std::gcd(across, down)};
    add_item(description, "pasp", host::as_text(host::bytes_of(ratio)));
  }
}

// A stretch of no length has no end if the samples are in fragments.
void read_edits(std::string_view elst, double movie_timescale, bool lists_samples,
                TrackHeader& track) {
  const std::size_t width = has_long_times(elst) ? 8 : 4, step = 2 * width + 4;
  double end = 0;
  bool has_shown = false;
  for (std::size_t at = 8; at + step <= elst.size(); at += step) {
    const std::uint64_t duration = number_at(elst, at, width);
    const bool is_pause =
        number_at(elst, at + width, width) == (width == 8 ? UINT64_MAX : UINT32_MAX);
    track.has_plain_edits &= !has_shown && number_at(elst, at + 2 * width, 4) == 0x10000;
    has_shown |= !is_pause;
    end += duration / movie_timescale;
    if (is_pause) track.shown_from = end;
    if (!is_pause && (duration > 0 || lists_samples)) track.shown_until = end;
  }
  track.has_plain_edits &= (has_shown || elst.size() < 8 + step) &&
                           number_at(elst, 4, 4) == after(elst, 8).size() / step;
}

}  // namespace

std::vector<TrackHeader> track_headers(std::string_view moov) {
  const std::string_view movie = box_at(moov, "mvhd");
  const double timescale =
      std::max<std::uint64_t>(number_at(movie, has_long_times(movie) ? 20 : 12, 4), 1);
  std::vector<TrackHeader> tracks;
  std::vector<std::uint64_t> ids, chapters;
  const std::vector<Element> boxes = elements_in(moov, box_head);
  const bool is_plain = has_only_tracks_until_the_last(boxes);
  for (const Element& box : boxes) {
    if (box.id != box_id("trak")) continue;
    TrackHeader& track = tracks.emplace_back();
    const std::string_view head = box_at(box.contents, "tkhd"),
                           listed = box_at(box.contents, "tref/chap");
    ids.push_back(number_at(head, has_long_times(head) ? 20 : 12, 4));
    for (std::size_t at = 0; at < listed.size(); at += 4)
      chapters.push_back(number_at(listed, at, 4));
    track.handler = part(box_at(box.contents, "mdia/hdlr"), 8, 4);
    add_item(track.description, "hdlr", track.handler);
    if (track.handler == "vide") {
      add_item(track.description, "mvhd", part(movie, has_long_times(movie) ? 48 : 36, 36));
      add_item(track.description, "tkhd", part(head, has_long_times(head) ? 52 : 40, 44));
    }
    const std::string_view table = box_at(box.contents, "mdia/minf/stbl"),
                           entries = box_at(table, "stsd");
    const std::vector<Element> listed_entries = elements_in(after(entries, 8), box_head);
    track.has_plain_boxes = is_plain && listed_entries.size() == 1 &&
                            number_at(entries, 4, 4) == 1 &&
                            has_only_known_boxes("trak", box.contents);
    track.entry = part(entries, 12, 4);
    add_item(track.description, "stsd", track.entry);
    if (!listed_entries.empty()) describe_entry(listed_entries.front(), track);
    read_edits(box_at(box.contents, "edts/elst"), timescale,
               number_at(box_at(table, "stts"), 4, 4) > 0, track);
  }
  for (std::size_t index = 0; index < tracks.size(); ++index) {
    tracks[index].lists_chapters =
        tracks[index].entry == "text" && std::ranges::count(chapters, ids[index]) > 0;
  }
  return tracks;
}

}  // namespace faceveil::av
