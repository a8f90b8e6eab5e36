// Restoring for a caller who takes the frames.
#pragma once

#include <functional>

#include "pipeline/card/card.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

struct FrameSink {
  std::optional<int> device;  // the GPU to work on, if it matters
  // Its time is in microseconds. The faces are all of the frame's, restored or not.
  std::function<void(Card& card, Frame frame, std::vector<Region> faces)> take;
};

// As decrypt_video.
VideoSummary restore_frames(Engine& engine, std::vector<SecretKey> keys,
                            const std::filesystem::path& input, const DecryptOptions& options,
                            const Observer& observer, const FrameSink& sink);

}  // namespace faceveil
