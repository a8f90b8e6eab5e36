// What goes wrong if FFmpeg's NVDEC and NVENC are used as they come; kernels/README.md lists it.
#include "pipeline/card/card.hpp"
#include "pipeline/source/reader.hpp"
#include "tests/device-frames/card_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

class Trap : public OnCard {
 protected:
  // The recording and its faces are those that the CPU makes.
  VideoSummary expect_as_on_cpu(const std::string& input = "in.mp4") {
    const VideoSummary expected = encrypt_on(On::Cpu, input, "cpu.mp4");
    VideoSummary summary = encrypt_on(On::Card, input);
    EXPECT_TRUE(contents("veiled.mp4") == contents("cpu.mp4"));
    EXPECT_EQ(summary.shortfall, expected.shortfall);
    return summary;
  }
};

TEST_F(Trap, NvencReadsAFrameOnlyOnceItIsMasked) {
  make_source(24);
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    simt::reset({.seed = seed, .memory = kCardMemory});
    EXPECT_EQ(places(encrypt_on(On::Card)), kAllOnCard);
    EXPECT_TRUE(shows_masked("veiled.mp4"));
  }
  EXPECT_EQ(mock::counters().on_null_stream, 0);
  EXPECT_GT(mock::counters().b_frames, 24);
}

// The mock fails every copy of FFmpeg's, which FFmpeg would take for done.
TEST_F(Trap, FfmpegCopiesNoPicture) {
  make_source(8);
  ffmpeg("-i in.mp4 -c:v ffv1 in.mkv");
  EXPECT_EQ(places(expect_as_on_cpu("in.mkv")), "decode=cpu mask=cuda encode=nvenc");
  EXPECT_TRUE(shows_masked("veiled.mp4"));
  mock::reset({.sessions = 0});
  EXPECT_EQ(places(expect_as_on_cpu()), "decode=nvdec mask=cuda encode=cpu");
  EXPECT_TRUE(shows_masked("veiled.mp4"));
  EXPECT_EQ(mock::counters().copies, 0);
}

TEST_F(Trap, APictureKeepsItsHeightAndTheDecodersOwnIsNotMasked) {
  make_source(12, "-vf scale=96:54");
  EXPECT_EQ(places(expect_as_on_cpu()), kAllOnCard);
  EXPECT_EQ(video_facts("veiled.mp4", "width,height"), "96,54");
  EXPECT_TRUE(shows_masked("veiled.mp4"));
}

// The mock refuses FFmpeg any other.
TEST_F(Trap, FfmpegWorksInTheRuntimesContext) {
  make_source(4);
  EXPECT_EQ(places(encrypt_on(On::Card)), kAllOnCard);
  EXPECT_EQ(mock::counters().own_contexts, 0);
}

TEST_F(Trap, MoreFramesCanBeHeldThanTheDecoderHasSurfaces) {
  make_source(130);
  const std::unique_ptr<Engine> engine = engine_on(On::Card);
  Card card(*engine, observer);
  SourceReader reader(path("in.mp4"), {.card = &card});
  std::vector<Frame> held;
  while (std::optional<Frame> frame = reader.read()) held.push_back(std::move(*frame));
  EXPECT_EQ(held.size(), 130);
  EXPECT_EQ(reader.close().damage, "");
  EXPECT_EQ(card.log().report().at(0).place, "nvdec");
  EXPECT_LE(mock::counters().most_mapped, 2);
}

TEST_F(Trap, TheLeftAndTheTopAreCropped) {
  make_source(6, "-bsf:v h264_metadata=crop_left=6:crop_top=10:crop_right=2");
  ffmpeg("-i in.mp4 -c copy in.h264");
  const VideoSummary summary = expect_as_on_cpu("in.h264");
  EXPECT_EQ(places(summary), kAllOnCard);
  EXPECT_EQ(summary.width, 88);
  EXPECT_EQ(summary.height, 54);
  EXPECT_TRUE(shows_masked("veiled.mp4", "in.h264"));
}

TEST_F(Trap, CaptionsReachNvenc) {
  const std::filesystem::path source = data_path("reported/closed-captions.mp4");
  REQUIRE_DATA(source);
  ffmpeg("-i " + source.string() + " -frames:v 10 -vf scale=96:64 -an in.mp4");
  EXPECT_EQ(places(encrypt_on(On::Card)), kAllOnCard);
  EXPECT_GT(mock::counters().captions, 0);
}

TEST_F(Trap, FieldsAreDecodedOnTheCpu) {
  make_source(6, "-flags +ildct+ilme");
  EXPECT_THAT(places(encrypt_on(On::Card)), HasSubstr("decode=cpu"));
  EXPECT_TRUE(shows_masked("veiled.mp4"));
}

TEST_F(Trap, ADamagedPictureDoesNotPassForWhole) {
  make_source(30, "-g 10 -slices 2 -crf 10");
  // The headers stay, so that only decoding a slice can tell.
  std::istringstream places_of_packets(
      ffprobe("-select_streams v -show_entries packet=size,pos in.mp4"));
  std::size_t size = 0, start = 0;
  for (int packet = 0; packet <= 20; ++packet) places_of_packets >> size >> start;
  write_file(path("in.mp4"),
             read_file(path("in.mp4")).replace(start + size * 7 / 8, size / 16, size / 16, '\xff'));
  const VideoSummary summary = expect_as_on_cpu();
  EXPECT_EQ(summary.shortfall, "some of its frames are damaged");
  EXPECT_THAT(places(summary), HasSubstr("decode=nvdec+cpu"));
}

TEST_F(Trap, AStreamThatOutgrowsNvdecGoesOnOnTheCpu) {
  make_clip(10, "-pix_fmt yuv420p small.h264");
  make_clip(10, "-vf scale=288:192 -pix_fmt yuv420p large.h264");
  write_file(path("both.h264"), read_file(path("small.h264")) + read_file(path("large.h264")));
  options.conceal = {{16, 8, 40, 32}};
  EXPECT_EQ(places(expect_as_on_cpu("both.h264")), kAllOnCard);
  mock::reset({.widest_decoded = 256});
  const VideoSummary summary = expect_as_on_cpu("both.h264");
  EXPECT_EQ(summary.extent.frames, 20);
  EXPECT_EQ(places(summary), "decode=nvdec+cpu mask=cuda encode=nvenc");
}

}  // namespace
}  // namespace faceveil::test
