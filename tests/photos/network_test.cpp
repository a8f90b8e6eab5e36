// What a face model is given, and which models are refused.
#include <gmock/gmock.h>

#include <opencv2/imgproc.hpp>
#include <opencv2/objdetect.hpp>

#include "faceveil/models.hpp"
#include "pipeline/photo/alignment.hpp"
#include "pipeline/photo/face_network.hpp"
#include "tests/photos/toy_model.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Preprocessing, HasOneSpellingThatReadsBack) {
  const std::pair<const char*, const char*> cases[] = {
      {"sface", "crop=aligned,size=112x112,order=rgb,mean=0,std=1,layout=nchw"},
      {"ArcFace", "crop=aligned,size=112x112,order=rgb,mean=127.5,std=127.5,layout=nchw"},
      {"facenet", "crop=box,margin=16,size=160x160,order=rgb,mean=127.5,std=128,layout=nchw"},
      {"facenet, crop = aligned, layout=NHWC",
       "crop=aligned,size=160x160,order=rgb,mean=127.5,std=128,layout=nhwc"},
      {"std=2,mean=91.5/103.9/131.1,order=bgr,size=96x112,crop=box",
       "crop=box,margin=0,size=96x112,order=bgr,mean=91.5/103.9/131.1,std=2,layout=nchw"}};
  for (const auto& [given, spelled] : cases) {
    EXPECT_EQ(Preprocessing::parse(given).text(), spelled);
    EXPECT_EQ(Preprocessing::parse(spelled), Preprocessing::parse(given));
  }
}

TEST(Preprocessing, NothingIsGuessed) {
  const std::pair<const char*, const char*> cases[] = {
      {"vgg", "is not KEY=VALUE"},
      {"size=112,sface", "nor a leading"},
      {"sface,mean=127,5", "decimal point"},
      {"crop=aligned,size=112,order=rgb,mean=0", "lacks std="},
      {"sface,scale=2", "is none of"},
      {"sface,order=gbr", "must be bgr or rgb"},
      {"sface,size=8", "from 16 to 1024"},
      {"sface,size=112.5", "from 16 to 1024"},
      {"sface,size=112x", "from 16 to 1024"},
      {"sface,mean=1/2", "A/B/C"},
      {"sface,mean=nan", "A/B/C"},
      {"sface,std=0", "0.001 to 1000"},
      {"sface,std=1,std=2", "repeats"},
      {"sface,margin=4", "goes with crop=box"},
      {"facenet,margin=60", "more than a third"}};
  for (const auto& [given, message] : cases) {
    EXPECT_THAT([text = given] { Preprocessing::parse(text); },
                ThrowsMessage<UsageError>(HasSubstr(message)))
        << given;
  }
}

class Network : public testing::Test {
 protected:
  Network() { setenv("FACEVEIL_MODELS", folder_.path().c_str(), 1); }

  std::filesystem::path save(std::string_view name, const std::string& bytes) const {
    write_file(folder_ / name, bytes);
    return folder_ / name;
  }

  static auto opening(const PhotoOptions& options,
                      const std::optional<FaceModel>& required = std::nullopt) {
    return [=] { const FaceNetwork network(options, required); };
  }

  static cv::Mat noise(int width, int height) {
    cv::Mat picture(height, width, CV_8UC3);
    cv::RNG(1).fill(picture, cv::RNG::UNIFORM, 0, 256);
    return picture;
  }

  TempDir folder_;
};

TEST_F(Network, GetsTheStatedOrderScaleAndLayout) {
  const cv::Mat face = noise(16, 20);
  for (const bool last : {false, true}) {
    const auto file =
        save("toy.onnx", last ? toy_model({1, 20, 16, 3}, 1) : toy_model({1, 3, 20, 16}, 1));
    FaceNetwork network({file, std::string("crop=box,size=16x20,mean=10/20/30,std=1/2/4,") +
                                   (last ? "order=bgr,layout=nhwc" : "order=rgb")},
                        std::nullopt);
    cv::Mat want;
    face.convertTo(want, CV_32F);
    if (!last) cv::cvtColor(want, want, cv::COLOR_BGR2RGB);
    cv::divide(want - cv::Scalar(10, 20, 30), cv::Scalar(1, 2, 4), want);
    want = want.reshape(1, 16 * 20);  // a row for each pixel
    if (!last) want = want.t();
    EXPECT_LT(cv::norm(cv::Mat(network.embed(face)), want.reshape(1, 960) / cv::norm(want)), 1e-5);
  }
}

TEST_F(Network, TheDefaultGetsWhatOpenCvGivesSFace) {
  const auto file = save(kSFace.file, toy_model({1, 3, 112, 112}, 2));
  cv::Mat picture;
  cv::resize(noise(30, 30), picture, {300, 300}, 0, 0, cv::INTER_CUBIC);
  const LocatedFace face{
      .landmarks = {{{121, 118}, {178, 133}, {143, 160}, {112, 181}, {160, 194}}}};
  cv::Mat row = cv::Mat::zeros(1, 15, CV_32F), aligned, want;
  cv::Mat(face.landmarks).reshape(1, 1).copyTo(row.colRange(4, 14));
  const auto theirs = cv::FaceRecognizerSF::create(file.string(), "");
  theirs->alignCrop(picture, row, aligned);
  theirs->feature(aligned, want);

  FaceNetwork ours({}, std::nullopt);
  const cv::Mat got(ours.embed(cut_face(picture, face, ours.preprocessing())), true);
  EXPECT_LT(cv::norm(got, want.t() / cv::norm(want)), 1e-3);
}

TEST_F(Network, AModelThatCannotServeIsNamed) {
  const std::string toy = toy_model({1, 3, 112, 112}, 14);
  setenv("HF_HUB_OFFLINE", "1", 1);
  EXPECT_THAT(opening({}), ThrowsMessage<Error>(HasSubstr("Put a copy of it in")));
  EXPECT_THAT(opening({save("toy.onnx", toy)}),
              ThrowsMessage<UsageError>(HasSubstr("`preprocess`")));
  const std::pair<std::filesystem::path, const char*> cases[] = {
      {folder_ / "absent.onnx", "cannot read the model"},
      {save("empty.onnx", ""), "has 0 bytes"},
      {save("page.onnx", "<html>Forbidden</html>"), "is not an ONNX model"},
      {save("page.pb", "<html>Forbidden</html>"), "is not a frozen TensorFlow graph"},
      {save("long.onnx", toy_model({1, 3, 112, 112}, 1)), "does not put out one vector"}};
  for (const auto& [file, message] : cases) {
    EXPECT_THAT(opening({file, "sface"}),
                ThrowsMessage<Error>(AllOf(HasSubstr(file.string()), HasSubstr(message))));
  }
  FaceNetwork network({folder_ / "toy.onnx", "sface"}, std::nullopt);
  EXPECT_THAT([&] { network.embed(cv::Mat::zeros(112, 112, CV_8UC3)); },
              ThrowsMessage<Error>(HasSubstr("only zeros")));
}

TEST_F(Network, AGallerysModelIsKnownByItsBytes) {
  const std::string toy = toy_model({1, 3, 112, 112}, 14);
  const FaceModel made = FaceNetwork({save("toy.onnx", toy), "arcface"}, std::nullopt).model();
  EXPECT_EQ(FaceNetwork({}, made).preprocessing(), Preprocessing::parse("arcface"));
  EXPECT_EQ(FaceNetwork({save("renamed.onnx", toy)}, made).model(), made);
  EXPECT_THAT(opening({.preprocessing = "sface"}, made),
              ThrowsMessage<Error>(HasSubstr("leave out `preprocess`")));
  EXPECT_THAT(opening({}, FaceModel{made.name, made.sha256, "crop=later"}),
              ThrowsMessage<Error>(HasSubstr("unknown to this version")));
  // Only the name's last part is looked up, and only in the folder of models.
  const TempDir elsewhere;
  write_file(elsewhere / "far.onnx", toy);
  EXPECT_THAT(opening({}, FaceModel{elsewhere / "far.onnx", made.sha256, made.preprocessing}),
              ThrowsMessage<Error>(HasSubstr("name that file with `model`")));
  save("toy.onnx", toy_model({1, 3, 112, 112}, 16));
  EXPECT_THAT(opening({}, made), ThrowsMessage<Error>(HasSubstr("is another")));
}

}  // namespace
}  // namespace faceveil::test
