#include "pipeline/picture/masks.hpp"

#include <algorithm>
#include <functional>
#include <opencv2/imgproc.hpp>
#include <random>
#include <vector>

#include "pipeline/card/card_picture.hpp"
#include "pipeline/picture/cv_rect.hpp"
#include "pipeline/picture/ellipse.hpp"
#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {
namespace {

// Along a rectangle's longer side. The margins take a third of them.
constexpr int kCells = 6;
constexpr int kSmallestCell = 4;  // in pixels

cv::Size cells_of(cv::Size face) {
  const double cell =
      std::max<double>(1.0 * std::max(face.width, face.height) / kCells, kSmallestCell);
  return {std::max(1, cvRound(face.width / cell)), std::max(1, cvRound(face.height / cell))};
}

// Both masks are made from the means of a few cells alone, so a blur leaks no more than a mosaic.
cv::Mat from_means(const cv::Mat& samples, cv::Size cells, Mask mask) {
  cv::Mat means, masked;
  cv::resize(samples, means, cells, 0, 0, cv::INTER_AREA);
  if (mask == Mask::Blur) {
    cv::resize(means, means, {}, 8, 8, cv::INTER_LINEAR);
    cv::GaussianBlur(means, means, {}, 3, 3, cv::BORDER_REPLICATE);
  }
  cv::resize(means, masked, samples.size(), 0, 0,
             mask == Mask::Blur ? cv::INTER_LINEAR : cv::INTER_NEAREST);
  return masked;
}

void paint_cells(AVFrame& picture, Rect rect, Mask mask) {
  std::vector<cv::Mat> components = read_components(picture, rect);
  const cv::Size cells = cells_of(components.front().size());
  for (cv::Mat& samples : components) samples = from_means(samples, cells, mask);
  write_components(picture, rect, components);
}

void paint_noise(AVFrame& picture, const RecordInfo& record, SealedFrame* sealed,
                 std::size_t index) {
  const AVPixelFormat format = av::pixel_format(picture);
  std::vector<std::uint8_t> noise;
  const auto sizes = plane_bytes(record.rect, format);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): it hides nothing, since the face is gone
  std::independent_bits_engine<std::mt19937, 8, unsigned> more;
  for (std::size_t plane = 0; plane < kMaxPlanes && sizes[plane] > 0; ++plane) {
    noise.resize(sizes[plane]);
    // The ciphertext of a coded face is one plane, and too short, so it seeds the rest.
    const auto known = std::span(noise).first(
        sealed == nullptr ? 0 : std::min(sizes[plane], record.plane_bytes[plane]));
    if (!known.empty()) sealed->cipher_image(index, plane, known);
    if (plane == 0 && record.codec != FaceCodec::Raw) {
      std::seed_seq seed(known.begin(), known.begin() + std::min<std::size_t>(known.size(), 16));
      more.seed(seed);
    }
    std::generate(noise.begin() + std::ssize(known), noise.end(), std::ref(more));
    limit_to_depth(noise, format);
    write_plane(picture, record.rect, plane, noise);
  }
}

// Puts back what lay outside the ellipse, which may be a neighbour's mask.
void round_corners(AVFrame& picture, Rect rect, std::vector<cv::Mat> before) {
  const std::vector<cv::Mat> masked = read_components(picture, rect);
  const cv::Rect place = as_cv(rect);
  for (std::size_t i = 0; i < before.size(); ++i) {
    masked[i].copyTo(before[i],
                     ellipse_mask(place, {picture.width, picture.height}, before[i].size()));
  }
  write_components(picture, rect, before);
}

}  // namespace

cv::Mat mask_from_cells(const cv::Mat& luma, Mask mask) {
  return from_means(luma, cells_of(luma.size()), mask);
}

void apply_mask(AVFrame& whole, const FrameInfo& info, Mask mask, SealedFrame* sealed) {
  if (info.records.empty()) return;
  // The host has the faces anyway, to seal them, and needs the masks should the card fail.
  const std::vector<Rect> rects = rects_of(info);
  AVFrame& picture = parts_of(whole, rects);
  av::check(av_frame_make_writable(&picture), "cannot copy a picture");
  for (std::size_t index = 0; index < info.records.size(); ++index) {
    const Rect& rect = info.records[index].rect;
    const bool is_round = info.records[index].shape == MaskShape::Ellipse;
    std::vector<cv::Mat> before =
        is_round ? read_components(picture, rect) : std::vector<cv::Mat>();
    if (mask == Mask::Noise) {
      paint_noise(picture, info.records[index], sealed, index);
    } else if (mask == Mask::Solid) {
      fill_black(picture, rect);
    } else {
      paint_cells(picture, rect, mask);
    }
    if (is_round) round_corners(picture, rect, std::move(before));
  }
  if (CardPicture* card = CardPicture::of(whole)) {
    const bool is_black =
        mask == Mask::Solid &&
        std::ranges::count(info.records, MaskShape::Ellipse, &RecordInfo::shape) == 0;
    card->paste(rects, is_black ? CardPicture::Change::Black : CardPicture::Change::Any);
  }
}

}  // namespace faceveil
