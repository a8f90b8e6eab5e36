#include "pipeline/detect/yunet_search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "pipeline/detect/tiling.hpp"
#include "pipeline/detect/yunet.hpp"

namespace faceveil {
namespace {

// Sizes in the pixels that the net sees. It finds faces from about 10 to 300 of them.
constexpr float kSmallestFace = 12, kEasyFace = 15;
constexpr Tiling kYuNetTiling = {.side = 768, .overlap = 64, .multiple = YuNet::kSizeMultiple};
constexpr int kOverview = 160;
constexpr int kTile = 96;
constexpr float kFaceInTile = 40;

constexpr std::size_t kTilesPerRun = 8;
constexpr float kSweepScore = 0.35F, kLookScore = 0.3F;
constexpr float kTolerableLean = 25;  // degrees; the net needs no help with less

// A score of 0.5 gives a third, and one of 0.75 is proof. But few faces lie on their side, and
// turned views make hair look like one: there a doubtful score can keep a track, but not start one.
float confidence(float score, float angle) {
  const float upright = std::pow((score - 0.25F) / 0.5F, 1.5F);
  return std::abs(angle) <= 60 ? upright : std::clamp(0.2F, 0.4F * upright, upright);
}

class YuNetSearch : public FaceSearch {
 public:
  YuNetSearch(const std::filesystem::path& model, int min_face)
      : net_(model), min_face_(min_face) {}

  Pace pace() const override { return {.parts = 2, .seconds = 0.2}; }

  std::vector<Detection> detect_full(const Scene& scene, std::span<const int> parts) override {
    std::vector<Detection> found;
    for (const int part : parts) {
      if (part == 0) {
        sweep_finely(scene, found);
      } else {
        sweep_from_afar(scene, found);
      }
    }
    return found;
  }

  std::vector<Detection> detect_roi(const Scene& scene, std::span<const Hint> hints) override {
    std::vector<View> views;
    for (const Hint& hint : hints) {
      View view = {centre(hint.box), {kTile, kTile}, kFaceInTile / side(hint.box)};
      const bool leans = std::abs(hint.angle) > kTolerableLean;
      if (!leans || hint.unsure) views.push_back(view);
      view.angle = hint.angle;
      if (leans) views.push_back(view);
      // The net underrates the lean of a face that it barely recognises.
      view.angle = std::copysign(90.0F, hint.angle);
      if (leans && hint.unsure) views.push_back(view);
    }
    std::vector<Detection> found;
    // In a crowd it costs less to search the whole picture.
    const float fine_area = scene.bounds().area() * fine_zoom() * fine_zoom();
    if (views.size() * kTile * kTile > 2 * fine_area && views.size() > kTilesPerRun) {
      sweep_finely(scene, found);
      sweep_from_afar(scene, found);
      return found;
    }
    for (std::size_t first = 0; first < views.size(); first += kTilesPerRun) {
      run(scene, std::span(views).subspan(first, std::min(kTilesPerRun, views.size() - first)),
          kLookScore, found);
    }
    return found;
  }

 private:
  // Enlarging a picture gains nothing for faces that the net can see as they are.
  float fine_zoom() const {
    return std::max(kSmallestFace / min_face_, std::min(kEasyFace / min_face_, 1.0F));
  }

  // The overview is the top of the pyramid, so levels go on until it is near.
  void sweep_finely(const Scene& scene, std::vector<Detection>& found) {
    const Box& bounds = scene.bounds();
    float zoom = fine_zoom();
    do {
      for (const View& tile :
           tiles(View::of(bounds, zoom, 0, kYuNetTiling.multiple), kYuNetTiling)) {
        run(scene, {&tile, 1}, kSweepScore, found);
      }
      zoom *= kPyramidStep;
    } while (zoom * side(bounds) > kOverview);
  }

  // Finds close-ups, and large faces that lie on their side or upside down.
  void sweep_from_afar(const Scene& scene, std::vector<Detection>& found) {
    std::vector<View> views;
    for (const float angle : {0.0F, 90.0F, -90.0F, 180.0F}) {
      views.push_back({centre(scene.bounds()),
                       {kOverview, kOverview},
                       kOverview / side(scene.bounds()),
                       angle});
    }
    run(scene, views, kSweepScore, found);
  }

  // A run of the net costs as much as 10,000 pixels do, so views of one size go side by side.
  void run(const Scene& scene, std::span<const View> views, float min_score,
           std::vector<Detection>& found) {
    const cv::Size size = views.front().size;
    const int places = static_cast<int>(std::bit_ceil(views.size()));
    cv::Mat sheet = cv::Mat::zeros(size.height, size.width * places, CV_8UC3);
    for (int place = 0; std::cmp_less(place, views.size()); ++place) {
      scene.colour(views[place]).copyTo(sheet(cv::Rect({place * size.width, 0}, size)));
    }
    for (const YuNet::Hit& hit : net_.find(sheet, min_score)) {
      const int place = std::clamp(cvFloor(centre(hit.box).x / size.width), 0, places - 1);
      if (std::cmp_greater_equal(place, views.size())) continue;
      const View& view = views[place];
      const float angle = std::remainder(view.angle + hit.angle, 360.0F);
      found.push_back({view.to_scene(hit.box - cv::Point2f(place * size.width, 0)),
                       confidence(hit.score, angle), angle});
    }
  }

  YuNet net_;
  int min_face_;
};

}  // namespace

std::unique_ptr<FaceSearch> make_yunet_search(const std::filesystem::path& model, int min_face) {
  return std::make_unique<YuNetSearch>(model, min_face);
}

}  // namespace faceveil
