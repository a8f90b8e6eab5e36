#include "pipeline/measure/memory_stream.hpp"

#include <utility>

#include "faceveil/error.hpp"
#include "pipeline/detect/face_finder.hpp"
#include "pipeline/run/progress_counter.hpp"
#include "pipeline/run/stages.hpp"
#include "pipeline/seal/concealer.hpp"

namespace faceveil {

VideoSummary seal_stream(Engine& engine, const PublicKey& recipient, const MemoryStream& stream,
                         const DetectionOptions& detection,
                         const std::function<void(std::span<const std::uint8_t>)>& each_packet) {
  if (stream.pictures.empty() || !(stream.frames_per_second > 0)) {
    throw UsageError("a stream needs pictures and a frame rate");
  }
  const Observer nobody;
  const double tick = 1 / stream.frames_per_second;
  const DetectorChoice choice = choose_detector(detection, nobody);
  const std::unique_ptr<FaceFinder> finder =
      make_face_finder(engine, choice, detection, {.tick = tick}, nobody);
  Sealer sealer(engine, recipient);
  ProgressCounter progress(nobody, stream.frames);
  std::uint64_t bytes = 0;

  Stages stages;
  Queue<SealedFrame> sealing(stages, kFramesInFlight);
  const auto find = [&] {
    const FaceFinder::Emit emit = [&](const Frame& frame) {
      sealing.push(sealer.seal(copy_faces(sealer, frame)));
    };
    for (std::uint64_t index = 0; index < stream.frames; ++index) {
      const AVFrame* picture = stream.pictures[index % stream.pictures.size()].get();
      finder->add({.picture = av::Picture(av::allocated(av_frame_clone(picture))),
                   .index = index,
                   .time = static_cast<std::int64_t>(index),
                   .duration = 1,
                   .last = index + 1 == stream.frames},
                  emit);
    }
    sealing.close();
  };
  const auto deliver = [&] {
    while (std::optional<SealedFrame> sealed = sealing.pop()) {
      const bool last = sealed->info().index + 1 == stream.frames;
      const std::span<const std::uint8_t> packet = sealed->packet({.last = last});
      each_packet(packet);
      bytes += packet.size();
      progress.count(sealed->info(), last, tick, bytes);
    }
  };
  stages.run({find, deliver});

  VideoSummary summary = progress.summary();
  summary.scheme = recipient.scheme();
  summary.bytes = bytes;
  summary.detector = choice.detector;
  summary.lost_tracks = finder->lost_tracks();
  return summary;
}

}  // namespace faceveil
