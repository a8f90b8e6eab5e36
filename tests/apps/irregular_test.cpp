// Files whose clocks, tracks or ends are not in order.

#include <fmt/format.h>

#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

class Irregular : public Workspace {
 protected:
  Irregular() { write_boxes(1, "10,12,30,20"); }

  void cut(const std::string& file, int percent) const {
    std::filesystem::resize_file(path(file), file_size(path(file)) * percent / 100);
  }

  double last_time(const std::string& file, const std::string& stream) const {
    const std::string times =
        ffprobe(fmt::format("-select_streams {} -show_entries packet=dts_time {}", stream, file));
    return std::stod(times.substr(times.find_last_of('\n', times.size() - 2)));
  }
};

TEST_F(Irregular, SoundThatOutlastsThePictureDoesNotStretchIt) {
  make_clip(10, "-f lavfi -i sine=d=8 -c:a aac in.mp4");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mp4"), Succeeds());
  EXPECT_EQ(video_facts("back.mp4", "duration"), "1.000000");
  EXPECT_NEAR(last_time("back.mp4", "a"), 8, 0.05);

  cut("veiled.mp4", 85);
  EXPECT_THAT(faceveil("verify veiled.mp4 -i k.key"), ExitsWith(4, "every frame is present"));
}

TEST_F(Irregular, SoundThatPilesUpIsWrittenWhole) {
  // 22 MB, which is more than may wait for the pictures.
  make_clip(40,
            "-f lavfi -i anoisesrc=d=40:r=192000 -c:a flac -sample_fmt s32 "
            "-compression_level 0 in.mkv");
  ASSERT_GT(file_size(path("in.mkv")), 20'000'000);
  ASSERT_THAT(encrypt_boxes("in.mkv -o veiled.mp4 --lossless"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in.mkv"));
  const std::string sound = " -map 0:a -c copy -f md5 -";
  EXPECT_EQ(ffmpeg("-i back.mkv" + sound), ffmpeg("-i in.mkv" + sound));
}

TEST_F(Irregular, SoundThatPilesUpStaysInItsSegment) {
  make_clip(40,
            "-f lavfi -i anoisesrc=d=4:r=192000,pan=7.1|c0=c0|c1=c0|c2=c0|c3=c0|c4=c0|c5=c0|c6=c0"
            "|c7=c0 -map 0 -map 1 -map 1 -c:a flac -sample_fmt s32 -compression_level 0 in.mkv");
  ASSERT_GT(file_size(path("in.mkv")), 30'000'000);
  ASSERT_THAT(encrypt_boxes("in.mkv -o part.mp4 --segment 1"), Succeeds());
  int parts = 0;
  for (const std::string& file : files()) {
    if (!file.starts_with("part")) continue;
    ++parts;
    EXPECT_NEAR(last_time(file, "a:0"), 1, 0.1) << file;
  }
  EXPECT_EQ(parts, 4);
}

TEST_F(Irregular, SoundWithTooManyNamelessChannelsIsDroppedWithAWarning) {
  make_clip(5, "-f lavfi -i aevalsrc=0|0|0|0|0|0|0|0|0|0|0:d=0.5 -c:a pcm_s16le in.mkv");
  EXPECT_THAT(encrypt_boxes("in.mkv -o veiled.mp4"), ExitsWith(0, "its 11 have no places"));
  EXPECT_EQ(frame_hashes("veiled.mp4").size(), 5);
}

TEST_F(Irregular, AStreamThatBeginsInTheMiddleIsReported) {
  make_clip(150, "-c:v libx264 -muxrate 8M one.ts");  // longer than FFmpeg looks ahead
  make_clip(10, "-c:v libx264 -mpegts_start_pid 512 two.ts");
  // In a file FFmpeg would find it at once, by reading the end for the duration.
  EXPECT_THAT(shell("cat one.ts two.ts | faceveil encrypt - -r m.pub -o veiled.mp4 --detector none "
                    "--regions boxes.csv"),
              ExitsWith(4, "begins in the middle"));
}

TEST_F(Irregular, AacLeadInDoesNotDelayMatroskasPicture) {
  ffmpeg("-f lavfi -i testsrc2=96x64:30:0.5 -f lavfi -i sine=d=0.5 -pix_fmt yuv420p in.mp4");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4 --lossless"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  const auto frames = [&](const std::string& file) {
    const std::string listing = ffmpeg("-i " + file + " -f framemd5 -map 0:v -");
    return listing.substr(listing.find("#stream#"));
  };
  EXPECT_EQ(frames("back.mkv"), frames("in.mp4"));
}

TEST_F(Irregular, JoinedRecordingsKeepSoundAndPictureInStep) {
  make_clip(30, "-f lavfi -i sine=d=2:r=48000 -c:v libx264 -c:a aac part.ts");
  const std::string part = read_file(path("part.ts"));
  write_file(path("in.ts"), part + part + part);
  EXPECT_THAT(encrypt_boxes("in.ts -o veiled.mp4").err, HasSubstr("clock jumps"));
  EXPECT_EQ(frame_times("veiled.mp4").size(), 90);
  EXPECT_NEAR(last_time("veiled.mp4", "v") - last_time("veiled.mp4", "a"),
              last_time("part.ts", "v") - last_time("part.ts", "a"), 0.03);
}

TEST_F(Irregular, MatroskaThatIsCutIsPartialWhateverItsDurationSays) {
  write_file(path("words.srt"), "1\n00:00:01,000 --> 00:00:09,000\nHello\n");
  for (const auto& [options, percent] :
       {std::pair{"-live 1", 60}, std::pair{"-i words.srt", 60}, std::pair{"", 97}}) {
    make_clip(40, fmt::format("{} -c:v libx264 in.mkv", options));
    EXPECT_THAT(encrypt_boxes("in.mkv -fo veiled.mp4"), Succeeds()) << options;
    cut("in.mkv", percent);
    EXPECT_THAT(encrypt_boxes("in.mkv -fo veiled.mp4"), ExitsWith(4, "cut short")) << options;
  }
}

TEST_F(Irregular, DamagedPicturesAndSoundAreReported) {
  make_clip(20, "-f lavfi -i sine=d=2 -c:a wmav2 -bsf:a noise=3 noisy.mkv");
  EXPECT_THAT(encrypt_boxes("noisy.mkv -o veiled.mp4"), ExitsWith(4, "sound is damaged"));

  std::string file = read_file(path("veiled.mp4"));
  const std::size_t first_picture = std::stoul(
      ffprobe("-select_streams v -read_intervals %+#1 -show_entries packet=pos veiled.mp4"));
  file.replace(first_picture + 1200, 400, 400, '\xff');
  write_file(path("veiled.mp4"), file);
  // On several threads FFmpeg 5 sometimes loses the flag of a picture that it has patched up.
  for (int run = 0; run < 12; ++run) {
    EXPECT_THAT(faceveil("verify veiled.mp4 -i k.key --threads " + std::to_string(1 + run % 4)),
                ExitsWith(4, "pictures are damaged"));
  }

  make_clip(1, "photo.jpg");
  cut("photo.jpg", 60);
  EXPECT_THAT(faceveil("analyze photo.jpg -r k.pub"), ExitsWith(1, "photo.jpg"));
}

TEST_F(Irregular, ARemuxWithoutEditListsIsTheSameRecording) {
  make_clip(20, "in.mp4");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4"), Succeeds());
  for (const std::string how : {"-use_editlist 0", "-movflags frag_keyframe+empty_moov"}) {
    ffmpeg("-i veiled.mp4 -map 0 -c copy " + how + " copy.mp4");
    EXPECT_THAT(faceveil("verify copy.mp4 -i k.key"), Succeeds()) << how;
  }
  ffmpeg("-ss 0.3 -i veiled.mp4 -map 0 -c copy trimmed.mp4");
  for (const std::string command : {"verify -i k.key", "inspect"}) {
    EXPECT_THAT(faceveil(command + " trimmed.mp4"), ExitsWith(4, "frames 3 to 19")) << command;
  }
}

TEST_F(Irregular, ARotationThatChangesIsFollowed) {
  make_clip(2, "plain.h264");
  make_clip(2, "-bsf:v h264_metadata=display_orientation=insert:rotate=90 turned.h264");
  write_file(path("in.h264"), read_file(path("plain.h264")) + read_file(path("turned.h264")));
  // Only the turned picture is tall enough for this.
  write_file(path("boxes.csv"), "frame,x,y,w,h\n3,2,70,20,20\n");
  ASSERT_THAT(encrypt_boxes("in.h264 -o veiled.mp4"), ExitsWith(0, "rotation changes at frame 2"));
  EXPECT_EQ(sealed_regions("veiled.mp4").at(0).y, 70);
}

TEST_F(Irregular, Turned422IsRestoredExactly) {
  make_clip(1,
            "-pix_fmt yuv422p -bsf:v h264_metadata=display_orientation=insert:rotate=90 in.h264");
  ASSERT_THAT(encrypt_boxes("in.h264 -o veiled.mp4 --lossless --mask noise"), Succeeds());
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(video_facts("back.mkv", "pix_fmt"), "yuv440p");
  for (const std::string plane : {"y", "u", "v"}) {
    const std::string filter = " -vf extractplanes=" + plane;
    EXPECT_EQ(ffmpeg("-i back.mkv" + filter + " -f md5 -"),
              ffmpeg("-noautorotate -i in.h264" + filter + ",transpose=cclock -f md5 -"));
  }
}

TEST_F(Irregular, BadEncoderSettingsAreWrongUsage) {
  make_clip(1, "in.mp4");
  EXPECT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4 --preset bogus"), ExitsWith(2, "bogus"));
  EXPECT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4 --crf nan"), ExitsWith(2, "--crf"));
}

}  // namespace
}  // namespace faceveil::test
