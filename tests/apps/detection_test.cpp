// Finding faces, as a user sees it: sizes and poses, the choice of detector, and zones.

#include <fmt/format.h>

#include "tests/apps/detection_workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::SizeIs;

TEST_F(Detection, FacesOfEverySizeAreFoundInALargePicture) {
  REQUIRE_DATA(yunet());
  // The photo's face lies at 105,84,108,152 of 320x320. The copies lie in a row across the
  // middle, and so across the seams between tiles.
  const auto compose = [&](const std::vector<int>& widths) {
    std::string graph = "color=gray:4000x3000[all]", boxes;
    int x = 1200;
    for (const int width : widths) {
      const int side = width * 320 / 108, left = x - side / 2, top = 1500 - side / 2;
      graph +=
          fmt::format(";[0]scale={0}:{0}[one];[all][one]overlay={1}:{2}[all]", side, left, top);
      boxes += fmt::format("0,{},{},{},{}\n", left + side * 105 / 320, top + side * 84 / 320, width,
                           side * 152 / 320);
      x += 3 * side / 4 + 100;
    }
    ffmpeg(fmt::format("-i {} -filter_complex {} -map [all] -frames:v 1 -c:v ffv1 in.mkv",
                       data_path("photos/s01/1.jpg").string(), graph));
    return boxes;
  };
  EXPECT_EQ(missed("in.mkv --model " + yunet().string(), compose({600, 130, 50, 24, 12})), 0U);
  EXPECT_EQ(missed("in.mkv --detector haar", compose({600, 130, 50, 24})), 0U);
}

TEST_F(Detection, FacesAreFoundCloseUpLeaningAndInAnyKindOfPicture) {
  REQUIRE_DATA(yunet());
  // The photo's face lies at 105,84,108,152.
  const std::string photo = "-i " + data_path("photos/s01/1.jpg").string();
  const std::pair<std::string, std::string> cases[] = {
      {"-vf scale=1600:1600,crop=1600:1080:0:300 -pix_fmt yuv420p", "0,525,120,540,760"},
      {"-vf rotate=PI/4,scale=128:128,pad=400:300:200:100 -pix_fmt yuv420p", "0,238,138,52,52"},
      {"-vf scale=64:128,pad=200:300:100:100,setsar=2 -pix_fmt yuv422p10le", "0,121,134,22,60"},
      {"-vf scale=128:128,lutyuv=y=val/5 -pix_fmt gray", "0,42,34,44,60"}};
  for (const auto& [filter, box] : cases) {
    ffmpeg(fmt::format("{} {} -c:v ffv1 in.mkv", photo, filter));
    EXPECT_EQ(missed("in.mkv --detector haar", box), 0U) << filter;
    EXPECT_EQ(missed("in.mkv --model " + yunet().string(), box), 0U) << filter;
  }
}

TEST_F(Detection, HaarDoesNotDependOnTheWhiteBalance) {
  REQUIRE_DATA(data_path("clips"));
  const std::string clip = data_path("clips/trio_walking");
  for (const std::string filter : {"lutyuv=u=val+6:v=val-6", "lutyuv=u=val-22:v=val+12",
                                   "hue=s=0,drawbox=400:0:80:45:red:fill"}) {
    ffmpeg(fmt::format("-i {}.mp4 -vf {} -c:v ffv1 in.mkv", clip, filter));
    json(encrypt("in.mkv --detector haar"));
    EXPECT_GE(json("evaluate out.mp4 --boxes " + clip + ".boxes.csv")["covered"], 0.85 * 123)
        << filter;
  }
}

TEST_F(Detection, HaarFindsAFaceThatThePicturesEdgeCuts) {
  REQUIRE_DATA(data_path("clips"));
  ffmpeg("-i " + data_path("clips/frontal_signer.mkv").string() +
         " -vf crop=340:300:300:0 -frames:v 20 -c:v ffv1 in.mkv");
  EXPECT_EQ(missed("in.mkv --detector haar", "9,0,98,29,71"), 0U);
}

TEST_F(Detection, ZonesStayPutWhenTheSourceChangesSize) {
  ffmpeg("-i sample.mp4 -frames:v 2 large.h264");
  ffmpeg("-i sample.mp4 -frames:v 1 -vf scale=320:180 small.h264");
  write_file(path("in.h264"), read_file(path("large.h264")) + read_file(path("small.h264")));
  // In the small frame's own pixels, the zone to keep would hold both faces.
  EXPECT_EQ(missed("in.h264 --detector haar --keep 0,0,350,360 --conceal 600,300,40,60",
                   "2,246,63,33,38\n2,300,150,20,30\n"),
            0U);
  write_file(path("faces.csv"), "frame,x,y,w,h\n2,67,68,46,53\n");
  EXPECT_EQ(json("evaluate out.mp4 --boxes faces.csv")["covered"], 0);
}

TEST_F(Detection, ATinyPictureIsSearchedWithoutHarm) {
  REQUIRE_DATA(yunet());
  for (const std::string size : {"2:2", "600:2", "2:600"}) {
    make_clip(3, "-vf scale=" + size + ",setsar=1 in.mp4");
    for (const std::string& detector :
         {std::string("haar"), std::string("opencv"), "yunet --model " + yunet().string()}) {
      EXPECT_EQ(json(encrypt("in.mp4 --detector " + detector))["faces"], 0) << detector;
    }
  }
}

TEST_F(Detection, AnotherYuNetInTheFolderIsUsedWithAWarning) {
  REQUIRE_DATA(yunet());
  ffmpeg("-i sample.mp4 -an -frames:v 2 in.mp4");
  fs::create_directory(path("models"));
  fs::copy(data_path("models/yunet_n_320_320.onnx"), path("models") / kYuNet.file);
  const Outcome outcome = faceveil(encrypt("in.mp4"));
  EXPECT_THAT(outcome, ExitsWith(0, "is not the hub's file"));
  EXPECT_THAT(outcome.out, HasSubstr("detector: yunet"));
  EXPECT_EQ(json("models")["models"][0]["state"], "different");
}

TEST_F(Detection, ACascadeThatOurKernelsCannotRunGoesToOpenCv) {
  ffmpeg("-i sample.mp4 -an -frames:v 1 in.mp4");
  const auto run_with = [&](const std::string& cascade) {
    return json(encrypt("in.mp4 --detector haar --model " FACEVEIL_CASCADE_DIR "/" + cascade));
  };
  const Json plain = run_with("haarcascade_frontalface_alt.xml");
  EXPECT_EQ(plain["detector"], "haar");
  EXPECT_GE(plain["faces"], 2);
  EXPECT_EQ(run_with("haarcascade_frontalcatface_extended.xml")["detector"], "opencv");
  EXPECT_GE(json(encrypt("in.mp4 --detector opencv"))["faces"], 2);
}

TEST_F(Detection, ABadModelIsNamedAndNothingIsWritten) {
  write_file(path("empty.onnx"), "");
  write_file(path("text.onnx"), "version https://git-lfs.github.com/spec/v1\n");
  const auto with = [&](const std::string& model) {
    return faceveil(encrypt("sample.mp4 --model " + model));
  };
  EXPECT_THAT(with("absent.onnx"), ExitsWith(1, "no model file absent.onnx"));
  EXPECT_THAT(with("empty.onnx"), ExitsWith(1, "empty.onnx is not a YuNet"));
  EXPECT_THAT(with("text.onnx"), ExitsWith(1, "text.onnx is not a YuNet"));
  EXPECT_THAT(with("text.onnx --detector haar"), ExitsWith(2, "needs --detector yunet"));
  EXPECT_THAT(with("k.pub --detector yunet"), ExitsWith(1, "k.pub is not a YuNet"));
  EXPECT_THAT(with("k.pub --detector opencv"), ExitsWith(1, "not a cascade"));
  write_file(path("cut.xml"), "<?xml version=");
  EXPECT_THAT(with("cut.xml --detector opencv"), ExitsWith(1, "cut.xml"));
  EXPECT_FALSE(fs::exists(path("out.mp4")));

  REQUIRE_DATA(yunet());
  write_file(path("cut.onnx"), read_file(yunet()).substr(0, 100'000));
  EXPECT_THAT(with("cut.onnx"), ExitsWith(1, "cut.onnx is not a YuNet"));
}

TEST_F(Detection, WhatIsToBeConcealedWinsOverWhatIsToBeKept) {
  ffmpeg("-i sample.mp4 -an -frames:v 1 in.mp4");
  json(encrypt("in.mp4 --detector haar --keep 0,0,350,9999"));
  const std::vector<Region> others = sealed_regions("out.mp4");
  ASSERT_FALSE(others.empty());
  for (const Region& other : others) EXPECT_GT(other.x + other.width / 2, 350);

  write_file(path("more.csv"), "frame,x,y,w,h,track\n0,2,4,6,8,7\n");
  json(encrypt(
      "in.mp4 --detector haar --keep 0,0,350,9999 --conceal 10,20,30,40 --regions more.csv"));
  const std::vector<Region> all = sealed_regions("out.mp4");
  ASSERT_THAT(all, SizeIs(others.size() + 2));
  EXPECT_GT(all[0].track, 7U);
  EXPECT_THAT(all[others.size()],
              testing::FieldsAre(0, 2, 4, 6, 8, 7, testing::_, MaskShape::Rectangle));
  EXPECT_THAT(all.back(),
              testing::FieldsAre(0, 10, 20, 30, 40, 0, testing::_, MaskShape::Rectangle));
}

TEST_F(Detection, AZoneIsCutToThePictureAndABadOneIsRefused) {
  make_clip(2, "in.mp4");
  EXPECT_EQ(json(encrypt(
                "in.mp4 --detector none --conceal 0,0,2,2 --conceal 90,60,4294967295,50"))["faces"],
            4);
  EXPECT_THAT(sealed_regions("out.mp4").back(),
              testing::FieldsAre(1, 90, 60, 6, 4, 0, testing::_, MaskShape::Rectangle));
  for (const std::string flag :
       {"in.mp4 --detector haar --keep=", "in.mp4 --detector none --conceal="}) {
    for (const std::string zone : {"1,2,3", "1,2,3,4,5", "-1,2,3,4", "1,2,3,4.5", "a,,c,d"}) {
      EXPECT_THAT(faceveil(encrypt(flag + zone)), ExitsWith(2, "is not X,Y,W,H")) << zone;
    }
    for (const std::string zone : {"96,0,5,5", "0,0,0,5"}) {
      EXPECT_THAT(faceveil(encrypt(flag + zone)), ExitsWith(2, "no pixel of the 96x64")) << zone;
    }
  }
  EXPECT_THAT(faceveil(encrypt("in.mp4 --detector none --keep 0,0,9,9")), ExitsWith(2, "--keep"));
}

TEST_F(Detection, TheSummaryTellsWhenAFaceWasLostInMidPicture) {
  ffmpeg(
      "-i sample.mp4 -an -vf fps=10,drawbox=x=350:w=999:c=gray:t=fill:enable=gte(n\\,5) "
      "-frames:v 14 in.mp4");
  ffmpeg("-i in.mp4 -vf pad=iw*3:ih*2:iw:ih/2:gray,scale=iw/2:-2 wide.mp4");
  const Json lost = json(encrypt("wide.mp4 --detector haar --min-face 16"))["lost_tracks"];
  ASSERT_THAT(lost, SizeIs(1));
  EXPECT_NEAR(lost[0]["time"], 1.0, 0.15);
  EXPECT_THAT(faceveil(encrypt("wide.mp4 --detector haar --min-face 16")).out,
              HasSubstr("1 track lost in mid-picture"));
}

}  // namespace
}  // namespace faceveil::test
