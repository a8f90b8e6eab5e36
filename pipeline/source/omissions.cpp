#include "pipeline/source/omissions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/printable.hpp"
#include "host/base/csv.hpp"

namespace faceveil {
namespace {

constexpr std::size_t kMostOmissions = 200, kLongestTagName = 60;

bool describes_the_coding(std::string_view tag) {
  constexpr std::string_view kTags[] = {"major_brand",      "minor_version",   "compatible_brands",
                                        "encoder",          "handler_name",    "vendor_id",
                                        "duration",         "alpha_mode",      "bps",
                                        "number_of_frames", "rotate",          "stereo_mode",
                                        "variant_bitrate",  "number_of_bytes", "software"};
  if (tag.ends_with("-eng")) tag.remove_suffix(4);
  return tag.starts_with("_statistics_") || std::ranges::count(kTags, tag) > 0;
}

bool is_accounted_for(AVPacketSideDataType type) {
  constexpr AVPacketSideDataType kCoding[] = {
      AV_PKT_DATA_DISPLAYMATRIX,  AV_PKT_DATA_PALETTE,        AV_PKT_DATA_NEW_EXTRADATA,
      AV_PKT_DATA_PARAM_CHANGE,   AV_PKT_DATA_CPB_PROPERTIES, AV_PKT_DATA_MPEGTS_STREAM_ID,
      AV_PKT_DATA_A53_CC,         AV_PKT_DATA_PRFT,           AV_PKT_DATA_AUDIO_SERVICE_TYPE,
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 10, 100)
      AV_PKT_DATA_FRAME_CROPPING,
#endif
  };
  return std::ranges::count(kCoding, type) > 0 ||
         std::ranges::count(av::kDescriptions, type, &av::SideDataType::of_stream) > 0;
}

bool is_accounted_for(const AVFrameSideData& data) {
  const std::string_view bytes(reinterpret_cast<const char*>(data.data), data.size);
  // An encoder's own list of its settings, after a UUID.
  if (data.type == AV_FRAME_DATA_SEI_UNREGISTERED && bytes.size() > 16) {
    const std::string_view text = bytes.substr(16);
    return text.starts_with("x264 ") || text.starts_with("x265 ") || text.starts_with("Lavc");
  }
  constexpr AVFrameSideDataType kCoding[] = {AV_FRAME_DATA_DISPLAYMATRIX, AV_FRAME_DATA_PANSCAN,
                                             AV_FRAME_DATA_GOP_TIMECODE,
                                             AV_FRAME_DATA_S12M_TIMECODE, AV_FRAME_DATA_A53_CC};
  return std::ranges::count(kCoding, data.type) > 0 ||
         std::ranges::count(av::kDescriptions, data.type, &av::SideDataType::of_frame) > 0;
}

std::string side_data_name(const char* name) {
  return name != nullptr ? name : "unknown side data";
}

}  // namespace

void Omissions::add(std::string what) {
  if (all_.size() >= kMostOmissions) what = "and more";
  if (std::ranges::count(all_, what) == 0) all_.push_back(std::move(what));
}

void Omissions::add_tags(const AVDictionary* tags, const av::Tags& kept, const std::string& whose) {
  for (const AVDictionaryEntry* entry = nullptr;
       (entry = av_dict_get(tags, "", entry, AV_DICT_IGNORE_SUFFIX)) != nullptr;) {
    const std::string name = host::lower_case(entry->key), value = entry->value;
    // The same may be kept under another name, as a location is, or for the whole file.
    const bool is_kept =
        std::ranges::any_of(kept, [&](const auto& each) { return each.second == value; });
    if (value.empty() || is_kept || describes_the_coding(name)) continue;
    add(fmt::format("the tag {}{}", printable(name.substr(0, kLongestTagName)), whose));
  }
}

void Omissions::add_file(const av::Demuxer& input, const av::Extras& kept) {
  for (const std::string& stream : kept.dropped_streams) add(stream);
  add_tags(input.context().metadata, kept.tags, "");
  for (const AVStream* stream : input.streams()) {
    const av::Track* track = kept.track_of(*stream);
    if (track == nullptr && stream != &input.video()) continue;
    av::Tags tags = kept.tags;
    tags["language"] = track != nullptr ? track->tags.at("language") : "und";
    add_tags(stream->metadata, tags, fmt::format(" of stream {}", stream->index));
    for (const AVPacketSideData& data : av::all_side_data(*stream)) {
      if (!is_accounted_for(data.type)) add(side_data_name(av_packet_side_data_name(data.type)));
    }
  }
  if (const image::AsVideo* picture = input.picture_file()) {
    for (std::string& what : picture->other_contents()) add(std::move(what));
  }
}

void Omissions::add(const AVPacket& packet) {
  for (const AVPacketSideData& data : std::span(packet.side_data, packet.side_data_elems)) {
    // WebM keeps its alpha so, and other things under other numbers.
    const bool is_alpha =
        data.type == AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL && data.size >= 8 && data.data[7] == 1;
    if (is_alpha || is_accounted_for(data.type) || !packet_kinds_.insert(data.type).second)
      continue;
    add(side_data_name(av_packet_side_data_name(data.type)));
  }
}

void Omissions::add(const AVFrame& picture) {
  for (const AVFrameSideData* data : std::span(picture.side_data, picture.nb_side_data)) {
    has_captions_ |= data->type == AV_FRAME_DATA_A53_CC;
    if (is_accounted_for(*data) || !picture_kinds_.insert(data->type).second) continue;
    add(side_data_name(av_frame_side_data_name(data->type)));
  }
  add_tags(picture.metadata, {{"timecode", av::tag(picture.metadata, "timecode")}},
           " of its frames");
}

}  // namespace faceveil
