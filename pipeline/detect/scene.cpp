#include "pipeline/detect/scene.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "pipeline/card/card_picture.hpp"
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

std::size_t bytes_of(const AVFrame& picture, AVPixelFormat format) {
  return av_image_get_buffer_size(format, picture.width, picture.height, 1);
}

constexpr int kSeamColumns = 4;

}  // namespace

// OpenCV halves even sizes many times faster.
cv::Mat halved(const cv::Mat& plane) {
  const cv::Size size = plane.size() / 2;
  cv::Mat half;
  cv::resize(plane(cv::Rect({}, size * 2)), half, size, 0, 0, cv::INTER_AREA);
  return half;
}

// A whole sphere is twice as wide as it is high.
std::vector<cv::Rect> seam_edges(cv::Size picture) {
  if (picture.width != 2 * picture.height || picture.width < 64) return {};
  return {{0, 0, kSeamColumns, picture.height},
          {picture.width - kSeamColumns, 0, kSeamColumns, picture.height}};
}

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
  const AVPixelFormat format = av::pixel_format(source);
  const bool shared = is_planar_8_bit(format);
  bytes_ = bytes_of(source, shared ? format : AV_PIX_FMT_YUV420P) * 4 / 3 +
           (shared ? 0 : bytes_of(source, format));
  chroma_block_ = shared ? chroma_block(format) : Size{2, 2};
  picture_.reset(av::allocated(av_frame_clone(&source)));
  if (CardPicture* card = CardPicture::of(source); card != nullptr && !still_) {
    card_ = card->take_planes();
  }
  if (!card_) load_on_host(converter);
  full_range_ = picture_->color_range == AVCOL_RANGE_JPEG && !is_rgb(format);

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
  bytes_ += swapped_->bytes() - bytes_of(source, format);
}

void Scene::load_on_host(Converter& converter) const {
  picture_ = on_host(*picture_);
  if (picture_->format == format_of(PixelLayout::I420Deep)) {
    // As a card rounds, where a scaler would dither.
    av::Picture narrow = av::make_picture(AV_PIX_FMT_YUV420P, picture_->width, picture_->height);
    narrow->color_range = picture_->color_range;
    const auto sets = kernels::vector_instruction_sets();
    host::picture::convert(sets.empty() ? kernels::kReference : sets.front(), surface_of(*picture_),
                           surface_of(*narrow));
    picture_ = std::move(narrow);
  } else if (!is_planar_8_bit(av::pixel_format(*picture_))) {
    picture_ = converter.convert(*picture_, AV_PIX_FMT_YUV420P, size_of(*picture_));
  }
  for (int plane = 0; plane < 3; ++plane) plain_[plane].pyramid = {plane_view(*picture_, plane)};
}

template <class Work>
bool Scene::on_card(Work work) const {
  if (!card_) return false;
  if (card_->timeline().attempt(work)) return true;
  card_.reset();
  Converter converter;
  load_on_host(converter);
  return false;
}

cv::Mat Scene::grey(const View& view, Beyond beyond) const { return sample(0, view, beyond); }

cv::Mat Scene::chroma(const View& view) const {
  cv::Mat both;
  cv::merge(std::vector{sample(1, view, Beyond::Blank), sample(2, view, Beyond::Blank)}, both);
  return both;
}

// A sphere's two edges differ as little as neighbouring columns do. Photos and many cameras have no
// tag for it.
bool Scene::has_seam() const {
  const std::vector<cv::Rect> edges = seam_edges({picture_->width, picture_->height});
  if (edges.empty()) return false;
  cv::Mat luma;
  const auto fetch = [&] {
    for (const cv::Rect& edge : edges) luma = card_->pixels({0, 0, edge});
  };
  if (!on_card(fetch)) luma = plain_[0].pyramid[0];
  const auto difference = [&](int a, int b) {
    return cv::norm(luma.col(a), luma.col(b), cv::NORM_L1);
  };
  const int last = luma.cols - 1, reach = kSeamColumns - 1;
  return difference(0, last) < difference(0, reach) + difference(last, last - reach);
}

void Scene::expect(std::span<const View> views) const {
  on_card([&] {
    std::vector<CardPlanes::Window> windows;
    for (const View& view : views) {
      for (int plane = 0; plane < 3; ++plane) {
        const Placement placed = place(plane, view);
        windows.push_back({plane, placed.level, window(placed, view.size)});
      }
    }
    card_->expect(std::move(windows));
  });
}

Scene::NetworkInput Scene::for_network(std::span<const View> views) const {
  NetworkInput input;
  const auto place_all = [&](host::picture::Pyramid* pyramid) {
    input = {.on_card = pyramid};
    for (const View& view : views) input.views.push_back(network_view(view, pyramid));
  };
  if (views.empty() || on_card([&] { place_all(&card_->for_network(full_range_)); })) return input;
  if (enhanced_[0].pyramid.empty()) {
    const auto better =
        enhanced({plain_[0].pyramid[0], plain_[1].pyramid[0], plain_[2].pyramid[0]}, full_range_);
    for (int plane = 0; plane < 3; ++plane) enhanced_[plane].pyramid = {better[plane]};
  }
  place_all(nullptr);
  return input;
}

kernels::yunet::View Scene::network_view(const View& view, host::picture::Pyramid* pyramid) const {
  using kernels::yunet::Colours;
  using kernels::yunet::kOne;
  kernels::yunet::View made = {
      {}, full_range_ ? Colours::FullYuv : Colours::LimitedYuv, view.size.width, view.size.height};
  for (int index = 0; index < 3; ++index) {
    View own = view;
    if (index > 0) own.size /= 2, own.zoom /= 2;
    Placement placed = place(index, own);
    const std::uint8_t* pixels = nullptr;
    int stride = placed.size.width;
    if (pyramid != nullptr) {
      pyramid->build(placed.level);
      pixels = pyramid->memory() + pyramid->level(index, placed.level).offset;
    } else {
      const bool is_plain = enhanced_[0].pyramid[0].data == plain_[0].pyramid[0].data;
      const cv::Mat level = within_reach(host_level((is_plain ? plain_ : enhanced_)[index], placed),
                                         placed, own.size);
      pixels = level.data;
      stride = static_cast<int>(level.step);
    }
    const auto& [level, size, origin, across, down] = placed;
    // One whose coordinates would overflow shows nothing.
    const double reach =
        cv::norm(origin) + cv::norm(across) * own.size.width + cv::norm(down) * own.size.height;
    const auto fixed = [&](double value) { return reach < 32000 ? cvRound(value * kOne) : 0; };
    // In whole 256ths, so that rounding errors do not keep an unscaled view from being a copy.
    const auto start = [&](double value) { return fixed(std::round(value * 256) / 256); };
    made.planes[index] = {
        pixels,          stride,          size.width,      reach < 32000 ? size.height : 0,
        start(origin.x), start(origin.y), fixed(across.x), fixed(across.y),
        fixed(down.x),   fixed(down.y),   wraps_};
  }
  return made;
}

// One warp does the orientation, the aspect ratio, the pose and what halving leaves of the zoom.
Scene::Placement Scene::place(int plane, const View& view) const {
  // An odd side has half a sample of colour to spare.
  const Size block = plane == 0 ? Size{1, 1} : chroma_block_;
  const cv::Size2d extent(1.0 * picture_->width / block.width,
                          1.0 * picture_->height / block.height);
  const auto to_plane = [&](cv::Point2f in_view) {
    const cv::Point2f point = view.to_scene(in_view);
    cv::Point2d share(point.x / bounds_.width, point.y / bounds_.height);
    if (orientation_.mirrors_x()) share.x = 1 - share.x;
    if (orientation_.mirrors_y()) share.y = 1 - share.y;
    if (orientation_.transposes()) std::swap(share.x, share.y);
    return cv::Point2d(share.x * extent.width, share.y * extent.height);
  };
  const cv::Size2f sides = view.size;
  Placement placed = {0, {cvCeil(extent.width), cvCeil(extent.height)}, to_plane({0, 0})};
  auto& [level, size, origin, across, down] = placed;
  across = (to_plane({sides.width, 0}) - origin) / sides.width;
  down = (to_plane({0, sides.height}) - origin) / sides.height;

  for (; std::min(cv::norm(across), cv::norm(down)) > kLongestStep; ++level) {
    if (std::min(size.width, size.height) < 2) break;
    size /= 2;
    for (cv::Point2d* point : {&origin, &across, &down}) *point /= 2;
  }
  // Samplers count from the centre of the first pixel.
  origin += (across + down) / 2 - cv::Point2d(0.5, 0.5);
  return placed;
}

const cv::Mat& Scene::host_level(Plane& plane, Placement& placed) const {
  auto& [pyramid, transposed] = plane;
  auto& [level, size, origin, across, down] = placed;
  while (level >= std::ssize(pyramid)) pyramid.push_back(halved(pyramid.back()));
  if (!still_ || wraps_ || level > 0 || std::abs(across.x) >= std::abs(across.y)) {
    return pyramid[level];
  }
  // All of a still picture is searched on its side twice, and columns are slow to read.
  if (transposed.empty()) cv::transpose(pyramid[0], transposed);
  size = transposed.size();
  for (cv::Point2d* point : {&origin, &across, &down}) std::swap(point->x, point->y);
  return transposed;
}

// All that a view reads of its level. Past an edge that is the edge, or on a sphere the other side.
cv::Rect Scene::window(const Placement& placed, cv::Size view) const {
  const auto range = [&](double start, double across, double down, int size) {
    across *= view.width, down *= view.height;
    const double low = start + std::min(across, 0.0) + std::min(down, 0.0) - 1;
    const double high = start + std::max(across, 0.0) + std::max(down, 0.0) + 2;
    if (wraps_ && (low < 0 || high >= size)) return cv::Range(0, size);
    return cv::Range(cvFloor(std::clamp(low, 0.0, size - 1.0)),
                     cvFloor(std::clamp(high, 0.0, size - 1.0)) + 1);
  };
  const auto& [level, size, origin, across, down] = placed;
  const cv::Range x = range(origin.x, across.x, down.x, size.width);
  const cv::Range y = range(origin.y, across.y, down.y, size.height);
  return {x.start, y.start, x.size(), y.size()};
}

// Samplers have 15 bits for a coordinate, which a long panorama passes. No sphere is that wide.
cv::Mat Scene::within_reach(const cv::Mat& level, Placement& placed, cv::Size view) const {
  constexpr int kLongestSide = 16384;
  if (wraps_ || std::max(level.cols, level.rows) <= kLongestSide) return level;
  const cv::Rect part = window(placed, view);
  placed.origin -= cv::Point2d(part.tl());
  placed.size = part.size();
  return level(part);
}

cv::Mat Scene::sample(int plane, const View& view, Beyond beyond) const {
  Placement placed = place(plane, view);
  cv::Mat source;
  if (!on_card([&] { source = card_->pixels({plane, placed.level, window(placed, view.size)}); })) {
    source = within_reach(host_level(plain_[plane], placed), placed, view.size);
  }
  const auto& [level, size, origin, across, down] = placed;
  const int border = wraps_                    ? cv::BORDER_WRAP
                     : beyond == Beyond::Smear ? cv::BORDER_REPLICATE
                                               : cv::BORDER_CONSTANT;
  cv::Mat pixels;
  cv::warpAffine(source, pixels,
                 cv::Matx23d(across.x, down.x, origin.x, across.y, down.y, origin.y), view.size,
                 cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, border, kBlank);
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
