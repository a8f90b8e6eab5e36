#include "host/detect/yunet/detector.hpp"

#include <tbb/parallel_for.h>

#include <cmath>
#include <numeric>

#include "host/runtime/engine.hpp"
#include "kernels/yunet/reference.hpp"

namespace faceveil::host::yunet {
namespace {

using namespace kernels::yunet;

// The score is the geometric mean of two sigmoids, so neither is below its square.
float logit_floor(float min_score) { return -std::log(1 / (min_score * min_score) - 1); }

std::vector<Face> decode(std::span<const Anchor> anchors, float min_score) {
  constexpr float kLargestBox = 4096;  // far beyond what the net can see
  std::vector<Face> faces;
  for (const auto& [values, view, shift, row, column] : anchors) {
    if (!std::isfinite(std::reduce(values, values + kChannelGroup))) throw DamagedWeights();
    const auto stride = static_cast<float>(1 << shift);
    Face face = {(column + values[kBox]) * stride, (row + values[kBox + 1]) * stride,
                 std::exp(values[kBox + 2]) * stride, std::exp(values[kBox + 3]) * stride,
                 1 / std::sqrt((1 + std::exp(-values[kClass])) * (1 + std::exp(-values[kObject])))};
    for (std::size_t i = 0; i < face.landmarks.size(); ++i) {
      face.landmarks[i] = ((i % 2 == 0 ? column : row) + values[kLandmarks + i]) * stride;
    }
    if (face.score >= min_score && face.width * face.height >= 1 &&
        std::max(face.width, face.height) < kLargestBox) {
      faces.push_back(face);
    }
  }
  return faces;
}

}  // namespace

std::vector<Face> find_on_cpu(kernels::InstructionSet cpu, const Network& network, const View& view,
                              float min_score) {
  return decode(run_on_cpu(cpu, network, view, logit_floor(min_score)), min_score);
}

Detector::Detector(Engine& engine, Network network)
    : network_(std::move(network)),
      cpu_(engine.impl().cpu),
      on_gpus_(engine.impl().scheduler, self_test(), [this](Device& device) {
        return std::make_unique<DeviceNetwork>(device, network_);
      }) {}

std::vector<std::vector<Face>> Detector::find(std::span<const View> views, float min_score) const {
  constexpr double kCpuSecondsPerProduct = 2e-11;
  double pixels = 0;
  for (const View& view : views) pixels += 1.0 * view.width * view.height;
  std::vector<std::vector<Face>> faces(views.size());
  const auto on_gpus = [&] {
    Scheduler& scheduler = on_gpus_.scheduler();
    for (auto out = faces.begin();
         const auto& anchors :
         run_on_gpus(on_gpus_.all(), scheduler.next_turn(), scheduler.pool(Contents::Secret), views,
                     logit_floor(min_score))) {
      *out++ = decode(anchors, min_score);
    }
  };
  if (on_gpus_.attempt(pixels * network_.multiply_adds() * kCpuSecondsPerProduct, on_gpus))
    return faces;
  const auto on_cpu = [&](std::size_t i) {
    faces[i] = find_on_cpu(cpu_, network_, views[i], min_score);
  };
  // Waking another thread would cost more than it saves.
  constexpr double kFewestPixelsToShare = 50'000;
  if (pixels < kFewestPixelsToShare) {
    for (std::size_t i = 0; i < views.size(); ++i) on_cpu(i);
  } else {
    tbb::parallel_for(std::size_t{0}, views.size(), on_cpu);
  }
  return faces;
}

std::optional<std::vector<std::vector<Face>>> Detector::find(Timeline& timeline,
                                                             const std::uint8_t* pixels,
                                                             std::span<const View> views,
                                                             float min_score) const {
  std::vector<std::vector<Face>> faces;
  const auto on_its_card = [&] {
    const auto& network = *std::ranges::find(on_gpus_.all(), &timeline.device(),
                                             [](const auto& one) { return &one->device(); });
    std::size_t crowd = crowd_;
    for (const auto& anchors :
         run_in_place(*network, timeline, pixels, views, logit_floor(min_score), crowd)) {
      faces.push_back(decode(anchors, min_score));
    }
    crowd_ = crowd;
  };
  if (!on_gpus_.attempt(0, on_its_card)) return std::nullopt;
  return faces;
}

}  // namespace faceveil::host::yunet
