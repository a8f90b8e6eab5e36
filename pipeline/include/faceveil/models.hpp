// Where the neural models are kept, and how they get there. Whatever needs one of them and finds it
// missing downloads it, unless $HF_HUB_OFFLINE is set.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace faceveil {

// A file on the Hugging Face hub.
struct Model {
  std::string_view name, repository, file;
  std::string_view sha256;  // in lower-case hexadecimal
};

inline constexpr Model kYuNet = {
    "yunet", "opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"};
inline constexpr Model kSFace = {
    "sface", "opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"};
inline constexpr Model kModels[] = {kYuNet, kSFace};

enum class ModelState {
  Missing,
  Verified,
  Different,  // from the hub's file. It is used all the same, with a warning, if it runs.
};

// $FACEVEIL_MODELS, or faceveil/models in $XDG_CACHE_HOME or ~/.cache. Empty if none is set.
std::filesystem::path model_folder();
// $HF_ENDPOINT, or the hub itself.
std::string hub_endpoint();

ModelState model_state(const Model& model, const std::filesystem::path& folder);

// The file appears, or replaces another, only when it is whole and has its hash. Throws Error, also
// under $HF_HUB_OFFLINE and once `stop` is true.
void download_model(const Model& model, const std::filesystem::path& folder,
                    std::string_view endpoint, const std::function<bool()>& stop = {});

}  // namespace faceveil
