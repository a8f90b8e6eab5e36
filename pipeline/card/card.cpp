#include "pipeline/card/card.hpp"

#include <fmt/format.h>

#include "host/runtime/engine.hpp"
#include "pipeline/card/codec_self_test.hpp"
#include "pipeline/card/driver.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil {

Card::Card(Engine& engine, const Observer& observer)
    : engine_(engine), observer_(observer), link_{nullptr, engine.impl().cpu} {}

void Card::open_for(const av::Demuxer& input) {
  // A live input may run for days, and a pause later on would drop frames.
  is_live_ = input.is_live();
  if (is_live_) engine_.open_gpus();
  // A still picture is one pass of work, which the detector and the sealer weigh for themselves.
  const std::uint64_t frames = input.expected_frames();
  if (frames == 1) return;
  const AVCodecParameters& video = *input.video().codecpar;
  open(video.width, video.height, frames > 0 ? frames : kGuessedFrames);
}

void Card::open(int width, int height, std::uint64_t frames) {
  constexpr double kCpuSecondsPerPixel = 1e-8;  // to decode and encode it
  // Each frame in flight has a pyramid too. A card without that room still seals and detects.
  constexpr std::size_t kBytesPerPixel = std::size_t{64} * 4, kLeastBytes = 4 << 20;
  host::Scheduler& scheduler = engine_.impl().scheduler;
  scheduler.attempt(kCpuSecondsPerPixel * width * height * static_cast<double>(frames), [&] {
    const std::vector<host::Device*> devices = scheduler.devices();
    if (devices.empty()) return;
    const int number = devices[scheduler.next_video() % devices.size()]->number();
    host::cuda::select(number);
    if (host::cuda::free_memory() >= kLeastBytes + kBytesPerPixel * width * height) attach(number);
  });
}

void Card::open_device(int number) {
  if (!is_open()) {
    engine_.open_gpus();
    engine_.impl().scheduler.attempt(0, [&] { attach(number); });
  }
  if (!is_open()) {
    throw UsageError(
        fmt::format("frames cannot lie on GPU {}, which the engine does not use; `faceveil "
                    "devices` lists those "
                    "that it can",
                    number));
  }
  if (const int own = link_.timeline->device().number(); own != number) {
    throw UsageError(
        fmt::format("a frame is on GPU {}, and those before were on GPU {}", number, own));
  }
}

void Card::attach(int number) {
  host::Scheduler& scheduler = engine_.impl().scheduler;
  for (host::Device* device : scheduler.devices(host::picture::self_test(scheduler))) {
    if (device->number() != number) continue;
    link_.timeline = std::make_shared<host::Timeline>(scheduler, *device);
  }
}

void Card::note_detection(Detector detector) {
  if (detector != Detector::None) {
    log_.note(Stage::Detect, detector != Detector::OpenCv && runs_kernels());
  }
}

void Card::note_cipher(Stage stage, Scheme scheme) {
  log_.note(stage, scheme != Scheme::MlKem768 && runs_kernels());
}

bool Card::runs_kernels() const { return !engine_.impl().scheduler.devices().empty(); }
bool Card::insists() const { return engine_.impl().scheduler.insists_on_cuda(); }

// A part that is missing or busy is no news, and is tried again the next time.
std::string Card::obstacle(const std::string& part, const std::string& variant,
                           const std::function<std::string()>& find_fault) {
  std::string found = "the GPU has failed, or is short of memory";
  if (!is_open()) return found;
  const auto test_and_tell = [&] {
    std::string fault = find_fault();
    if (!fault.empty()) warn(observer_, fmt::format("not using {}: {}", part, fault));
    return fault;
  };
  try {
    link_.timeline->attempt([&] {
      found = link_.timeline->scheduler().verdict(
          fmt::format("{} {} {}", part, variant, link_.timeline->device().number()), test_and_tell);
    });
  } catch (const CodecFailure& failure) {
    found = failure.what();
  }
  av::forget_complaint();
  return found;
}

std::string Card::nvdec_obstacle() {
  return obstacle("NVDEC", "", [&] { return find_fault_in_nvdec(link_); });
}

std::string Card::nvenc_obstacle(const AVCodec& encoder, AVPixelFormat format) {
  return obstacle("NVENC", fmt::format("{} {}", encoder.name, av_get_pix_fmt_name(format)),
                  [&] { return find_fault_in_nvenc(link_, encoder, format, may_decode()); });
}

av::Picture Card::receive(av::Picture picture, bool searched) {
  if (!is_open() || std::min(picture->width, picture->height) < CardPicture::kSmallestSide)
    return picture;
  const std::optional<PixelLayout> layout = layout_of(av::pixel_format(*picture));
  if (CardPicture::of(*picture) == nullptr && layout && !host::picture::is_rgb(*layout)) {
    link_.timeline->attempt([&] { picture = CardPicture::upload(link_, *picture); });
  }
  if (CardPicture* card = CardPicture::of(*picture); card != nullptr && searched) {
    card->prepare_search();
  }
  return picture;
}

std::vector<StagePlan> plan_stages(int device) {
  av::listen_to_log();
  Engine engine({.devices = {device}});
  const Observer nobody;
  Card card(engine, nobody);
  card.open_device(device);
  const AVCodec* encoder = avcodec_find_encoder_by_name("h264_nvenc");
  const auto plan = [](const char* stage, const char* part, const std::string& obstacle) {
    return StagePlan{stage, obstacle.empty() ? part : "cpu", obstacle};
  };
  return {plan("decode", "nvdec", card.nvdec_obstacle()),
          {"detect", "cuda"},
          {"seal", "cuda"},
          {"mask", "cuda"},
          plan("encode", "nvenc",
               encoder == nullptr ? "this FFmpeg was built without NVENC"
                                  : card.nvenc_obstacle(*encoder, AV_PIX_FMT_YUV420P))};
}

}  // namespace faceveil
