#include "pipeline/photo/face_network.hpp"

#include <fmt/format.h>

#include <cmath>
#include <opencv2/core/utils/logger.hpp>

#include "faceveil/files.hpp"
#include "host/base/csv.hpp"
#include "host/base/sha256.hpp"
#include "pipeline/detect/models.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMaxModelBytes = std::uintmax_t{1} << 30;

std::string describe(const FaceModel& model) {
  return fmt::format("{:?} (SHA-256 {:?})", model.name, model.sha256.substr(0, 12));
}

fs::path choose_file(const PhotoOptions& options, const std::optional<FaceModel>& required) {
  if (!options.model.empty()) return options.model;
  if (!required || required->sha256 == kSFace.sha256) {
    return require_model(kSFace, {options.warn}, "or name a face model with `model`");
  }
  // A gallery's settings may come from a server, which has no say in the folder.
  if (const auto found = find_model(fs::path(required->name).filename())) return *found;
  throw Error(fmt::format("the gallery was made with the model {}; name that file with `model`",
                          describe(*required)));
}

std::string read_model(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error)
    throw Error(fmt::format("cannot read the model {}: {}", path.string(), error.message()));
  if (bytes == 0 || bytes > kMaxModelBytes) {
    throw Error(
        fmt::format("{} has {} bytes; a face model has from 1 to 2^30", path.string(), bytes));
  }
  return read_input(path);
}

Preprocessing stored_preprocessing(const FaceModel& model) {
  try {
    return Preprocessing::parse(model.preprocessing);
  } catch (const UsageError&) {
    throw Error(fmt::format("the gallery's preprocessing, {:?}, is unknown to this version",
                            model.preprocessing));
  }
}

// Runs `call`. What OpenCV would log or throw becomes one Error: "`failure`: the cause".
template <class Call>
void guarded(const std::string& failure, Call call) {
  namespace logging = cv::utils::logging;
  const logging::LogLevel level = logging::setLogLevel(logging::LOG_LEVEL_SILENT);
  std::optional<cv::Exception> thrown;
  try {
    call();
  } catch (const cv::Exception& exception) {
    thrown = exception;
  }
  logging::setLogLevel(level);
  if (!thrown) return;
  if (thrown->code == cv::Error::StsNoMem) throw std::bad_alloc();
  throw Error(
      fmt::format("{}; OpenCV {} says {:?}", failure, CV_VERSION, thrown->err.substr(0, 200)));
}

cv::Mat to_blob(const cv::Mat& face, const Preprocessing& how) {
  cv::Mat blob(how.channels_last ? std::vector{1, how.height, how.width, 3}
                                 : std::vector{1, 3, how.height, how.width},
               CV_32F);
  const int pixels = how.width * how.height;
  for (int channel = 0; channel < 3; ++channel) {
    for (int pixel = 0; pixel < pixels; ++pixel) {
      const float sample = face.at<cv::Vec3b>(pixel)[how.rgb ? 2 - channel : channel];
      blob.ptr<float>()[how.channels_last ? 3 * pixel + channel : pixels * channel + pixel] =
          (sample - how.mean[channel]) / how.deviation[channel];
    }
  }
  return blob;
}

}  // namespace

FaceNetwork::FaceNetwork(const PhotoOptions& options, const std::optional<FaceModel>& required) {
  std::optional<Preprocessing> stated;
  if (!options.preprocessing.empty()) stated = Preprocessing::parse(options.preprocessing);
  const fs::path path = choose_file(options, required);
  path_ = path;
  const std::string bytes = read_model(path);
  model_ = {path.filename(), host::sha256(bytes)};

  if (required) {
    if (model_.sha256 != required->sha256) {
      throw Error(fmt::format(
          "the gallery was made with the model {}, and {} is another, whose embeddings do not "
          "compare with its own; name that file with `model`, or make a new gallery",
          describe(*required), path_));
    }
    preprocessing_ = stored_preprocessing(*required);
    if (stated && stated != preprocessing_) {
      throw Error(fmt::format(
          "the gallery was made with the preprocessing {}, and not {}; leave out `preprocess`",
          preprocessing_.text(), stated->text()));
    }
    model_ = *required;
  } else {
    if (!stated && !options.model.empty() && model_.sha256 != kSFace.sha256) {
      throw UsageError(fmt::format(
          "state what {} expects with `preprocess`: sface, arcface, facenet, or settings such as "
          "crop=aligned,size=112,order=rgb,mean=127.5,std=128",
          path_));
    }
    preprocessing_ = stated.value_or(Preprocessing::parse(kSFace.name));
    model_.preprocessing = preprocessing_.text();
  }

  const bool is_tensorflow = host::lower_case(path.extension().string()) == ".pb";
  guarded(fmt::format("{} is not {} that can be run here", path_,
                      is_tensorflow ? "a frozen TensorFlow graph" : "an ONNX model"),
          [&] {
            net_ = is_tensorflow ? cv::dnn::readNetFromTensorflow(bytes.data(), bytes.size())
                                 : cv::dnn::readNetFromONNX(bytes.data(), bytes.size());
            CV_Assert(!net_.empty());
          });
  dim_ = run(cv::Mat(preprocessing_.height, preprocessing_.width, CV_8UC3, cv::Scalar::all(100)))
             .size();
}

std::vector<float> FaceNetwork::run(const cv::Mat& face) {
  std::vector<cv::Mat> outputs;
  guarded(
      fmt::format("{} does not take faces of {}; check `preprocess`", path_, preprocessing_.text()),
      [&] {
        net_.setInput(to_blob(face, preprocessing_));
        net_.forward(outputs, net_.getUnconnectedOutLayersNames());
      });
  // Some networks put out a face's quality beside its embedding.
  std::erase_if(outputs, [](const cv::Mat& output) { return output.total() < 2; });
  const auto is_vector = [](const cv::Mat& output) {
    return output.type() == CV_32F && output.total() <= kMaxTemplateBits &&
           std::count(output.size.p, output.size.p + output.dims, 1) == output.dims - 1;
  };
  if (outputs.size() != 1 || !is_vector(outputs[0])) {
    throw Error(fmt::format(
        "{} does not put out one vector of floats for a face of {}; check `model` and `preprocess`",
        path_, preprocessing_.text()));
  }
  return {outputs[0].ptr<float>(), outputs[0].ptr<float>() + outputs[0].total()};
}

std::vector<float> FaceNetwork::embed(const cv::Mat& face) {
  std::vector<float> values = run(face);
  const double length = cv::norm(values);
  if (!std::isfinite(length) || length == 0) {
    throw Error(path_ + " puts out NaN, infinity or only zeros; check the file and `preprocess`");
  }
  for (float& value : values) value /= length;
  return values;
}

}  // namespace faceveil
