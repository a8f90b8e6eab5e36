// Restoring one person at a time, and the masks that are made from the face.

#include <fmt/format.h>

#include <algorithm>

#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

// Tracks 1 and 2 share the rectangle 30,20,10,20. Track 3 comes only in the second half.
class Tracks : public Workspace {
 protected:
  Tracks() {
    make_clip(10, "-pix_fmt yuv420p in.mp4");
    std::string boxes = "frame,x,y,w,h,track\n";
    for (int frame = 0; frame < 10; ++frame) {
      boxes += fmt::format("{0},10,10,30,30,1\n{0},30,20,30,30,2\n", frame);
      if (frame >= 5) boxes += fmt::format("{},70,2,20,20,3\n", frame);
    }
    write_file(path("boxes.csv"), boxes);
  }

  // For each rectangle: whether back.mkv shows the input there, the mask, or neither.
  std::string shown(std::initializer_list<std::string_view> rects) const {
    std::string verdicts;
    for (std::string_view rect : rects) {
      const std::string back = luma("back.mkv", rect);
      verdicts +=
          back == luma("in.mp4", rect) ? 'F' : (back == luma("veiled.mp4", rect) ? 'M' : '?');
    }
    return verdicts;
  }
};

TEST_F(Tracks, OthersStayConcealedWhereRectanglesOverlap) {
  for (const std::string options : {"--faces raw", "--faces lossless --mask pixelate"}) {
    ASSERT_THAT(encrypt_boxes("in.mp4 -fo veiled.mp4 --lossless " + options), Succeeds());
    const auto restore = [&](const std::string& tracks) {
      EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -fo back.mkv --lossless " + tracks),
                  Succeeds());
      return shown({"10,10,20,30", "30,20,10,20", "40,20,20,30", "70,2,20,20"});
    };
    EXPECT_EQ(restore("--track 1"), "FMMM");
    EXPECT_EQ(restore("--track 2 --track 3"), "MMFF");
    EXPECT_EQ(restore("--track 1,2"), "FFFM");
  }
}

TEST_F(Tracks, AnAbsentTrackIsNamed) {
  ASSERT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4"), Succeeds());
  const std::set<std::string> before = files();
  EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mp4 --track 9"),
              ExitsWith(1, "no track 9"));
  EXPECT_EQ(files(), before);
  const Outcome outcome = faceveil("decrypt veiled.mp4 -i k.key -o back.mp4 --track 9 --track 3");
  EXPECT_THAT(outcome, ExitsWith(0, "no track 9"));
  EXPECT_THAT(outcome.out, testing::HasSubstr("1 track (5 masks) in 5 of 10 frames"));
}

TEST_F(Tracks, TheSheetShowsEachTracksOwnFace) {
  ffmpeg(
      "-f lavfi -i color=gray:96x64:10:1 -vf "
      "drawbox=0:0:30:64:red:fill,drawbox=40:0:24:64:blue:fill,"
      "drawbox=64:0:32:64:lime:fill -pix_fmt yuv420p in.mp4");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4"), Succeeds());
  const auto strongest_colours = [&](const std::string& options, int cells) {
    EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -f --sheet sheet.png " + options),
                Succeeds());
    EXPECT_EQ(video_facts("sheet.png", "width"), std::to_string(176 * cells + 16));
    std::string colours;
    for (int cell = 0; cell < cells; ++cell) {
      const std::string pixel =
          ffmpeg(fmt::format("-i sheet.png -vf crop=1:1:{}:96 -f rawvideo -", 176 * cell + 96));
      const auto value = [](char byte) { return static_cast<unsigned char>(byte); };
      colours += "RGB"[std::ranges::max_element(pixel, {}, value) - pixel.begin()];
    }
    return colours;
  };
  EXPECT_EQ(strongest_colours("", 3), "RBG");
  EXPECT_EQ(strongest_colours("--track 3", 1), "G");
  const std::string again = "decrypt veiled.mp4 -i k.key -f --sheet sheet.png";
  EXPECT_THAT(faceveil(again).out, testing::AllOf(testing::HasSubstr("sheet: sheet.png"),
                                                  testing::Not(testing::HasSubstr("veiled.mp4"))));
  EXPECT_THAT(faceveil(again + " --json").out, testing::ContainsRegex(R"("sheet": ?"sheet.png")"));
  EXPECT_THAT(faceveil("decrypt veiled.mp4 -i m.key --sheet other.png"), ExitsWith(3, "key"));
  EXPECT_FALSE(files().contains("other.png"));
}

TEST_F(Tracks, BlurAndPixelateKeepOnlyTheMeansOfAFewCells) {
  // Two pictures with the same means, and opposite detail.
  for (const std::string phase : {"0", "1"}) {
    ffmpeg(fmt::format(
        "-f lavfi -i color=s=96x64:d=0.04 -vf geq=2*X+40*mod(X+Y+{0}\\,2):128:128 -qp 0 {0}.mp4",
        phase));
  }
  write_boxes(1, "12,8,48,48");
  for (const std::string mask : {"blur", "pixelate"}) {
    std::vector<std::string> masked;
    for (const std::string input : {"0.mp4", "1.mp4"}) {
      ASSERT_THAT(encrypt_boxes(fmt::format("{} -fo veiled.mp4 --lossless --mask {}", input, mask)),
                  ExitsWith(0, "recognised"));
      masked.push_back(luma("veiled.mp4", "12,8,48,48"));
    }
    EXPECT_EQ(masked[0], masked[1]);
    const std::size_t shades = std::set(masked[0].begin(), masked[0].end()).size();
    EXPECT_TRUE(mask == "blur" ? shades > 24 : shades == 6) << mask << " has " << shades;
    ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -fo back.mkv --lossless"), Succeeds());
    EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("1.mp4"));
  }
}

}  // namespace
}  // namespace faceveil::test
