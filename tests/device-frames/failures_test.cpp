// A part of the card is missing, wrong, or fails on the way.
#include "faceveil/error.hpp"
#include "pipeline/card/picture_decoder.hpp"
#include "tests/device-frames/card_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Parts : public OnCard {
 protected:
  std::string places_with(const mock::Config& config, const std::string& input = "in.mp4") {
    mock::reset(config);
    warnings.clear();
    std::string found = places(encrypt_on(On::Card, input));
    EXPECT_TRUE(shows_masked("veiled.mp4", input));
    return found;
  }
};

TEST_F(Parts, OnlyWhatTheCardLacksGoesToTheCpu) {
  make_source(8);
  make_clip(8, "-pix_fmt yuv420p -c:v libx265 -x265-params log-level=none hevc.mp4");
  EXPECT_EQ(places_with({}, "hevc.mp4"), kAllOnCard);
  EXPECT_EQ(places_with({.decodes_hevc = false}, "hevc.mp4"), "decode=cpu mask=cuda encode=nvenc");
  EXPECT_EQ(places_with({.has_nvdec = false}), "decode=cpu mask=cuda encode=nvenc");
  EXPECT_EQ(places_with({.sessions = 0}), "decode=nvdec mask=cuda encode=cpu");
  EXPECT_EQ(warnings, "");
  simt::reset({.memory = 2'500'000});
  EXPECT_EQ(places_with({}), "decode=cpu mask=cpu encode=cpu");
  EXPECT_EQ(warnings, "");
}

TEST_F(Parts, ASecondRunThatFindsNoFreeSessionEncodesOnTheCpu) {
  make_source(40);
  mock::reset({.sessions = 1});
  const std::unique_ptr<Engine> engine = engine_on(On::Card);
  const auto run = [&](const char* output, const Observer& watcher) {
    return places(encrypt_video(*engine, {key.public_key()}, path("in.mp4"), {path(output)},
                                options, watcher));
  };
  std::string second;
  const auto start_second = [&](const Progress&) {
    if (second.empty()) second = run("second.mp4", {});
  };
  EXPECT_EQ(run("first.mp4", {.progress = start_second}), kAllOnCard);
  EXPECT_EQ(second, "decode=nvdec mask=cuda encode=cpu");
  EXPECT_EQ(run("third.mp4", {}), kAllOnCard);
  EXPECT_TRUE(shows_masked("second.mp4"));
}

TEST_F(Parts, WhatTheUserNamesDecides) {
  make_source(8);
  for (const EncoderOptions& encoding :
       {EncoderOptions{.lossless = true}, {.encoder = "libx264"}, {.preset = "ultrafast"}}) {
    options.encoding = encoding;
    EXPECT_EQ(places_with({}), "decode=nvdec mask=cuda encode=cpu");
  }
  options.encoding = {.lossless = true, .encoder = "h264_nvenc"};
  EXPECT_EQ(places_with({}), kAllOnCard);
  options.encoding = {.encoder = "hevc_nvenc"};
  EXPECT_EQ(places_with({}), kAllOnCard);
  EXPECT_EQ(video_facts("veiled.mp4", "codec_name"), "hevc");
  options.encoding = {};
  mock::reset();
  EXPECT_EQ(places(encrypt_on(On::Cpu)), "decode=cpu mask=cpu encode=cpu");
  EXPECT_EQ(mock::counters().decoded + mock::counters().encoded, 0);
}

TEST_F(Parts, OneThatFailsItsSelfTestIsNotUsed) {
  make_source(8);
  EXPECT_EQ(places_with({.decodes_rightly = 0}), "decode=cpu mask=cuda encode=nvenc");
  EXPECT_EQ(warnings, "not using NVDEC: it failed the self-test, with a wrong picture\n");
  EXPECT_EQ(places_with({.reports_damage = false}), "decode=cpu mask=cuda encode=nvenc");
  EXPECT_THAT(warnings, HasSubstr("taking a damaged picture for whole"));
  EXPECT_EQ(places_with({.encodes_stale_pictures = true}), "decode=nvdec mask=cuda encode=cpu");
  EXPECT_THAT(warnings, HasSubstr("not using NVENC: it failed the self-test"));

  options.encoding = {.encoder = "h264_nvenc"};
  EXPECT_THAT([&] { encrypt_on(On::Card); }, ThrowsMessage<Error>(HasSubstr("self-test")));
}

// The self-test's pictures are right, and this stream's are not.
TEST_F(Parts, AStreamsFirstPictureIsComparedWithTheCpus) {
  make_source(8);
  encrypt_on(On::Cpu, "in.mp4", "cpu.mp4");
  EXPECT_EQ(places_with({.decodes_rightly = 4, .sessions = 0}), "decode=cpu mask=cuda encode=cpu");
  EXPECT_TRUE(contents("veiled.mp4") == contents("cpu.mp4"));
}

TEST_F(Parts, X264TakesOverFromNvencInTheSameTrack) {
  make_source(70);
  for (const int picture : {4, 26, 45, 73}) {
    EXPECT_THAT(places_with({.encoder_fails_at = picture}), HasSubstr("cpu"));
    EXPECT_THAT(warnings, HasSubstr("x264 carries on"));
    EXPECT_EQ(decrypt_on(On::Cpu).shortfall, "");
    EXPECT_NEAR(std::stod(video_facts("veiled.mp4", "duration")), 7, 0.11) << picture;
  }
  // A player may seek back across the change.
  places_with({.encoder_fails_at = 45});
  const std::string once = ffmpeg("-i veiled.mp4 -fps_mode passthrough -f rawvideo -");
  EXPECT_TRUE(ffmpeg("-stream_loop 1 -i veiled.mp4 -fps_mode passthrough -f rawvideo -") ==
              once + once);

  options.encoding.encoder = "h264_nvenc";
  mock::reset({.encoder_fails_at = 20});
  EXPECT_THAT([&] { encrypt_on(On::Card); }, ThrowsMessage<Error>(HasSubstr("NVENC failed")));
}

// Long after its first key frames have been forgotten, and with pictures that refer across them.
TEST_F(Parts, ACrashFarIntoAStreamLosesNoFrame) {
  for (const std::string coding :
       {"-x264-params open-gop=1:keyint=12:scenecut=0", "-g 1",
        "-x264-params intra-refresh=1:keyint=12",
        "-c:v libx265 -x265-params log-level=none:keyint=12:min-keyint=12"}) {
    SCOPED_TRACE(coding);
    make_source(150, coding);
    encrypt_on(On::Cpu, "in.mp4", "cpu.mp4");
    simt::reset({.memory = kCardMemory});
    ASSERT_EQ(places(encrypt_on(On::Card)), kAllOnCard);
    const std::uint64_t calls = simt::counters().calls;
    for (const std::uint64_t percent : {70, 80}) {
      simt::reset({.memory = kCardMemory, .fail_call = calls * percent / 100, .sticky = true});
      const VideoSummary summary = encrypt_on(On::Card);
      EXPECT_THAT(places(summary), HasSubstr("encode=nvenc+cpu"));
      EXPECT_EQ(summary.shortfall, "");
      EXPECT_TRUE(contents("veiled.mp4") == contents("cpu.mp4"));
      EXPECT_TRUE(shows_masked("veiled.mp4"));
    }
  }
}

// The CPU's threads each hold a packet back, however many cores this machine has.
TEST_F(Parts, TheNewestPictureCanBeDecodedAgainOnManyThreads) {
  make_source(30);
  const std::unique_ptr<Engine> engine = engine_on(On::Card);
  Card card(*engine, observer);
  card.open_device(0);
  av::Demuxer file(path("in.mp4"), av::Demuxer::Edits::Apply);
  PictureDecoder decoder(std::make_unique<av::Decoder>(file.video(), 8, "in.mp4"), &card);
  av::Picture newest;
  for (int pictures = 0; pictures < 10; pictures += newest ? 1 : 0) {
    newest = decoder.receive();
    if (!newest) decoder.send(file.read().get());
  }
  ASSERT_TRUE(is_on_card(*newest));
  simt::reset({.memory = kCardMemory, .fail_call = 1, .sticky = true});
  const av::Picture again = on_host(*newest);
  EXPECT_FALSE(is_on_card(*newest));
  EXPECT_EQ(std::string(again->data[0], again->data[0] + 96),
            luma("in.mp4", "0,0,96,1").substr(9 * 96UL, 96));
}

// The parameter says whether the failure is sticky, as a fault in a kernel is.
class EveryDriverCallFails : public OnCard, public testing::WithParamInterface<bool> {
 protected:
  // From the first call that an open engine makes, and so in the self-tests too. A sticky failure
  // fails all later calls as well, so it starts only at every third of those.
  void fail_calls(std::uint64_t step, const std::function<void(Engine&)>& run_and_check) {
    for (std::uint64_t call = 1;; call += GetParam() ? 3 * step : step) {
      SCOPED_TRACE(fmt::format("call {}", call));
      simt::reset({.memory = kCardMemory});
      {
        const std::unique_ptr<Engine> engine = engine_on(On::Card);
        simt::reset({.seed = call, .memory = kCardMemory, .fail_call = call, .sticky = GetParam()});
        run_and_check(*engine);
      }
      ASSERT_FALSE(HasFailure());
      ASSERT_EQ(simt::counters().live(), 0);
      if (simt::counters().calls >= call) continue;
      EXPECT_GT(call, 300);
      return;
    }
  }

  void encrypt_and_check(Engine& engine, const Contents& expected) {
    const VideoSummary summary = encrypt_video(engine, {key.public_key()}, path("in.mp4"),
                                               {path("veiled.mp4"), true}, options);
    EXPECT_EQ(summary.shortfall, "");
    EXPECT_TRUE(contents("veiled.mp4") == expected);
    EXPECT_TRUE(shows_masked("veiled.mp4"));
  }
};
INSTANTIATE_TEST_SUITE_P(InTurn, EveryDriverCallFails, testing::Bool(),
                         [](const auto& sticky) { return sticky.param ? "ForGood" : "Once"; });

TEST_P(EveryDriverCallFails, AndTheRecordingIsWholeAndMasked) {
  make_source(5);
  encrypt_on(On::Cpu);
  const Contents expected = contents("veiled.mp4");
  fail_calls(1, [&](Engine& engine) { encrypt_and_check(engine, expected); });
}

TEST_P(EveryDriverCallFails, AndEveryFaceComesBack) {
  make_source(4);
  encrypt_on(On::Cpu);
  const DecryptOptions how = {.encoding = {.lossless = true, .preset = "ultrafast"}};
  decrypt_on(On::Cpu, "veiled.mp4", "cpu.mp4", how);
  const std::string expected = read_file(path("cpu.mp4"));
  fail_calls(1, [&](Engine& engine) {
    EXPECT_EQ(
        decrypt_video(engine, {key}, path("veiled.mp4"), {path("out.mp4"), true}, how).shortfall,
        "");
    EXPECT_TRUE(read_file(path("out.mp4")) == expected);
  });
}

// A search makes thousands of calls, most of them launches that tests/yunet fails one by one.
TEST_P(EveryDriverCallFails, AndTheSearchFindsTheSameFaces) {
  REQUIRE_DATA(default_model());
  ffmpeg("-i sample.mp4 -frames:v 5 -vf crop=320:360:0:0,scale=96:108 in.mp4");
  options.detection = {.model = default_model(), .min_face = 26};
  ASSERT_GT(encrypt_on(On::Cpu).faces, 0);
  const Contents expected = contents("veiled.mp4");
  fail_calls(151, [&](Engine& engine) { encrypt_and_check(engine, expected); });
}

}  // namespace
}  // namespace faceveil::test
