#include "pipeline/detect/scene.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>

namespace faceveil {
namespace {

// Bilinear sampling skips no pixel up to a step of 2, but is grainy before that.
constexpr double kLongestStep = 1.7;
constexpr int kBlank = 128;

cv::Point2f direction(float degrees) {
  const float radians = degrees * std::numbers::pi_v<float> / 180;
  return {std::cos(radians), std::sin(radians)};
}

bool is_planar_8_bit(AVPixelFormat format) {
  const AVPixFmtDescriptor& descriptor = *av_pix_fmt_desc_get(format);
  return !is_rgb(format) && av_pix_fmt_count_planes(format) >= 3 && descriptor.comp[0].depth == 8;
}

std::size_t bytes_of(const AVFrame& picture) {
  return av_image_get_buffer_size(av::pixel_format(picture), picture.width, picture.height, 1);
}

// An odd last row or column is left out, since OpenCV halves even sizes many times faster.
cv::Mat halved(const cv::Mat& plane) {
  const cv::Size size = plane.size() / 2;
  cv::Mat half;
  cv::resize(plane(cv::Rect({}, size * 2)), half, size, 0, 0, cv::INTER_AREA);
  return half;
}

}  // namespace

View View::of(const Box& area, float zoom, float angle, int multiple) {
  const cv::Point2f turn = direction(angle);
  const auto pixels = [&](float along, float across) {
    const float length = (along * std::abs(turn.x) + across * std::abs(turn.y)) * zoom;
    return std::max(cvCeil((length - 0.01F) / multiple), 1) * multiple;
  };
  return {centre(area),
          {pixels(area.width, area.height), pixels(area.height, area.width)},
          zoom,
          angle};
}

cv::Point2f View::to_scene(cv::Point2f point) const {
  const cv::Point2f turn = direction(angle);
  const cv::Point2f offset = (point - cv::Point2f(cv::Size2f(size)) / 2) / zoom;
  return middle +
         cv::Point2f(offset.x * turn.x - offset.y * turn.y, offset.x * turn.y + offset.y * turn.x);
}

Box View::to_scene(const Box& box) const {
  const cv::Point2f turn = direction(angle) / zoom;
  return box_around(to_scene(centre(box)), {std::hypot(box.width * turn.x, box.height * turn.y),
                                            std::hypot(box.width * turn.y, box.height * turn.x)});
}

Scene::Scene(const Frame& frame, Converter& converter)
    : index_(frame.index), orientation_(frame.orientation), upright_(frame.upright_size()) {
  const AVFrame& source = *frame.picture;
  const bool shared = is_planar_8_bit(av::pixel_format(source));
  picture_ = shared ? av::Picture(av::allocated(av_frame_clone(&source)))
                    : converter.convert(source, AV_PIX_FMT_YUV420P, size_of(source));
  bytes_ = bytes_of(*picture_) * 4 / 3 + (shared ? 0 : bytes_of(source));
  for (int plane = 0; plane < 3; ++plane) pyramids_[plane] = {plane_view(*picture_, plane)};

  float aspect = source.sample_aspect_ratio.num > 0
                     ? std::clamp(av_q2d(source.sample_aspect_ratio), 0.25, 4.0)
                     : 1;
  if (orientation_.transposes()) aspect = 1 / aspect;
  bounds_ = {0, 0, upright_.width * std::max(aspect, 1.0F),
             upright_.height / std::min(aspect, 1.0F)};

  if (!frame.may_be_bgr) return;
  Frame other{av::Picture(av::allocated(av_frame_clone(&source))), frame.orientation, frame.index};
  other.picture->format = AV_PIX_FMT_BGR24;
  swapped_ = std::make_unique<Scene>(other, converter);
  bytes_ += swapped_->bytes() - bytes_of(source);
}

cv::Mat Scene::grey(const View& view, Beyond beyond) const { return sample(0, view, beyond); }

cv::Mat Scene::chroma(const View& view) const {
  cv::Mat both;
  cv::merge(std::vector{sample(1, view, Beyond::Blank), sample(2, view, Beyond::Blank)}, both);
  return both;
}

cv::Mat Scene::colour(const View& view) const {
  cv::Mat bgr;
  cv::cvtColorTwoPlane(grey(view, Beyond::Blank),
                       chroma({view.middle, view.size / 2, view.zoom / 2, view.angle}), bgr,
                       cv::COLOR_YUV2BGR_NV12);
  return bgr;
}

// One warp does the orientation, the aspect ratio, the angle and what halving leaves of the zoom.
cv::Mat Scene::sample(int plane, const View& view, Beyond beyond) const {
  std::vector<cv::Mat>& pyramid = pyramids_[plane];
  const auto to_plane = [&, size = pyramid[0].size()](cv::Point2f in_view) {
    const cv::Point2f point = view.to_scene(in_view);
    cv::Point2d share(point.x / bounds_.width, point.y / bounds_.height);
    if (orientation_.mirrors_x()) share.x = 1 - share.x;
    if (orientation_.mirrors_y()) share.y = 1 - share.y;
    if (orientation_.transposes()) std::swap(share.x, share.y);
    return cv::Point2d(share.x * size.width, share.y * size.height);
  };
  const cv::Size2f size = view.size;
  cv::Point2d origin = to_plane({0, 0});
  cv::Point2d across = (to_plane({size.width, 0}) - origin) / size.width;
  cv::Point2d down = (to_plane({0, size.height}) - origin) / size.height;

  std::size_t level = 0;
  for (; std::min(cv::norm(across), cv::norm(down)) > kLongestStep; ++level) {
    if (std::min(pyramid[level].rows, pyramid[level].cols) < 2) break;
    if (level + 1 == pyramid.size()) pyramid.push_back(halved(pyramid[level]));
    for (cv::Point2d* point : {&origin, &across, &down}) *point /= 2;
  }
  // OpenCV counts from the centre of the first pixel.
  origin += (across + down) / 2 - cv::Point2d(0.5, 0.5);
  cv::Mat pixels;
  cv::warpAffine(pyramid[level], pixels,
                 cv::Matx23d(across.x, down.x, origin.x, across.y, down.y, origin.y), view.size,
                 cv::INTER_LINEAR | cv::WARP_INVERSE_MAP,
                 beyond == Beyond::Smear ? cv::BORDER_REPLICATE : cv::BORDER_CONSTANT, kBlank);
  return pixels;
}

Rect Scene::to_picture(const Box& box) const {
  const auto span = [](double start, double length, double from, double to) {
    const double low = std::clamp(std::floor(start * to / from), 0.0, to);
    const double high = std::clamp(std::ceil((start + length) * to / from), low, to);
    return std::pair<std::uint32_t, std::uint32_t>(low, high - low);
  };
  const auto [x, width] = span(box.x, box.width, bounds_.width, upright_.width);
  const auto [y, height] = span(box.y, box.height, bounds_.height, upright_.height);
  return {x, y, width, height};
}

Box Scene::from_picture(const Box& box) const {
  const float across = bounds_.width / upright_.width, down = bounds_.height / upright_.height;
  return {box.x * across, box.y * down, box.width * across, box.height * down};
}

}  // namespace faceveil
