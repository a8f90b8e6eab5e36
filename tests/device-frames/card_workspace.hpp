// Runs videos on the stand-in and the mock of the driver, and on the CPU to compare.
#pragma once

#include <fmt/format.h>

#include <mutex>

#include "faceveil/models.hpp"
#include "faceveil/video.hpp"
#include "simt/control.hpp"
#include "tests/apps/workspace.hpp"
#include "tests/device-frames/mock/control.hpp"

namespace faceveil::test {

inline std::filesystem::path default_model() { return data_path("models") / kYuNet.file; }

// "decode=nvdec mask=cuda encode=cpu", of the stages that move with the frames.
std::string places(const VideoSummary& summary);

inline constexpr std::string_view kAllOnCard = "decode=nvdec mask=cuda encode=nvenc";
// Little, so that the stand-in starts quickly.
inline constexpr std::size_t kCardMemory = 28 << 20;

class OnCard : public Workspace {
 protected:
  OnCard();
  void TearDown() override;

  // in.mp4, of 96x64 with B-frames, and a face in each frame.
  static constexpr std::string_view kFace = "16,8,40,32";
  void make_source(int frames, std::string_view arguments = "");
  // Conceals the regions of `options` alone.
  EncryptOptions options = {.detection = {.detector = Detector::None}};

  // Each has an engine of its own, which opens the stand-in at once unless it is for the CPU.
  enum class On { Card, Cpu };
  std::unique_ptr<Engine> engine_on(On where);
  VideoSummary encrypt_on(On where, const std::string& input = "in.mp4",
                          const std::string& output = "veiled.mp4");
  VideoSummary decrypt_on(On where, const std::string& input = "veiled.mp4",
                          const std::string& output = "out.mkv",
                          const DecryptOptions& how = {.encoding = {.lossless = true}});

  // Each frame's rectangles, and the bytes that are sealed in them.
  struct Contents {
    std::vector<FrameInfo> frames;
    std::vector<std::string> faces;
    bool operator==(const Contents&) const = default;
  };
  Contents contents(const std::string& recording) const;
  // Whether the recording plays, with so many frames at increasing times, each black in all of its
  // rectangles and otherwise like the source's.
  testing::AssertionResult shows_masked(const std::string& recording,
                                        const std::string& source = "in.mp4") const;

  SecretKey key = SecretKey::generate(Scheme::MlKem768);
  std::string warnings;
  const Observer observer = {.warn = [this](const std::string& text) {
    const std::lock_guard lock(mutex_);
    warnings += text + '\n';
  }};

 private:
  std::mutex mutex_;
};

}  // namespace faceveil::test
