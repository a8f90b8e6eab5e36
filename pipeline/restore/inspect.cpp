#include "pipeline/restore/inspect.hpp"

#include "host/recording/sequence.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/restore/pairing.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/run/progress_counter.hpp"

namespace faceveil {

VideoSummary survey(RecordingFile& recording, const Observer& observer,
                    const std::function<void(const AVPacket&)>& each_packet,
                    const std::function<void(const Region&)>& each_face) {
  const AVStream& track = recording.face_track();
  ProgressCounter progress(observer, recording.expected_frames());
  host::Sequence sequence;
  Scheme scheme = Scheme::NewHope1024;  // until a packet tells
  while (const av::Packet packet = recording.read()) {
    av::throw_if_stopped(observer.stop);
    if (each_packet) each_packet(*packet);
    if (packet->stream_index != track.index) continue;
    const PacketInfo info = parse_packet(av::bytes_of(*packet));
    if (!sequence.add(info) || is_cut_off(packet->pts, track.time_base)) continue;
    scheme = info.scheme;
    progress.count(info.frame, info.last, packet->duration * av_q2d(track.time_base), 0);
    if (each_face) std::ranges::for_each(upright_regions(info.frame), each_face);
  }
  return recording.conclude(progress.summary(), scheme);
}

VideoSummary inspect_video(const std::filesystem::path& input,
                           const std::function<void(const Region&)>& each_face) {
  return naming_file(input, [&] {
    if (image::kind_of_file(input)) return inspect_photo(input, each_face);
    RecordingFile recording(input);
    return survey(recording, {}, {}, each_face);
  });
}

}  // namespace faceveil
