#include "pipeline/photo/locator.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "host/runtime/engine.hpp"
#include "pipeline/detect/yunet_face.hpp"
#include "pipeline/detect/yunet_file.hpp"

namespace faceveil {
namespace {

// Sizes in the pixels that the net sees. It finds faces from about 10 to 300 of them.
constexpr int kFineSide = 640, kOverviewSide = 160, kPhotoTile = 160;
constexpr float kFaceInPhotoTile = 88;

constexpr float kCandidateScore = 0.4F, kFaceScore = 0.7F, kClearlyBetter = 0.015F;
constexpr float kTolerablePhotoLean = 10;  // degrees
constexpr float kQuarterTurns[] = {0, 90, -90, 180};
constexpr std::size_t kMaxPhotoCandidates = 64;

std::vector<LocatedFace> without_repeats(std::vector<LocatedFace> faces) {
  std::ranges::stable_sort(faces, std::greater(), &LocatedFace::score);
  std::vector<LocatedFace> kept;
  for (const LocatedFace& face : faces) {
    const auto repeats = [box = plain_box(face)](const LocatedFace& better) {
      return overlap(box, plain_box(better)) > 0.3F || share_inside(box, plain_box(better)) > 0.8F;
    };
    if (std::ranges::none_of(kept, repeats)) kept.push_back(face);
  }
  return kept;
}

}  // namespace

Locator::Locator(const std::filesystem::path& yunet)
    : net_(read_yunet(yunet)), cpu_(host::choose_cpu(Backend::Auto)) {}

// `area` is square.
std::vector<LocatedFace> Locator::search(const cv::Mat& picture, const cv::RotatedRect& area,
                                         int side) {
  const float zoom = side / area.size.width;
  const cv::Matx23d map = levelling(area, {side, side}, {zoom, zoom});
  cv::Matx23f back;
  cv::invertAffineTransform(cv::Matx23f(map), back);
  const auto to_picture = [&](cv::Point2f point) {
    return cv::Point2f(back * cv::Vec3f(point.x, point.y, 1));
  };
  std::vector<LocatedFace> faces;
  const cv::Mat bgr = warp(picture, map, {side, side});
  const auto view = host::yunet::bgr_view(bgr.data, static_cast<int>(bgr.step), side, side);
  for (const host::yunet::Face& hit : host::yunet::find_on_cpu(cpu_, net_, view, kCandidateScore)) {
    LocatedFace face{
        {to_picture({hit.x, hit.y}), box_of(hit).size() / zoom, area.angle + angle_of(hit)}};
    for (std::size_t i = 0; i < face.landmarks.size(); ++i) {
      face.landmarks[i] = to_picture({hit.landmarks[2 * i], hit.landmarks[2 * i + 1]});
    }
    face.score = hit.score;
    faces.push_back(face);
  }
  return without_repeats(std::move(faces));
}

std::vector<LocatedFace> Locator::survey(const cv::Mat& picture, int side, float angle) {
  const float length = std::max({picture.cols, picture.rows, side});
  return search(picture,
                {cv::Point2f(picture.cols - 1, picture.rows - 1) / 2, {length, length}, angle},
                side);
}

std::optional<LocatedFace> Locator::look_closely(const cv::Mat& picture, const LocatedFace& face) {
  LocatedFace latest = face;
  // The net underrates a large lean, so one correction may not be enough.
  for (int attempt = 0; attempt < 3; ++attempt) {
    // Never enlarged: the net doubts a blurred face more than a small one.
    const float length = kPhotoTile * std::max(side(plain_box(latest)) / kFaceInPhotoTile, 1.0F);
    const std::vector<LocatedFace> found =
        search(picture, {latest.box.center, {length, length}, latest.box.angle}, kPhotoTile);
    const auto same = std::ranges::find_if(found, [&](const LocatedFace& other) {
      return overlap(plain_box(other), plain_box(latest)) > 0.3F;
    });
    if (same == found.end()) return std::nullopt;
    const float lean = std::abs(same->box.angle - latest.box.angle);
    latest = *same;
    if (lean <= kTolerablePhotoLean) break;
  }
  return latest.score >= kFaceScore ? std::optional(latest) : std::nullopt;
}

// The net can take a face that is upside down for an upright one, with a fair score and landmarks
// that are nonsense. It does prefer the right way up when shown both.
std::optional<LocatedFace> Locator::right_way_up(const cv::Mat& photo, const LocatedFace& face) {
  std::optional<LocatedFace> best;
  for (const float turn : kQuarterTurns) {
    LocatedFace turned = face;
    turned.box.angle += turn;
    const std::optional<LocatedFace> found = look_closely(photo, turned);
    if (found && (!best || found->score > best->score + kClearlyBetter)) best = found;
  }
  return best;
}

std::vector<LocatedFace> Locator::in_photo(const cv::Mat& photo) {
  const int fine = std::max(photo.cols, photo.rows) > kFineSide / 2 ? kFineSide : kFineSide / 2;
  std::vector<LocatedFace> faces;
  for (const float angle : kQuarterTurns) {
    std::vector<LocatedFace> candidates = survey(photo, fine, angle);
    std::ranges::copy(survey(photo, kOverviewSide, angle), std::back_inserter(candidates));
    candidates = without_repeats(std::move(candidates));
    candidates.resize(std::min(candidates.size(), kMaxPhotoCandidates));
    for (const LocatedFace& candidate : candidates) {
      if (const auto face = right_way_up(photo, candidate)) faces.push_back(*face);
    }
    if (!faces.empty()) break;
  }
  faces = without_repeats(std::move(faces));
  std::ranges::stable_sort(faces, std::greater(),
                           [](const LocatedFace& face) { return face.box.size.area(); });
  return faces;
}

}  // namespace faceveil
