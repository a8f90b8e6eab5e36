// What default options hide of labelled faces, and how little else.

#include <fmt/format.h>

#include <map>

#include "tests/apps/detection_workspace.hpp"

namespace faceveil::test {
namespace {

class Covers : public Detection {
 protected:
  void SetUp() override {
    REQUIRE_DATA(yunet());
    setenv("FACEVEIL_MODELS", data_path("models").c_str(), 1);
  }

  // By frame.
  std::map<std::uint64_t, std::vector<Region>> masks_of(const std::string& arguments) const {
    json(encrypt(arguments + " --faces lossy"));
    std::map<std::uint64_t, std::vector<Region>> masks;
    for (const Region& mask : sealed_regions("out.mp4")) masks[mask.frame].push_back(mask);
    return masks;
  }

  static double hidden_share(const std::vector<Region>& masks, const Region& face) {
    int hidden = 0;
    for (int i = 0; i < face.width * face.height; ++i) {
      const int x = face.x + i % face.width, y = face.y + i / face.width;
      hidden += std::ranges::any_of(masks, [&](const Region& mask) {
        return x >= mask.x && x < mask.x + mask.width && y >= mask.y && y < mask.y + mask.height;
      });
    }
    return 1.0 * hidden / (face.width * face.height);
  }

  // Returns the faces that are covered, and all faces.
  std::pair<int, int> cover(const std::string& clip, const std::string& arguments) const {
    std::filesystem::path input = data_path("clips/" + clip);
    json(encrypt(input.string() + " " + arguments));
    const Json result =
        json("evaluate out.mp4 --boxes " + input.replace_extension(".boxes.csv").string());
    EXPECT_LE(
        result["concealed_area"].get<double>(),
        6 * result["labelled_area"].get<double>() + 0.02 * result["picture_area"].get<double>())
        << clip;
    return {result["covered"], result["faces"]};
  }

  // The share of all faces of the five clips.
  double cover_all(const std::string& arguments, double least_in_each) const {
    auto [covered, faces] = cover("overhead_profile.mp4", arguments);
    for (const std::string clip :
         {"frontal_signer.mkv", "pair_tilting.mp4", "trio_walking.mp4", "classroom_small.mp4"}) {
      const auto [some, all] = cover(clip, arguments);
      EXPECT_GE(some, least_in_each * all) << clip;
      covered += some;
      faces += all;
    }
    EXPECT_EQ(faces, 535);
    return static_cast<double>(covered) / faces;
  }
};

TEST_F(Covers, TheClipsUnderHaar) { EXPECT_GE(cover_all("--detector haar", 0.85), 0.92); }

TEST_F(Covers, TheClips) { EXPECT_EQ(cover_all("", 1), 1); }

TEST_F(Covers, FacesInTheDarkAndInNoise) {
  const std::string clip = data_path("clips/trio_walking");
  for (const std::string filter : {"lutrgb=r=val*.12:g=val*.12:b=val*.12", "noise=c0s=28:c0f=t"}) {
    ffmpeg(fmt::format("-i {}.mp4 -vf {} -pix_fmt yuv420p -c:v ffv1 in.mkv", clip, filter));
    json(encrypt("in.mkv"));
    EXPECT_THAT(json("evaluate out.mp4 --boxes " + clip + ".boxes.csv")["missed"],
                testing::IsEmpty())
        << filter;
  }
}

TEST_F(Covers, TheLabelledPhotosInEitherShape) {
  const std::string photos = data_path("faces/photos");
  const Json plain = json("evaluate " + photos + " --boxes " + photos + ".boxes.csv");
  EXPECT_GE(plain["clear_covered"], 0.985 * 428);
  EXPECT_GE(plain["covered"], 0.87 * 1867);
  EXPECT_LE(plain["concealed_area"], 3.3 * plain["labelled_area"].get<double>());
  const Json round =
      json("evaluate " + photos + " --shape ellipse --boxes " + photos + ".boxes.csv");
  EXPECT_GE(round["clear_covered"], plain["clear_covered"]);
  EXPECT_GE(round["covered"], plain["covered"]);
}

TEST_F(Covers, HalfOfAHeadThatBlursOrTurnsAway) {
  for (const auto& [name, options, least] : {std::tuple("toddler_blurred", "", 0.995),
                                             {"skipping_rope", "", 0.995},
                                             {"turning_away", "", 0.97},
                                             {"turning_away", " --detector haar", 0.96}}) {
    const std::string clip = data_path(std::string("faces/") + name);
    auto masks = masks_of(clip + ".mp4" + options);
    const std::vector<Region> heads = load_regions(clip + ".boxes.csv").regions;
    const auto is_hidden = [&](const Region& head) {
      return hidden_share(masks[head.frame], head) >= 0.5;
    };
    EXPECT_GE(std::ranges::count_if(heads, is_hidden), least * heads.size()) << name << options;
  }
}

TEST_F(Covers, OneManButNotHisHandsAndNoTrackCrossesACut) {
  auto masks = masks_of(data_path("faces/stage_with_cuts.mp4"));
  std::map<std::uint32_t, std::set<int>> shots;
  std::map<std::uint32_t, int> frames_with_him;
  std::size_t on_him = 0;
  for (const auto& [frame, some] : masks) {
    const int shot = (frame >= 20) + (frame >= 82) + (frame >= 211);
    for (const Region& mask : some) {
      if (mask.track != 0) shots[mask.track].insert(shot);
      if (shot == 2 && mask.height > 100) ++frames_with_him[mask.track];
    }
    if (shot == 2) on_him += some.size();
  }
  EXPECT_THAT(shots, testing::Each(testing::Pair(testing::_, testing::SizeIs(1))));
  EXPECT_THAT(frames_with_him, testing::Contains(testing::Pair(testing::_, 129)));
  EXPECT_LE(on_him, 1.4 * 129);
}

TEST_F(Covers, ALargeFaceInAPhotoOnItsSideAndFromTheCutToSuchAShot) {
  const std::string photo = "-loop 1 -i " + data_path("photos/s01/1.jpg").string();
  ffmpeg(photo + " -vf scale=1280:1280,transpose=clock -frames:v 1 in.png");
  EXPECT_GE(hidden_share(masks_of("in.png")[0], {0, 336, 420, 608, 432}), 0.9);

  ffmpeg(photo +
         " -vf fps=120,vflip=enable=gte(n\\,140),negate=enable=lt(n\\,140),scale=160:160 -frames:v "
         "280 -pix_fmt yuv420p -c:v ffv1 in.mkv");
  auto masks = masks_of("in.mkv");
  for (int frame = 140; frame < 280; ++frame) {
    EXPECT_GE(hidden_share(masks[frame], {0, 53, 42, 54, 76}), 0.9) << frame;
  }
}

TEST_F(Covers, AFaceInAnyPoseOfTheCameraAndAcrossASeam) {
  // The photo's face lies at 105,84,108,152.
  const std::string photo =
      "-loop 1 -i " + data_path("photos/s01/1.jpg").string() + " -vf scale=160:160,";
  const std::map<std::string, std::vector<Region>> cases = {
      {"transpose=clock,pad=480:270:200:50", {{0, 242, 102, 76, 54}}},
      {"hflip,vflip,pad=480:270:200:50", {{0, 253, 92, 54, 76}}},
      {"scale=120:240,setsar=1,pad=480:270:200:10", {{0, 239, 73, 41, 114}}},
      {"pad=480:240:160:40,scroll=hpos=0.5", {{0, 454, 82, 26, 76}, {0, 0, 82, 26, 76}}}};
  for (const auto& [filter, faces] : cases) {
    for (const std::string frames : {"1", "12"}) {
      ffmpeg(fmt::format("{}{} -frames:v {} -pix_fmt yuv420p -c:v ffv1 in.mkv", photo, filter,
                         frames));
      for (const std::string detector : {"yunet", "haar"}) {
        auto masks = masks_of("in.mkv --min-face 20 --detector " + detector);
        for (int frame = 0; frame < std::stoi(frames); ++frame) {
          for (const Region& face : faces) {
            EXPECT_GE(hidden_share(masks[frame], face), 0.9)
                << filter << ", " << detector << ", " << frame << " of " << frames;
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace faceveil::test
