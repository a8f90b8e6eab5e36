#include "pipeline/restore/choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "pipeline/run/warn.hpp"

namespace faceveil {

FaceChoice::FaceChoice(const std::vector<std::uint32_t>& tracks, const TimeRange& range,
                       std::string name)
    : name_(std::move(name)), wanted_(tracks.begin(), tracks.end()), range_(range) {
  if (range.from && range.to && range.from->index() == range.to->index() &&
      *range.to <= *range.from) {
    throw UsageError("`to` must come after `from`");
  }
}

void FaceChoice::enter(const FrameInfo& frame, double seconds) {
  constexpr double kRounding = 0.0005;
  const auto has_reached = [&](const Moment& moment) {
    if (const double* offset = std::get_if<double>(&moment)) return seconds + kRounding >= *offset;
    if (frame.capture) return frame.capture->clock >= std::get<WallTime>(moment);
    throw Error(name_ +
                ": only a live input's recording has a clock; give `from` and `to` in seconds from "
                "its start");
  };
  is_in_range_ =
      (!range_.from || has_reached(*range_.from)) && !(range_.to && has_reached(*range_.to));
  met_range_ |= is_in_range_;
  if (frame.capture) live_seconds_ = seconds;
}

bool FaceChoice::takes(const FrameInfo& frame, const RecordInfo& record) {
  if (record.state == FaceState::Withheld) return false;
  if (wanted_.contains(record.track)) seen_.insert(record.track);
  if (chosen_) return is_in_range_ && chosen_->contains(FaceKey::of(frame, record));
  return is_in_range_ && (wanted_.empty() || wanted_.contains(record.track));
}

void FaceChoice::warn_of_absences(const Observer& observer) const {
  constexpr double kHour = 3600;
  const double* end = range_.to ? std::get_if<double>(&*range_.to) : nullptr;
  if (end != nullptr && live_seconds_ && *end >= kHour && *end > 2 * *live_seconds_) {
    throw Error(
        name_ +
        ": `to` lies far past its end; a time of day needs its date, as in 2026-01-31T12:00:00");
  }
  if (!met_range_ && !range_.is_whole())
    warn(observer, name_ + " has no frame between `from` and `to`, so no face is chosen");
  std::vector<std::uint32_t> absent;
  std::ranges::set_difference(wanted_, seen_, std::back_inserter(absent));
  if (absent.empty()) return;
  const std::string message =
      fmt::format("{} has no track {}; `sheet`, in decrypting, shows those that it has", name_,
                  fmt::join(absent, " or "));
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
                                             const Person* person) {
  std::vector<std::filesystem::path> inputs;
  if (person != nullptr) inputs = person->photos();
  inputs.push_back(input);
  return inputs;
}

}  // namespace faceveil
