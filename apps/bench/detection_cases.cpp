// The detect/ and stream/ cases.
#include <algorithm>
#include <cmath>

#include "apps/bench/device_work.hpp"
#include "apps/bench/haar_scene.hpp"
#include "apps/bench/timing.hpp"
#include "faceveil/error.hpp"
#include "host/detect/yunet/detector.hpp"
#include "host/detect/yunet/network_builder.hpp"

#ifdef FACEVEIL_BENCH_VIDEO
#include "apps/bench/video_work.hpp"
#include "faceveil/models.hpp"
#include "pipeline/detect/yunet_file.hpp"
#endif

namespace faceveil::bench {
namespace {

Measurement run_haar(Engine& engine, const Settings& settings) {
  const HaarScene scene = HaarScene::load(settings.data);
  const host::haar::Detector detector(engine, {scene.cascade});
  std::vector<host::haar::Group> found;
  std::vector<Trial> trials = {clocked(1, [&] { found = scene.faces(detector); })};
#ifdef FACEVEIL_BENCH_VIDEO
  if (engine.threads() == 1) trials.push_back(opencv_cascade(scene, scene.faces(detector), 1));
#endif
  const std::vector<Timing> timings = measure(trials, settings.seconds);

  Engine reference({.backend = Backend::Reference});
  if (found.empty() || found != scene.faces({reference, {scene.cascade}})) {
    throw Error("the results differ from the reference's");
  }
  Measurement result = {.time = timings[0]};
  if (timings.size() > 1) result.peer = {"OpenCV", timings[1].median};
  return result;
}

// The frame, repeated to fill a picture of that size.
Measurement run_yunet(int width, int height, Engine& engine, const Settings& settings) {
  using namespace host::yunet;
  const HaarScene scene = HaarScene::load(settings.data);
  std::vector<std::uint8_t> bgr;
  for (int i = 0; i < width * height; ++i) {
    bgr.insert(bgr.end(), 3,
               scene.grey[i / width % HaarScene::kHeight * HaarScene::kWidth +
                          i % width % HaarScene::kWidth]);
  }
  const View view = bgr_view(bgr.data(), 3 * width, width, height);
  const Network network = default_network();

  // The threshold lies in a gap among the reference's best scores, so that rounding moves no face
  // across it.
  std::vector<Face> wanted = find_on_cpu(kernels::kReference, network, view, 0.01F);
  std::ranges::sort(wanted, std::greater(), &Face::score);
  const auto last = std::adjacent_find(
      wanted.begin() + std::min<std::ptrdiff_t>(8, std::ssize(wanted)), wanted.end(),
      [](const Face& a, const Face& b) { return a.score - b.score > 1e-3F; });
  if (last == wanted.end()) throw Error("the reference finds too few faces");
  const float threshold = (last[0].score + last[1].score) / 2;
  wanted.erase(last + 1, wanted.end());

  const host::yunet::Detector detector(engine, network);
  std::vector<Face> found;
  const auto pass = [&] { found = detector.find({&view, 1}, threshold).front(); };
  Measurement result = {.time = measure({clocked(1, pass)}, settings.seconds)[0]};
  if (engine.backend() == Backend::Cuda) {
    result.kernel_seconds =
        measure({[&] { return kernel_seconds(engine, pass); }}, settings.seconds)[0].median;
  }
  const auto is_alike = [](const Face& a, const Face& b) {
    return std::abs(a.score - b.score) < 1e-4F &&
           std::hypot(a.x - b.x, a.y - b.y, a.width - b.width) < 0.05F;
  };
  if (!std::ranges::is_permutation(found, wanted, is_alike))
    throw Error("the results differ from the reference's");
  return result;
}

#ifdef FACEVEIL_BENCH_VIDEO
Measurement run_opencv(Engine& engine, const Settings& settings) {
  const HaarScene scene = HaarScene::load(settings.data);
  const auto ours = scene.faces({engine, {scene.cascade}});
  return {.time = measure({opencv_cascade(scene, ours, engine.threads())}, settings.seconds)[0],
          .hardware = "OpenCV"};
}

Measurement run_stream(Engine& engine, const Settings& settings) {
  const Trial trial = sealed_stream(engine, settings.data / "astronaut.mp4");
  return {.time = measure({trial}, settings.seconds)[0]};
}
#endif

}  // namespace

host::yunet::Network default_network() {
#ifdef FACEVEIL_BENCH_VIDEO
  if (model_state(kYuNet, model_folder()) == ModelState::Verified) {
    return read_yunet(model_folder() / kYuNet.file);
  }
#endif
  return host::yunet::synthetic_network(1);
}

std::vector<Case> detection_cases() {
  const std::string frame = "one 640×480 frame, one cascade, the same settings";
  return {{.name = "detect/haar", .item = frame, .run = run_haar},
          {.name = "detect/yunet",
           .item = "one pass of YuNet-s over 640×480, from BGR bytes to boxes",
           .run = std::bind_front(run_yunet, 640, 480)},
          {.name = "detect/yunet-1080p",
           .item = "the same over 1920×1088",
           .run = std::bind_front(run_yunet, 1920, 1088)},
#ifdef FACEVEIL_BENCH_VIDEO
          {.name = "detect/opencv", .item = frame, .is_cpu_only = true, .run = run_opencv},
          {.name = "stream/1080p",
           .item = "one frame in memory, with two faces: detect with Haar, track, seal",
           .run = run_stream}
#endif
  };
}

}  // namespace faceveil::bench
