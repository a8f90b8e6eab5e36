#include "pipeline/detect/haar_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/detect/haar/detector.hpp"
#include "pipeline/detect/pose_schedule.hpp"
#include "pipeline/detect/quantile.hpp"
#include "pipeline/detect/tiling.hpp"

namespace faceveil {
namespace {

namespace haar = host::haar;

// Sets of cascades.
enum Kind { kFrontal = 1, kSecondFrontal = 2, kProfiles = 4 };

// One part of the search of the whole picture.
struct Pass {
  float angle;
  int kinds;
  float smallest;  // as a multiple of the smallest face
};

// A cascade bears a lean of about 15 degrees. Upright frontal faces, the commonest, get two turns,
// with cascades that miss different ones.
constexpr Pass kPasses[] = {
    {0, kFrontal, 1},      {25, kFrontal, 1.2F},      {0, kProfiles, 1.2F},
    {-50, kFrontal, 1.6F}, {0, kSecondFrontal, 1.3F}, {-25, kFrontal, 1.2F},
    {50, kFrontal, 1.6F},  {80, kFrontal, 2.5F},      {-80, kFrontal, 2.5F},
};
// The full search is coarse and takes any hit. The ROI search that follows is fine, and tells faces
// from clutter by how many windows fire.
constexpr double kFullSearchStep = 1.18, kRoiStep = 1.08;
constexpr float kFullSearchHitsForProof = 12;
constexpr float kRim = 0.1F;  // as a share of the picture's shorter side
constexpr std::size_t kMaxCandidates = 64;
constexpr Tiling kHaarTiling = {.side = 2048, .overlap = 128};
constexpr Tiling kCloseUpTiling = {.side = 4096, .overlap = 256};  // only a panorama needs tiles
constexpr std::size_t kMaxBatchPixels = 16'000'000;

// Windows lie twice as close together where a face is more than two of them wide, which doubtful
// faces need.
struct Closeness {
  float face;  // in windows
  float hits_for_proof;
};
constexpr Closeness kKnownFace = {1.5F, 16}, kDoubtfulFace = {2.6F, 30};
// As multiples of the expected face: an ROI's side, and the largest face in it.
constexpr float kRoiFaces = 2, kRoiRange = 1.45F;
constexpr float kRoiTurn = 15;

// The cascades pass over windows with a standard deviation under 10, so dim views are stretched.
void raise_contrast(cv::Mat& grey) {
  constexpr double kWanted = 45, kMaxGain = 4;
  cv::Scalar mean, deviation;
  cv::meanStdDev(grey, mean, deviation);
  const double gain = std::min(kWanted / std::max(deviation[0], 1.0), kMaxGain);
  if (gain > 1) grey.convertTo(grey, CV_8U, gain, 128 - gain * mean[0]);
}

std::vector<haar::Cascade> listed(FaceCascades cascades) {
  std::vector<haar::Cascade> list;
  list.push_back(std::move(cascades.frontal));
  if (cascades.second_frontal) list.push_back(std::move(*cascades.second_frontal));
  if (cascades.profile) {
    list.push_back(haar::mirrored(*cascades.profile));
    list.push_back(std::move(*cascades.profile));
  }
  return list;
}

// Of the list above.
std::vector<Kind> kinds_of(const FaceCascades& cascades) {
  std::vector<Kind> kinds = {kFrontal};
  if (cascades.second_frontal) kinds.push_back(kSecondFrontal);
  if (cascades.profile) kinds.insert(kinds.end(), 2, kProfiles);
  return kinds;
}

using Chroma = cv::Mat_<cv::Vec2b>;

// The median colour of a scene's brighter parts, which are mostly walls or sky, is taken for the
// camera's idea of grey.
struct Lighting {
  cv::Vec2b grey;
  bool monochrome;  // or nearly so, or but for a caption or a logo
};

Lighting lighting_of(const Scene& scene) {
  const View view = View::of(scene.bounds(), 24 / side(scene.bounds()));
  const Chroma chroma = scene.chroma(view);
  const cv::Mat_<std::uint8_t> luma = scene.grey(view, Scene::Beyond::Smear);
  const int bright = quantile({luma.begin(), luma.end()}, 0.6);
  Lighting lighting{};
  for (int channel = 0; channel < 2; ++channel) {
    std::vector<int> values;
    for (int i = 0; std::cmp_less(i, luma.total()); ++i) {
      if (luma(i) >= bright) values.push_back(chroma(i)[channel]);
    }
    lighting.grey[channel] = quantile(std::move(values), 0.5);
  }
  const auto share_within = [&](int distance) {
    const auto is_near = [&](const cv::Vec2b& pixel) {
      return cv::norm(cv::Vec2i(pixel) - cv::Vec2i(lighting.grey), cv::NORM_L1) <= distance;
    };
    return std::count_if(chroma.begin(), chroma.end(), is_near) /
           static_cast<double>(chroma.total());
  };
  lighting.monochrome = share_within(4) > 0.98 || share_within(1) > 0.8;
  return lighting;
}

// The share of pixels with the hue of skin, which is much the same for all complexions.
float skin_share(const Chroma& chroma, cv::Vec2b grey) {
  float skin = 0;
  for (const cv::Vec2b& pixel : chroma) {
    const int yellow = grey[0] - pixel[0], red = pixel[1] - grey[1];
    skin += red >= 2 && red <= 40 && 2 * yellow >= -red && yellow <= std::min(2 * red, 20);
  }
  return skin / chroma.total();
}

// A few hits are as often clutter as a face. So they count for less without the colour of skin,
// which cascades cannot see, and at a rare size or angle. A clear face has enough hits regardless.
void weigh(const Scene& scene, const PoseSchedule& poses, std::span<Detection> faces) {
  if (faces.empty()) return;
  const Box& bounds = scene.bounds();
  const Lighting lighting = lighting_of(scene);
  const auto ramp = [](float value, float from, float to, float lowest) {
    return std::lerp(lowest, 1.0F, std::clamp((value - from) / (to - from), 0.0F, 1.0F));
  };
  for (Detection& face : faces) {
    const Box middle = grown(face.box, -0.2F);
    // Either the camera's white balance is right, or the scene's own grey is.
    const Chroma chroma = scene.chroma(View::of(middle, 10 / side(middle)));
    const float skin = std::max({skin_share(chroma, {128, 128}), skin_share(chroma, lighting.grey),
                                 lighting.monochrome ? 0.58F : 0.0F});
    const float size = side(face.box) / std::min(bounds.width, bounds.height);
    face.confidence *= ramp(skin, 0.35F, 0.7F, 0.2F) * ramp(size, 0.5F, 0.25F, 0.5F) *
                       ramp(poses.lean(face.pose), 45, 15, 0.5F);
  }
}

// Joins the windows that fired on one face, in whichever view and cascade.
std::vector<Detection> pool(std::span<const Detection> hits) {
  struct Cluster {
    Detection sum;
    Box mean() const { return {sum.box.tl() / sum.confidence, sum.box.size() / sum.confidence}; }
  };
  std::vector<Cluster> clusters;
  for (const Detection& hit : hits) {
    auto cluster = std::ranges::find_if(clusters, [&](const Cluster& other) {
      return overlap(other.mean(), hit.box) > 0.4F && other.sum.pose.stretch == hit.pose.stretch &&
             std::abs(hit.pose.angle - other.sum.pose.angle / other.sum.confidence) < 75;
    });
    if (cluster == clusters.end())
      cluster = clusters.insert(cluster, {{{}, 0, {0, hit.pose.stretch}}});
    Detection& sum = cluster->sum;
    sum.box += hit.box.tl() * hit.confidence;
    sum.box += hit.box.size() * hit.confidence;
    sum.pose.angle += hit.pose.angle * hit.confidence;
    sum.confidence += hit.confidence;
  }
  std::vector<Detection> faces;
  faces.reserve(clusters.size());
  for (const Cluster& cluster : clusters) {
    faces.push_back({cluster.mean(),
                     cluster.sum.confidence,
                     {cluster.sum.pose.angle / cluster.sum.confidence, cluster.sum.pose.stretch}});
  }
  return faces;
}

class HaarSearch : public FaceSearch {
 public:
  HaarSearch(Engine& engine, FaceCascades cascades, int min_face)
      : kinds_(kinds_of(cascades)),
        detector_(engine, listed(std::move(cascades))),
        window_(detector_.cascades().front().width),
        min_face_(min_face) {}

  void start_shot() override { poses_.try_all(); }
  Pace pace() const override { return {.parts = std::size(kPasses) + 1, .seconds = 0.4}; }

  std::vector<Detection> detect_full(const Scene& scene, std::span<const int> parts) override {
    // A window takes in a little more than the face.
    const float finest = window_ / 1.1F / min_face_;
    const Box bounds = searched_area(scene);
    Batch batch = {.next_weight = 1 / kFullSearchHitsForProof};
    std::vector<Detection> hits;
    const auto flush = [&] {
      for (const std::vector<Detection>& of_view : run(batch)) {
        hits.insert(hits.end(), of_view.begin(), of_view.end());
      }
      batch = {.next_weight = batch.next_weight};
    };
    // The last part tries an unusual pose.
    std::vector<std::pair<Pass, Pose>> passes;
    for (const std::size_t part : parts) {
      const bool tries = part == std::size(kPasses);
      if (tries && !scene.is_swapped()) tried_ = poses_.next_round();
      for (const Pose& pose : tries ? tried_ : poses_.usual()) {
        passes.emplace_back(tries ? Pass{0, kFrontal, 1.3F} : kPasses[part], pose);
      }
    }
    for (const auto& [pass, base] : passes) {
      const Pose pose = {base.angle + pass.angle, base.stretch};
      const float zoom = finest_zoom(pose, finest);
      // Windows may reach a little past the edges, for a face that is only partly in view.
      const float rim = pass.angle == 0 ? kRim * std::min(bounds.width, bounds.height) : 0;
      const Box area = box_around(centre(bounds), bounds.size() + cv::Size2f(2 * rim, 2 * rim));
      // Each level takes the sizes up to those of the next.
      for (const std::vector<View>& level :
           pyramid(area, zoom / pass.smallest, pose, kHaarTiling)) {
        const int largest = level.size() > 1 ? cvRound(window_ / kPyramidStep) : 0;
        for (const View& tile : level) {
          add(batch, scene, tile, rim > 0 ? Scene::Beyond::Smear : Scene::Beyond::Blank, pass.kinds,
              {.scale_factor = kFullSearchStep, .max_size = largest});
          if (batch.pixels > kMaxBatchPixels) flush();
        }
      }
      // Close-ups, whose windows reach past the picture's edges.
      const float near = 4 * window_ / std::min(bounds.width, bounds.height);
      if (near < zoom / pass.smallest) {
        for (const View& tile : tiles(View::of(grown(bounds, 0.25F), near, pose), kCloseUpTiling)) {
          add(batch, scene, tile, Scene::Beyond::Smear, pass.kinds,
              {.scale_factor = kRoiStep, .min_size = cvRound(2 * window_)});
        }
      }
    }
    flush();
    std::vector<Detection> faces = pool(hits);
    weigh(scene, poses_, faces);
    faces = distinct(std::move(faces));
    // ROIs are not spent on the least likely. Every face of a crowd has several hits.
    const auto is_chaff = [&] {
      return faces.back().confidence * kFullSearchHitsForProof <
             (faces.size() > kMaxCandidates ? 1.5F : 0.3F);
    };
    while (!faces.empty() && is_chaff()) faces.pop_back();
    return faces;
  }

  std::vector<Detection> detect_roi(const Scene& scene, std::span<const Hint> hints) override {
    Batch batch;
    std::vector<std::size_t> ends;
    for (const Hint& hint : hints) {
      const Closeness closeness = hint.unsure ? kDoubtfulFace : kKnownFace;
      const float face = closeness.face * window_;
      const int pixels = cvRound(kRoiFaces * face);
      const haar::Search search = {.scale_factor = kRoiStep,
                                   .min_size = cvRound(face / kRoiRange),
                                   .max_size = cvRound(face * kRoiRange)};
      View view = View::around(hint.box, pixels, face, hint.pose);
      batch.next_weight = 1 / closeness.hits_for_proof;
      for (const float turn : {0.0F, -kRoiTurn, kRoiTurn}) {
        view.pose.angle = hint.pose.angle + turn;
        add(batch, scene, view, Scene::Beyond::Smear,
            kFrontal | (turn == 0 || hint.unsure ? kSecondFrontal | kProfiles : 0), search);
      }
      ends.push_back(batch.views.size());
    }
    const std::vector<std::vector<Detection>> by_view = run(batch);
    // Hint by hint, or a face that two hints share would count double.
    std::vector<Detection> faces;
    std::size_t view = 0;
    for (const std::size_t end : ends) {
      std::vector<Detection> hits;
      for (; view < end; ++view)
        hits.insert(hits.end(), by_view[view].begin(), by_view[view].end());
      std::ranges::copy(pool(hits), std::back_inserter(faces));
    }
    weigh(scene, poses_, faces);
    poses_.note(distinct(faces));
    return faces;
  }

 private:
  // Searches that go to the engine together.
  struct Batch {
    float next_weight = 0;  // of a hit, in the searches that are added from now on
    std::size_t pixels = 0;
    std::vector<float> weights;
    std::vector<View> views;
    std::vector<cv::Mat> pictures;
    std::vector<haar::Search> searches;
  };

  void add(Batch& batch, const Scene& scene, const View& view, Scene::Beyond beyond, int kinds,
           haar::Search search) const {
    for (int index = 0; std::cmp_less(index, kinds_.size()); ++index) {
      if ((kinds_[index] & kinds) != 0) search.cascades.push_back(index);
    }
    if (search.cascades.empty()) return;
    cv::Mat& grey = batch.pictures.emplace_back(scene.grey(view, beyond));
    raise_contrast(grey);
    search.picture = {grey.data, static_cast<std::ptrdiff_t>(grey.step), grey.cols, grey.rows};
    batch.pixels += grey.total();
    batch.weights.push_back(batch.next_weight);
    batch.views.push_back(view);
    batch.searches.push_back(std::move(search));
  }

  // The hits in each view, as parts of a proof.
  std::vector<std::vector<Detection>> run(const Batch& batch) const {
    const std::vector<haar::Hits> found = detector_.find(batch.searches);
    std::vector<std::vector<Detection>> hits(found.size());
    for (std::size_t index = 0; index < found.size(); ++index) {
      const View& view = batch.views[index];
      for (const std::vector<haar::Box>& of_cascade : found[index]) {
        for (const haar::Box& box : of_cascade) {
          hits[index].push_back({view.to_scene(Box(box.x, box.y, box.width, box.height)),
                                 batch.weights[index], view.pose});
        }
      }
    }
    return hits;
  }

  std::vector<Kind> kinds_;
  haar::Detector detector_;
  float window_;
  int min_face_;
  PoseSchedule poses_;
  std::vector<Pose> tried_;
};

}  // namespace

std::unique_ptr<FaceSearch> make_haar_search(Engine& engine, FaceCascades cascades, int min_face) {
  return std::make_unique<HaarSearch>(engine, std::move(cascades), min_face);
}

}  // namespace faceveil
