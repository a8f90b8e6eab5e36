// The real models, read by our reader and run by our kernels, against cv::dnn.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <opencv2/dnn.hpp>

#include "faceveil/models.hpp"
#include "pipeline/detect/yunet_file.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/files.hpp"
#include "tests/support/process.hpp"
#include "tests/yunet/pictures.hpp"

namespace faceveil::test {
namespace {

std::vector<Face> by_opencv(const std::string& model, const cv::Mat& bgr, float min_score) {
  cv::dnn::Net net = cv::dnn::readNetFromONNX(model);
  net.setInput(cv::dnn::blobFromImage(bgr));
  std::vector<std::string> names;
  for (const int stride : {8, 16, 32}) {
    for (const char* head : {"cls", "obj", "bbox", "kps"})
      names.push_back(fmt::format("{}_{}", head, stride));
  }
  std::vector<cv::Mat> maps;
  net.forward(maps, names);
  std::vector<Face> faces;
  for (int level = 0; level < 3; ++level) {
    const int stride = 8 << level, columns = bgr.cols / stride;
    for (int anchor = 0; anchor < columns * (bgr.rows / stride); ++anchor) {
      const auto value = [&](int head, int each, int i) {
        return maps[4 * level + head].ptr<float>()[each * anchor + i];
      };
      const int place[] = {anchor % columns, anchor / columns};
      Face face = {(place[0] + value(2, 4, 0)) * stride, (place[1] + value(2, 4, 1)) * stride,
                   std::exp(value(2, 4, 2)) * stride, std::exp(value(2, 4, 3)) * stride,
                   std::sqrt(value(0, 1, 0) * value(1, 1, 0))};
      for (int i = 0; i < 10; ++i) face.landmarks[i] = (place[i % 2] + value(3, 10, i)) * stride;
      if (face.score >= min_score) faces.push_back(face);
    }
  }
  return faces;
}

using RealYuNet = EveryBackend;
ON_EVERY_BACKEND(RealYuNet);

TEST_P(RealYuNet, FindsWhatOpenCvFinds) {
  REQUIRE_DATA(data_path("models") / kYuNet.file);
  Outcome frame =
      run_process({"ffmpeg", "-v", "error", "-i", source_path("samples/astronaut.mp4"), "-frames:v",
                   "1", "-vf", "scale=224:128", "-pix_fmt", "bgr24", "-f", "rawvideo", "-"});
  const cv::Mat bgr(128, 224, CV_8UC3, frame.out.data());
  ASSERT_EQ(frame.out.size(), 3 * bgr.total());
  const View view = host::yunet::bgr_view(bgr.data, 3 * bgr.cols, bgr.cols, bgr.rows);
  for (const auto& [file, products] :
       {std::pair<std::string, int>(kYuNet.file, 840), {"yunet_n_320_320.onnx", 1324}}) {
    const std::string model = data_path("models") / file;
    const auto network = read_yunet(model);
    EXPECT_NEAR(network.multiply_adds(), products, 1);
    EXPECT_EQ(network.multiply_adds(),
              host::yunet::synthetic_network(1, products == 840).multiply_adds());
    const std::vector<Face> wanted = by_opencv(model, bgr, 0.1F);
    EXPECT_GT(wanted.size(), 10);
    EXPECT_TRUE(
        are_alike(host::yunet::Detector(engine(), network).find({&view, 1}, 0.1F)[0], wanted))
        << file;
  }
}

// Whatever a changed byte makes of the graph, it is refused by name or runs within its memory.
TEST(YuNetFile, ADamagedOneIsRefusedOrRuns) {
  REQUIRE_DATA(data_path("models") / kYuNet.file);
  const std::string sound = read_file(data_path("models") / kYuNet.file);
  const TempDir folder;
  const Picture picture(32, 32);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string bytes = sound;
    bytes[random() % 14'000] ^= static_cast<char>(1 << random() % 8);  // the nodes come first
    write_file(folder / "model.onnx", bytes);
    try {
      host::yunet::find_on_cpu(host::choose_cpu(Backend::Auto), read_yunet(folder / "model.onnx"),
                               picture.view(32, 32), 0.5F);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("model.onnx is not a YuNet"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace faceveil::test
