// Opening a recording for other ends than a file of restored video.
#pragma once

#include <functional>

#include "pipeline/card/card.hpp"
#include "pipeline/person/search.hpp"
#include "pipeline/restore/destination.hpp"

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

// Gives another destination every frame of an excerpt, restored, and some before and after it.
using MakeDestination = std::function<std::unique_ptr<Destination>(const RecordingFile&, Card&)>;
void restore_excerpt(Engine& engine, std::vector<SecretKey> keys,
                     const std::filesystem::path& input, Excerpt excerpt, const Observer& observer,
                     const MakeDestination& make);

// As authenticate_video, with keys.
VideoSummary verify_with_signature(Engine& engine, const Trust& trust, std::vector<SecretKey> keys,
                                   const std::filesystem::path& input, const Observer& observer);

// The first of two readings: their faces, and the number of frames. Throws PersonAbsent if there
// are none; and before it searches, Error if one of `outputs` cannot be written.
std::pair<PersonSearch::Result, std::uint64_t> find_person(Engine& engine,
                                                           const std::vector<SecretKey>& keys,
                                                           const std::filesystem::path& input,
                                                           std::initializer_list<Output> outputs,
                                                           Person& person, bool keep_going,
                                                           const Observer& observer);

}  // namespace faceveil
