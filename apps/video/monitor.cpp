#include "apps/video/monitor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apps/common/console.hpp"
#include "apps/common/interruption.hpp"

namespace faceveil::cli {
namespace {

constexpr std::uint64_t kFewestFrames = 10, kEnoughFrames = 100;

}  // namespace

Monitor::Monitor(Setup setup)
    : bar_(setup.label, "frames", setup.quiet),
      size_remark_(setup.quiet ? std::nullopt : setup.size_remark),
      observer_{.warn = std::move(setup.warn),
                .progress =
                    [this](const Progress& progress) {
                      if (size_remark_) forecast(progress);
                      bar_.update(progress.frames, progress.expected_frames);
                    },
                .stop = was_interrupted,
                .preview = std::move(setup.preview)} {}

// Faces are most of a recording, so the rate is taken from the first of them on. It speaks again
// whenever the figure has grown by half.
void Monitor::forecast(const Progress& progress) {
  if (progress.faces == 0) faceless_ = progress;
  const std::uint64_t frames = progress.frames - faceless_.frames, all = progress.expected_frames;
  const bool length_known = all > 0;
  const std::uint64_t needed =
      length_known ? std::clamp(all / 4, kFewestFrames, kEnoughFrames) : kEnoughFrames;
  if (frames == 0 || (frames < needed && progress.frames != all)) return;
  const double gained = static_cast<double>(progress.bytes - faceless_.bytes);
  const std::uint64_t left = all - std::min(all, progress.frames);
  const auto bytes = static_cast<std::uint64_t>(
      length_known ? progress.bytes + gained * left / frames
                   : gained * 60 / (progress.video_seconds - faceless_.video_seconds));
  if (2 * bytes <= 3 * forecast_bytes_) return;
  forecast_bytes_ = bytes;
  print_note(fmt::format("At this rate the output will weigh about {}{}{}.", human_bytes(bytes),
                         length_known ? "" : " a minute", *size_remark_));
}

}  // namespace faceveil::cli
