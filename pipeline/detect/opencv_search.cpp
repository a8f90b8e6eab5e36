#include "pipeline/detect/opencv_search.hpp"

#include <algorithm>
#include <opencv2/objdetect.hpp>
#include <tuple>

#include "faceveil/error.hpp"
#include "pipeline/detect/tiling.hpp"

namespace faceveil {
namespace {

constexpr double kScaleStep = 1.1;
constexpr int kMinNeighbours = 3;

cv::CascadeClassifier load_cascade(const std::filesystem::path& path) {
  const std::string failure = path.string() + " is not a cascade in OpenCV's XML format";
  try {
    cv::CascadeClassifier cascade(path.string());
    if (cascade.empty()) throw Error(failure);
    return cascade;
  } catch (const cv::Exception&) {
    throw Error(failure);
  }
}

class OpenCvSearch : public FaceSearch {
 public:
  OpenCvSearch(const std::filesystem::path& cascade, int min_face)
      : cascade_(load_cascade(cascade)), min_face_(min_face) {}

  Pace pace() const override { return {}; }

  std::vector<Detection> detect_full(const Scene& scene, std::span<const int> /*parts*/) override {
    const cv::Size window = cascade_.getOriginalWindowSize();
    const Tiling tiling = {.side = std::max(2048, 16 * std::max(window.width, window.height)),
                           .overlap = 5 * std::max(window.width, window.height)};
    std::vector<Detection> faces;
    for (const std::vector<View>& level :
         pyramid(scene.bounds(), 1.0F * window.width / min_face_, {}, tiling)) {
      for (const View& tile : level) {
        std::vector<cv::Rect> boxes;
        cascade_.detectMultiScale(scene.grey(tile, Scene::Beyond::Smear), boxes, kScaleStep,
                                  kMinNeighbours, 0, {},
                                  level.size() > 1 ? window * 5 : cv::Size());
        // OpenCV's order depends on its threads.
        std::ranges::sort(boxes, {},
                          [](const cv::Rect& box) { return std::tuple(box.x, box.y, box.width); });
        for (const cv::Rect& box : boxes) faces.push_back({tile.to_scene(Box(box))});
      }
    }
    return faces;
  }

  // The full search has seen all that there is to see.
  std::vector<Detection> detect_roi(const Scene& /*scene*/,
                                    std::span<const Hint> /*hints*/) override {
    return {};
  }

 private:
  cv::CascadeClassifier cascade_;
  int min_face_;
};

}  // namespace

std::unique_ptr<FaceSearch> make_opencv_search(const std::filesystem::path& cascade, int min_face) {
  return std::make_unique<OpenCvSearch>(cascade, min_face);
}

}  // namespace faceveil
