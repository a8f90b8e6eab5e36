// A frame as detectors see it: upright, with square 8-bit pixels, from any distance and angle.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <opencv2/core.hpp>
#include <vector>

#include "kernels/yunet/view.hpp"
#include "pipeline/card/card_planes.hpp"
#include "pipeline/detect/box.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

// How a face lies in a scene, and so how a view must be turned and stretched to show it as usual.
struct Pose {
  float angle = 0;    // its lean, in degrees clockwise
  float stretch = 1;  // it is this many times too narrow

  // The size that it would have at its usual width.
  cv::Size2f unsqueezed(cv::Size2f size) const { return {size.width * stretch, size.height}; }
};

// A small picture of some part of a scene.
struct View {
  cv::Point2f middle;  // in the scene
  cv::Size size;       // in its own pixels
  float zoom = 1;      // its pixels to one of the scene's
  Pose pose;
  bool mirrored = false;

  // All of `area`, in a size that is a multiple of `multiple`.
  static View of(const Box& area, float zoom, Pose pose = {}, int multiple = 1);
  // Around a box, whose longer side gets `face` pixels.
  static View around(const Box& box, int pixels, float face, Pose pose = {});

  cv::Point2f to_scene(cv::Point2f point) const;
  // The box around the ellipse that fills `box`, which is how far a leaning head reaches.
  Box to_scene(const Box& box) const;
};

// The next level of a pyramid. An odd last row or column is left out.
cv::Mat halved(const cv::Mat& plane);
// The columns that tell whether a picture goes all the way round; none if its shape rules that out.
std::vector<cv::Rect> seam_edges(cv::Size picture);

// Its coordinates are those of the upright picture, with one axis stretched if the pixels are not
// square. It shares the frame's memory where it can, and gives the same bytes whether that is on
// the host or on a card. For one thread at a time.
class Scene {
 public:
  // What a view shows beyond the picture's edges.
  enum class Beyond { Blank, Smear };

  Scene(const Frame& frame, Converter& converter);

  std::uint64_t index() const { return index_; }
  const Box& bounds() const { return bounds_; }
  // It is a whole input, with no frame before or after it.
  bool is_still() const { return still_; }
  // It goes all the way round, so that views show its left side past its right edge.
  bool wraps() const { return wraps_; }
  // About what it and its frame keep in memory.
  std::size_t bytes() const { return bytes_; }

  // The same with red and blue exchanged, if the frame may be that; otherwise null.
  const Scene* swapped() const { return swapped_.get(); }
  bool is_swapped() const { return is_swapped_; }

  cv::Mat grey(const View& view, Beyond beyond) const;
  // U and V.
  cv::Mat chroma(const View& view) const;
  // Hints that these will be asked for, so that a card can send them all at once.
  void expect(std::span<const View> views) const;

  // What YuNet's kernels need to make the views, enhanced if the scene is dark or noisy. It lasts
  // until the next call of the scene.
  struct NetworkInput {
    std::vector<kernels::yunet::View> views;
    const host::picture::Pyramid* on_card = nullptr;  // where their planes lie, if not on the host
  };
  NetworkInput for_network(std::span<const View> views) const;

  // The pixels of the upright picture that a box touches; there may be none.
  Rect to_picture(const Box& box) const;
  Box from_picture(const Box& box) const;

 private:
  // Where a view's pixels lie in the level of a plane that suits it.
  struct Placement {
    int level;
    cv::Size size;  // of that level
    cv::Point2d origin, across, down;
  };
  struct Plane {
    std::vector<cv::Mat> pyramid;  // as coded, and then halved again and again as views need it
    cv::Mat transposed;
  };
  using Planes = std::array<Plane, 3>;

  void load_on_host(Converter& converter) const;
  // Whether the scene is on a card, and that has done the work. If it fails, the scene moves.
  template <class Work>
  bool on_card(Work work) const;

  Placement place(int plane, const View& view) const;
  // May turn the placement, to suit a transposed copy.
  const cv::Mat& host_level(Plane& plane, Placement& placed) const;
  cv::Rect window(const Placement& placed, cv::Size view) const;
  cv::Mat within_reach(const cv::Mat& level, Placement& placed, cv::Size view) const;
  kernels::yunet::View network_view(const View& view, host::picture::Pyramid* pyramid) const;
  bool has_seam() const;
  cv::Mat sample(int plane, const View& view, Beyond beyond) const;

  mutable av::Picture picture_;
  mutable std::unique_ptr<CardPlanes> card_;
  Size chroma_block_;
  bool full_range_;
  std::uint64_t index_;
  bool still_, wraps_ = false, is_swapped_ = false;
  std::size_t bytes_;
  Orientation orientation_;
  Size upright_;
  Box bounds_;
  std::unique_ptr<Scene> swapped_;
  mutable Planes plain_, enhanced_;  // Y, U and V
};

}  // namespace faceveil
