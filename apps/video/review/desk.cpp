#include "apps/video/review/desk.hpp"

#include <cstdio>

#include "apps/common/console.hpp"
#include "apps/common/interruption.hpp"
#include "faceveil/files.hpp"

namespace faceveil::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kNotTheCameras[] =
    "A corrected picture is no longer the camera's signed one. Keep the old file as the evidence.";

// Empty if there is no such file.
std::string stamp_of(const fs::path& file) {
  std::error_code absent;
  const auto written = fs::last_write_time(file, absent).time_since_epoch().count();
  return absent ? "" : fmt::format("{} {}", fs::file_size(file, absent), written);
}

}  // namespace

class Desk::Task {
 public:
  Task(Desk& desk, std::uint64_t revision) : lock_(desk.task_mutex_, std::try_to_lock) {
    if (!lock_) throw UsageError("another task is still running");
    state = desk.state();
    if (revision != state->revision)
      throw UsageError("another tab has changed the tracks; look at them again");
    desk.is_cancelled_ = false;
    observer = {
        .warn = print_warning,
        .progress =
            [&desk](const Progress& progress) {
              const std::lock_guard lock(desk.mutex_);
              desk.progress_ = progress;
            },
        .stop = [&desk] { return desk.is_cancelled_ || desk.is_closed_ || was_interrupted(); }};
    observer.progress({});
  }

  std::shared_ptr<const State> state;
  Observer observer;

 private:
  std::unique_lock<std::mutex> lock_;
};

Desk::Desk(Review& review, const Request& request, RewriteOptions options)
    : review_(review),
      request_(request),
      options_(std::move(options)),
      changes_path_(request.output + ".changes.json"),
      draft_(request.output + ".draft.json", review.outline().id) {
  Draft::Contents draft = draft_.read();
  output_stamp_ = draft.output_stamp;
  review.check_output({request.output, may_overwrite()}, options_);
  check_replaceable(changes_path_, may_overwrite() || !output_stamp_.empty(), {request.input});
  review.reserve(draft_.path());
  History history(review.outline());
  try {
    for (Correction& correction : draft.corrections) history.add(std::move(correction));
  } catch (const UsageError& error) {
    throw Error(fmt::format("{} is damaged: {}", draft_.path().string(), error.what()));
  }
  const std::size_t resumed = history.corrections().size();
  if (resumed > 0) {
    print_note(fmt::format("Taking up {} from {}", counted(resumed, "correction"),
                           draft_.path().string()));
  }
  if (review.outline().recipients > 1 && request.recipients.empty())
    print_warning(cautions().front());
  set_state({std::move(history), 0,
             draft.is_unsaved || (resumed > 0 && stamp_of(request.output) != output_stamp_)});
}

bool Desk::may_overwrite() const {
  return request_.force || (!output_stamp_.empty() && output_stamp_ == stamp_of(request_.output));
}

std::vector<std::string> Desk::cautions() const {
  const Outline& outline = review_.outline();
  std::vector<std::string> cautions;
  if (outline.recipients > 1 && request_.recipients.empty()) {
    cautions.push_back(fmt::format(
        "The input opens with {} keys, and the output only with yours; -r names all that should.",
        outline.recipients));
  }
  if (outline.is_signed) cautions.emplace_back(kNotTheCameras);
  return cautions;
}

void Desk::mention_doubts(std::vector<std::string>& report, std::uint64_t first, std::uint64_t last,
                          bool is_export) const {
  const Doubts doubts = review_.doubts(state()->history.tracks());
  const auto likely = std::ranges::count_if(doubts.queue, [&](const Doubt& doubt) {
    return doubt.is_likely() && doubt.first_frame <= last && doubt.last_frame >= first;
  });
  if (likely > 0 && is_export) {
    report.push_back(fmt::format(
        "That range has {} with no track. A new search has blacked out what it found, but watch "
        "the file before you hand it out.",
        counted(likely, "likely face")));
  } else if (likely > 0) {
    report.push_back(
        fmt::format("It still shows {}: look at the doubtful moments before you hand it out.",
                    counted(likely, "likely face")));
  } else if (doubts.searched_frames <= last) {
    report.emplace_back("Not all of it has been searched for missed faces.");
  }
}

std::shared_ptr<const Desk::State> Desk::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Desk::set_state(State state) {
  const std::lock_guard lock(mutex_);
  state_ = std::make_shared<const State>(std::move(state));
}

Progress Desk::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void Desk::change(std::uint64_t revision,
                  const std::function<void(History&, const Observer&)>& edit) {
  const Task task(*this, revision);
  History history = task.state->history;
  edit(history, task.observer);
  const bool is_unsaved = !output_stamp_.empty() || !history.corrections().empty();
  is_unsaved ? draft_.write({history.corrections(), output_stamp_, true}) : draft_.remove();
  set_state({std::move(history), revision + 1, is_unsaved});
}

std::vector<std::string> Desk::save(std::uint64_t revision) {
  const Task task(*this, revision);
  const History& history = task.state->history;
  check_replaceable(changes_path_, may_overwrite() || !output_stamp_.empty(), {request_.input});
  const VideoSummary summary =
      review_.save(history.tracks(), {request_.output, may_overwrite()}, options_, task.observer);
  output_stamp_ = stamp_of(request_.output);
  draft_.write({history.corrections(), output_stamp_, false});
  const Json list = {{"input", fs::path(request_.input).filename()},
                     {"output", fs::path(request_.output).filename()},
                     {"saved", precise_utc_text(wall_clock())},
                     {"input_was_signed", review_.outline().is_signed},
                     {"notice", kNotTheCameras},
                     {"changes", history.changes()}};
  write_output(changes_path_, list.dump(2, ' ', true, Json::error_handler_t::replace) + '\n', true);
  set_state({history, revision, false});
  note_written(summary);

  std::vector<std::string> report = {
      fmt::format("Saved {}, {}.", request_.output, human_bytes(summary.bytes)),
      fmt::format("{} lists {}.", changes_path_.string(),
                  counted(history.changes().size(), "change")),
      request_.input + " is unchanged, and still shows whatever it showed."};
  mention_doubts(report, 0, review_.outline().frames() - 1, false);
  std::ranges::copy(cautions(), std::back_inserter(report));
  return report;
}

std::vector<std::string> Desk::hand_over(std::uint64_t revision, const AccessRequest& access,
                                         const std::string& name,
                                         const std::optional<PublicKey>& key) {
  const Task task(*this, revision);
  if (name.empty() || name.starts_with('.') || name == "-" || printable(name) != name ||
      name.find('/') != std::string::npos) {
    throw UsageError("give a plain name, such as ana.mp4; the file goes beside the output");
  }
  const fs::path path = fs::path(request_.output).replace_filename(name);
  if (path == request_.output || is_taken(path))
    throw UsageError(path.string() + " is taken; give another name");
  RewriteOptions options = options_;
  options.recipients = key ? std::vector{*key} : std::vector<PublicKey>();
  const VideoSummary summary =
      review_.hand_over(task.state->history.tracks(), access, {path}, options, task.observer);
  note_written(summary);
  std::vector<std::string> report = {
      fmt::format("Wrote {}, {}.", path.string(), human_bytes(summary.bytes)),
      key ? fmt::format("Only the key {} restores their faces.", key->fingerprint())
          : "It shows their faces to whoever has it."};
  mention_doubts(report, access.first_frame, access.last_frame, true);
  return report;
}

void Desk::note_written(const VideoSummary& summary) {
  const std::string path = summary.outputs.front();
  if (std::ranges::count(written_, path) == 0) written_.push_back(path);
  if (request_.common.json || request_.common.quiet) return;
  print("Wrote {}: {}, {}\n", path, counted(summary.extent.frames, "frame"),
        human_bytes(summary.bytes));
  if (review_.outline().is_signed) print("  {}\n", kNotTheCameras);
  std::fflush(stdout);
}

void Desk::print_result() const {
  const std::shared_ptr<const State> last = state();
  if (last->is_unsaved) {
    print_note(fmt::format("Unsaved work is in {}; the same command takes it up.",
                           draft_.path().string()));
  }
  if (!request_.common.json) return;
  print_json({{"input", request_.input},
              {"outputs", written_},
              {"changes", last->history.changes()},
              {"unsaved", last->is_unsaved}});
}

}  // namespace faceveil::cli
