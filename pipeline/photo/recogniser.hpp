// The detector and the face model together.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "pipeline/photo/face_network.hpp"
#include "pipeline/photo/locator.hpp"

namespace faceveil {

class Recogniser {
 public:
  // These two do as PhotoEmbedder says.
  Recogniser(const PhotoOptions& options, int threads, const std::optional<FaceModel>& required);
  std::vector<float> embed(const std::filesystem::path& photo);
  std::vector<float> embed(std::span<const std::uint8_t> file, const std::string& name);

  // The picture is BGR.
  std::vector<float> embed(const cv::Mat& picture, const LocatedFace& face);

  Locator& locator() { return locator_; }
  const FaceNetwork& network() const { return network_; }

 private:
  FaceNetwork network_;
  Locator locator_;
  bool largest_face_;
};

}  // namespace faceveil
