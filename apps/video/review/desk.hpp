// One review's work: its corrections, the draft that keeps them, and the files that it writes.
#pragma once

#include <atomic>
#include <mutex>

#include "apps/video/command_line.hpp"
#include "apps/video/review/history.hpp"

namespace faceveil::cli {

// Any thread may call it. One task runs at a time, and a second throws UsageError.
class Desk {
 public:
  // Takes up the draft, if there is one. Throws if the output could not be saved.
  Desk(Review& review, const Request& request, RewriteOptions options);

  struct State {
    History history;
    std::uint64_t revision = 0;  // counts every change to it
    bool is_unsaved = false;
  };
  std::shared_ptr<const State> state() const;

  Review& review() const { return review_; }
  const Request& request() const { return request_; }
  Mask mask() const { return options_.mask; }

  // The tasks. `revision` is that which the reviewer has seen; they throw UsageError if it is past.
  void change(std::uint64_t revision, const std::function<void(History&, const Observer&)>& edit);
  // Both return what they have written, in sentences.
  std::vector<std::string> save(std::uint64_t revision);
  // The file goes beside the output. With a key it is a recording for that key.
  std::vector<std::string> hand_over(std::uint64_t revision, const AccessRequest& access,
                                     const std::string& name, const std::optional<PublicKey>& key);

  Progress progress() const;
  void cancel() { is_cancelled_ = true; }
  void close() { is_closed_ = true; }
  bool is_closed() const { return is_closed_; }
  void print_result() const;

 private:
  class Task;

  // What a reviewer should know about the output, in sentences.
  std::vector<std::string> cautions() const;
  // Adds a sentence if those frames may still show a face.
  void mention_doubts(std::vector<std::string>& report, std::uint64_t first, std::uint64_t last,
                      bool is_export) const;
  // With --force, or if it is still what a review of this recording saved.
  bool may_overwrite() const;
  void set_state(State state);
  void note_written(const VideoSummary& summary);

  Review& review_;
  const Request& request_;
  const RewriteOptions options_;
  const std::filesystem::path changes_path_;
  const Draft draft_;
  std::atomic<bool> is_cancelled_ = false, is_closed_ = false;

  std::mutex task_mutex_;
  std::string output_stamp_;  // as in the draft
  std::vector<std::string> written_;

  mutable std::mutex mutex_;
  std::shared_ptr<const State> state_;
  Progress progress_;
};

}  // namespace faceveil::cli
