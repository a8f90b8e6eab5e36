// Faces go in, cannot be seen, and come back exactly.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "faceveil/packet.hpp"
#include "tests/apps/recording_editor.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

using testing::Each;
using testing::HasSubstr;

// The samples of a 4:2:0 video of 8 bits.
struct RawVideo {
  int width, height;
  std::string bytes;

  // Those of one plane in a rectangle.
  std::vector<std::uint8_t> cut(const Region& region, int plane) const {
    const int shift = plane == 0 ? 0 : 1;
    const std::size_t luma = width * height;
    const std::size_t start =
        region.frame * luma * 3 / 2 + (plane == 0 ? 0 : luma * (3 + plane) / 4);
    std::vector<std::uint8_t> samples;
    for (int y = region.y >> shift; y < (region.y + region.height) >> shift; ++y) {
      for (int x = region.x >> shift; x < (region.x + region.width) >> shift; ++x) {
        samples.push_back(bytes.at(start + y * (width >> shift) + x));
      }
    }
    return samples;
  }
};

class RoundTrip : public Workspace {
 protected:
  RawVideo decode(const std::string& file) const {
    const std::string size = video_facts(file, "width,height");
    return {std::stoi(size), std::stoi(size.substr(size.find(',') + 1)),
            ffmpeg("-i " + file + " -map 0:v -fps_mode passthrough -f rawvideo -")};
  }
};

struct Clip {
  std::string name, extension;
};

void PrintTo(const Clip& clip, std::ostream* stream) { *stream << clip.name; }

class RealClip : public RoundTrip, public testing::WithParamInterface<Clip> {
 protected:
  void SetUp() override {
    const std::string stem = data_path("clips/" + GetParam().name);
    REQUIRE_DATA(stem + GetParam().extension);
    std::filesystem::copy(stem + GetParam().extension, path(clip_));
    std::filesystem::copy(stem + ".boxes.csv", path("boxes.csv"));
  }

  const std::string clip_ = "clip" + GetParam().extension;
};

TEST_P(RealClip, LosslessBothWaysGivesTheInputsFrames) {
  ASSERT_THAT(encrypt_boxes(clip_ + " -o veiled.mp4 --lossless --preset ultrafast"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes(clip_));
  EXPECT_THAT(frame_times("back.mkv"),
              testing::Pointwise(testing::DoubleNear(0.001), frame_times(clip_)));
}

TEST_P(RealClip, ByDefaultFacesAreBlackAndComeBackExactly) {
  ASSERT_THAT(encrypt_boxes(clip_ + " -o veiled.mp4"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  const RawVideo source = decode(clip_), veiled = decode("veiled.mp4"), back = decode("back.mkv");
  const std::vector<Region> regions = sealed_regions("veiled.mp4");
  ASSERT_EQ(regions.size(), load_regions(path("boxes.csv")).regions.size());
  for (const Region& region : regions) {
    for (int plane : {0, 1, 2}) {
      ASSERT_EQ(back.cut(region, plane), source.cut(region, plane)) << "frame " << region.frame;
    }
    const std::vector<std::uint8_t> shown = veiled.cut(region, 0);
    const std::size_t bright = std::ranges::count_if(shown, [](int luma) { return luma > 32; });
    ASSERT_LE(bright, shown.size() / 8) << "frame " << region.frame;  // the codec blurs the edges
  }
}

INSTANTIATE_TEST_SUITE_P(Data, RealClip,
                         testing::Values(Clip{"frontal_signer", ".mkv"},
                                         Clip{"pair_tilting", ".mp4"}, Clip{"trio_walking", ".mp4"},
                                         Clip{"classroom_small", ".mp4"},
                                         Clip{"overhead_profile", ".mp4"}),
                         testing::PrintToStringParamName());

TEST_F(RoundTrip, TheFirstEstimateOfTheSizeWaitsForTheFaces) {
  make_clip(200, "-pix_fmt yuv420p in.mp4");
  std::string boxes = "frame,x,y,w,h\n";
  for (int frame = 60; frame < 200; ++frame) boxes += std::to_string(frame) + ",0,0,96,64\n";
  write_file(path("boxes.csv"), boxes);
  const std::string said = encrypt_boxes("in.mp4 --faces raw -o veiled.mp4").err;
  const std::string_view words = "will weigh about ";
  ASSERT_THAT(said, HasSubstr(words));
  const double megabytes = static_cast<double>(file_size(path("veiled.mp4"))) / 1e6;
  EXPECT_NEAR(std::stod(said.substr(said.find(words) + words.size())), megabytes, megabytes / 5);
}

TEST_F(RoundTrip, TheSamplesFacesAreFoundInEveryFrameAndRestoredWithItsSound) {
  const Outcome encrypted =
      faceveil("encrypt sample.mp4 -r k.pub -o veiled.mp4 --lossless --detector haar");
  ASSERT_THAT(encrypted, ExitsWith(0, "will weigh about"));
  EXPECT_THAT(encrypted.out, HasSubstr("in 90 of 90 frames"));
  std::map<std::uint64_t, std::set<bool>> sides;
  for (const Region& region : sealed_regions("veiled.mp4")) {
    sides[region.frame].insert(region.x + region.width / 2 < 350);
  }
  EXPECT_THAT(sides, Each(testing::Pair(testing::_, testing::SizeIs(2))));

  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mp4 --lossless --preset ultrafast"),
              Succeeds());
  EXPECT_EQ(ffmpeg("-i back.mp4 -an -f framemd5 -"), ffmpeg("-i sample.mp4 -an -f framemd5 -"));
  const std::string sound = " -map 0:a -c copy -f md5 -";
  EXPECT_EQ(ffmpeg("-i veiled.mp4" + sound), ffmpeg("-i sample.mp4" + sound));
  EXPECT_EQ(ffmpeg("-i back.mp4" + sound), ffmpeg("-i sample.mp4" + sound));
}

// The source predicts frames from one another, so masking the decoder's own pictures would show.
TEST_F(RoundTrip, OverlappingRectanglesComeBackUnderEitherMask) {
  make_clip(12, "-c:v libx264 in.mp4");
  write_file(path("boxes.csv"),
             "frame,x,y,w,h\n0,0,0,60,40\n0,30,20,66,44\n0,30,20,66,44\n4,95,63,1,1\n");
  for (const std::string mask : {"solid", "noise"}) {
    ASSERT_THAT(encrypt_boxes("in.mp4 -fo veiled.mp4 --lossless --mask " + mask), Succeeds());
    ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -fo back.mkv --lossless"), Succeeds());
    EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in.mp4")) << mask;
  }
}

TEST_F(RoundTrip, TheSolidMaskIsBlackAndTheNoiseMaskIsFreshAndUniform) {
  ffmpeg("-f lavfi -i color=gray:96x64:10:0.2 in.mp4");
  write_boxes(2, "8,8,80,48");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o solid.mp4 --lossless"), Succeeds());
  ASSERT_THAT(encrypt_boxes("in.mp4 -o noise.mp4 --lossless --mask noise"), Succeeds());
  const Region first{0, 8, 8, 80, 48}, second{1, 8, 8, 80, 48};
  const RawVideo solid = decode("solid.mp4"), noise = decode("noise.mp4");
  for (int plane : {0, 1, 2}) {
    EXPECT_THAT(solid.cut(second, plane), Each(plane == 0 ? 16 : 128));
    const std::vector<std::uint8_t> samples = noise.cut(first, plane);
    EXPECT_GT(std::set(samples.begin(), samples.end()).size(), 220);
    EXPECT_NE(samples, noise.cut(second, plane));
  }
}

TEST_F(RoundTrip, SchemesAndBackEndsOpenEachOthersRecordings) {
  make_clip(3, "in.mp4");
  write_boxes(3, "10,10,20,20");
  ASSERT_THAT(faceveil("keygen --scheme newhope2048 -o big"), Succeeds());
  ASSERT_THAT(
      faceveil("encrypt in.mp4 -r big.pub -o veiled.mp4 --detector none --regions boxes.csv "
               "--lossless --backend reference --threads 1"),
      Succeeds());
  ASSERT_THAT(
      faceveil("--backend simd decrypt veiled.mp4 -i k.key -i big.key -o back.mov --lossless"),
      Succeeds());
  EXPECT_EQ(frame_hashes("back.mov"), frame_hashes("in.mp4"));
}

TEST_F(RoundTrip, AnotherEncoderKeepsTheFacesExact) {
  make_clip(5, "in.mp4");
  write_boxes(5, "10,10,20,20");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4 --encoder mpeg4"), Succeeds());
  EXPECT_EQ(video_facts("veiled.mp4", "codec_name"), "mpeg4");
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("back.mkv", "crop=20:20:10:10"),
            frame_hashes("in.mp4", "crop=20:20:10:10"));
}

TEST_F(RoundTrip, EveryFrameHasAPacketAndEveryKeyFrameTheHeader) {
  make_clip(50, "in.mp4");
  write_boxes(5, "10,10,20,20");
  for (const std::string mask : {"solid", "noise"}) {
    ASSERT_THAT(encrypt_boxes("in.mp4 -fo veiled.mp4 --mask " + mask), Succeeds());
    const RecordingEditor recording(path("veiled.mp4"));
    std::map<std::int64_t, bool> key_frames, headers;
    for (const auto& picture : recording.pictures) key_frames[picture.pts] = picture.key;
    for (const auto& faces : recording.faces)
      headers[faces.pts] = parse_packet(faces.bytes).has_header;
    EXPECT_EQ(headers.size(), 50);
    EXPECT_EQ(headers, key_frames);
    EXPECT_GE(std::ranges::count(recording.pictures, true, &RecordingEditor::Sample::key), 3);
  }
}

// Sound that stops early or starts late must not make a muxer wait with the ciphertext.
TEST_F(RoundTrip, MemoryDoesNotGrowWithLength) {
#ifdef FACEVEIL_SANITIZE
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
  std::vector<long> encrypting, decrypting;
  for (int frames : {30, 120}) {
    ffmpeg(
        fmt::format("-f lavfi -i testsrc2=320x320:30:{} -f lavfi -i sine=d=0.2 -itsoffset {} "
                    "-f lavfi -i sine=d=0.2 -map 0 -map 1 -map 2 -preset ultrafast -c:a aac in.mkv",
                    frames / 30, frames / 30.0 - 0.2));
    write_boxes(frames, "0,0,320,320");
    const Outcome encrypted = encrypt_boxes("in.mkv -fo veiled.mp4 --threads 2 --backend simd");
    const Outcome decrypted =
        faceveil("decrypt veiled.mp4 -i k.key -fo back.mp4 --threads 2 --backend simd");
    ASSERT_THAT(encrypted, Succeeds());
    ASSERT_THAT(decrypted, Succeeds());
    encrypting.push_back(encrypted.peak_memory_kb);
    decrypting.push_back(decrypted.peak_memory_kb);
  }
  // The longer recording is 250 MB larger.
  EXPECT_LT(encrypting[1], encrypting[0] + 70'000);
  EXPECT_LT(decrypting[1], decrypting[0] + 70'000);
  EXPECT_NEAR(std::stod(ffprobe("-select_streams a:1 -show_entries packet=pts_time back.mp4")), 3.8,
              0.06);
}

}  // namespace
}  // namespace faceveil::test
