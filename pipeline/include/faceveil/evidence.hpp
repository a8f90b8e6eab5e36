// Checks signed recordings and photos, and hands them on. See docs/evidence.md.
#pragma once

#include "faceveil/video.hpp"

namespace faceveil {

// Throws Refused unless all that the input has is as a trusted key signed it. An input that lacks
// its start or its end has a shortfall. With secret keys it also does what verify_video does.
[[nodiscard]] VideoSummary authenticate_video(Engine& engine, const Trust& trust,
                                              std::vector<SecretKey> keys,
                                              const std::filesystem::path& input,
                                              const Observer& observer = {});

struct SignedFile {
  std::filesystem::path path;
  Authenticity authenticity;
};

// The files of one run of `encrypt`.
struct Series {
  std::vector<const SignedFile*> files;  // in their order
  std::vector<std::string> faults;       // each segment that is missing, cut, repeated or swapped
  std::vector<std::string> renamed;      // the paths of those that were written under other names
  std::uint32_t expired = 0;             // segments before the first, which retention may delete
  double outage_seconds = 0;             // since the series before it in its folder
};

// Of files that have passed authenticate_video, and outlive the result. It is by folder, and then
// by time.
[[nodiscard]] std::vector<Series> check_series(const std::vector<SignedFile>& files);

// With none of them, all faces are handed on. Each is as in DecryptOptions.
struct ResealOptions {
  std::vector<std::uint32_t> tracks;
  Person* person = nullptr;
  TimeRange range;
};

// Copies a recording or a concealed photo, with the chosen faces sealed to `recipients` under a
// fresh secret. The others are withheld, and blanked wherever they reach into a chosen one. A
// signature stays valid.
[[nodiscard]] VideoSummary reseal_video(Engine& engine, std::vector<SecretKey> keys,
                                        const std::vector<PublicKey>& recipients,
                                        const std::filesystem::path& input, const Output& output,
                                        const ResealOptions& options = {},
                                        const Observer& observer = {});

}  // namespace faceveil
