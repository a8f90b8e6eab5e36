// A run of the detector and the tracker alone.
#include "faceveil/photo_options.hpp"
#include "faceveil/video.hpp"
#include "pipeline/detect/still.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/run/progress_counter.hpp"
#include "pipeline/seal/concealer.hpp"
#include "pipeline/source/reader.hpp"

namespace faceveil {

VideoSummary detect_video(Engine& engine, const std::filesystem::path& input,
                          const DetectionOptions& options,
                          const std::function<void(const Region&)>& each_face,
                          const Observer& observer) {
  const DetectorChoice choice = choose_detector(options, observer);
  if (is_photo_name(input) && image::kind_of_file(input)) {
    const std::vector<std::uint8_t> file = image::read_picture_file(input);
    if (const image::Image photo(file, input); !photo.is_animation()) {
      Frame frame{photo.decode(image::Image::Depth::Eight)};
      frame.faces =
          find_faces_in_still(engine, choice, options, photo, *frame.picture, 1, observer);
      const FrameInfo info = layout_of(frame);
      std::ranges::for_each(upright_regions(info), each_face);
      ProgressCounter progress(observer, 1);
      progress.count(info, true, 0, 0);
      VideoSummary summary = progress.summary();
      summary.detector = choice.detector;
      return summary;
    }
  }
  Card card(engine, observer);
  SourceReader reader(input, {.threads = engine.threads(),
                              .stop = observer.stop,
                              .observer = &observer,
                              .card = &card,
                              .searched_on_card = choice.detector == Detector::YuNet});
  const double tick = av_q2d(reader.time_base());
  const auto finder = make_face_finder(engine, choice, options, {.tick = tick}, observer);
  ProgressCounter progress(observer, 0);
  while (std::optional<Frame> next = reader.read()) {
    finder->add(std::move(*next), [&](const Frame& frame) {
      FrameInfo info = layout_of(frame);
      info.index = frame.index;
      progress.count(info, frame.last, tick * static_cast<double>(frame.duration), 0);
      for (const RecordInfo& record : info.records) each_face(upright_region(info, record));
    });
  }
  VideoSummary summary = progress.summary();
  summary.shortfall = reader.close().damage;
  summary.detector = choice.detector;
  return summary;
}

}  // namespace faceveil
