#include "pipeline/picture/transparency.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {
namespace {

constexpr std::uint32_t kStripRows = 64;

// Calls `visit` with the components of each strip of rows, the alpha last, until it returns false.
template <class Visit>
bool all_strips(const AVFrame& picture, Visit visit) {
  const auto [width, height] = size_of(picture);
  for (std::uint32_t y = 0; y < height; y += kStripRows) {
    const Rect strip{0, y, width, std::min(kStripRows, height - y)};
    std::vector<cv::Mat> components = read_components(picture, strip);
    if (!visit(strip, components)) return false;
  }
  return true;
}

int highest_value(const AVFrame& picture) {
  return (1 << av_pix_fmt_desc_get(av::pixel_format(picture))->comp[0].depth) - 1;
}

bool has_only_alpha(const AVFrame& picture, int value) {
  return all_strips(picture, [&](Rect /*strip*/, const std::vector<cv::Mat>& components) {
    return cv::countNonZero(components.back() != value) == 0;
  });
}

// `change` gets a component's number, its samples and their opacity from 0 to 1, both as floats.
template <class Change>
void change_colours(AVFrame& picture, bool keeps_alpha, Change change) {
  if (is_opaque(picture)) return;
  av::check(av_frame_make_writable(&picture), "cannot copy a picture");
  const int highest = highest_value(picture);
  all_strips(picture, [&](Rect strip, std::vector<cv::Mat>& components) {
    cv::Mat opacity, samples, share;
    components.back().convertTo(opacity, CV_32F, 1.0 / highest);
    for (std::size_t index = 0; index + 1 < components.size(); ++index) {
      components[index].convertTo(samples, CV_32F);
      cv::resize(opacity, share, samples.size(), 0, 0, cv::INTER_AREA);
      change(index, samples, share);
      cv::Mat(cv::min(samples, highest)).convertTo(components[index], CV_16U);
    }
    if (!keeps_alpha) components.back() = highest;
    write_components(picture, strip, components);
    return true;
  });
}

}  // namespace

bool is_opaque(const AVFrame& picture) {
  return !has_alpha(av::pixel_format(picture)) || has_only_alpha(picture, highest_value(picture));
}

bool is_invisible(const AVFrame& picture) {
  return has_alpha(av::pixel_format(picture)) && has_only_alpha(picture, 0);
}

void show_over(Backdrop backdrop, AVFrame& picture) {
  const AVPixelFormat format = av::pixel_format(picture);
  const bool is_yuv = !is_rgb(format) && !is_grey(format);
  const bool limited = is_yuv && picture.color_range != AVCOL_RANGE_JPEG;
  const double highest = highest_value(picture), step = (highest + 1) / 256;
  const double white = limited ? 235 * step : highest, black = limited ? 16 * step : 0;
  const double level = backdrop == Backdrop::White ? white : black;
  change_colours(picture, false, [&](std::size_t index, cv::Mat& samples, const cv::Mat& share) {
    const double behind = is_yuv && index > 0 ? 128 * step : level;
    samples = cv::Mat(samples - behind).mul(share) + behind;
  });
}

void make_opaque(AVFrame& picture) {
  change_colours(picture, false, [](std::size_t, cv::Mat&, const cv::Mat&) {});
}

void forget_hidden_colours(AVFrame& picture) {
  const double screen_step = highest_value(picture) / 255.0;
  change_colours(picture, true, [&](std::size_t, cv::Mat& samples, const cv::Mat& share) {
    cv::Mat shown;
    cv::Mat(samples.mul(share, 1 / screen_step)).convertTo(shown, CV_8U);
    shown.convertTo(shown, CV_32F, screen_step);
    cv::Mat(shown / cv::max(share, 1e-6)).copyTo(samples, share < 0.999999);
  });
}

}  // namespace faceveil
