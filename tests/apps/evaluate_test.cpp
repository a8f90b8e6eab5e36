// The shapes of masks, and how `evaluate` measures them.

#include <fmt/format.h>

#include "tests/apps/detection_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

TEST_F(Detection, EvaluateCountsEachPixelOnceAndNeedsNineTenthsOfAFace) {
  make_clip(2, "in.mp4");
  write_file(path("boxes.csv"), "frame,x,y,w,h\n0,0,0,10,10\n0,8,0,10,10\n1,80,50,16,14\n");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o out.mp4"), Succeeds());
  write_file(path("faces.csv"), "frame,x,y,w,h\n0,0,0,20,10\n0,0,0,21,10\n1,86,54,50,50\n");
  const Json result = json("evaluate out.mp4 --boxes faces.csv");
  EXPECT_EQ(result["covered"], 2);
  EXPECT_EQ(result["missed"][0]["w"], 21);
  EXPECT_EQ(result["labelled_area"], 210 + 100);
  EXPECT_EQ(result["concealed_area"], 180 + 16 * 14);
  EXPECT_EQ(result["picture_area"], 2 * 96 * 64);
  EXPECT_THAT(faceveil("evaluate out.mp4 --boxes faces.csv").out,
              HasSubstr("2 of 3 faces (66.6%)"));

  write_file(path("faces.csv"), "frame,x,y,w,h\n2,0,0,20,10\n");
  EXPECT_THAT(faceveil("evaluate out.mp4 --boxes faces.csv"), ExitsWith(1, "there is no frame 2"));
  write_file(path("faces.csv"), "frame,x,y,w,h\n0,96,0,20,10\n");
  EXPECT_THAT(faceveil("evaluate out.mp4 --boxes faces.csv"), ExitsWith(1, "lies outside"));
}

TEST_F(Detection, AnEllipseSparesItsCornersAndComesBackWhole) {
  ffmpeg("-i sample.mp4 -an -frames:v 3 -c:v ffv1 in.mkv");
  json(encrypt("in.mkv --detector haar --min-face 40 --lossless --margin 0"));
  const Region face = sealed_regions("out.mp4").at(0);
  json(encrypt("in.mkv --detector haar --min-face 40 --lossless --margin 0.5"));
  EXPECT_NEAR(sealed_regions("out.mp4").at(0).width, 2 * face.width, 8);

  for (const std::string mask : {"solid", "noise", "blur"}) {
    json(encrypt("in.mkv --detector haar --min-face 40 --lossless --shape ellipse --mask " + mask));
    const Region round = sealed_regions("out.mp4").at(0);
    const auto is_unchanged = [&](int x, int y) {
      const std::string rect = fmt::format("{},{},6,6", x / 2 * 2, y / 2 * 2);
      return luma("out.mp4", rect).substr(0, 36) == luma("in.mkv", rect).substr(0, 36);
    };
    EXPECT_TRUE(is_unchanged(round.x + 2, round.y + round.height - 8)) << mask;
    EXPECT_FALSE(is_unchanged(face.x, face.y + face.height - 6)) << mask;
    json("decrypt out.mp4 -i k.key -fo back.mkv --lossless");
    EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in.mkv")) << mask;
  }
  for (const std::string margin : {"-0.1", "25", "nan"}) {
    EXPECT_THAT(faceveil(encrypt("in.mkv --detector haar --margin=" + margin)),
                ExitsWith(2, "--margin"));
  }
}

TEST_F(Detection, EvaluateTakesAFolderOfPhotosOrOfTheirRecordings) {
  std::filesystem::create_directory(path("photos"));
  ffmpeg("-i sample.mp4 -frames:v 1 photos/a.png");
  const std::string options = " --detector haar --min-face 40";
  json("encrypt photos -r k.pub -o veiled" + options);
  const Region mask = sealed_regions("veiled/a.png").at(0);
  write_file(path("faces.csv"),
             fmt::format("File;x;y;w;h;Clear\na.png;{};{};20;20;1\na.png;0;0;9;9;0\n", mask.x + 9,
                         mask.y + 9));
  for (const std::string& folder : {"photos" + options, std::string("veiled")}) {
    const Json result = json("evaluate --boxes faces.csv " + folder);
    EXPECT_EQ(result["faces"], 2);
    EXPECT_EQ(result["covered"], 1);
    EXPECT_EQ(result["clear_faces"], 1);
    EXPECT_EQ(result["clear_covered"], 1);
    EXPECT_EQ(result["false_masks"], result["masks"].get<int>() - 1);
    EXPECT_EQ(result["missed"][0]["file"], "a.png");
  }
  write_file(path("faces.csv"), "file,x,y,w,h\n../sample.mp4,0,0,9,9\n");
  EXPECT_THAT(faceveil("evaluate photos --boxes faces.csv"), ExitsWith(1, "within the folder"));
  write_file(path("faces.csv"), "file,x,y,w,h\nb.png,0,0,9,9\n");
  EXPECT_THAT(faceveil("evaluate photos --boxes faces.csv" + options), ExitsWith(1, "b.png"));
}

}  // namespace
}  // namespace faceveil::test
