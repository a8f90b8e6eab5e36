// decrypt --person: that person's faces come back, and nobody else's.
#include "faceveil/person.hpp"

#include <nlohmann/json.hpp>

#include "tests/photos/studio.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Json = nlohmann::json;
using testing::HasSubstr;
using testing::ThrowsMessage;

class OnePerson : public Studio {
 protected:
  static constexpr int kTile = 160, kFrames = 8;

  // Makes veiled.mp4 of a row of tiles, each sealed whole as a track of its own, from 1. They are
  // FFmpeg filters, in which [0] is subject 4's second photo and [1] and [2] are other men.
  void make_recording(const std::vector<std::string>& tiles) const {
    std::string graph, stack, boxes = "frame,x,y,w,h,track\n";
    for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
      graph += fmt::format("{},scale={}:{},setsar=1[t{}];", tiles[tile], kTile, kTile, tile);
      stack += fmt::format("[t{}]", tile);
      for (int frame = 0; frame < kFrames; ++frame) {
        boxes += fmt::format("{},{},0,{},{},{}\n", frame, tile * kTile, kTile, kTile, tile + 1);
      }
    }
    ffmpeg(
        fmt::format("-loop 1 -i {} -loop 1 -i {} -loop 1 -i {} -lavfi {}{}hstack={} -frames:v {} "
                    "-pix_fmt yuv420p in.mp4",
                    photo(4, 2), photo(5, 1), photo(6, 1), graph, stack, tiles.size(), kFrames));
    write_file(path("boxes.csv"), boxes);
    ASSERT_THAT(
        faceveil(
            "encrypt in.mp4 -r m.pub --detector none --regions boxes.csv --lossless -o veiled.mp4"),
        Succeeds());
  }

  // Frame by frame: whether back.mkv shows the input in a tile, the mask, or neither.
  std::vector<std::string> shown(int tiles) const {
    const std::string all = fmt::format("0,0,{},{}", tiles * kTile, kTile);
    const std::string back = luma("back.mkv", all), face = luma("in.mp4", all),
                      mask = luma("veiled.mp4", all);
    std::vector<std::string> verdicts(tiles);
    for (int frame = 0; frame < kFrames; ++frame) {
      for (int tile = 0; tile < tiles; ++tile) {
        const auto equals = [&](const std::string& other) {
          for (int row = frame * kTile; row < (frame + 1) * kTile; ++row) {
            const int at = (row * tiles + tile) * kTile;
            if (back.compare(at, kTile, other, at, kTile) != 0) return false;
          }
          return true;
        };
        verdicts[tile] += equals(face) ? 'F' : (equals(mask) ? 'M' : '?');
      }
    }
    return verdicts;
  }

  Outcome decrypt(const std::string& arguments) const {
    return faceveil("decrypt -i m.key --threads 1 " + arguments);
  }
};

TEST_F(OnePerson, ComesBackAloneFromAPhotoAndIsKnownFromAHeicFile) {
  make_pair("pair.png");
  ASSERT_THAT(shell("vips copy " + photo(4, 2) + " him.heic"), Succeeds());
  ASSERT_THAT(faceveil("encrypt pair.png -r m.pub -o veiled.png"), Succeeds());
  ASSERT_THAT(decrypt("veiled.png -o back.png --person him.heic"s + kFaceNet), Succeeds());
  const auto part = [&](const char* file, const char* crop) {
    return ffmpeg(fmt::format("-i {} -vf crop={} -f rawvideo -", file, crop));
  };
  EXPECT_EQ(part("back.png", "200:320:320:0"), part("pair.png", "200:320:320:0"));
  EXPECT_EQ(part("back.png", "100:100:110:110"), std::string(100 * 100 * 3, 0));
  EXPECT_THAT(decrypt("veiled.png -o none.png --person " + photo(5, 1) + kFaceNet),
              ExitsWith(1, "no face in"));
}

TEST_F(OnePerson, OnlyTheirFacesComeBackEvenFromATrackThatChangesHands) {
  make_recording(
      {"[0]null", "[1]null", "[0][1]overlay=enable=gte(n\\,4)", "[0][2]overlay=enable=lt(n\\,4)",
       "[0]crop=160:320[a];[1]crop=160:320[b];[a][b]hstack", "[0]drawbox=c=gray:t=fill"});
  const Outcome outcome =
      decrypt("veiled.mp4 --lossless -o back.mkv --json --person " + photo(4, 1) + kFaceNet);
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_THAT(shown(6), testing::ElementsAre("FFFFFFFF", "MMMMMMMM", "FFFFMMMM", "MMMMFFFF",
                                             "MMMMMMMM", "MMMMMMMM"));

  const Json summary = Json::parse(outcome.out), tracks = summary["person"]["tracks"];
  EXPECT_EQ(summary["faces"], 16);
  ASSERT_EQ(tracks.size(), 6U);
  EXPECT_GT(tracks[0]["similarity"], summary["person"]["threshold"]);
  EXPECT_EQ(tracks[1]["close"], false);
  EXPECT_EQ(tracks[3]["first_frame"], 4);
  EXPECT_EQ(tracks[4]["obstacle"], "second_face");
  EXPECT_EQ(tracks[5]["obstacle"], "no_face");
}

TEST_F(OnePerson, IsKeptVisibleAloneEvenIfSomebodyTakesTheirPlace) {
  ffmpeg(fmt::format(
      "-loop 1 -i {} -loop 1 -i {} -loop 1 -i {} -lavfi "
      "[0][2]overlay=enable=gte(n\\,4)[a];[a][1]hstack -frames:v 8 -pix_fmt yuv420p in.mp4",
      photo(4, 2), photo(5, 1), photo(6, 1)));
  const auto keep = [&](const std::string& arguments, int subject) {
    return faceveil("encrypt -r m.pub --face-model facenet.pb --preprocess facenet --keep-person " +
                    photo(subject, 1) + " " + arguments);
  };
  // Frame by frame, whether the middle of a face is masked.
  const auto masks = [&](const std::string& file, int x) {
    std::string verdicts;
    for (const char sample : luma(file, fmt::format("{},160,2,2", x)))
      verdicts += sample / 20 == 0 ? 'M' : 'F';
    return verdicts;
  };
  EXPECT_THAT(keep("in.mp4 -o kept.mp4", 4).out, HasSubstr("--keep-person: 4 faces"));
  EXPECT_EQ(masks("kept.mp4", 160), std::string(16, 'F') + std::string(16, 'M'));
  EXPECT_EQ(masks("kept.mp4", 480), std::string(32, 'M'));

  make_pair("pair.png");
  EXPECT_THAT(keep("pair.png -o kept.png --keep-person " + photo(4, 2), 5),
              ExitsWith(0, "is surely that of photos/s05/1.jpg, who stays concealed"));
  ASSERT_THAT(sealed_regions("kept.png"), testing::SizeIs(1));
  EXPECT_LT(sealed_regions("kept.png").front().x, 160);
  EXPECT_THAT(keep("in.mp4 -o live.mp4 --live", 4), ExitsWith(2, "reads the input twice"));
}

TEST_F(OnePerson, AnotherMaskOverTheirFaceStaysAndIsReported) {
  copy(photo(4, 1), "him.jpg");
  write_file(path("boxes.csv"), "frame,x,y,w,h,track\n0,80,70,160,180,1\n0,140,70,160,180,2\n");
  ffmpeg("-i him.jpg -c copy him.mkv");
  ASSERT_THAT(encrypt_boxes("him.mkv --lossless -o veiled.mp4"), Succeeds());
  const Outcome outcome = faceveil(
      "decrypt veiled.mp4 -i k.key --lossless -o back.mkv --person him.jpg --similarity 0.85"s +
      kToy);
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.out, HasSubstr("another mask lies over 1"));
  EXPECT_TRUE(luma("back.mkv", "140,70,160,180") == luma("veiled.mp4", "140,70,160,180"));
  EXPECT_FALSE(luma("back.mkv", "80,70,60,180") == luma("veiled.mp4", "80,70,60,180"));
}

TEST_F(OnePerson, ATinyBystanderInASharpFrameKeepsTheRectangleConcealed) {
  ffmpeg(fmt::format(
      "-i {} -i {} -lavfi "
      "[0]scale=960:960,pad=1500:1440:270:240[a];[1]scale=110:110[b];[a][b]overlay=1010:340 in.png",
      photo(1, 2), photo(2, 1)));
  write_file(path("boxes.csv"), "frame,x,y,w,h\n0,284,254,930,930\n");
  ASSERT_THAT(faceveil("encrypt in.png -r m.pub --detector none --regions boxes.csv -o veiled.mp4"),
              Succeeds());
  const Outcome outcome = decrypt("veiled.mp4 -o back.mp4 --person " + photo(1, 1) + kFaceNet);
  EXPECT_THAT(outcome, ExitsWith(1, "nothing was written"));
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("a second face"));
}

TEST_F(OnePerson, AGlimpseIsReportedAsCloseAndNothingIsWritten) {
  make_recording({"[0][1]overlay=enable=gte(n\\,2)", "[2]null"});
  const std::set<std::string> before = files();
  const Outcome outcome =
      decrypt("veiled.mp4 -o back.mp4 --sheet sheet.png --person " + photo(4, 1) + kFaceNet);
  EXPECT_THAT(outcome, ExitsWith(1, "no face in veiled.mp4 is surely that of photos/s04/1.jpg"));
  EXPECT_THAT(outcome.out, HasSubstr("track 1: concealed but close"));
  EXPECT_THAT(outcome.out, HasSubstr("track 2: concealed, similarity"));
  EXPECT_EQ(files(), before);
}

TEST_F(OnePerson, APhotoFromOneClipFindsHerInAnother) {
  REQUIRE_DATA(data_path("clips"));
  fs::create_directory_symlink(fs::absolute(data_path("clips")), path("clips"));
  ffmpeg("-i clips/pair_tilting.mp4 -vf crop=240:270:0:0 -frames:v 1 her.png");
  ffmpeg("-i clips/trio_walking.mp4 -vf select=gte(n\\,33) -fps_mode passthrough in.mp4");
  ASSERT_THAT(faceveil("encrypt in.mp4 -r m.pub --lossless -o veiled.mp4"), Succeeds());
  ASSERT_THAT(decrypt("veiled.mp4 --lossless -o back.mkv --person her.png"s + kFaceNet),
              Succeeds());
  // She is on the left, and the other two keep to the right of her.
  const char *left = "0,0,140,270", *right = "180,0,300,270";
  EXPECT_TRUE(luma("back.mkv", left) == luma("in.mp4", left));
  EXPECT_FALSE(luma("back.mkv", left) == luma("veiled.mp4", left));
  EXPECT_TRUE(luma("back.mkv", right) == luma("veiled.mp4", right));
  EXPECT_FALSE(luma("back.mkv", right) == luma("in.mp4", right));
}

TEST_F(OnePerson, OfAFolderOnlyTheRecordingsThatShowThemAreWritten) {
  copy(photo(4, 1), "in/him.jpg");
  copy(photo(1, 1), "in/other.jpg");
  ffmpeg("-i in/him.jpg -vf scale=64:64 in/tiny.png");
  ASSERT_THAT(faceveil("encrypt in -r m.pub -o veiled"), Succeeds());
  const std::string line = "veiled -o back --similarity 0.8 --person in/him.jpg"s + kToy;
  const Outcome outcome = decrypt(line);
  ASSERT_THAT(outcome, Succeeds());
  EXPECT_THAT(outcome.out, HasSubstr("1 of 3 files; 2 without the person"));
  EXPECT_THAT(outcome.out, HasSubstr("its face is too small"));
  const std::vector<fs::path> written(fs::directory_iterator(path("back")), {});
  ASSERT_EQ(written.size(), 1U);
  EXPECT_THAT(written[0].filename().string(), testing::StartsWith("him."));
  // What was written for one person must not pass for another's footage.
  EXPECT_THAT(decrypt("veiled -fo back --similarity 0.8 --person in/other.jpg"s + kToy),
              ExitsWith(1, "is from another run"));
}

TEST_F(OnePerson, WhatWouldUncoverOthersOrLoseAFileIsRefused) {
  copy(photo(4, 1), "him.jpg");
  make_pair("pair.png");
  ASSERT_THAT(faceveil("encrypt him.jpg -r m.pub -o veiled.mp4"), Succeeds());
  const std::set<std::string> before = files();
  const std::string toy = " --similarity 0.85"s + kToy, him = " --person him.jpg";
  EXPECT_THAT(decrypt("veiled.mp4 -o b.mp4 --person pair.png" + toy),
              ExitsWith(1, "pair.png shows 2 faces"));
  EXPECT_THAT(shell("faceveil decrypt veiled.mp4 -i m.key -o b.mp4 --person ''"),
              ExitsWith(2, "it is empty"));
  EXPECT_THAT(decrypt("veiled.mp4 -o b.mp4" + toy), ExitsWith(2, "requires --person"));
  EXPECT_THAT(decrypt("veiled.mp4 -o b.mp4 --track 1" + him + toy), ExitsWith(2, "excludes"));
  EXPECT_THAT(decrypt("veiled.mp4 -o b.mp4" + him + kToy), ExitsWith(2, "give --similarity"));
  EXPECT_THAT(decrypt("- -o b.mp4" + him + toy), ExitsWith(2, "reads a recording twice"));
  EXPECT_THAT(decrypt("veiled.mp4 -fo him.jpg" + him + toy), ExitsWith(1, "input"));
  EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o b.mp4" + him + toy), ExitsWith(3, "key"));
  EXPECT_EQ(files(), before);
  EXPECT_EQ(read_file(path("him.jpg")), read_file(path(photo(4, 1))));
}

TEST_F(OnePerson, AllThePhotosMustShowOnePerson) {
  EXPECT_THAT(
      [&] {
        const Person person({path(photo(4, 1)), path(photo(4, 2)), path(photo(5, 1))}, facenet(),
                            {}, 1);
      },
      ThrowsMessage<Error>(HasSubstr("s05/1.jpg does not seem to show the person")));
  for (const double threshold : {0.0, 1.0, double{NAN}}) {
    EXPECT_THROW(Person({path(photo(4, 1))}, toy(), threshold), UsageError);
  }
}

}  // namespace
}  // namespace faceveil::test
