#include "apps/bench/video_work.hpp"

#include <algorithm>
#include <map>
#include <opencv2/objdetect.hpp>

#include "faceveil/error.hpp"
#include "faceveil/recording.hpp"
#include "pipeline/io/muxer.hpp"
#include "pipeline/measure/memory_stream.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/source/reader.hpp"

namespace faceveil::bench {
namespace {

// Whether the frame has faces, and they are the picture's own pixels.
bool shows(const PlainFrame& frame, const AVFrame& picture) {
  const std::vector<RecordInfo>& records = frame.info().records;
  for (std::size_t record = 0; record < records.size(); ++record) {
    std::vector<std::uint8_t> luma(records[record].plane_bytes[0]);
    read_plane(picture, records[record].rect, 0, luma);
    if (!std::ranges::equal(luma, frame.plane(record, 0))) return false;
  }
  return !records.empty();
}

class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "faceveil-bench-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw Error("cannot make the folder " + path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path operator/(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

// In H.264, as encrypt_video codes it on the CPU.
void write_at_1080p(const std::filesystem::path& clip, const std::filesystem::path& path,
                    int threads) {
  SourceReader reader(clip, {.threads = threads});
  const AVOutputFormat* mp4 = av_guess_format("mp4", nullptr, nullptr);
  const Observer nobody;
  OutputFile file({path}, {});
  av::Extras none;
  Converter converter;
  std::optional<av::Encoder> encoder;
  std::optional<av::Muxer> muxer;
  const auto write = [&](std::vector<av::Packet> packets) {
    for (av::Packet& packet : packets) muxer->write_picture(std::move(packet));
  };
  while (std::optional<Frame> frame = reader.read()) {
    frame->picture = converter.convert(*frame->picture, AV_PIX_FMT_YUV420P, {1920, 1080});
    if (!encoder) {
      encoder.emplace(av::EncoderSetup{{}, mp4, reader.time_base(), reader.frame_rate(), threads},
                      *frame, nobody);
      muxer.emplace(file, av::MuxerSetup{mp4}, *encoder, none);
    }
    write(encoder->encode(*frame));
  }
  write(encoder->finish());
  muxer->finish();
  file.commit(Completion::Whole);
}

}  // namespace

Measurement run_whole_video(Engine& engine, const Settings& settings) {
  capture_ffmpeg_log();
  const ScratchFolder folder;
  write_at_1080p(settings.data / "astronaut.mp4", folder / "in.mp4", engine.threads());
  const SecretKey key = SecretKey::generate(Scheme::NewHope1024);
  VideoSummary done;
  std::map<std::string, std::vector<double>> samples;
  const Trial whole = clocked(1, [&] {
    done = encrypt_video(engine, {key.public_key()}, folder / "in.mp4", {folder / "out.mp4", true});
    for (const StageReport& stage : done.stages) samples[stage.name].push_back(stage.seconds);
  });
  Measurement result = {.time = measure({whole}, settings.seconds)[0]};
  const VideoSummary opened = verify_video(engine, {key}, folder / "out.mp4");
  if (!opened.extent.complete() || opened.frames_with_faces != done.extent.frames) {
    throw Error("a face or a frame was lost");
  }
  const auto frames = static_cast<double>(done.extent.frames);
  result.time.median /= frames;
  for (const StageReport& stage : done.stages) {
    result.stages.push_back(
        {stage.name, stage.place, summarise(samples[stage.name]).median / frames});
  }
  return result;
}

Trial opencv_cascade(const HaarScene& scene, const std::vector<host::haar::Group>& expected,
                     int threads) {
  cv::setNumThreads(threads);
  const auto cascade = std::make_shared<cv::CascadeClassifier>(FACEVEIL_BENCH_CASCADE);
  if (cascade->empty()) throw Error("cannot read " FACEVEIL_BENCH_CASCADE);
  const cv::Mat frame = cv::Mat(scene.grey, true).reshape(1, HaarScene::kHeight);
  return clocked(1, [=] {
    std::vector<cv::Rect> found;
    cascade->detectMultiScale(frame, found, kScaleFactor, kNeighbours, 0,
                              {kSmallestFace, kSmallestFace});
    const auto was_found = [&](const host::haar::Group& face) {
      const cv::Rect ours(face.box.x, face.box.y, face.box.width, face.box.height);
      return std::ranges::any_of(found, [&](const cv::Rect& theirs) {
        return (ours & theirs).area() >= 0.9 * (ours | theirs).area();
      });
    };
    if (found.size() != expected.size() || !std::ranges::all_of(expected, was_found)) {
      throw Error("OpenCV's cascade and ours find different faces");
    }
  });
}

Trial sealed_stream(Engine& engine, const std::filesystem::path& clip) {
  const auto pictures = std::make_shared<std::vector<av::Picture>>();
  SourceReader reader(clip, {.threads = engine.threads()});
  Converter converter;
  while (const std::optional<Frame> frame = reader.read()) {
    pictures->push_back(converter.convert(*frame->picture, AV_PIX_FMT_YUV420P, {1920, 1080}));
  }
  const SecretKey key = SecretKey::generate(Scheme::NewHope1024);
  const auto run = [&engine, pictures, key](const auto& each_packet) {
    (void)seal_stream(engine, key.public_key(), {*pictures, pictures->size()},
                      {.detector = Detector::Haar, .min_face = 36}, each_packet);
  };

  Opener opener(engine, {key});
  run([&](std::span<const std::uint8_t> packet) {
    const PlainFrame frame = opener.open(packet).value().wait();
    if (!shows(frame, *pictures->at(frame.info().index))) throw Error("a face was lost");
  });
  if (!opener.extent().complete()) throw Error("a frame was lost");
  return clocked(static_cast<double>(pictures->size()),
                 [run] { run([](std::span<const std::uint8_t> /*packet*/) {}); });
}

}  // namespace faceveil::bench
