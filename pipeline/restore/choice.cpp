#include "pipeline/restore/choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "pipeline/run/warn.hpp"

namespace faceveil {

bool FaceChoice::takes(const FrameInfo& frame, const RecordInfo& record) {
  if (chosen_) return chosen_->contains(FaceKey::of(frame, record));
  if (wanted_.empty()) return true;
  if (!wanted_.contains(record.track)) return false;
  seen_.insert(record.track);
  return true;
}

void FaceChoice::warn_of_absent_tracks(const std::string& name, const Observer& observer) const {
  std::vector<std::uint32_t> absent;
  std::ranges::set_difference(wanted_, seen_, std::back_inserter(absent));
  if (absent.empty()) return;
  const std::string message = fmt::format("{} has no track {}; `sheet` shows those that it has",
                                          name, fmt::join(absent, " or "));
  if (absent.size() == wanted_.size()) throw Error(message);
  warn(observer, message);
}

void require_person(const PersonSearch::Result& found, const Person& person,
                    const std::string& name, VideoSummary summary) {
  if (!found.faces.empty()) return;
  summary.person = found.report;
  summary.faces = summary.frames_with_faces = 0;
  throw PersonAbsent(fmt::format("no face in {} is surely that of {}, so nothing was written", name,
                                 person.photos().front().string()),
                     std::move(summary));
}

std::vector<std::filesystem::path> inputs_of(const std::filesystem::path& input,
                                             const DecryptOptions& options) {
  std::vector<std::filesystem::path> inputs;
  if (options.person != nullptr) inputs = options.person->photos();
  inputs.push_back(input);
  return inputs;
}

}  // namespace faceveil
