// Whole videos through the CUDA source, on the stand-in.
#include "faceveil/video.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "simt/control.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

constexpr std::size_t kLittleMemory = 2'500'000;

class VideoOnGpu : public Workspace {
 protected:
  void make_source(int frames, std::string_view rect) {
    make_clip(frames, "-pix_fmt yuv420p in.mp4");
    write_boxes(frames, rect);
  }

  // `settings` are words such as SEED=2.
  Outcome on_simt(const std::vector<std::string>& settings, std::string_view arguments) const {
    std::vector<std::string> command = {"env",
                                        fmt::format("FACEVEIL_SIMT_MEMORY={}", kLittleMemory)};
    for (const std::string& setting : settings) command.push_back("FACEVEIL_SIMT_" + setting);
    command.emplace_back(FACEVEIL_PROGRAM);
    return run(command, arguments);
  }

  const std::string encrypt =
      "encrypt in.mp4 -r k.pub -o veiled.mp4 --detector none --regions boxes.csv --lossless "
      "--force --json ";
  const std::string decrypt = "decrypt veiled.mp4 -i k.key -o out.mkv --lossless --force --json ";
};

TEST_F(VideoOnGpu, RoundTripsUnderEverySchedule) {
  make_source(10, "8,8,40,32");
  const std::vector<std::string> source = frame_hashes("in.mp4");
  for (int seed = 1; seed <= 4; ++seed) {
    const std::vector settings = {fmt::format("SEED={}", seed),
                                  fmt::format("DEVICES={}", seed > 2 ? 2 : 1)};
    const std::string mask = seed % 2 == 0 ? "solid" : "noise";
    ASSERT_THAT(on_simt(settings, fmt::format("{} --backend cuda --mask {}", encrypt, mask)),
                Succeeds());
    EXPECT_THAT(faceveil("verify veiled.mp4 -i k.key --backend simd"), Succeeds());
    const Outcome restored = on_simt(settings, decrypt + "--backend cuda");
    ASSERT_THAT(restored, Succeeds());
    EXPECT_EQ(nlohmann::json::parse(restored.out).at("backend"), "cuda");
    EXPECT_EQ(frame_hashes("out.mkv"), source) << "seed " << seed;
  }
}

TEST_F(VideoOnGpu, ACrashInMidStreamIsNamedOnceAndLosesNoFrame) {
  make_source(20, "8,8,8,8");
  const std::vector<std::string> crash = {"FAIL_CALL=180", "STICKY=1"};
  for (const std::string& command : {encrypt, decrypt}) {
    const Outcome outcome = on_simt(crash, command + "--device 0");
    ASSERT_THAT(outcome, ExitsWith(0, "the CPU carries on"));
    EXPECT_EQ(outcome.err.find("GPU failed"), outcome.err.rfind("GPU failed"));
    EXPECT_EQ(nlohmann::json::parse(outcome.out).at("backend"), "simd");
  }
  EXPECT_EQ(frame_hashes("out.mkv"), frame_hashes("in.mp4"));

  std::filesystem::remove(path("veiled.mp4"));
  const std::set<std::string> before = files();
  EXPECT_THAT(on_simt(crash, encrypt + "--backend cuda"), ExitsWith(1, "the GPU failed"));
  EXPECT_EQ(files(), before);
}

// Any call of the driver would fail, and be reported.
TEST_F(VideoOnGpu, ACommandThatNeedsNoGpuOpensNone) {
  make_source(2, "8,8,8,8");
  for (const std::string& command : {encrypt, decrypt, std::string("verify veiled.mp4 -i k.key")}) {
    const Outcome outcome = on_simt({"FAIL_CALL=1"}, command);
    EXPECT_THAT(outcome, Succeeds());
    EXPECT_THAT(outcome.err, testing::Not(HasSubstr("using the CPU")));
  }
  EXPECT_THAT(on_simt({"FAIL_CALL=1"}, "encrypt " + source_path("samples/astronaut.mp4").string() +
                                           " -r k.pub -o large.mp4 --detector haar --threads 1"),
              ExitsWith(0, "using the CPU"));
}

TEST_F(VideoOnGpu, DevicesExplainsWhatItFound) {
  const Outcome two = on_simt({"DEVICES=2"}, "devices");
  EXPECT_THAT(two, Succeeds());
  EXPECT_THAT(two.out, HasSubstr("self-test passed"));
  EXPECT_THAT(on_simt({"DRIVER=11040"}, "devices").out, HasSubstr("update the driver"));

  make_source(1, "8,8,8,8");
  EXPECT_THAT(on_simt({"DEVICES=2"}, encrypt + "--device 1"), Succeeds());
  EXPECT_THAT(on_simt({"DEVICES=2"}, encrypt + "--device 2"), ExitsWith(2, "no GPU 2"));
}

// The parameter says whether the failure is sticky, as a fault in a kernel is.
class EveryCallOfAVideoFails : public VideoOnGpu, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(InTurn, EveryCallOfAVideoFails, testing::Bool(),
                         [](const auto& sticky) { return sticky.param ? "ForGood" : "Once"; });

// The calls that start an engine are failed in tests/host.
TEST_P(EveryCallOfAVideoFails, AndEveryFrameComesBack) {
  make_source(4, "8,8,4,4");
  const SecretKey key = SecretKey::load(path("k.key"));
  const EncoderOptions lossless = {.lossless = true, .preset = "ultrafast"};
  const EncryptOptions options = {.detection = {.detector = Detector::None},
                                  .regions = load_regions(path("boxes.csv")),
                                  .encoding = lossless};
  capture_ffmpeg_log();
  std::string first_output;
  for (std::uint64_t call = 1;; ++call) {
    SCOPED_TRACE(fmt::format("call {}", call));
    simt::reset({.memory = kLittleMemory});
    {
      Engine engine({.threads = 1});
      ASSERT_EQ(engine.backend(), Backend::Cuda);
      simt::reset({.seed = call, .memory = kLittleMemory, .fail_call = call, .sticky = GetParam()});
      (void)encrypt_video(engine, {key.public_key()}, path("in.mp4"), {path("veiled.mp4"), true},
                          options);
      const VideoSummary restored =
          decrypt_video(engine, {key}, path("veiled.mp4"), {path("out.mp4"), true}, {lossless});
      ASSERT_TRUE(restored.extent.complete());
    }
    // The encoder is deterministic, so one comparison of frames serves for all.
    if (call == 1) {
      ASSERT_EQ(frame_hashes("out.mp4"), frame_hashes("in.mp4"));
      first_output = read_file(path("out.mp4"));
    }
    ASSERT_TRUE(read_file(path("out.mp4")) == first_output);
    ASSERT_EQ(simt::counters().live(), 0);
    if (simt::counters().calls < call) {
      EXPECT_GT(call, 100);
      break;
    }
  }
}

}  // namespace
}  // namespace faceveil::test
