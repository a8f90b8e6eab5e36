// The video/ cases.
#include <algorithm>
#include <deque>

#include "apps/bench/haar_scene.hpp"
#include "apps/bench/timing.hpp"
#include "faceveil/recording.hpp"
#include "host/detect/yunet/detector.hpp"
#include "host/picture/pyramid.hpp"
#include "host/runtime/engine.hpp"

#ifdef FACEVEIL_BENCH_VIDEO
#include "apps/bench/video_work.hpp"
#include "faceveil/models.hpp"
#endif

namespace faceveil::bench {
namespace {

namespace picture = host::picture;

constexpr std::uint32_t kWidth = 1920, kHeight = 1080;
constexpr Rect kMask = {600, 300, 286, 286};  // a face of 190 pixels, with its margin
// As often as the tracker searches all of a frame, in one pose or another, at 30 frames a second.
constexpr int kFramesPerSearch = 3;

struct HostFrame : Surface {
  explicit HostFrame(PixelLayout pixel_layout)
      : samples(packed(pixel_layout, kWidth, kHeight, nullptr).bytes(), 128) {
    Surface::operator=(packed(pixel_layout, kWidth, kHeight, samples.data()));
  }

  std::vector<std::uint8_t> samples;
};

// The kernels' part of a run, in the order of the pipeline, from NV12 that lies where they run. The
// face is in a fixed place, since the tracker needs OpenCV.
class RawVideo {
 public:
  RawVideo(Engine& engine, const HaarScene& scene, const PublicKey& recipient)
      : cpu_(engine.impl().cpu), detector_(engine, default_network()), sealer_(engine, recipient) {
    for (std::uint32_t i = 0; i < kWidth * kHeight; ++i) {
      source_.samples[i] = scene.grey[i / kWidth % HaarScene::kHeight * HaarScene::kWidth +
                                      i % kWidth % HaarScene::kWidth];
    }
    if (engine.backend() != Backend::Cuda) return;
    host::Scheduler& scheduler = engine.impl().scheduler;
    timeline_ = std::make_shared<host::Timeline>(
        scheduler, *scheduler.devices(picture::self_test(scheduler)).front());
    const Rect all = picture::whole(source_);
    picture::paste(*timeline_, cpu_, source_,
                   resident_.emplace(*timeline_, source_.layout, kWidth, kHeight), {&all, 1});
    frame_on_card_.emplace(*timeline_, source_.layout, kWidth, kHeight);
  }

  void run(int frames, const std::function<void(std::span<const std::uint8_t>)>& each_packet) {
    std::deque<SealedFrame> sealing;
    for (int index = 0; index < frames || !sealing.empty(); ++index) {
      if (index < frames) sealing.push_back(conceal(index % kFramesPerSearch == 0));
      if (index < 2) continue;
      each_packet(sealing.front().packet({}));
      sealing.pop_front();
    }
    if (timeline_) timeline_->wait(timeline_->now());
  }

  // Whether those are the source's face, and the last frame is the source with that masked.
  bool is_right(const PlainFrame& opened) {
    HostFrame expected(PixelLayout::Nv12);
    picture::convert(cpu_, source_, expected);
    picture::blacken(kernels::kReference, expected, kMask, false);
    if (timeline_) {
      picture::Gathering(*timeline_, *frame_on_card_, {picture::whole(frame_)})
          .deliver(cpu_, frame_);
    }
    const Surface face = picture::part(source_, kMask);
    for (std::size_t y = 0; y < face.height; ++y) {
      if (!std::ranges::equal(opened.plane(0, 0).subspan(y * face.width, face.width),
                              std::span(face.planes[0] + y * face.strides[0], face.width))) {
        return false;
      }
    }
    return frame_.samples == expected.samples;
  }

 private:
  static host::yunet::View view_of(const Surface& planes, int width, int height, Rect shown) {
    using kernels::yunet::kOne;
    host::yunet::View view = {{}, kernels::yunet::Colours::LimitedYuv, width, height};
    const int step = static_cast<int>(shown.width) * kOne / width;
    for (int i = 0; i < 3; ++i) {
      const int shift = i > 0 ? 1 : 0;
      view.planes[i] = {planes.planes[i],
                        static_cast<int>(planes.strides[i]),
                        int{kWidth} >> shift,
                        int{kHeight} >> shift,
                        static_cast<int>(shown.x >> shift) * kOne,
                        static_cast<int>(shown.y >> shift) * kOne,
                        step,
                        0,
                        0,
                        step};
    }
    return view;
  }

  void search(const Surface& planes, bool all) const {
    constexpr float kScore = 0.9F;
    std::vector<host::yunet::View> views;
    if (all)
      views = {view_of(planes, 1920, 1088, picture::whole(planes)),
               view_of(planes, 768, 448, picture::whole(planes)),
               view_of(planes, 320, 192, picture::whole(planes))};
    for (const auto& some : {views, {view_of(planes, 96, 96, kMask)}}) {
      if (some.empty()) continue;
      std::ignore = timeline_ ? detector_.find(*timeline_, planes.planes[0], some, kScore).value()
                              : detector_.find(some, kScore);
    }
  }

  SealedFrame conceal(bool search_all) {
    if (timeline_) {
      picture::convert(*timeline_, *resident_, *frame_on_card_);
      picture::Pyramid pyramid(*timeline_, *frame_on_card_);
      constexpr Rect kSmall = {0, 0, kWidth / 8, kHeight / 8};
      const picture::Pyramid::Window windows[] = {{0, 3, kSmall}, {1, 2, kSmall}, {2, 2, kSmall}};
      const host::Download overview = pyramid.fetch(windows, true);
      search(Surface::packed(PixelLayout::I420, kWidth, kHeight,
                             const_cast<std::uint8_t*>(pyramid.memory())),
             search_all);
      picture::Gathering(*timeline_, *frame_on_card_, {kMask}).deliver(cpu_, planar_);
      picture::blacken(*timeline_, *frame_on_card_, {&kMask, 1}, false);
    } else {
      picture::convert(cpu_, source_, frame_);
      picture::convert(cpu_, frame_, planar_);
      search(planar_, search_all);
      picture::blacken(cpu_, frame_, kMask, false);
    }

    constexpr std::uint32_t kLuma = kMask.width * kMask.height;
    PlainFrame plain = sealer_.prepare(
        {.width = kWidth,
         .height = kHeight,
         .pixel_format = "yuv420p",
         .records = {{.rect = kMask, .plane_bytes = {kLuma, kLuma / 4, kLuma / 4}}}});
    Surface face = Surface::packed(PixelLayout::I420, kMask.width, kMask.height, nullptr);
    for (std::size_t i = 0; i < 3; ++i) face.planes[i] = plain.plane(0, i).data();
    picture::convert(cpu_, picture::part(planar_, kMask), face);
    return sealer_.seal(std::move(plain));
  }

  kernels::InstructionSet cpu_;
  host::yunet::Detector detector_;
  Sealer sealer_;
  HostFrame source_{PixelLayout::Nv12}, frame_{PixelLayout::Nv12}, planar_{PixelLayout::I420};
  std::shared_ptr<host::Timeline> timeline_;
  std::optional<picture::OwnSurface> resident_, frame_on_card_;
};

Measurement run_raw_video(Engine& engine, const Settings& settings) {
  const SecretKey key = SecretKey::generate(Scheme::NewHope1024);
  RawVideo video(engine, HaarScene::load(settings.data), key.public_key());
  Opener opener(engine, {key});
  video.run(kFramesPerSearch, [&](std::span<const std::uint8_t> packet) {
    if (!video.is_right(opener.open(packet).value().wait())) throw Error("a face is lost or shows");
  });
  const int frames = kFramesPerSearch * settings.shape.batch;
  const Trial trial = clocked(frames, [&] { video.run(frames, [](auto /*packet*/) {}); });
  Measurement result = {.time = measure({trial}, settings.seconds)[0]};
  if (engine.backend() == Backend::Cuda) {
    result.hardware = engine.impl().scheduler.devices().front()->properties().name;
  }
  return result;
}

}  // namespace

std::vector<Case> video_cases() {
  return {
#ifdef FACEVEIL_BENCH_VIDEO
      {.name = "video/1080p",
       .item = "one frame of a default run, with two faces: decode, detect, seal, mask, encode",
       .run = run_whole_video,
       .lack = model_state(kYuNet, model_folder()) == ModelState::Missing
                   ? "YuNet; 'faceveil models --download' fetches it"
                   : ""},
#endif
      {.name = "video/1080p-raw",
       .item = "one NV12 frame with one face, with no codec or tracker: detect, seal, mask",
       .run = run_raw_video}};
}

}  // namespace faceveil::bench
