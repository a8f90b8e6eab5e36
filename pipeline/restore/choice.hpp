// Which faces are restored: all, some tracks, or one person's, and at what times.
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
  // No tracks means all. Throws UsageError for a range that ends before it begins.
  FaceChoice(const std::vector<std::uint32_t>& tracks, const TimeRange& range, std::string name);

  // From now on no face but these is restored.
  void restrict_to(std::set<FaceKey> faces) { chosen_ = std::move(faces); }

  // Before a frame's faces, with its time in its file. Throws Error if the range is by a clock, and
  // the frame has none.
  void enter(const FrameInfo& frame, double seconds);
  // To be asked of every face. It takes none that is withheld.
  bool takes(const FrameInfo& frame, const RecordInfo& record);

  // Of a track that was asked for and never came. Throws Error if none of them did.
  // Likewise of a range with no frame in it, which is no error; one that ends at what seems a time
  // of day is.
  void warn_of_absences(const Observer& observer) const;

 private:
  std::string name_;                    // of the input
  std::optional<double> live_seconds_;  // so far, if it has a clock
  std::set<std::uint32_t> wanted_, seen_;
  std::optional<std::set<FaceKey>> chosen_;
  TimeRange range_;
  bool is_in_range_ = true, met_range_ = false;
};

// Of DecryptOptions or ResealOptions: whether any face may be left out.
template <class Options>
bool chooses_faces(const Options& options) {
  return !options.tracks.empty() || options.person != nullptr || !options.range.is_whole();
}

// Throws PersonAbsent, with `summary`, if the search of the input `name` has found no face.
void require_person(const PersonSearch::Result& found, const Person& person,
                    const std::string& name, VideoSummary summary);

// The files that a run reads, and so must not replace.
std::vector<std::filesystem::path> inputs_of(const std::filesystem::path& input,
                                             const Person* person);

}  // namespace faceveil
