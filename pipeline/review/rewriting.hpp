// Writes a recording's frames anew, as another recording or as a plain video.
#pragma once

#include "pipeline/restore/destination.hpp"
#include "pipeline/review/footage.hpp"

namespace faceveil {

struct RewrittenPart {
  Excerpt excerpt;
  std::uint64_t first_index = 0;  // that the recording's first frame has in its packet
  bool has_end = true;            // or else the new recording must not pass for whole either
};

VideoSummary rewrite_recording(Engine& engine, const std::vector<SecretKey>& keys,
                               const std::filesystem::path& input, const RewrittenPart& part,
                               const Rewrite& rewrite, const Observer& observer);

}  // namespace faceveil
