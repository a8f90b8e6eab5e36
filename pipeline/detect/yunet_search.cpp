#include "pipeline/detect/yunet_search.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/detect/pose_schedule.hpp"
#include "pipeline/detect/tiling.hpp"
#include "pipeline/detect/yunet_face.hpp"
#include "pipeline/detect/yunet_file.hpp"

namespace faceveil {
namespace {

using kernels::yunet::kSizeMultiple;

// Sizes in the pixels that the net sees. It finds faces from about 10 to 300 of them.
constexpr float kSmallestFace = 12, kEasyFace = 15;
constexpr Tiling kYuNetTiling = {.side = 1152, .overlap = 96, .multiple = kSizeMultiple};
constexpr float kLevelStep = 0.4F, kCoarsestSide = 320;
constexpr int kRoiSide = 96;
constexpr float kRoiFace = 48, kStillRoiFace = 40, kLargestTrialFace = 64;

// In degrees. The net needs no help with the first.
constexpr float kTolerableLean = 25, kTrialTurn = 35, kStillTurn = 40;

// The least scores that are considered at all.
constexpr float kNearMissScore = 0.2F, kCandidateScore = 0.22F, kRoiScore = 0.3F,
                kSecondOpinionScore = 0.55F;
constexpr float kClearScore = 0.82F;  // in any pose and at any size
constexpr std::size_t kMostSecondOpinions = 200;

// Down to where a close-up is a face of a usual size.
void add_pyramid(std::vector<View>& views, const Scene& scene, float zoom, Pose pose,
                 bool mirrored = false) {
  for (zoom = finest_zoom(pose, zoom);; zoom *= kLevelStep) {
    View whole = View::of(searched_area(scene), zoom, pose, kSizeMultiple);
    whole.mirrored = mirrored;
    for (View tile : tiles(whole, kYuNetTiling)) {
      // On whole samples of colour, an unscaled tile is a plain copy.
      if (zoom == 1) tile.middle = 2 * cv::Point2f(cv::Point(tile.middle / 2));
      views.push_back(tile);
    }
    if (zoom * side(scene.bounds()) <= kCoarsestSide) return;
  }
}

// A still picture's face is concealed from kStillConfidence. A large true face scores well, and a
// large false one costs much, so each doubling from 80 pixels asks for more.
float still_confidence(float score, float height, bool is_usual) {
  const float doublings = std::clamp(std::log2(height / 80), 0.0F, 2.0F);
  const float spare = score - std::min((is_usual ? 0.25F : 0.65F) + 0.15F * doublings, kClearScore);
  return kStillConfidence + spare * (spare > 0 ? 3 * spare + 0.1F : 1);
}

// A score of 0.5 gives a third, and one of 0.8 gives 1. Turned views make hair look like a face, so
// there a doubtful score can keep a track, but not start one.
float video_confidence(float score, bool is_usual) {
  const float usual = std::pow(std::max(score - 0.2F, 0.0F) / 0.6F, 1.5F);
  return is_usual || score >= kClearScore ? usual : usual / 4;
}

class YuNetSearch : public FaceSearch {
 public:
  YuNetSearch(Engine& engine, const std::filesystem::path& model, int min_face)
      : name_(model.string()),
        net_(engine, read_yunet(model)),
        // Enlarging a picture gains little for faces that the net can see as they are.
        zoom_(std::max(kSmallestFace / min_face, std::min(kEasyFace / min_face, 1.0F))) {}

  bool mistakes_hands() const override { return true; }
  Pace pace() const override { return {.parts = 2, .seconds = 0.2}; }

  void start_shot() override { poses_.try_all(); }

  std::vector<Detection> detect_full(const Scene& scene, std::span<const int> parts) override {
    if (scene.is_still()) return detect_still(scene);
    if (!scene.is_swapped()) due_ = views_due(scene, parts);
    return judged(scene, run(scene, due_, kCandidateScore));
  }

  std::vector<Detection> detect_roi(const Scene& scene, std::span<const Hint> hints) override {
    if (scene.is_still()) return {};
    std::vector<View> views;
    for (const Hint& hint : hints) add_rois(views, scene.index(), hint);
    // In a crowd it costs less to search the whole picture.
    double pixels = 0;
    for (const View& view : views) pixels += view.size.area();
    if (pixels > 2 * scene.bounds().area() * zoom_ * zoom_ && views.size() > 8) {
      views.clear();
      for (const Pose& pose : poses_.usual()) {
        add_pyramid(views, scene, zoom_, pose, scene.index() % 2 == 1);
      }
    }
    std::vector<Detection> found = distinct(judged(scene, run(scene, views, kRoiScore)));
    poses_.note(found);
    return found;
  }

 private:
  // What the net said of a face, before that is weighed.
  struct Sighting {
    Detection face;  // with the score as its confidence
    View view;
    float height;  // in the view
  };

  std::vector<View> views_due(const Scene& scene, std::span<const int> parts) {
    std::vector<View> views;
    for (const int part : parts) {
      if (part == 0) {
        // The net misses other faces in a mirror.
        mirrored_ = !mirrored_;
        for (const Pose& pose : poses_.usual()) add_pyramid(views, scene, zoom_, pose, mirrored_);
        continue;
      }
      const bool thorough = poses_.is_in_doubt() || ++rounds_ % 4 == 0;
      for (const Pose& pose : poses_.next_round()) {
        add_pyramid(views, scene, zoom_ * (thorough ? 1 : kLevelStep), pose);
      }
    }
    return views;
  }

  // Test-time augmentation: every pose, a mirror, and a second opinion on each near miss.
  std::vector<Detection> detect_still(const Scene& scene) {
    std::vector<View> views;
    for (const Pose& pose : kPoses) add_pyramid(views, scene, zoom_, pose);
    std::vector<Sighting> seen = run(scene, views, kNearMissScore);
    std::vector<Detection> found;
    for (const Sighting& one : seen) {
      if (one.face.confidence >= kClearScore) found.push_back(one.face);
    }
    poses_.adopt_commonest(distinct(found));
    views.clear();
    for (const Pose& pose : poses_.usual()) add_pyramid(views, scene, zoom_, pose, true);
    std::ranges::copy(run(scene, views, kNearMissScore), std::back_inserter(seen));
    found = judged(scene, seen);

    const auto falls_short = [](const Detection& face) {
      return face.confidence < kStillConfidence;
    };
    views.clear();
    for (std::size_t asked = 0; const Detection& face : distinct(found)) {
      if (!falls_short(face) || ++asked > kMostSecondOpinions) continue;
      for (const float turn : {0.0F, -kStillTurn, kStillTurn}) {
        const Pose pose = {face.pose.angle + turn, face.pose.stretch};
        views.emplace_back(View::around(face.box, kRoiSide, kStillRoiFace, pose)).mirrored =
            turn == 0;
      }
    }
    std::ranges::copy(judged(scene, run(scene, views, kSecondOpinionScore)),
                      std::back_inserter(found));
    std::erase_if(found, falls_short);
    return found;
  }

  // Doubtful faces get other views from frame to frame.
  void add_rois(std::vector<View>& views, std::uint64_t frame, const Hint& hint) const {
    const auto add = [&](float angle, float stretch) {
      View& view = views.emplace_back(View::around(hint.box, kRoiSide, kRoiFace, {angle, stretch}));
      view.mirrored = hint.unsure && frame % 2 == 1;
      if (!hint.on_trial) return;
      // Enlarged or much shrunk, a hand or a bush looks like a face.
      view.zoom = std::min(zoom_, view.zoom * kLargestTrialFace / kRoiFace);
      const int pixels = kSizeMultiple * (1 + cvCeil(side(hint.box) * view.zoom / kSizeMultiple));
      view.size = {pixels, pixels};
    };
    const auto [angle, stretch] = hint.pose;
    const bool leans = std::abs(angle) > kTolerableLean;
    add(leans ? angle : 0, stretch);
    if (hint.on_trial && hint.rigid)
      add(angle + (frame / 2 % 2 == 1 ? 1 : -1) * kTrialTurn, stretch);
    if (stretch != 1 || (leans && hint.unsure)) add(0, 1);
    // The net underrates the lean of a face that it barely recognises.
    if (leans && hint.unsure && !hint.on_trial) {
      add(std::abs(angle) > 120 ? 180 : std::copysign(90.0F, angle), stretch);
    }
  }

  std::vector<Detection> judged(const Scene& scene, std::span<const Sighting> seen) const {
    std::vector<Detection> found;
    found.reserve(seen.size());
    for (const auto& [face, view, height] : seen) {
      const bool is_usual = poses_.is_usual(face.pose) && poses_.is_usual(view.pose);
      // The net bears much stretching, so a stretched view must do better to be believed.
      const float score = face.confidence - (face.pose.stretch == 1 ? 0 : 0.04F);
      const bool finer_level_sees_it = view.zoom < zoom_ / 2 && height < 28;
      found.emplace_back(face).confidence =
          scene.is_still() ? still_confidence(score, height / view.zoom, is_usual)
                           : video_confidence(score - (finer_level_sees_it ? 0.1F : 0), is_usual);
    }
    return found;
  }

  std::vector<std::vector<host::yunet::Face>> find(const Scene& scene, std::span<const View> views,
                                                   float min_score) const {
    if (views.empty()) return {};
    // Once its card has failed, a scene gives views of the host.
    for (;;) {
      const auto [inputs, card] = scene.for_network(views);
      if (card == nullptr) return net_.find(inputs, min_score);
      if (auto faces = net_.find(card->timeline(), card->memory(), inputs, min_score)) {
        return *std::move(faces);
      }
    }
  }

  std::vector<Sighting> run(const Scene& scene, std::span<const View> views, float min_score) const
      try {
    std::vector<Sighting> seen;
    for (auto view = views.begin(); const auto& faces : find(scene, views, min_score)) {
      const float hand = view->mirrored ? -1 : 1;
      for (const host::yunet::Face& face : faces) {
        const Pose pose = {std::remainder(view->pose.angle + hand * angle_of(face), 360.0F),
                           view->pose.stretch};
        const float facing = hand * facing_of(face) * std::cos(pose.angle * CV_PI / 180);
        seen.push_back(
            {{view->to_scene(box_of(face)), face.score, pose, facing}, *view, face.height});
      }
      ++view;
    }
    return seen;
  } catch (const host::yunet::DamagedWeights& cause) {
    throw Error(name_ + " is not a YuNet model: " + cause.what());
  }

  std::string name_;
  host::yunet::Detector net_;
  float zoom_;
  PoseSchedule poses_;
  std::vector<View> due_;
  int rounds_ = 0;
  bool mirrored_ = true;
};

}  // namespace

std::unique_ptr<FaceSearch> make_yunet_search(Engine& engine, const std::filesystem::path& model,
                                              int min_face) {
  return std::make_unique<YuNetSearch>(engine, model, min_face);
}

}  // namespace faceveil
