#include "pipeline/photo/recogniser.hpp"

#include <fmt/format.h>

#include <opencv2/imgproc.hpp>

#include "pipeline/detect/models.hpp"
#include "pipeline/image/image.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/picture/converter.hpp"
#include "pipeline/picture/transparency.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// In pixels across. Two faces that are both smaller look alike for their blur: see docs/photos.md.
constexpr float kMinFace = 36;

fs::path choose_detector(const PhotoOptions& options) {
  if (!options.detector.empty()) return options.detector;
  return require_model(kYuNet, {options.warn}, "or name a YuNet with `detector_model`");
}

// Upright BGR.
std::vector<std::uint8_t> read_photo(const fs::path& path) {
  if (path == "-" || av::is_url(path.native())) {
    throw UsageError(display_name(path) + " cannot be a photo; name a file");
  }
  try {
    return image::read_picture_file(path);
  } catch (const Error& error) {
    throw UnusablePhoto(error.what());
  }
}

cv::Mat decode_photo(std::span<const std::uint8_t> file, const std::string& name) {
  try {
    const auto refuse_video = [&] {
      throw Error(name + " is a video; save the frame that you mean as a photo");
    };
    if (!image::kind_of(file) && image::looks_like_video(file)) refuse_video();
    const image::Image photo(file, name);
    if (photo.is_animation()) refuse_video();
    const av::Picture shown = image::in_srgb(*photo.decode(image::Image::Depth::Eight));
    show_over(Backdrop::White, *shown);
    Converter converter;
    const av::Picture rgb =
        thumbnail(*shown, {}, {kMaxPictureSide, kMaxPictureSide}, false, converter);
    cv::Mat bgr;
    cv::cvtColor(plane_view(*rgb, 0), bgr, cv::COLOR_RGB2BGR);
    return bgr;
  } catch (const Error& error) {
    throw UnusablePhoto(error.what());
  }
}

}  // namespace

Recogniser::Recogniser(const PhotoOptions& options, int threads,
                       const std::optional<FaceModel>& required)
    : network_(options, required),
      locator_(choose_detector(options)),
      largest_face_(options.largest_face) {
  if (threads > 0) cv::setNumThreads(std::min(threads, cv::getNumberOfCPUs()));
}

std::vector<float> Recogniser::embed(const fs::path& photo) {
  return embed(read_photo(photo), photo.string());
}

std::vector<float> Recogniser::embed(std::span<const std::uint8_t> file, const std::string& name) {
  const cv::Mat picture = decode_photo(file, name);
  const std::vector<LocatedFace> faces = locator_.in_photo(picture);
  if (faces.empty()) throw UnusablePhoto(name + " shows no face");
  if (faces.size() > 1 && !largest_face_) {
    throw UnusablePhoto(
        fmt::format("{} shows {} faces; crop it, or give `largest_face`", name, faces.size()));
  }
  if (const float width = faces[0].box.size.width; width < kMinFace) {
    throw UnusablePhoto(fmt::format("{} shows a face only {} pixels wide, and it takes {}", name,
                                    cvFloor(width), kMinFace));
  }
  return embed(picture, faces[0]);
}

std::vector<float> Recogniser::embed(const cv::Mat& picture, const LocatedFace& face) {
  return network_.embed(cut_face(picture, face, network_.preprocessing()));
}

PhotoEmbedder::PhotoEmbedder(const PhotoOptions& options, int threads,
                             const std::optional<FaceModel>& required)
    : recogniser_(std::make_unique<Recogniser>(options, threads, required)) {}

PhotoEmbedder::~PhotoEmbedder() = default;

const FaceModel& PhotoEmbedder::model() const { return recogniser_->network().model(); }

std::size_t PhotoEmbedder::dim() const { return recogniser_->network().dim(); }

std::vector<float> PhotoEmbedder::embed(const fs::path& photo) { return recogniser_->embed(photo); }

std::vector<float> PhotoEmbedder::embed(std::span<const std::uint8_t> file,
                                        const std::string& name) {
  return recogniser_->embed(file, name);
}

}  // namespace faceveil
