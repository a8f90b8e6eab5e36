// A card makes the recording that the CPU makes, and little crosses its link.
#include "pipeline/detect/box.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "tests/device-frames/card_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

class Parity : public OnCard {
 protected:
  // YuNet's sums are rounded differently on each back end, and a track can magnify that.
  void expect_same_faces(const Contents& ours, const Contents& theirs) const {
    ASSERT_EQ(ours.frames.size(), theirs.frames.size());
    const auto is_near = [](const RecordInfo& one, const RecordInfo& other) {
      const auto box = [](Rect rect) { return Box(rect.x, rect.y, rect.width, rect.height); };
      return one.track == other.track && overlap(box(one.rect), box(other.rect)) > 0.85;
    };
    for (std::size_t i = 0; i < ours.frames.size(); ++i) {
      if (ours.frames[i] == theirs.frames[i]) {
        EXPECT_TRUE(ours.faces[i] == theirs.faces[i]) << "frame " << i;
        continue;
      }
      EXPECT_TRUE(i > 0 && !options.detection.model.empty() &&
                  rects_of(ours.frames[i]) != rects_of(theirs.frames[i]) &&
                  std::ranges::equal(ours.frames[i].records, theirs.frames[i].records, is_near))
          << "frame " << i;
    }
  }

  // Returns where the card's run was done.
  std::string expect_alike(const std::string& input) {
    const VideoSummary expected = encrypt_on(On::Cpu, input, "cpu.mp4");
    const VideoSummary summary = encrypt_on(On::Card, input);
    EXPECT_GT(summary.faces, 0);
    EXPECT_EQ(summary.shortfall, expected.shortfall);
    expect_same_faces(contents("veiled.mp4"), contents("cpu.mp4"));
    const std::string facts = "width,height,sample_aspect_ratio,color_range,color_space";
    EXPECT_EQ(video_facts("veiled.mp4", facts), video_facts("cpu.mp4", facts));

    // Each opens on the other's path too.
    decrypt_on(On::Cpu, "veiled.mp4", "on-cpu.mkv");
    decrypt_on(On::Card, "veiled.mp4", "on-card.mkv");
    EXPECT_EQ(frame_hashes("on-card.mkv"), frame_hashes("on-cpu.mkv"));
    EXPECT_EQ(decrypt_on(On::Card, "cpu.mp4", "coded.mp4", {}).faces, summary.faces);
    return places(summary);
  }

  // The stand-in takes seconds for what a card does in a millisecond, so it searches few pixels.
  void search(int min_face) {
    options.detection = {.model = default_model(), .min_face = min_face};
  }
};

TEST_F(Parity, EveryMaskIsTheCpusToTheByte) {
  make_source(4);
  options.regions.regions.push_back({.frame = 1, .x = 41, .y = 27, .width = 55, .height = 37});
  options.encoding.lossless = true;
  for (const Mask mask : {Mask::Solid, Mask::Blur, Mask::Pixelate}) {
    options.mask = mask;
    encrypt_on(On::Cpu, "in.mp4", "cpu.mp4");
    EXPECT_EQ(places(encrypt_on(On::Card)), "decode=nvdec mask=cuda encode=cpu");
    EXPECT_EQ(frame_hashes("veiled.mp4"), frame_hashes("cpu.mp4"));
  }
  options.mask = Mask::Noise;
  options.faces = FaceCoding::Raw;
  key = SecretKey::generate(Scheme::NewHope1024);
  encrypt_on(On::Card);
  EXPECT_LT(psnr(luma("veiled.mp4", kFace), luma("in.mp4", kFace)), 12);
  decrypt_on(On::Card);
  EXPECT_EQ(frame_hashes("out.mkv"), frame_hashes("in.mp4"));
}

TEST_F(Parity, TenBitsStayTenBits) {
  make_clip(6, "-pix_fmt yuv420p10le -c:v libx265 -x265-params log-level=none in.mp4");
  options.conceal = {{16, 8, 40, 32}};
  EXPECT_EQ(expect_alike("in.mp4"), "decode=nvdec mask=cuda encode=cpu");
  options.encoding.encoder = "hevc_nvenc";
  EXPECT_EQ(places(encrypt_on(On::Card)), kAllOnCard);
  EXPECT_EQ(video_facts("veiled.mp4", "pix_fmt"), "yuv420p10le");
  EXPECT_TRUE(shows_masked("veiled.mp4"));
}

TEST_F(Parity, TheTagsAndTheDelayOfReorderingAreKeptAtAnyRate) {
  options.conceal = {{16, 8, 40, 32}};
  for (const std::string rate : {"30000/1001", "1000000/33333", "1/3"}) {
    ffmpeg(
        fmt::format("-f lavfi -i testsrc2=96x64:{} -frames:v 12 -vf setsar=2 -pix_fmt yuv420p "
                    "-colorspace bt709 in.mp4",
                    rate));
    EXPECT_EQ(expect_alike("in.mp4"), kAllOnCard);
    EXPECT_TRUE(shows_masked("veiled.mp4"));
    EXPECT_EQ(video_facts("on-card.mkv", "sample_aspect_ratio,color_space"), "2:1,bt709");
    const double first =
        std::stod(ffprobe("-select_streams v -show_entries packet=dts_time veiled.mp4"));
    EXPECT_NEAR(first / frame_times("in.mp4")[1], rate == "1/3" ? 0 : -3, 0.1) << rate;
  }
}

TEST_F(Parity, RestoringRunsTheSameWayBack) {
  make_source(12, "-vf select=lt(n\\,4)+not(mod(n\\,2)) -fps_mode vfr");
  options.regions.regions.resize(8);
  encrypt_on(On::Card);
  EXPECT_TRUE(shows_masked("veiled.mp4"));
  EXPECT_EQ(places(decrypt_on(On::Card, "veiled.mp4", "out.mp4", {})),
            "decode=nvdec paste=cuda encode=nvenc");
  EXPECT_EQ(frame_times("out.mp4"), frame_times("in.mp4"));
  EXPECT_GT(psnr(luma("out.mp4", kFace), luma("in.mp4", kFace)), 40);
}

TEST_F(Parity, EachDetectorFindsTheSameFacesUnderEverySchedule) {
  REQUIRE_DATA(default_model());
  ffmpeg("-i sample.mp4 -frames:v 8 -vf scale=320:180 in.mp4");
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    simt::reset({.seed = seed, .devices = seed == 2 ? 2 : 1, .memory = 8 * kCardMemory});
    search(48);
    if (seed == 2) options.detection.shape = MaskShape::Ellipse;
    if (seed == 3) options.detection = {.detector = Detector::Haar, .min_face = 56};
    EXPECT_EQ(expect_alike("in.mp4"), kAllOnCard);
  }
}

TEST_F(Parity, OfTheSharedClips) {
  REQUIRE_DATA(data_path("clips"));
  std::uint64_t seed = 0;
  for (const auto& [clip, min_face] :
       {std::pair("frontal_signer.mkv", 64), {"pair_tilting.mp4", 64}, {"trio_walking.mp4", 48}}) {
    SCOPED_TRACE(clip);
    simt::reset({.seed = ++seed});
    search(min_face);
    options.duration_seconds = 0.6;
    expect_alike(data_path("clips") / clip);
  }
}

TEST_F(Parity, OfTheAwkwardFiles) {
  const std::filesystem::path script = data_path("../scripts/make-awkward-videos");
  REQUIRE_DATA(script);
  ASSERT_THAT(run({"bash", script, data_path("clips/frontal_signer.mkv")}, "awkward"), Succeeds());
  search(72);
  std::uint64_t seed = 0;
  for (const std::string name :
       {"rotate-90.mp4", "anamorphic.mp4", "resolution-change.ts", "variable-rate.mp4",
        "repeated-timestamps.mkv", "late-start.mkv", "b-frames-edit-list.mp4", "no-timestamps.h264",
        "hdr-10bit-hevc.mp4", "two-videos.mp4", "broken/truncated.ts"}) {
    SCOPED_TRACE(name);
    simt::reset({.seed = ++seed});
    const bool to_the_end = name.ends_with(".ts");
    options.duration_seconds = to_the_end ? std::nullopt : std::optional(0.2);
    EXPECT_THAT(expect_alike("awkward/" + name), HasSubstr("decode=nvdec"));
  }
}

// Of the second half of a run, in which the pools have their size.
TEST_F(Parity, TrafficIsATenthOfAFrameWithThreeWaitsAndNoAllocation) {
  REQUIRE_DATA(default_model());
  constexpr int kFrames = 140, kFirst = 45, kLast = 75;
  constexpr double kRawFrame = 1920 * 1080 * 1.5;
  // One of the sample's faces, 190 pixels high.
  ffmpeg(
      fmt::format("-stream_loop -1 -i sample.mp4 -frames:v {} -vf trim=end_frame=1,"
                  "crop=320:360:0:0,scale=iw*1.94:-2,pad=1920:1080:600:200:gray,loop=-1:1 "
                  "-an -preset ultrafast in.mp4",
                  kFrames));
  key = SecretKey::generate(Scheme::NewHope1024);
  search(std::getenv("FACEVEIL_FULL_SEARCH") != nullptr ? 0 : 150);
  simt::reset();
  simt::Counters before, after;
  const auto count = [&](const Progress& progress) {
    if (progress.frames == kFirst) before = simt::counters();
    if (progress.frames == kLast) after = simt::counters();
  };
  const VideoSummary summary =
      encrypt_video(*engine_on(On::Card), {key.public_key()}, path("in.mp4"), {path("veiled.mp4")},
                    options, {.progress = count});
  ASSERT_EQ(places(summary), kAllOnCard);
  ASSERT_EQ(summary.frames_with_faces, kFrames);

  const FrameInfo frame = contents("veiled.mp4").frames.at(kFirst);
  const RecordInfo& face = frame.records.at(0);
  EXPECT_NEAR(std::sqrt(face.rect.width * face.rect.height), 190 * (1 + 2 * kDefaultMargin), 15);
  const auto each_frame = [&](auto simt::Counters::*... counts) {
    return (... + static_cast<double>(after.*counts - before.*counts)) / (kLast - kFirst);
  };
  using Counts = simt::Counters;
  const double share = (each_frame(&Counts::bytes_uploaded, &Counts::bytes_downloaded) -
                        static_cast<double>(packet_bytes(summary.scheme, frame))) /
                       kRawFrame;
  const double waits =
      each_frame(&Counts::event_syncs, &Counts::stream_syncs, &Counts::device_syncs);
  fmt::print("a mask of {}x{}: {:.1f}% of a frame and {:.2f} waits\n", face.rect.width,
             face.rect.height, 100 * share, waits);
  EXPECT_LT(share, 0.1);
  EXPECT_LE(waits, 3);
  EXPECT_EQ(each_frame(&Counts::mallocs), 0);
  // A pool of the host's still grows if its threads happen to hold more than ever before.
  EXPECT_LT(each_frame(&Counts::host_registrations), 0.2);
}

}  // namespace
}  // namespace faceveil::test
