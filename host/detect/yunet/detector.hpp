// YuNet on an engine: from views of pictures to boxes.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "faceveil/engine.hpp"
#include "host/detect/yunet/device_network.hpp"
#include "kernels/common/instruction_set.hpp"

namespace faceveil::host::yunet {

// What one anchor sees, in the pixels of its view. Several anchors see each face.
struct Face {
  float x, y, width, height;        // its centre and size
  float score;                      // up to 1
  std::array<float, 10> landmarks;  // x and y of the eyes, the nose and the corners of the mouth
};

// The weights give results that are no numbers, which must not pass for a picture without faces.
class DamagedWeights : public Error {
 public:
  DamagedWeights() : Error("its weights are damaged") {}
};

// Threads may share it.
class Detector {
 public:
  Detector(Engine& engine, Network network);
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;

  // Those of each view that score at least `min_score`, which is above 0 and below 1. The views may
  // be of any pictures and sizes, and one call with many keeps all threads, or the GPUs, busy.
  [[nodiscard]] std::vector<std::vector<Face>> find(std::span<const View> views,
                                                    float min_score) const;

  // The same for views whose planes lie in the allocation at `pixels`, on a timeline's card.
  // Nothing if the card has failed.
  [[nodiscard]] std::optional<std::vector<std::vector<Face>>> find(Timeline& timeline,
                                                                   const std::uint8_t* pixels,
                                                                   std::span<const View> views,
                                                                   float min_score) const;

 private:
  mutable std::atomic<std::size_t> crowd_ = 0;
  Network network_;
  kernels::InstructionSet cpu_;
  Offload<DeviceNetwork> on_gpus_;
};

// One view, on the calling thread.
std::vector<Face> find_on_cpu(kernels::InstructionSet cpu, const Network& network, const View& view,
                              float min_score);

// Of BGR bytes whose sides are multiples of kSizeMultiple.
inline View bgr_view(const std::uint8_t* pixels, int stride, int width, int height) {
  return {{{pixels, stride, width, height}}, kernels::yunet::Colours::Bgr, width, height};
}

}  // namespace faceveil::host::yunet
