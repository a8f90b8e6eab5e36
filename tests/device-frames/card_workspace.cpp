#include "tests/device-frames/card_workspace.hpp"

#include <opencv2/core.hpp>

#include "faceveil/recording.hpp"
#include "pipeline/restore/recording_file.hpp"
#include "pipeline/source/reader.hpp"

namespace faceveil::test {

std::string places(const VideoSummary& summary) {
  std::string text;
  for (const StageReport& stage : summary.stages) {
    if (stage.name == "detect" || stage.name == "seal" || stage.name == "open") continue;
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", stage.name, stage.place);
  }
  return text;
}

OnCard::OnCard() {
  capture_ffmpeg_log();
  simt::reset({.memory = kCardMemory});
  mock::reset();
}

void OnCard::TearDown() {
  EXPECT_EQ(simt::counters().live(), 0);
  EXPECT_EQ(mock::counters().live_decoders + mock::counters().live_sessions, 0);
}

void OnCard::make_source(int frames, std::string_view arguments) {
  make_clip(frames, fmt::format("-pix_fmt yuv420p -bf 2 -b_strategy 0 {} in.mp4", arguments));
  write_boxes(frames, kFace);
  options.regions = load_regions(path("boxes.csv"));
}

std::unique_ptr<Engine> OnCard::engine_on(On where) {
  if (where == On::Cpu) return std::make_unique<Engine>(EngineOptions{.backend = Backend::Simd});
  auto engine = std::make_unique<Engine>(EngineOptions{.warn = observer.warn});
  engine->open_gpus();
  return engine;
}

VideoSummary OnCard::encrypt_on(On where, const std::string& input, const std::string& output) {
  return encrypt_video(*engine_on(where), {key.public_key()}, path(input), {path(output), true},
                       options, observer);
}

VideoSummary OnCard::decrypt_on(On where, const std::string& input, const std::string& output,
                                const DecryptOptions& how) {
  return decrypt_video(*engine_on(where), {key}, path(input), {path(output), true}, how, observer);
}

OnCard::Contents OnCard::contents(const std::string& recording) const {
  Engine engine({.backend = Backend::Simd});
  Opener opener(engine, {key});
  RecordingFile file(path(recording), {});
  Contents all;
  while (const av::Packet packet = file.read()) {
    if (packet->stream_index != file.face_track().index) continue;
    const PlainFrame plain = opener.open(av::bytes_of(*packet)).value().wait();
    const FrameInfo& info = all.frames.emplace_back(plain.info());
    all.faces.emplace_back();
    for (std::size_t i = 0; i < info.records.size() * kMaxPlanes; ++i) {
      const auto bytes = plain.plane(i / kMaxPlanes, i % kMaxPlanes);
      all.faces.back().append(bytes.begin(), bytes.end());
    }
  }
  return all;
}

testing::AssertionResult OnCard::shows_masked(const std::string& recording,
                                              const std::string& source) const {
  constexpr double kBlack = 16, kSlack = 4;
  SourceReader shown(path(recording), {}), original(path(source), {});
  Converter converters[2];
  std::optional<double> offset;
  for (const FrameInfo& info : contents(recording).frames) {
    const std::optional<Frame> ours = shown.read(), theirs = original.read();
    auto failure = testing::AssertionFailure() << "frame " << info.index;
    if (!ours || !theirs) return failure << " is missing";
    const double lead = av_q2d(shown.time_base()) * static_cast<double>(ours->time) -
                        av_q2d(original.time_base()) * static_cast<double>(theirs->time);
    if (!offset) offset = lead;
    if (std::abs(lead - *offset) > 1e-3) return failure << " is mistimed";
    const Size size = size_of(*theirs->picture);
    const av::Picture masked = converters[0].convert(*ours->picture, AV_PIX_FMT_YUV420P, size);
    const av::Picture whole = converters[1].convert(*theirs->picture, AV_PIX_FMT_YUV420P, size);
    const cv::Mat luma = plane_view(*masked, 0), expected = plane_view(*whole, 0).clone();
    for (const RecordInfo& record : info.records) {
      const auto [x, y, width, height] = record.rect;
      const cv::Rect face(cv::Rect_<std::uint32_t>(x, y, width, height));
      if (cv::mean(luma(face))[0] > kBlack + kSlack) return failure << " shows a face";
      expected(face) = kBlack;
    }
    if (cv::norm(luma, expected, cv::NORM_L1) > kSlack * luma.size().area()) {
      return failure << " is another picture";
    }
  }
  if (shown.read() || original.read()) return testing::AssertionFailure() << "frames are left over";
  if (!shown.close().damage.empty()) return testing::AssertionFailure() << "it is damaged";
  return testing::AssertionSuccess();
}

}  // namespace faceveil::test
