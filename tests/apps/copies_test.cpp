// Recordings whose picture another program has coded again, and recordings given as sources.

#include <fmt/format.h>

#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

constexpr char kFirstFace[] = "96,96,120,130";

class Copies : public Workspace {
 protected:
  // Makes in.mp4 from the sample, and veiled.mp4 from that.
  void veil(const std::string& source = "-frames:v 12", const std::string& options = "") const {
    ffmpeg("-i sample.mp4 -preset ultrafast " + source + " in.mp4");
    ASSERT_THAT(faceveil(fmt::format(
                    "encrypt in.mp4 -r m.pub -fo veiled.mp4 --detector none --conceal {} {}",
                    kFirstFace, options)),
                Succeeds());
  }

  Outcome restore_copy(const std::string& options) const {
    ffmpeg("-i veiled.mp4 -map 0 -c copy -c:v libx264 -preset veryfast " + options + " copy.mp4");
    return faceveil("decrypt copy.mp4 -i m.key -fo back.mkv --lossless");
  }

  void expect_faces_back() const {
    EXPECT_TRUE(luma("back.mkv", kFirstFace) == luma("in.mp4", kFirstFace));
  }
};

TEST_F(Copies, APictureThatWasMovedIsRefused) {
  for (const std::string mask : {"solid", "noise", "blur"}) {
    veil("-frames:v 12", "--mask " + mask);
    for (const std::string filter :
         {"crop=600:360:40:0", "crop=636:360:4:0", "crop=640:270", "pad=640:480:0:60",
          "crop=480:270:0:0", "crop=480:270:0:0,scale=640:360", "hflip"}) {
      EXPECT_THAT(restore_copy("-vf " + filter), ExitsWith(3, "cropped")) << mask << " " << filter;
      EXPECT_FALSE(files().contains("back.mkv"));
    }
  }
  veil("-frames:v 1 -an");
  EXPECT_THAT(restore_copy("-vf crop=576:324"), ExitsWith(3, "cropped"));
  EXPECT_THAT(faceveil("verify copy.mp4 -i m.key"), ExitsWith(3, "cropped"));
  EXPECT_THAT(faceveil("decrypt copy.mp4 -i m.key -o back.mkv --lossless --keep-going"),
              ExitsWith(3, "cropped"));
  expect_faces_back();
}

TEST_F(Copies, NeighboursAndSmallFacesShowAMovedPictureToo) {
  for (const std::string mask : {"solid", "blur", "pixelate"}) {
    veil("-frames:v 12", "--conceal 190,96,100,120 --mask " + mask);
    EXPECT_THAT(restore_copy("-crf 30"), Succeeds()) << mask;
    EXPECT_THAT(restore_copy("-vf crop=480:270:160:90"), ExitsWith(3, "cropped")) << mask;
    EXPECT_THAT(restore_copy("-vf hflip"), ExitsWith(3, "cropped")) << mask;
  }
  ASSERT_THAT(
      faceveil("encrypt in.mp4 -r m.pub -fo veiled.mp4 --detector none --conceal 140,140,22,28"),
      Succeeds());
  EXPECT_THAT(restore_copy("-vf scale=480:270"), Succeeds());
  EXPECT_THAT(restore_copy("-vf crop=480:270:0:0"), ExitsWith(3, "cropped"));
}

TEST_F(Copies, SmallFacesBeforeAPlainWallShowACrop) {
  const std::filesystem::path clip = data_path("clips/classroom_small.mp4");
  REQUIRE_DATA(clip);
  setenv("FACEVEIL_MODELS", data_path("models").c_str(), 1);
  for (const std::string mask : {"solid", "noise", "blur"}) {
    ASSERT_THAT(faceveil(fmt::format("encrypt {} -r m.pub -fo veiled.mp4 --duration 1 --mask {}",
                                     clip.string(), mask)),
                Succeeds());
    EXPECT_THAT(restore_copy("-crf 32 -vf scale=iw/2:-2"), Succeeds()) << mask;
    EXPECT_THAT(restore_copy("-vf crop=432:244:0:0"), ExitsWith(3, "cropped")) << mask;
  }
}

TEST_F(Copies, OneSmallMaskOfNoiseIsNeverTakenForAMovedPicture) {
  std::filesystem::create_directory(path("in"));
  make_clip(60, "in/%02d.png");
  ASSERT_THAT(faceveil("encrypt in -r m.pub -o veiled --detector none --mask noise "
                       "--conceal 20,20,16,16"),
              Succeeds());
  EXPECT_THAT(faceveil("verify veiled -i m.key").out, testing::HasSubstr("Verified 60 of 60"));
}

TEST_F(Copies, APictureThatWasOnlyCodedAgainOrScaledIsRestored) {
  for (const std::string mask : {"solid", "noise", "blur", "pixelate"}) {
    veil("-frames:v 12", "--mask " + mask);
    for (const std::string options :
         {"-crf 42", "-vf scale=214:-2", "-vf scale=1280:720", "-vf scale=480:360"}) {
      ASSERT_THAT(restore_copy(options), Succeeds()) << mask << " " << options;
      expect_faces_back();
    }
  }
}

TEST_F(Copies, TheDelayOfAacSoundDoesNotPartPicturesFromFaces) {
  for (const std::string rates :
       {"10 -ar 44100", "25 -ar 44100", "24000/1001 -ar 48000", "60 -ar 44100", "15 -ar 8000"}) {
    veil("-t 0.6 -c:a aac -r " + rates);
    for (const std::string options : {"", "-an"}) {
      ASSERT_THAT(restore_copy(options), Succeeds()) << rates << options;
      expect_faces_back();
    }
  }
}

TEST_F(Copies, OnlyCopiesOfTheFirstPictureMayComeBeforeIt) {
  veil("-t 0.6 -c:a aac -r 25 -ar 44100");
  EXPECT_THAT(restore_copy("-vf fps=25:start_time=0,negate=enable=eq(n\\,0)"),
              ExitsWith(3, "before frame 0"));
}

TEST_F(Copies, APictureThatATranscoderHasTurnedUprightIsRestored) {
  ffmpeg("-i sample.mp4 -an -frames:v 3 flat.mp4");
  for (const std::string angle : {"90", "180", "270"}) {
    ffmpeg("-i flat.mp4 -c copy -metadata:s:v rotate=" + angle + " in.mp4");
    ASSERT_THAT(
        faceveil(fmt::format("encrypt in.mp4 -r m.pub -fo veiled.mp4 --detector none --conceal {}",
                             kFirstFace)),
        Succeeds());
    ASSERT_THAT(restore_copy(""), Succeeds()) << angle;
    expect_faces_back();
    EXPECT_GT(psnr(luma("back.mkv", "0,0,360,360"), luma("in.mp4", "0,0,360,360")), 30) << angle;
  }
}

TEST_F(Copies, ARecordingIsNotEncryptedAgain) {
  veil();
  ffmpeg("-i veiled.mp4 -map 0 -c copy -metadata:s:d handler_name=other renamed.mp4");
  const std::set<std::string> before = files();
  for (const std::string input :
       {"veiled.mp4", "renamed.mp4", "- <veiled.mp4", "<(cat veiled.mp4)"}) {
    EXPECT_THAT(shell("faceveil encrypt -r k.pub -o again.mp4 --detector none " + input),
                ExitsWith(1, "is a recording already"))
        << input;
    EXPECT_EQ(files(), before);
  }
}

}  // namespace
}  // namespace faceveil::test
