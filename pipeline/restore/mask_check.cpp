#include "pipeline/restore/mask_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/masks.hpp"

namespace faceveil {
namespace {

// The first frames with faces are all looked at, and then one in so many.
constexpr std::uint64_t kSampling = 8, kMisfitsForProof = 6;
constexpr std::size_t kMaxFacesChecked = 4;

// In pixels of the visible picture. Scaling and coding smear a mask's edge.
constexpr int kSmear = 2;
// Of 255.
constexpr double kBlack = 16, kBright = 96, kNoiseMean = 127.5, kLevelTolerance = 32;

constexpr std::string_view kAdvice =
    "use the recording as it was written, or --keep-going, which pastes them all the same";

cv::Rect as_cv(Rect rect) {
  return cv::Rect(cv::Rect_<std::uint32_t>(rect.x, rect.y, rect.width, rect.height));
}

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

// Whether the means of a coarse grid are alike in nearly all its cells.
bool is_coarsely_equal(const cv::Mat& one, const cv::Mat& other) {
  constexpr int kGridCells = 6, kFinestGrid = 8;
  const cv::Size grid(std::clamp(one.cols / kFinestGrid, 1, kGridCells),
                      std::clamp(one.rows / kFinestGrid, 1, kGridCells));
  cv::Mat errors;
  cv::resize(one - other, errors, grid, 0, 0, cv::INTER_AREA);
  return cv::countNonZero(cv::abs(errors) > kLevelTolerance) <= grid.area() / 10;
}

bool is_level(const cv::Mat& samples, double level) {
  return is_coarsely_equal(samples, cv::Mat(samples.size(), CV_32F, level));
}

// A codec may leave no more of it than its mean.
bool is_noise(const cv::Mat& samples) {
  const cv::Mat left = samples.colRange(0, samples.cols - 1),
                right = samples.colRange(1, samples.cols);
  return cv::norm(left, right, cv::NORM_L1) > kLevelTolerance * left.total() ||
         is_level(samples, kNoiseMean);
}

}  // namespace

void MaskCheck::check_size(Size visible, Size first_frame) {
  resized_ = visible != first_frame && visible != even(first_frame);
  // A scaler rounds the side that follows from the other, to an even number.
  const double across = 1.0 * visible.width / first_frame.width,
               down = 1.0 * visible.height / first_frame.height;
  if (!resized_ || std::abs(across - down) * std::min(first_frame.width, first_frame.height) < 2)
    return;
  refusals_.refuse(
      fmt::format("its picture is {}x{} and was {}x{}, so it has been cropped or padded, and the "
                  "faces would land beside their masks; {}",
                  visible.width, visible.height, first_frame.width, first_frame.height, kAdvice));
}

void MaskCheck::before(const AVFrame& picture, const FrameInfo& info, Size visible) {
  patches_.clear();
  if (info.records.empty()) return;
  if (++frames_with_faces_ > kSampling && frames_with_faces_ % kSampling != 0) return;
  smear_ = cvCeil(kSmear * std::max({1.0, 1.0 * info.width / visible.width,
                                     1.0 * info.height / visible.height}));
  const int rim = 2 * smear_;
  for (const RecordInfo& record : info.records) {
    const Rect& rect = record.rect;
    if (std::cmp_less(std::min(rect.width, rect.height), 4 * rim)) continue;
    const cv::Rect rimmed = (as_cv(rect) - cv::Point(rim, rim) + cv::Size(2 * rim, 2 * rim)) &
                            cv::Rect(0, 0, picture.width, picture.height);
    const auto reaches_in = [&](const RecordInfo& other) {
      return &other != &record && !(as_cv(other.rect) & rimmed).empty();
    };
    const cv::Rect_<std::uint32_t> area(rimmed);
    patches_.push_back({rect, as_cv(rect) - rimmed.tl(),
                        brightness(picture, {area.x, area.y, area.width, area.height}),
                        std::ranges::none_of(info.records, reaches_in)});
    if (patches_.size() == kMaxFacesChecked) break;
  }
}

// A crop that is scaled up again has a black mask reach beyond the face.
bool MaskCheck::is_too_large(const Patch& patch, const cv::Mat& face) const {
  const auto inner = strips(cv::Rect({}, face.size()), smear_, 2 * smear_);
  const auto outer = strips(patch.inside, -2 * smear_, -smear_);
  for (std::size_t edge = 0; edge < outer.size(); ++edge) {
    const bool in_picture = (outer[edge] & cv::Rect({}, patch.samples.size())) == outer[edge];
    if (in_picture && cv::mean(patch.samples(outer[edge]))[0] < 1.5 * kBlack &&
        cv::mean(face(inner[edge]))[0] > kBright)
      return true;
  }
  return false;
}

// Which kind of mask it has is not recorded, so any will do.
bool MaskCheck::is_mask(const Patch& patch, const cv::Mat& face) const {
  const cv::Rect middle(smear_, smear_, face.cols - 2 * smear_, face.rows - 2 * smear_);
  const cv::Mat shown = patch.samples(patch.inside)(middle);
  if (is_level(shown, kBlack)) return !(resized_ && patch.alone && is_too_large(patch, face));
  return is_noise(shown) || is_coarsely_equal(shown, mask_from_cells(face, Mask::Blur)(middle)) ||
         is_coarsely_equal(shown, mask_from_cells(face, Mask::Pixelate)(middle));
}

void MaskCheck::after(const AVFrame& picture, const FrameInfo& info) {
  int fitting = 0, misfitting = 0;
  for (const Patch& patch : patches_) {
    if (std::ranges::count(info.records, patch.rect, &RecordInfo::rect) == 0) continue;
    if (is_mask(patch, brightness(picture, patch.rect))) {
      ++fitting;
    } else if (patch.alone) {  // a blur of a neighbour's blur can look like anything
      ++misfitting;
    }
  }
  patches_.clear();
  if (misfitting > fitting) {
    ++misfits_;
    if (++misfits_in_a_row_ == kMisfitsForProof) refuse();
  } else if (fitting > 0) {
    ++fits_;
    misfits_in_a_row_ = 0;
  }
}

void MaskCheck::finish() {
  if (misfits_ > fits_) refuse();
}

void MaskCheck::refuse() {
  refusals_.refuse(
      fmt::format("its masks are not where the faces belong, so the picture has been cropped, "
                  "mirrored or painted over; {}",
                  kAdvice));
}

}  // namespace faceveil
