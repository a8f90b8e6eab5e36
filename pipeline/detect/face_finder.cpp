#include "pipeline/detect/face_finder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "faceveil/error.hpp"
#include "pipeline/detect/cascade_file.hpp"
#include "pipeline/detect/either_order.hpp"
#include "pipeline/detect/haar_search.hpp"
#include "pipeline/detect/models.hpp"
#include "pipeline/detect/opencv_search.hpp"
#include "pipeline/detect/yunet_search.hpp"
#include "pipeline/run/warn.hpp"
#include "pipeline/track/tracker.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

constexpr char kFrontalCascade[] = "haarcascade_frontalface_alt2.xml";
constexpr char kSecondFrontalCascade[] = "haarcascade_frontalface_default.xml";
constexpr char kProfileCascade[] = "haarcascade_profileface.xml";

class NoFinder : public FaceFinder {
 public:
  void add(Frame frame, const Emit& emit) override { emit(std::move(frame)); }
};

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// A change rebuilds OpenCV's pool, which another thread's search may be using.
void set_opencv_threads(int most) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const int threads = std::clamp(most, 1, cv::getNumberOfCPUs());
  if (cv::getNumThreads() != threads) cv::setNumThreads(threads);
}

fs::path stock_cascade(const char* name) {
  fs::path path = fs::path(FACEVEIL_CASCADE_DIR) / name;
  if (is_file(path)) return path;
  throw Error(fmt::format(
      "there is no cascade file {}; install opencv-data, or name one with `model`", path.string()));
}

DetectorChoice choose_without_model(Detector detector) {
  if (detector == Detector::OpenCv) return {detector, stock_cascade(kFrontalCascade)};
  return {detector == Detector::Haar ? Detector::Haar : Detector::YuNet};
}

fs::path yunet_file(const DetectorChoice& choice, const Observer& observer) {
  if (!choice.model.empty()) return choice.model;
  return require_model(kYuNet, observer,
                       "or name one with `model`; or give `detector` haar, which needs no model "
                       "but leaves more faces visible");
}

}  // namespace

std::unique_ptr<FaceSearch> make_search(Engine& engine, const DetectorChoice& choice, int min_face,
                                        const Observer& observer) {
  set_opencv_threads(engine.threads());
  if (choice.detector == Detector::YuNet) {
    return make_yunet_search(engine, yunet_file(choice, observer), min_face);
  }
  if (choice.detector == Detector::OpenCv) return make_opencv_search(choice.model, min_face);
  if (!choice.model.empty()) {
    return make_haar_search(engine, {read_cascade(choice.model)}, min_face);
  }
  return make_haar_search(engine,
                          {.frontal = read_cascade(stock_cascade(kFrontalCascade)),
                           .second_frontal = read_cascade(stock_cascade(kSecondFrontalCascade)),
                           .profile = read_cascade(stock_cascade(kProfileCascade))},
                          min_face);
}

std::string_view name(Detector detector) {
  switch (detector) {
    case Detector::Auto:
      return "auto";
    case Detector::Haar:
      return "haar";
    case Detector::OpenCv:
      return "opencv";
    case Detector::YuNet:
      return "yunet";
    case Detector::None:
      break;
  }
  return "none";
}

std::string_view name(MaskShape shape) {
  return shape == MaskShape::Ellipse ? "ellipse" : "rectangle";
}

std::string describe_search(Detector detector, const DetectionOptions& options) {
  if (detector == Detector::None) return "";
  const std::string sizes = fmt::format("faces from {} pixels wide",
                                        options.min_face > 0 ? options.min_face : kDefaultMinFace);
  if (detector == Detector::OpenCv) return sizes + ", upright and frontal";
  return sizes + ", upright, on their side, upside down or squeezed";
}

DetectorChoice choose_detector(const DetectionOptions& options, const Observer& observer) {
  if (std::isnan(options.margin) || options.margin < 0 || options.margin > kMaxMargin) {
    throw UsageError(
        fmt::format("`margin` is a share of the face's size, from 0 to {}", kMaxMargin));
  }
  if (options.min_face != 0 && (options.min_face < 8 || options.min_face > int{kMaxPictureSide})) {
    throw UsageError(fmt::format("`min_face` must be from 8 to {} pixels", kMaxPictureSide));
  }
  const fs::path& model = options.model;
  if (options.detector == Detector::None) {
    if (options.shape != MaskShape::Rectangle || options.margin != kDefaultMargin) {
      throw UsageError("`shape` and `margin` are for the faces that a detector finds");
    }
    if (model.empty() && options.min_face == 0 && options.keep.empty()) return {Detector::None};
    throw UsageError("`detector` none takes no `model`, `min_face` or `keep`");
  }
  if (model.empty()) return choose_without_model(options.detector);
  if (!is_file(model)) throw Error("there is no model file " + model.string());

  const bool is_onnx = model.extension() == ".onnx";
  if (options.detector == Detector::YuNet || (options.detector == Detector::Auto && is_onnx)) {
    return {Detector::YuNet, model};
  }
  if (is_onnx) throw UsageError(model.string() + " is no cascade; it needs `detector` yunet");
  // Our reader goes first even for OpenCV, whose own can crash on a broken file.
  const bool for_opencv = options.detector == Detector::OpenCv;
  try {
    static_cast<void>(read_cascade(model));
    return {for_opencv ? Detector::OpenCv : Detector::Haar, model};
  } catch (const UnsupportedCascade& reason) {
    if (!for_opencv) warn(observer, fmt::format("{}; using `detector` opencv", reason.what()));
    return {Detector::OpenCv, model};
  }
}

void prepare_detector(const DetectionOptions& options, const Observer& observer) {
  const DetectorChoice choice = choose_detector(options, {});
  if (choice.detector == Detector::YuNet) yunet_file(choice, observer);
}

std::unique_ptr<FaceFinder> make_face_finder(Engine& engine, const DetectorChoice& choice,
                                             const DetectionOptions& options,
                                             TrackingSettings settings, const Observer& observer) {
  if (choice.detector == Detector::None) return std::make_unique<NoFinder>();
  const int min_face = options.min_face > 0 ? options.min_face : kDefaultMinFace;
  return std::make_unique<Tracker>(in_either_order(make_search(engine, choice, min_face, observer)),
                                   settings, options);
}

}  // namespace faceveil
