#include "pipeline/person/face_crop.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "pipeline/picture/cv_rect.hpp"
#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {
namespace {

constexpr float kSurroundings = 0.3F;  // of the rectangle's size, on each side
constexpr Size kLargest = {480, 480};
constexpr int kLeastSurveySide = 192;
constexpr float kMinCroppedFace =
    24;  // in pixels across; less than in a photo, which is the sharper one
constexpr float kBystanderScore = 0.5F;
// In a rectangle that is larger still, such as a zone, others could be too small to be noticed.
constexpr float kMaxRectToFace = 3;

// From the middle of the rectangle, in its own size.
float distance(const LocatedFace& face, const Box& rect) {
  return cv::norm(face.box.center - centre(rect)) / side(rect);
}

}  // namespace

FaceCrop::FaceCrop(const Frame& frame, const FrameInfo& info, const RecordInfo& record,
                   Converter& converter)
    : key_(FaceKey::of(info, record)) {
  const AVFrame& whole = *frame.picture;
  const Size coded = size_of(whole);
  const Rect area = round_outward(from_cv(cv::Rect(grown(as_cv(record.rect), kSurroundings)) &
                                          cv::Rect(0, 0, whole.width, whole.height)),
                                  av::pixel_format(whole), coded);
  const av::Picture rgb =
      thumbnail(*cut_out(whole, area), frame.orientation, kLargest, false, converter);
  cv::cvtColor(plane_view(*rgb, 0), picture_, cv::COLOR_RGB2BGR);

  const Box shown = as_cv(frame.orientation.to_upright(area, coded));
  const float across = picture_.cols / shown.width, down = picture_.rows / shown.height;
  zoom_ = std::min(across, down);
  const auto place = [&](const Rect& rect) {
    const Box box = Box(as_cv(frame.orientation.to_upright(rect, coded))) - shown.tl();
    return Box(box.x * across, box.y * down, box.width * across, box.height * down);
  };
  own_ = place(record.rect);
  for (const RecordInfo& other : info.records) {
    // One that is listed twice is restored twice, and so hides nothing.
    const bool is_near = !(as_cv(other.rect) & as_cv(area)).empty();
    if (is_near && FaceKey::of(info, other) != key_)
      others_.push_back({FaceKey::of(info, other), place(other.rect)});
  }
}

bool FaceCrop::belongs_here(const LocatedFace& face) const {
  return own_.contains(face.box.center) && side(own_) <= kMaxRectToFace * side(plain_box(face)) &&
         std::ranges::all_of(others_, [&](const Neighbour& other) {
           return !other.rect.contains(face.box.center) ||
                  distance(face, own_) < distance(face, other.rect);
         });
}

bool FaceCrop::would_show(const LocatedFace& face) const {
  const Box part = plain_box(face) & own_;
  return face.score >= kBystanderScore && part.area() > 0.1F * face.box.size.area() &&
         std::ranges::none_of(others_, [&](const Neighbour& other) {
           return share_inside(part, other.rect) > 0.9F;
         });
}

std::variant<LocatedFace, Obstacle> FaceCrop::find_face(Locator& locator) const {
  // A sharp source can show a bystander who is tiny beside the rectangle.
  const int source_side = static_cast<int>(std::max(picture_.cols, picture_.rows) / zoom_);
  const std::vector<LocatedFace> faces = locator.survey(
      picture_, std::clamp<int>(source_side / 64 * 32, kLeastSurveySide, kLargest.width));
  const auto main =
      std::ranges::find_if(faces, [&](const auto& face) { return belongs_here(face); });
  if (main == faces.end()) return Obstacle::NoFace;
  if (main->box.size.width / zoom_ < kMinCroppedFace) return Obstacle::TooSmall;
  for (const LocatedFace& face : faces) {
    if (&face != &*main && would_show(face)) return Obstacle::SecondFace;
  }
  const std::optional<LocatedFace> face = locator.look_closely(picture_, *main);
  if (!face) return Obstacle::NoFace;
  return *face;
}

std::vector<FaceKey> FaceCrop::rectangles_over(const LocatedFace& face) const {
  std::vector<FaceKey> keys;
  for (const Neighbour& other : others_) {
    if (other.rect.contains(face.box.center)) keys.push_back(other.key);
  }
  return keys;
}

}  // namespace faceveil
