// Which faces are restored: all, some tracks, or one person's.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pipeline/person/search.hpp"
#include "pipeline/restore/face_key.hpp"

namespace faceveil {

class FaceChoice {
 public:
  // No tracks means all.
  explicit FaceChoice(const std::vector<std::uint32_t>& tracks)
      : wanted_(tracks.begin(), tracks.end()) {}

  // From now on no face but these is restored.
  void restrict_to(std::set<FaceKey> faces) { chosen_ = std::move(faces); }

  // To be asked of every face.
  bool takes(const FrameInfo& frame, const RecordInfo& record);

  // Of a track that was asked for and never came. Throws Error if none of them did.
  void warn_of_absent_tracks(const std::string& name, const Observer& observer) const;

 private:
  std::set<std::uint32_t> wanted_, seen_;
  std::optional<std::set<FaceKey>> chosen_;
};

// Throws PersonAbsent, with `summary`, if the search of the input `name` has found no face.
void require_person(const PersonSearch::Result& found, const Person& person,
                    const std::string& name, VideoSummary summary);

// The files that a run reads, and so must not replace.
std::vector<std::filesystem::path> inputs_of(const std::filesystem::path& input,
                                             const DecryptOptions& options);

}  // namespace faceveil
