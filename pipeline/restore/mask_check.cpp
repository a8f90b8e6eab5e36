#include "pipeline/restore/mask_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "pipeline/picture/cv_rect.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/masks.hpp"

namespace faceveil {
namespace {

// The first frames with faces are all looked at, and then one in so many.
constexpr std::uint64_t kSampling = 8;
constexpr int kFramesJudgedTogether = 8;
constexpr std::size_t kMaxFacesChecked = 8;

// In pixels of the visible picture. Scaling and coding smear a mask's edge.
constexpr int kSmear = 2;
// Of 255.
constexpr double kBlack = 16, kBright = 96, kNoiseMean = 127.5, kNoiseDeviation = 74;
// Of a mask's error. Rough copies of real clips reach 8, and a moved picture seldom has under 15.
constexpr double kTolerance = 12, kToleranceIfResized = 9, kWorstError = 48;

constexpr std::string_view kAdvice =
    "use the recording as it was written, or `keep_going`, which pastes them all the same";

// Luma, or green, from 0 to 255.
cv::Mat brightness(const AVFrame& picture, Rect rect) {
  const AVPixelFormat format = av::pixel_format(picture);
  const int component = is_rgb(format) ? 1 : 0;
  cv::Mat samples;
  read_components(picture, rect)[component].convertTo(
      samples, CV_32F, 256.0 / (1 << av_pix_fmt_desc_get(format)->comp[component].depth));
  return samples;
}

// The strips along the four edges of `rect`, `from` to `to` pixels inside it.
std::array<cv::Rect, 4> strips(cv::Rect rect, int from, int to) {
  const int depth = to - from, rim = 2 * depth, width = rect.width - 2 * rim,
            height = rect.height - 2 * rim;
  return {cv::Rect(rect.x + from, rect.y + rim, depth, height),
          cv::Rect(rect.br().x - to, rect.y + rim, depth, height),
          cv::Rect(rect.x + rim, rect.y + from, width, depth),
          cv::Rect(rect.x + rim, rect.br().y - to, width, depth)};
}

// The root mean square over the cells of a coarse grid, less what samples with that `deviation`
// give by chance.
double coarse_error(cv::Mat errors, const cv::Mat& ignored, double deviation = 0) {
  constexpr int kGridCells = 8, kFinestGrid = 6;
  const cv::Size grid(std::clamp(errors.cols / kFinestGrid, 1, kGridCells),
                      std::clamp(errors.rows / kFinestGrid, 1, kGridCells));
  const double counted = 1.0 * errors.total() - cv::countNonZero(ignored);
  const double share = counted / errors.total();
  // Its mean is chi-squared, and few cells often give several times as much.
  const double chance =
      deviation * deviation * grid.area() / errors.total() * (1 + 5 * std::sqrt(2.0 / grid.area()));
  cv::Mat cells;
  cv::resize(errors.setTo(0, ignored), cells, grid, 0, 0, cv::INTER_AREA);
  return std::sqrt(std::max(cv::mean(cells.mul(cells))[0] / share - chance, 0.0));
}

// Neighbours in uniform noise differ by 85 levels, and in a picture by a few. A codec may leave no
// more of noise than its mean.
double noise_error(const cv::Mat& shown) {
  constexpr double kLeastRoughness = 60;
  const cv::Mat left = shown.colRange(0, shown.cols - 1), right = shown.colRange(1, shown.cols);
  if (cv::norm(left, right, cv::NORM_L1) > kLeastRoughness * left.total()) return 0;
  return coarse_error(shown - kNoiseMean, cv::Mat::zeros(shown.size(), CV_8U), kNoiseDeviation);
}

// The rectangle within a mask, without the smeared edge.
cv::Rect middle_of(cv::Size mask, MaskShape shape, int smear) {
  const double corner = shape == MaskShape::Ellipse ? 0.15 : 0;
  const cv::Point rim(smear + cvCeil(corner * mask.width), smear + cvCeil(corner * mask.height));
  return {rim, mask - cv::Size(2 * rim)};
}

// The shapes of the pixels of HDV, PAL and NTSC, which a scaler may make square.
std::vector<double> pixel_aspects_of(Size frame) {
  if (frame == Size{1440, 1080}) return {4. / 3};
  if (frame == Size{720, 576}) return {16. / 15, 64. / 45};
  if (frame == Size{720, 480}) return {8. / 9, 32. / 27};
  return {};
}

// Where the masks of other records may show in this one's. A blur reaches past its rectangle by way
// of its neighbour's cells.
cv::Mat shared_part(const RecordInfo& record, const FrameInfo& info, int rim) {
  const cv::Rect own = as_cv(record.rect);
  const cv::Point reach(rim + own.width / 4, rim + own.height / 4);
  cv::Mat shared = cv::Mat::zeros(own.size(), CV_8U);
  for (const RecordInfo& other : info.records) {
    const cv::Rect theirs = as_cv(other.rect);
    const auto near = [&](cv::Point by) {
      return cv::Rect(theirs.tl() - by, theirs.br() + by) & own;
    };
    if (&other != &record && !near({2 * rim, 2 * rim}).empty()) shared(near(reach) - own.tl()) = 1;
  }
  return shared;
}

}  // namespace

void MaskCheck::check_size(const AVFrame& picture, Size first_frame) {
  const Size visible = size_of(picture);
  if (visible == even(first_frame)) return;
  const double across = 1.0 * visible.width / first_frame.width,
               down = 1.0 * visible.height / first_frame.height;
  // A scaler rounds the side that follows from the other, to an even number.
  const auto is_stretched_by = [&](double factor) {
    return std::abs(across / factor - down) * std::min(first_frame.width, first_frame.height) < 2;
  };
  if (is_stretched_by(1) || std::ranges::any_of(pixel_aspects_of(first_frame), is_stretched_by)) {
    return;
  }
  // It may also tag what it has squeezed.
  const AVRational tag = picture.sample_aspect_ratio;
  if (tag.num > 0 && is_stretched_by(av_q2d(av_inv_q(tag)))) return;
  refusals_.refuse(fmt::format(
      "its picture is {}x{} and was {}x{}, so it has been cropped, padded or stretched, and the "
      "faces would land beside their masks; {}",
      visible.width, visible.height, first_frame.width, first_frame.height, kAdvice));
}

std::vector<Rect> MaskCheck::surroundings(const FrameInfo& info) {
  constexpr int kRim = 2 * kSmear;
  const cv::Rect picture = as_cv({0, 0, info.width, info.height});
  std::vector<Rect> rects;
  for (const RecordInfo& record : info.records) {
    const cv::Rect_<std::uint32_t> area(
        (as_cv(record.rect) - cv::Point(kRim, kRim) + cv::Size(2 * kRim, 2 * kRim)) & picture);
    rects.push_back({area.x, area.y, area.width, area.height});
  }
  return rects;
}

void MaskCheck::before(const AVFrame& picture, const FrameInfo& info, Size visible) {
  patches_.clear();
  if (info.records.empty()) return;
  ++frames_with_faces_;
  if (frames_with_faces_ > kSampling && frames_with_faces_ % kSampling != 0) return;
  smear_ = cvCeil(kSmear * std::max({1.0, 1.0 * info.width / visible.width,
                                     1.0 * info.height / visible.height}));
  const Size size = size_of(picture);
  resized_ = visible != size && visible != even(size);
  const int rim = 2 * smear_;
  // A codec can blur a small mask past recognition, so those count only where there is doubt.
  const int smallest = resized_ ? std::min(4 * rim, rim + 12) : 4 * rim;
  for (const RecordInfo& record : info.records) {
    const Rect& rect = record.rect;
    if (std::cmp_less(std::min(rect.width, rect.height), smallest)) continue;
    const cv::Rect rimmed = (as_cv(rect) - cv::Point(rim, rim) + cv::Size(2 * rim, 2 * rim)) &
                            cv::Rect(0, 0, picture.width, picture.height);
    // What is mostly a neighbour's would pass for a blur, whatever it shows.
    const cv::Mat shared = shared_part(record, info, smear_);
    const cv::Rect middle = middle_of(shared.size(), record.shape, smear_);
    if (std::min(middle.width, middle.height) < 4) continue;
    if (3 * cv::countNonZero(shared(middle)) > 2 * middle.area()) continue;
    const cv::Rect_<std::uint32_t> area(rimmed);
    patches_.push_back({rect, as_cv(rect) - rimmed.tl(),
                        brightness(picture, {area.x, area.y, area.width, area.height}), shared,
                        middle});
    if (patches_.size() == kMaxFacesChecked) break;
  }
}

// A crop that is scaled up again has a mask reach beyond the face. This counts the edges outside
// which the picture has the mask's level, though the face's own border is far from it.
int MaskCheck::overflowing_edges(const Patch& patch, const cv::Mat& face, double level,
                                 double far) const {
  if (!resized_ || std::min(face.cols, face.rows) <= 4 * smear_ ||
      cv::countNonZero(patch.shared) > 0) {
    return 0;
  }
  const auto inner = strips(cv::Rect({}, face.size()), smear_, 2 * smear_);
  const auto outer = strips(patch.inside, -2 * smear_, -smear_);
  int edges = 0;
  for (std::size_t edge = 0; edge < outer.size(); ++edge) {
    if ((outer[edge] & cv::Rect({}, patch.samples.size())) != outer[edge]) continue;
    const double outside = std::max(cv::mean(patch.samples(outer[edge]))[0], kBlack);
    edges += std::abs(outside - level) < kTolerance &&
             std::abs(cv::mean(face(inner[edge]))[0] - level) > far;
  }
  return edges;
}

MaskCheck::Errors MaskCheck::errors_of(const Patch& patch, const cv::Mat& face) const {
  const cv::Rect middle = patch.middle;
  const cv::Mat shown = patch.samples(patch.inside)(middle), shared = patch.shared(middle);
  const cv::Mat none = cv::Mat::zeros(middle.size(), CV_8U);
  const auto from = [&](Mask mask) {
    return coarse_error(shown - mask_from_cells(face, mask)(middle), shared);
  };
  Errors errors(coarse_error(cv::max(shown - kBlack, 0), none), noise_error(shown),
                from(Mask::Blur), from(Mask::Pixelate));
  if (overflowing_edges(patch, face, kBlack, kBright - kBlack) > 0) errors[0] = kWorstError;
  // Mid-grey is common, so one edge may be chance.
  if (overflowing_edges(patch, face, kNoiseMean, 2.5 * kTolerance) > 1) errors[1] = kWorstError;
  for (double& error : errors.val) error = std::min(error, kWorstError);
  return errors;
}

void MaskCheck::after(const AVFrame& picture, const FrameInfo& info) {
  const int faces_before = faces_;
  for (const Patch& patch : std::exchange(patches_, {})) {
    // A derived face is no longer what its mask was made from.
    const auto face = std::ranges::find(info.records, patch.rect, &RecordInfo::rect);
    if (face == info.records.end() || face->state != FaceState::Original) continue;
    errors_ += errors_of(patch, brightness(picture, patch.rect));
    ++faces_;
  }
  if (faces_ > faces_before && ++frames_ == kFramesJudgedTogether) judge();
}

void MaskCheck::finish() {
  if (!judged_ && faces_ > 0) judge();
}

// Which kind of mask a recording has is not stored, but all its faces have the same.
void MaskCheck::judge() {
  const double error = std::ranges::min(errors_.val) / faces_;
  errors_ = {};
  frames_ = faces_ = 0;
  judged_ = true;
  if (error <= (resized_ ? kToleranceIfResized : kTolerance)) return;
  refusals_.refuse(
      fmt::format("its masks are not where the faces belong, so the picture has been cropped, "
                  "mirrored or painted over; {}",
                  kAdvice));
}

}  // namespace faceveil
