#include "faceveil/video.hpp"
#include "host/recording/sequence.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/restore/pairing.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/restore/recording_file.hpp"
#include "pipeline/run/progress_counter.hpp"

namespace faceveil {

VideoSummary inspect_video(const std::filesystem::path& input,
                           const std::function<void(const Region&)>& each_face) {
  return naming_file(input, [&] {
    if (image::kind_of_file(input)) return inspect_photo(input, each_face);
    RecordingFile recording(input);
    const AVStream& track = recording.face_track();
    const Observer nobody;
    ProgressCounter progress(nobody, 0);
    host::Sequence sequence;
    Scheme scheme = Scheme::NewHope1024;  // until a packet tells
    while (const av::Packet packet = recording.read()) {
      if (packet->stream_index != track.index) continue;
      const PacketInfo info = parse_packet(av::bytes_of(*packet));
      if (!sequence.add(info)) continue;
      if (av_compare_ts(packet->pts, track.time_base, -1, kPairingTolerance) < 0)
        continue;  // cut off
      scheme = info.scheme;
      progress.count(info.frame, info.last, packet->duration * av_q2d(track.time_base), 0);
      if (!each_face) continue;
      for (const RecordInfo& record : info.frame.records)
        each_face(upright_region(info.frame, record));
    }
    return recording.conclude(progress.summary(), scheme);
  });
}

}  // namespace faceveil
