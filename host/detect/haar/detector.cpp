#include "host/detect/haar/detector.hpp"

#include <tbb/parallel_for.h>

#include "host/detect/haar/gpu_scan.hpp"
#include "host/detect/haar/plan.hpp"
#include "host/detect/haar/synthetic.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil::host::haar {
namespace {

using kernels::haar::CpuCascades;
using kernels::haar::Hit;

PassHits scan_on_cpu(const CpuCascades& cascades, std::span<const Pass> passes) {
  // Neighbouring bands both prepare the rows of pixels that they share, so bands are not thin.
  constexpr int kBandRows = 64;
  struct Task {
    std::size_t pass;
    kernels::haar::Band band;
    std::vector<Hit> hits;
  };
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    const Pass& pass = passes[i];
    const int bands = (pass.rows + kBandRows - 1) / kBandRows;
    for (int band = 0; band < bands; ++band) {
      const int first = pass.rows * band / bands, end = pass.rows * (band + 1) / bands;
      tasks.push_back({i, {pass.picture, pass.level, first, end - first, pass.cascades}});
    }
  }
  tbb::parallel_for(
      std::size_t{0}, tasks.size(),
      [&](std::size_t i) { cascades.scan(tasks[i].band, tasks[i].hits); },
      tbb::simple_partitioner());

  PassHits hits(passes.size());
  for (const Task& task : tasks) {
    hits[task.pass].insert(hits[task.pass].end(), task.hits.begin(), task.hits.end());
  }
  return hits;
}

// The search has both steps, rows of several tiles, and enough stages for both ways of running
// survivors.
bool finds_the_references_hits(Device& device) {
  constexpr int kWidth = 100, kHeight = 56;
  const std::vector<Cascade> cascades = {synthetic_cascade(1, 20, 18, 7)};
  const std::vector<std::uint8_t> pixels = synthetic_pixels(1, kWidth, kHeight);
  const Search search = {{pixels.data(), kWidth, kWidth, kHeight}, {0}, 2.1};
  const std::vector<Pass> passes = plan({&search, 1}, cascades);
  const auto boxes = [&](PassHits hits) {
    return to_boxes({&search, 1}, cascades, passes, std::move(hits));
  };

  const auto loaded = std::make_unique<DeviceCascades>(device, cascades);
  BufferPool pool(Contents::Public);
  return boxes(scan_on_gpus({&loaded, 1}, 0, pool, cascades, passes)) ==
         boxes(scan_on_cpu(*load_on_cpu(kernels::kReference, std::span(cascades)), passes));
}

// What one core takes, roughly.
double cpu_seconds(std::span<const Pass> passes) {
  constexpr double kPerWindow = 1e-8;
  double windows = 0;
  for (const Pass& pass : passes) {
    windows += 1.0 * pass.rows * pass.level.columns(0) * static_cast<double>(pass.cascades.size());
  }
  return kPerWindow * windows;
}

}  // namespace

SelfTest self_test() { return {"Haar cascades", finds_the_references_hits}; }

Detector::Detector(Engine& engine, std::vector<Cascade> cascades) : cascades_(std::move(cascades)) {
  for (const Cascade& cascade : cascades_) validate(cascade);
  on_cpu_ = kernels::haar::load_on_cpu(engine.impl().cpu, cascades_);
  if (cascades_.empty()) return;
  on_gpus_.emplace(engine.impl().scheduler, self_test(), [this](Device& device) {
    return std::make_unique<DeviceCascades>(device, cascades_);
  });
}

std::vector<Hits> Detector::find(std::span<const Search> searches) const {
  const std::vector<Pass> passes = plan(searches, cascades_);
  PassHits hits;
  const auto on_gpus = [&] {
    Scheduler& scheduler = on_gpus_->scheduler();
    hits = scan_on_gpus(on_gpus_->all(), scheduler.next_turn(), scheduler.pool(Contents::Secret),
                        cascades_, passes);
  };
  if (!on_gpus_ || !on_gpus_->attempt(cpu_seconds(passes), on_gpus)) {
    hits = scan_on_cpu(*on_cpu_, passes);
  }
  return to_boxes(searches, cascades_, passes, std::move(hits));
}

}  // namespace faceveil::host::haar
