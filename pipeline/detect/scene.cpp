#include "pipeline/detect/scene.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "pipeline/detect/enhancement.hpp"

namespace faceveil {
namespace {

// Bilinear sampling skips no pixel up to a step of 2, but is grainy before that.
constexpr double kLongestStep = 1.7;
using kernels::yunet::kBlank;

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

View View::of(const Box& area, float zoom, Pose pose, int multiple) {
  const cv::Point2f turn = direction(pose.angle);
  const auto pixels = [&](float along, float across) {
    const float length = (along * std::abs(turn.x) + across * std::abs(turn.y)) * zoom;
    return std::max(cvCeil((length - 0.01F) / multiple), 1) * multiple;
  };
  const cv::Size2f size = pose.unsqueezed(area.size());
  return {
      centre(area), {pixels(size.width, size.height), pixels(size.height, size.width)}, zoom, pose};
}

View View::around(const Box& box, int pixels, float face, Pose pose) {
  return {centre(box), {pixels, pixels}, face / side({{}, pose.unsqueezed(box.size())}), pose};
}

cv::Point2f View::to_scene(cv::Point2f point) const {
  const cv::Point2f turn = direction(pose.angle);
  cv::Point2f offset = (point - cv::Point2f(cv::Size2f(size)) / 2) / zoom;
  if (mirrored) offset.x = -offset.x;
  return middle + cv::Point2f((offset.x * turn.x - offset.y * turn.y) / pose.stretch,
                              offset.x * turn.y + offset.y * turn.x);
}

Box View::to_scene(const Box& box) const {
  const cv::Point2f turn = direction(pose.angle) / zoom;
  return box_around(to_scene(centre(box)),
                    {std::hypot(box.width * turn.x, box.height * turn.y) / pose.stretch,
                     std::hypot(box.width * turn.y, box.height * turn.x)});
}

Scene::Scene(const Frame& frame, Converter& converter)
    : index_(frame.index),
      still_(frame.index == 0 && frame.last),
      orientation_(frame.orientation),
      upright_(frame.upright_size()) {
  const AVFrame& source = *frame.picture;
  const bool shared = is_planar_8_bit(av::pixel_format(source));
  picture_ = shared ? av::Picture(av::allocated(av_frame_clone(&source)))
                    : converter.convert(source, AV_PIX_FMT_YUV420P, size_of(source));
  bytes_ = bytes_of(*picture_) * 4 / 3 + (shared ? 0 : bytes_of(source));
  for (int plane = 0; plane < 3; ++plane) plain_[plane].pyramid = {plane_view(*picture_, plane)};

  float aspect = source.sample_aspect_ratio.num > 0
                     ? std::clamp(av_q2d(source.sample_aspect_ratio), 0.25, 4.0)
                     : 1;
  if (orientation_.transposes()) aspect = 1 / aspect;
  bounds_ = {0, 0, upright_.width * std::max(aspect, 1.0F),
             upright_.height / std::min(aspect, 1.0F)};
  wraps_ = !orientation_.transposes() && (frame.is_spherical || has_seam());

  if (!frame.may_be_bgr) return;
  Frame other{av::Picture(av::allocated(av_frame_clone(&source))), frame.orientation, frame.index};
  other.last = frame.last;
  other.picture->format = AV_PIX_FMT_BGR24;
  swapped_ = std::make_unique<Scene>(other, converter);
  swapped_->is_swapped_ = true;
  swapped_->wraps_ = wraps_;
  bytes_ += swapped_->bytes() - bytes_of(source);
}

cv::Mat Scene::grey(const View& view, Beyond beyond) const { return sample(0, view, beyond); }

cv::Mat Scene::chroma(const View& view) const {
  cv::Mat both;
  cv::merge(std::vector{sample(1, view, Beyond::Blank), sample(2, view, Beyond::Blank)}, both);
  return both;
}

// A whole sphere is twice as wide as it is high, and its two edges differ as little as neighbouring
// columns do. Photos and many cameras have no tag for it.
bool Scene::has_seam() const {
  const cv::Mat& luma = plain_[0].pyramid[0];
  if (luma.cols != 2 * luma.rows || luma.cols < 64) return false;
  const auto difference = [&](int a, int b) {
    return cv::norm(luma.col(a), luma.col(b), cv::NORM_L1);
  };
  const int last = luma.cols - 1;
  return difference(0, last) < difference(0, 3) + difference(last, last - 3);
}

kernels::yunet::View Scene::for_network(const View& view) const {
  using kernels::yunet::Colours;
  using kernels::yunet::kOne;
  const bool full_range = picture_->color_range == AVCOL_RANGE_JPEG;
  if (enhanced_[0].pyramid.empty()) {
    const auto better =
        enhanced({plain_[0].pyramid[0], plain_[1].pyramid[0], plain_[2].pyramid[0]}, full_range);
    for (int plane = 0; plane < 3; ++plane) enhanced_[plane].pyramid = {better[plane]};
  }
  Planes& planes = enhanced_[0].pyramid[0].data == plain_[0].pyramid[0].data ? plain_ : enhanced_;
  kernels::yunet::View made = {
      {}, full_range ? Colours::FullYuv : Colours::LimitedYuv, view.size.width, view.size.height};
  for (int index = 0; index < 3; ++index) {
    View own = view;
    if (index > 0) own.size /= 2, own.zoom /= 2;
    const auto [level, origin, across, down] = place(planes, index, own);
    // One whose coordinates would overflow shows nothing.
    const double reach =
        cv::norm(origin) + cv::norm(across) * own.size.width + cv::norm(down) * own.size.height;
    const auto fixed = [&](double value) { return reach < 32000 ? cvRound(value * kOne) : 0; };
    // In whole 256ths, so that rounding errors do not keep an unscaled view from being a copy.
    const auto start = [&](double value) { return fixed(std::round(value * 256) / 256); };
    made.planes[index] = {level.data,      static_cast<int>(level.step),
                          level.cols,      reach < 32000 ? level.rows : 0,
                          start(origin.x), start(origin.y),
                          fixed(across.x), fixed(across.y),
                          fixed(down.x),   fixed(down.y),
                          wraps_};
  }
  return made;
}

// One warp does the orientation, the aspect ratio, the pose and what halving leaves of the zoom.
Scene::Placement Scene::place(Planes& planes, int plane, const View& view) const {
  auto& [pyramid, transposed] = planes[plane];
  // An odd side has half a sample of colour to spare.
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(av::pixel_format(*picture_));
  const cv::Size2d extent(std::ldexp(picture_->width, plane == 0 ? 0 : -format.log2_chroma_w),
                          std::ldexp(picture_->height, plane == 0 ? 0 : -format.log2_chroma_h));
  const auto to_plane = [&](cv::Point2f in_view) {
    const cv::Point2f point = view.to_scene(in_view);
    cv::Point2d share(point.x / bounds_.width, point.y / bounds_.height);
    if (orientation_.mirrors_x()) share.x = 1 - share.x;
    if (orientation_.mirrors_y()) share.y = 1 - share.y;
    if (orientation_.transposes()) std::swap(share.x, share.y);
    return cv::Point2d(share.x * extent.width, share.y * extent.height);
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
  // Samplers count from the centre of the first pixel.
  origin += (across + down) / 2 - cv::Point2d(0.5, 0.5);
  if (!still_ || wraps_ || level > 0 || std::abs(across.x) >= std::abs(across.y)) {
    return {pyramid[level], origin, across, down};
  }
  // All of a still picture is searched on its side twice, and columns are slow to read.
  if (transposed.empty()) cv::transpose(pyramid[0], transposed);
  const auto swapped = [](cv::Point2d point) { return cv::Point2d(point.y, point.x); };
  return {transposed, swapped(origin), swapped(across), swapped(down)};
}

cv::Mat Scene::sample(int plane, const View& view, Beyond beyond) const {
  const auto [level, origin, across, down] = place(plain_, plane, view);
  const int border = wraps_                    ? cv::BORDER_WRAP
                     : beyond == Beyond::Smear ? cv::BORDER_REPLICATE
                                               : cv::BORDER_CONSTANT;
  cv::Mat pixels;
  cv::warpAffine(level, pixels, cv::Matx23d(across.x, down.x, origin.x, across.y, down.y, origin.y),
                 view.size, cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, border, kBlank);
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
