#include "pipeline/io/mp4_index.hpp"

#include <algorithm>
#include <utility>

namespace faceveil::av {

std::int64_t duration_from_index(AVStream& stream, std::int64_t end, const AVPacket& packet) {
  const int index = av_index_search_timestamp(&stream, packet.dts, AVSEEK_FLAG_ANY);
  if (index < 0) return 1;
  const AVIndexEntry* next = avformat_index_get_entry(&stream, index + 1);
  return std::max<std::int64_t>(av_sat_sub64(next != nullptr ? next->timestamp : end, packet.dts),
                                1);
}

bool LargeSamples::shorten_next(AVFormatContext& context) {
  if (context.pb == nullptr) return false;
  position_ = avio_tell(context.pb);
  for (AVStream* stream : std::span(context.streams, context.nb_streams)) {
    for (int index = 0; index < avformat_index_get_entries_count(stream); ++index) {
      auto& entry = const_cast<AVIndexEntry&>(*avformat_index_get_entry(stream, index));
      if (entry.size >= 0 || entry.pos != position_) continue;
      rest_ = sample_size(entry) - 1;
      entry.size = 1;
      return true;
    }
  }
  return false;
}

void LargeSamples::complete(AVIOContext& bytes, AVPacket& packet) {
  if (rest_ == 0 || packet.pos != position_) return;
  const int rest = std::exchange(rest_, 0);
  // All at once: av_append_packet would grow it step by step, and copy it each time.
  if (av_grow_packet(&packet, rest) < 0) throw std::bad_alloc();
  const int count = avio_read(&bytes, packet.data + 1, rest);
  if (count == rest) return;
  av_shrink_packet(&packet, 1 + std::max(count, 0));
  packet.flags |= AV_PKT_FLAG_CORRUPT;
}

}  // namespace faceveil::av
