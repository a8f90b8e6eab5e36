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
  review.check_output({request.output, request.force}, options_);
  check_replaceable(changes_path_, request.force, {request.input});
  History history(review.outline());
  try {
    for (Correction& correction : draft_.read()) history.add(std::move(correction));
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
  set_state({std::move(history), 0, resumed > 0});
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
  const bool is_unsaved = has_saved_ || !history.corrections().empty();
  is_unsaved ? draft_.write(history.corrections()) : draft_.remove();
  set_state({std::move(history), revision + 1, is_unsaved});
}

std::vector<std::string> Desk::save(std::uint64_t revision) {
  const Task task(*this, revision);
  const History& history = task.state->history;
  const bool overwrites = request_.force || has_saved_;
  check_replaceable(changes_path_, overwrites, {request_.input});
  const VideoSummary summary =
      review_.save(history.tracks(), {request_.output, overwrites}, options_, task.observer);
  has_saved_ = true;
  const Json list = {{"input", fs::path(request_.input).filename()},
                     {"output", fs::path(request_.output).filename()},
                     {"saved", precise_utc_text(wall_clock())},
                     {"input_was_signed", review_.outline().is_signed},
                     {"notice", kNotTheCameras},
                     {"changes", history.changes()}};
  write_output(changes_path_, list.dump(2, ' ', true, Json::error_handler_t::replace) + '\n', true);
  draft_.remove();
  set_state({history, revision, false});
  note_written(summary);

  std::vector<std::string> report = {
      fmt::format("Saved {}, {}.", request_.output, human_bytes(summary.bytes)),
      fmt::format("{} lists {}.", changes_path_.string(),
                  counted(history.changes().size(), "change")),
      request_.input + " is unchanged, and still shows whatever it showed."};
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
  return {fmt::format("Wrote {}, {}.", path.string(), human_bytes(summary.bytes)),
          key ? fmt::format("Only the key {} restores their faces.", key->fingerprint())
              : "It shows their faces to whoever has it."};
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
    print_note(fmt::format("Unsaved work is in {}; the same command{} takes it up.",
                           draft_.path().string(), has_saved_ ? ", with --force," : ""));
  }
  if (!request_.common.json) return;
  print_json({{"input", request_.input},
              {"outputs", written_},
              {"changes", last->history.changes()},
              {"unsaved", last->is_unsaved}});
}

}  // namespace faceveil::cli
