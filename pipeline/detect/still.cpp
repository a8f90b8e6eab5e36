#include "pipeline/detect/still.hpp"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "pipeline/detect/box.hpp"
#include "pipeline/image/metadata.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/picture/transparency.hpp"

namespace faceveil {
namespace {

// A mask that lies so far within another is that of the same face.
constexpr float kSameFaceShare = 0.8F;

Box box_of_face(const Face& face) {
  return cv::Rect_<std::uint32_t>(face.rect.x, face.rect.y, face.rect.width, face.rect.height);
}

// As a JPEG file has it, which is what the detectors are tuned on: BT.601, at full range.
av::Picture as_jfif(const AVFrame& picture) {
  if (is_grey(av::pixel_format(picture)))
    return av::Picture(av::allocated(av_frame_clone(&picture)));
  constexpr int kRows = 64;
  av::Picture jfif = av::make_picture(AV_PIX_FMT_YUVJ420P, picture.width, picture.height);
  jfif->color_range = AVCOL_RANGE_JPEG;
  cv::Mat strip, planes[3];
  for (int top = 0; top < picture.height; top += kRows) {
    const int bottom = std::min(top + kRows, picture.height);
    cv::cvtColor(plane_view(picture, 0).rowRange(top, bottom), strip, cv::COLOR_RGB2YCrCb);
    cv::split(strip, planes);
    planes[0].copyTo(plane_view(*jfif, 0).rowRange(top, bottom));
    for (const int plane : {1, 2}) {
      const cv::Mat half = plane_view(*jfif, plane).rowRange(top / 2, (bottom + 1) / 2);
      cv::resize(planes[3 - plane], half, half.size(), 0, 0, cv::INTER_AREA);
    }
  }
  return jfif;
}

}  // namespace

std::vector<Face> find_faces_in_still(Engine& engine, const DetectorChoice& choice,
                                      const DetectionOptions& options, const image::Image& photo,
                                      const AVFrame& picture, std::uint32_t first_number,
                                      const Observer& observer) {
  const bool is_spherical =
      picture.width == 2 * picture.height && !image::harmless_xmp(photo.xmp()).empty();
  const auto search = [&](const AVFrame& shown) {
    std::vector<Face> faces;
    make_face_finder(engine, choice, options, {.tick = 1.0 / 25}, observer)
        ->add(
            {.picture = as_jfif(shown), .duration = 1, .last = true, .is_spherical = is_spherical},
            [&](Frame frame) { faces = std::move(frame.faces); });
    return faces;
  };
  if (choice.detector == Detector::None) return {};
  const av::Picture colours = image::in_srgb(picture);
  std::vector<Face> faces = search(*colours);
  // A face may be in the colours, which any editor can make opaque, or be drawn by the alpha.
  for (const Backdrop backdrop : {Backdrop::White, Backdrop::Black}) {
    if (is_opaque(*colours)) break;
    av::Picture shown(av::allocated(av_frame_clone(colours.get())));
    show_over(backdrop, *shown);
    for (const Face& face : search(*shown)) {
      const auto covers = [&](const Face& other) {
        return share_inside(box_of_face(face), box_of_face(other)) >= kSameFaceShare;
      };
      if (std::ranges::none_of(faces, covers)) faces.push_back(face);
    }
  }
  for (Face& face : faces) face.track = first_number++;
  return faces;
}

}  // namespace faceveil
