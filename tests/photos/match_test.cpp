// faceveil-match on photos, as a user runs it.
#include <nlohmann/json.hpp>

#include "tests/photos/studio.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Json = nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

class MatchPhotos : public Studio {
 protected:
  Outcome match(const std::string& line) const {
    return run({FACEVEIL_MATCH, "--threads=1"}, line);
  }

  std::string ok(const std::string& line) const {
    const Outcome outcome = match(line);
    EXPECT_THAT(outcome, Succeeds()) << line;
    return outcome.out;
  }

  // g.db is empty, and a photo matches only itself there. staff/ has three photos of two people.
  void make_toy_gallery(const std::string& options = kToy) const {
    ok("keygen --scheme kyber512 -o office");
    ok("create g.db -r office.pub --dim 192 --threshold 5" + options);
    copy(photo(1, 1), "staff/Ana/1.jpg");
    copy(photo(1, 2), "staff/Ana/2.JPG");
    copy(photo(4, 1), "staff/José.jpg");
  }
};

TEST_F(MatchPhotos, FirstPhotosIdentifySecondOnes) {
  for (int subject = 1; subject <= 20; ++subject) {
    copy(photo(subject, 1), fmt::format("first/s{:02}.jpg", subject));
    copy(photo(subject, 2), fmt::format("second/s{:02}.jpg", subject));
  }
  // Twenty people are too few to set a threshold from, so it comes from others.
  const fs::path sample = fs::absolute(data_path("embeddings"));
  REQUIRE_DATA(sample);
  fs::create_directory_symlink(sample, path("lfw"));
  fs::copy_symlink(path("facenet.pb"), path("models/facenet.pb"));
  for (const char* scheme : {"kyber512", "idface"}) {
    ok(fmt::format("keygen --scheme {0} -o {0}", scheme));
    ok(
        fmt::format("create {0}.db -r {0}.pub --calibrate lfw/facenet512.npy "
                    "--labels lfw/facenet512.labels.txt{1}",
                    scheme, kFaceNet));
    ok(fmt::format("enroll {}.db first", scheme));
    const Json found =
        Json::parse(ok(fmt::format("identify {0}.db second -i {0}.key --json", scheme)));
    int right = 0;
    for (const Json& row : found["results"]) {
      if (row["match"] == false) continue;
      EXPECT_EQ(row["file"], row["id"].get<std::string>() + ".jpg") << scheme;
      ++right;
    }
    EXPECT_GE(right, 19) << scheme;
    fmt::print("{}: {} of 20 second photos are identified\n", scheme, right);
  }
}

TEST_F(MatchPhotos, ASampleOfPhotosGivesTheEncodingAndTheModel) {
  ok("keygen --scheme kyber512 -o office");
  for (int subject = 1; subject <= 5; ++subject)
    copy(photo(subject, 1), fmt::format("few/{}.jpg", subject));
  const Json made =
      Json::parse(ok("create g.db -r office.pub --calibrate few --threshold 5 --json"s + kToy));
  EXPECT_EQ(made["dim"], 192);
  EXPECT_EQ(made["model"]["name"], "toy.onnx");
  EXPECT_EQ(made["templates"], 0);
}

TEST_F(MatchPhotos, IdsComeFromFoldersNamesOrATable) {
  make_toy_gallery();
  write_file(path("staff/notes.txt"), "");
  EXPECT_THAT(match("enroll g.db staff --model toy.onnx"), ExitsWith(0, "staff/notes.txt"));
  EXPECT_EQ(ok("list g.db"), "id,templates\nAna,2\nJosé,1\n");

  const std::string verify =
      "verify g.db staff -i office.key --model toy.onnx --files --ids ids.csv";
  write_file(path("ids.csv"),
             "Name;Photo\r\nJosé;Jose\u0301.jpg\r\nJosé;Ana\\2.JPG\r\nAna;staff/Ana/1.jpg\r\n");
  EXPECT_EQ(ok(verify),
            "probe,id,match,file\n0,Ana,1,Ana/1.jpg\n1,José,0,Ana/2.JPG\n2,José,1,José.jpg\n");
  const std::pair<const char*, const char*> faults[] = {
      {"file,id\nJosé.jpg,José\n", "no row for staff/Ana/1.jpg"},
      {"file,id\nJosé.jpg,José\nJosé.jpg,Ana\n", "line 3: \"José.jpg\" has a row already"},
      {"file,id\nBob.jpg,Bob\n", "line 2: \"Bob.jpg\" is none of the photos"},
      {"Ana/1.jpg,Ana\nAna/2.JPG,Ana\nJosé.jpg,José\n", "header"},
      {"Ana\nBob\nJosé\n", "Ana/2.JPG"}};
  for (const auto& [table, message] : faults) {
    write_file(path("ids.csv"), table);
    EXPECT_THAT(match(verify), ExitsWith(1, message));
  }
}

TEST_F(MatchPhotos, EmbeddingsThatAreSavedMatchTheirPhotos) {
  make_toy_gallery();
  ok("embed staff -o faces.npy"s + kToy);
  EXPECT_EQ(read_file(path("faces.ids.csv")),
            "id,file\nAna,Ana/1.jpg\nAna,Ana/2.JPG\nJosé,José.jpg\n");
  EXPECT_EQ(fs::status(path("faces.npy")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THAT(match("embed staff -o faces.csv"s + kToy), ExitsWith(1, "faces.ids.csv"));
  EXPECT_THAT(match("embed staff -o faces.txt"s + kToy), ExitsWith(2, ".npy or .csv"));
  ok("embed staff -fo faces.csv"s + kToy);
  ok("enroll g.db faces.npy --ids faces.ids.csv");
  for (const std::string probes : {"faces.csv", "staff --model toy.onnx"}) {
    EXPECT_EQ(ok("identify g.db -i office.key --scores " + probes),
              "probe,id,match,score\n0,Ana,1,0\n1,Ana,1,0\n2,José,1,0\n");
  }
}

TEST_F(MatchPhotos, OneRunNamesEveryUnusablePhotoAndEnrolsNone) {
  make_toy_gallery();
  make_pair("staff/Both.png");
  make_clip(1, "staff/Chart.png");
  write_file(path("staff/Empty.jpg"), "");
  const auto names_all =
      AllOf(HasSubstr("staff/Both.png shows 2 faces"), HasSubstr("staff/Chart.png shows no face"),
            HasSubstr("staff/Empty.jpg"));
  const Outcome refused = match("enroll g.db staff --model toy.onnx");
  EXPECT_THAT(refused, ExitsWith(1, "3 of 6 photos cannot be used"));
  EXPECT_THAT(refused.err, names_all);
  EXPECT_EQ(ok("list g.db"), "id,templates\n");

  const Outcome skipped = match("enroll g.db staff --model toy.onnx --skip-unusable --json");
  ASSERT_THAT(skipped, Succeeds());
  EXPECT_THAT(skipped.err, names_all);
  EXPECT_EQ(Json::parse(skipped.out)["skipped"], Json({"Both.png", "Chart.png", "Empty.jpg"}));
  EXPECT_EQ(ok("identify g.db staff -i office.key --model toy.onnx --skip-unusable"),
            "probe,id,match\n0,Ana,1\n1,Ana,1\n5,José,1\n");
}

TEST_F(MatchPhotos, AVideoIsNoPhoto) {
  make_toy_gallery();
  ffmpeg("-i photos/s%02d/1.jpg -frames:v 2 two.mp4");
  ffmpeg("-i two.mp4 two.gif");
  ffmpeg("-i two.mp4 -c:v mjpeg -f avi avi.jpg");
  for (const std::string video : {"two.mp4", "two.gif", "avi.jpg"}) {
    EXPECT_THAT(match("embed -o f.npy " + video + kToy), ExitsWith(1, video + " is a video"));
  }
  EXPECT_THAT(match("enroll g.db two.gif --model toy.onnx"), ExitsWith(1, "is a video"));
  EXPECT_THAT(faceveil("decrypt a.mp4 -i k.key -o b.mp4 --person two.mp4 --similarity 0.5"s + kToy),
              ExitsWith(1, "two.mp4 is a video"));

  // Cameras put previews and gain maps behind a JPEG's picture.
  write_file(path("both.jpg"), read_file(path(photo(1, 1))) + read_file(path(photo(4, 1))));
  ok("enroll g.db both.jpg --model toy.onnx");
  EXPECT_EQ(ok("identify g.db staff/Ana/1.jpg -i office.key --model toy.onnx"),
            "probe,id,match\n0,both,1\n");
}

TEST_F(MatchPhotos, NamesOfFilesMakeNoTwinsAndStayText) {
  make_toy_gallery();
  copy(photo(2, 1), "twin/Ana\u200B/1.jpg");
  EXPECT_THAT(match("enroll g.db twin --model toy.onnx"),
              ExitsWith(1, "invisible character, U+200B"));

  copy(photo(2, 1), "odd/Bo/\x1b[2J\n.jpg");
  ok("embed odd -o odd.npy"s + kToy);
  EXPECT_EQ(read_file(path("odd.ids.csv")), "id,file\nBo,Bo/\\x1b[2J\\n.jpg\n");
  ok("enroll g.db odd --ids odd.ids.csv --model toy.onnx");
  EXPECT_EQ(ok("identify g.db odd -i office.key --model toy.onnx --files"),
            "probe,id,match,file\n0,Bo,1,Bo/\\x1b[2J\\n.jpg\n");
}

TEST_F(MatchPhotos, AGalleryKeepsTheModelOfItsFirstPhotos) {
  make_toy_gallery("");
  write_file(path("other.onnx"), toy_model({1, 3, 112, 112}, 16));
  EXPECT_THAT(match("enroll g.db staff --model other.onnx --preprocess arcface"),
              ExitsWith(1, "puts out 147 values, but g.db takes 192"));
  ok("enroll g.db staff/José.jpg"s + kToy);
  ok("thresholds g.db --threshold 6");
  ok("keygen --scheme kyber512 -o next");
  ok("rekey g.db -i office.key -r next.pub");
  EXPECT_EQ(Json::parse(ok("info g.db --json"))["model"]["name"], "toy.onnx");

  const std::string verify = "verify g.db staff/José.jpg -i next.key";
  EXPECT_THAT(match(verify), ExitsWith(1, "made with the model \"toy.onnx\""));
  EXPECT_THAT(match(verify + " --model other.onnx"), ExitsWith(1, "other.onnx is another"));
  copy("toy.onnx", "models/toy.onnx");
  EXPECT_EQ(ok(verify), "probe,id,match\n0,José,1\n");
}

TEST_F(MatchPhotos, WrongUsageSaysWhatToDo) {
  make_toy_gallery();
  fs::create_directory(path("nobody"));
  const std::set<std::string> before = files();
  EXPECT_THAT(match("embed staff -o f.npy"), ExitsWith(1, "sface_2021dec.onnx is missing"));
  EXPECT_THAT(match("embed nobody -o f.npy"s + kToy), ExitsWith(1, "nobody has no photos"));
  EXPECT_THAT(match("embed staff -o f.npy --model toy.onnx --preprocess size=112"),
              ExitsWith(2, "lacks crop="));
  EXPECT_THAT(match("embed staff -o f.npy --detector-model toy.onnx"s + kToy),
              ExitsWith(1, "not a YuNet"));
  EXPECT_THAT(match("enroll g.db f.npy --id Ana --largest-face"), ExitsWith(2, "neither a photo"));
  EXPECT_THAT(match("create b.db -r office.pub --encoding bits"s + kToy), ExitsWith(2, "floats"));
  fs::remove(path("models") / kYuNet.file);
  EXPECT_THAT(match("embed staff -o f.npy"s + kToy), ExitsWith(1, "yunet_2023mar.onnx is missing"));
  EXPECT_EQ(files(), before);
}

}  // namespace
}  // namespace faceveil::test
