// The files that users of similar tools have reported, under the default options.
#include "tests/apps/photo_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

class Reported : public Photos {
 protected:
  void SetUp() override {
    REQUIRE_DATA(data_path("reported"));
    std::filesystem::create_directory_symlink(data_path("reported"), path("in"));
    setenv("FACEVEIL_MODELS", data_path("models").c_str(), 1);
  }
};

TEST_F(Reported, PhotosHideTheirFaceAndComeBack) {
  for (const auto& [name, face] :
       std::vector<std::pair<std::string, std::string>>{{"tiled.tif", "110 110 100 110"},
                                                        {"three-pages.tif", "110 110 100 110"},
                                                        {"motion-photo.jpg", "110 110 100 110"},
                                                        {"cut-out.png", "110 110 100 110"},
                                                        {"wide-gamut.jpg", "110 110 100 110"},
                                                        {"turned.avif", "110 110 100 110"},
                                                        {"phone.heic", "110 110 100 110"},
                                                        {"panorama.jpg", "4110 270 100 110"}}) {
    SCOPED_TRACE(name);
    json("encrypt -r k.pub -fo veiled.jpg in/" + name);
    EXPECT_TRUE(is_black("veiled.jpg", face));
    EXPECT_GT(psnr(shown("veiled.jpg", "0 270 320 50"), shown("in/" + name, "0 270 320 50")), 35);
    json("decrypt veiled.jpg -i k.key -o " + name);
    EXPECT_EQ(bytes(name), bytes("in/" + name));
  }
  EXPECT_THAT(faceveil("encrypt in/preview-first.nef -r k.pub -o raw.jpg"),
              ExitsWith(1, "raw file"));
}

TEST_F(Reported, CaptionsAreKeptOrNamed) {
  json("encrypt in/closed-captions.mp4 -r m.pub -o out.mp4");
  json("decrypt out.mp4 -i m.key -o back.mp4");
  for (const char* file : {"out.mp4", "back.mp4"}) {
    EXPECT_THAT(ffmpeg(fmt::format("-f lavfi -i movie={}[out+subcc] -map 0:s -f srt -", file)),
                HasSubstr("HELLO"));
  }
  EXPECT_EQ(json("encrypt in/closed-captions.mp4 -r m.pub --encoder mpeg4 -fo out.mp4")["omitted"],
            Json({"its closed captions"}));
}

TEST_F(Reported, VideosOfUnknownDurationAndAnimationsAreWhole) {
  EXPECT_EQ(json("encrypt in/unknown-duration.mp4 -r m.pub -fo out.mp4")["frames_with_faces"], 30);
  EXPECT_EQ(json("encrypt in/animated.webp -r m.pub -fo out.mp4")["frames_with_faces"], 3);
  EXPECT_THAT(
      shell(
          "cat in/unknown-duration.mp4 | faceveil encrypt - -r m.pub --detector none -fo out.mp4"),
      Succeeds());
}

}  // namespace
}  // namespace faceveil::test
