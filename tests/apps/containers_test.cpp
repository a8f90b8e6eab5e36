// What a video's container says beside its pictures: applied, kept, or named as lost.
#include "tests/apps/photo_workspace.hpp"

namespace faceveil::test {
namespace {

using namespace std::string_literals;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

class Containers : public Photos {
 protected:
  // Into out.mp4.
  Json record(const std::string& input) const {
    return json("encrypt -r m.pub --detector none -fo out.mp4 " + input);
  }
  void record_piped(const std::string& input) const {
    sh(fmt::format("cat {} | faceveil encrypt - -r m.pub --detector none -fo out.mp4", input));
  }
  void restore() const { json("decrypt out.mp4 -i m.key -fo back.mp4"); }

  // Puts a box at the end of the first one of type `parent`, in a file whose index comes last.
  void add_box(const std::string& file, const std::string& parent, const std::string& box) const {
    std::string mp4 = bytes(file);
    std::size_t at = mp4.rfind("moov"), end = 0;
    for (const std::string& type : {"moov"s, "trak"s, "mdia"s, "minf"s, "stbl"s, "stsd"s, parent}) {
      at = mp4.find(type, at);
      std::uint32_t size = 0;
      for (const unsigned char byte : mp4.substr(at - 4, 4)) size = size << 8 | byte;
      end = at - 4 + size;
      mp4.replace(at - 4, 4, word(size + box.size() + 4));
    }
    write_file(path(file), mp4.insert(end, word(box.size() + 4) + box));
  }
  static std::string word(std::uint32_t value) {
    return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
            static_cast<char>(value >> 8), static_cast<char>(value)};
  }
};

TEST_F(Containers, ACropIsApplied) {
  make_clip(3, "-pix_fmt yuv420p whole.mov");
  sh("mkvmerge -q -o cropped.mkv --cropping 0:16,4,8,12 whole.mov; cp whole.mov cropped.mov");
  add_box(
      "cropped.mov", "avc1",
      "clap" + word(72) + word(1) + word(48) + word(1) + word(8) + word(2) + word(-4) + word(1));
  const auto check = [&](const char* which) {
    EXPECT_EQ(video_facts("out.mp4", "width,height,sample_aspect_ratio"), "72,48,1:1") << which;
    EXPECT_GT(psnr(luma("out.mp4", "0,0,72,48"), luma("whole.mov", "16,4,72,48")), 35) << which;
  };
  record("cropped.mov");
  check("QuickTime");
  record("cropped.mkv");
  check("Matroska");
  record_piped("cropped.mkv");
  check("a pipe");
}

TEST_F(Containers, WhatTransparencyHidDoesNotShow) {
  const std::string hidden =
      "-vf format=gbrap,geq=r=r(X\\,Y):g=g(X\\,Y):b=b(X\\,Y):a=255*lt(Y\\,32) ";
  for (const std::string output :
       {"-c:v libvpx-vp9 -pix_fmt yuva420p a.webm", "-c:v prores_ks -pix_fmt yuva444p10le a.mov",
        "-c:v qtrle b.mov", "-pix_fmt rgba a.apng"}) {
    make_clip(3, hidden + output);
    EXPECT_THAT(record(output.substr(output.rfind(' ')))["omitted"], Contains("its transparency"));
    const std::string below =
        ffmpeg("-i out.mp4 -vf format=yuv420p,extractplanes=y,crop=96:24:0:40 -f rawvideo -");
    EXPECT_GT(psnr(below, std::string(below.size(), output.ends_with("apng") ? '\xEB' : '\x10')),
              40)
        << output;
  }
  // Here the fourth byte is only a filler.
  make_clip(3, "-vf format=bgra,colorchannelmixer=aa=0 -c:v rawvideo screen.avi");
  EXPECT_THAT(record("screen.avi")["omitted"].dump(), HasSubstr("filler"));
  ffmpeg("-i out.mp4 -frames:v 1 first.png");
  EXPECT_GT(psnr(shown("first.png"), shown("scene.png")), 20);
}

TEST_F(Containers, AProfileASphereAndTimecodeAreKept) {
  make_clip(20, "-r 25 -pix_fmt yuv420p -timecode 01:02:03:04 in.mp4");
  const std::string profile =
      sh("vips icc_transform scene.png p3.png p3 --input-profile srgb; exiftool -b -ICC_Profile "
         "p3.png");
  add_box("in.mp4", "avc1", "colrprof" + profile);
  add_box("in.mp4", "avc1",
          "sv3d" + word(13) + "svhd" + word(0) + '\0' + word(60) + "proj" + word(24) + "prhd" +
              std::string(16, 0) + word(28) + "equi" + std::string(20, 0));
  EXPECT_THAT(record("in.mp4")["omitted"], IsEmpty());
  ffmpeg("-i out.mp4 -map 0 -c copy copy.mp4");
  restore();
  for (const std::string file : {"out.mp4", "back.mp4"}) {
    EXPECT_THAT(ffprobe("-show_streams -show_format " + file), HasSubstr("equirectangular"))
        << file;
    EXPECT_THAT(ffprobe("-show_streams -show_format " + file), HasSubstr("01:02:03:04")) << file;
    EXPECT_THAT(bytes(file), HasSubstr(profile)) << file;
  }
  json("encrypt in.mp4 -r m.pub --detector none --segment 1 -o part-%d.mp4");
  EXPECT_THAT(sh("for f in part-*; do ffprobe -show_format $f; done"), HasSubstr("01:02:04:04"));
}

TEST_F(Containers, WhateverElseIsLostIsNamed) {
  make_clip(3,
            "-i scene.png -map 0 -map 1 -metadata unheard_of=1 -metadata:s:v:0 lens=wide in.mkv");
  EXPECT_EQ(record("in.mkv")["omitted"],
            Json({"stream 1 (video)", "the tag unheard_of", "the tag lens of stream 0"}));
  make_clip(3,
            "-bsf:v h264_metadata=sei_user_data=086f3693-b7b3-4f2c-9653-21492feee5b8+place in.mp4");
  EXPECT_THAT(faceveil("encrypt -r m.pub --detector none -fo out.mp4 in.mp4").out,
              HasSubstr("not kept: H.26[45] User Data"));
  EXPECT_THAT(record("sample.mp4 --duration 0.2")["omitted"], IsEmpty());
}

TEST_F(Containers, FramesBeforeTheFirstKeyFrameAreCounted) {
  for (const std::string name : {"a.mkv", "a.ts", "a.mp4"}) {
    make_clip(
        20, "-c:v libx264 -g 10 -bf 0 -x264-params repeat-headers=1 -bsf:v noise=drop=lt(n\\,3) " +
                name);
    EXPECT_THAT(faceveil("encrypt -r m.pub --detector none -fo out.mp4 " + name),
                ExitsWith(4, "first 7 frames"));
    EXPECT_EQ(frame_times("out.mp4").size(), 10) << name;
  }
}

TEST_F(Containers, HevcFramesThatLackTheirKeyFrameAreDroppedAndCounted) {
  make_clip(
      20,
      "-c:v libx265 -x265-params log-level=none:keyint=10:min-keyint=10:bframes=0:repeat-headers=1 "
      "-bsf:v noise=drop=lt(n\\,3) a.mkv");
  EXPECT_THAT(faceveil("encrypt -r m.pub --detector none -fo out.mp4 a.mkv"),
              ExitsWith(4, "first 7 frames"));
  EXPECT_EQ(frame_times("out.mp4").size(), 10);
  // A cut at an open group's key frame leaves the pictures that are shown before it.
  make_clip(
      20,
      "-c:v libx265 -x265-params log-level=none:keyint=10:bframes=3:b-adapt=0:scenecut=0 open.mp4");
  ffmpeg("-ss 1 -i open.mp4 -c copy cut.mkv");
  EXPECT_THAT(faceveil("encrypt -r m.pub --detector none -fo out.mp4 cut.mkv"),
              ExitsWith(4, "cannot be decoded"));
}

TEST_F(Containers, WholeFilesWithoutTimesOrALengthAreWhole) {
  for (const std::string output :
       {"-c:v libx264 -bf 3 a.avi", "-c:v mpeg4 -bf 2 b.avi", "-c:v libx264 -bf 3 a.asf",
        "-bf 2 a.m2v", "-seekable 0 -c:v mjpeg c.avi"}) {
    make_clip(20, output);
    const Json summary = record(output.substr(output.rfind(' ')));
    EXPECT_EQ(summary["frames"], 20) << output;
    EXPECT_THAT(summary["omitted"], IsEmpty()) << output;
  }
  make_clip(5, "-c:v libwebp -f image2pipe series");
  record_piped("series");
  EXPECT_EQ(frame_times("out.mp4").size(), 5);
}

TEST_F(Containers, AnAnimatedAvifIsCroppedTurnedAndFlattened) {
  ffmpeg(
      "-i scene.png -vf format=gbrap,geq=r=r(X\\,Y):g=g(X\\,Y):b=b(X\\,Y):a=255*lt(Y\\,32) "
      "cut.png");
  sh("avifenc -s 10 --fps 5 --crop 0,0,80,64 --irot 1 cut.png cut.png a.avif");
  EXPECT_EQ(record("a.avif")["omitted"], Json({"its transparency"}));
  EXPECT_EQ(video_facts("out.mp4", "width,height"), "64,80");
  EXPECT_EQ(frame_times("out.mp4"), (std::vector{0.0, 0.2}));
  const std::string hidden = luma("out.mp4", "40,0,24,80");
  EXPECT_GT(psnr(hidden, std::string(hidden.size(), '\xEB')), 40);
}

TEST_F(Containers, PcmIsReadAtTheSizeThatItsOwnBoxStates) {
  for (const auto& [codec, entry, bits] :
       {std::tuple("s24le", "in24", 24), {"s32le", "in32", 32}, {"f32le", "fl32", 32}}) {
    // QuickTime's entry becomes ISO's, of the same length.
    ffmpeg(
        fmt::format("-f lavfi -i testsrc2=96x64:10:1 -f lavfi -i sine=440:r=48000:d=1 -c:a pcm_{} "
                    "-movflags faststart in.mov",
                    codec));
    std::string mov = bytes("in.mov");
    const std::size_t at = mov.find(entry), children = at + 32,
                      rest = static_cast<unsigned char>(mov[at - 1]) - 36 - 14;
    mov.replace(at, 4, codec[0] == 'f' ? "fpcm" : "ipcm");
    mov[at + 13] = 0;
    mov[at + 23] = 16;
    mov.replace(children, 22,
                word(14) + "pcmC" + word(0) + '\1' + static_cast<char>(bits) + word(rest) + "free");
    write_file(path("in.mp4"), mov);
    for (const bool piped : {false, true}) {
      piped ? record_piped("in.mp4") : void(record("in.mp4"));
      const std::string sound = sh(
          "ffmpeg -i out.mp4 -af atrim=0.1:0.9,astats -f null - 2>&1 | grep -m1 'Zero crossings:'");
      EXPECT_NEAR(std::stoi(sound.substr(sound.rfind(' '))), 2 * 440 * 0.8, 3) << codec << piped;
    }
  }
}

}  // namespace
}  // namespace faceveil::test
