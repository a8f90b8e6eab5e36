#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "faceveil/camera.hpp"
#include "faceveil/error.hpp"
#include "host/base/name_lock.hpp"
#include "pipeline/camera/segment_index.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// Whoever writes a file holds its name.
bool is_being_written(const fs::path& segment) try {
  const host::NameLock lock(segment);
  return false;
} catch (const Error&) {
  return true;
}

// One camera's segments. Only the oldest is ever deleted, so that their chain gets no hole.
class StoredSegments {
 public:
  explicit StoredSegments(const fs::path& folder) : index_(folder) {
    bool is_finished = true;
    const std::vector<fs::path> all = index_.segments();
    for (const fs::path& path : all) {
      std::error_code error;
      const fs::file_time_type written = fs::last_write_time(path, error);
      const std::uint64_t bytes = error ? 0 : fs::file_size(path, error);
      if (error == std::errc::no_such_file_or_directory) {
        is_finished = is_finished && !is_being_written(path);
        if (is_finished && !is_taken(path)) index_.forget(path);
      }
      if (error) continue;
      report_.stored_bytes += bytes;
      // A segment that has been touched since would shield all that follow it.
      if (is_finished)
        deletable_.push_back({path, bytes, std::min(written, index_.stamp_of(path))});
    }
  }

  const RetentionReport& report() const { return report_; }
  // When the next to go was last written. Never, if none can go.
  fs::file_time_type oldest() const {
    return deletable_.empty() ? fs::file_time_type::max() : deletable_.front().written;
  }

  // Returns false if none can go.
  bool delete_oldest() {
    if (deletable_.empty()) return false;
    const Stored segment = deletable_.front();
    std::error_code error;
    if (is_being_written(segment.path) || (!fs::remove(segment.path, error) && error)) {
      if (error)
        report_.failure =
            fmt::format("cannot delete {}: {}", segment.path.string(), error.message());
      deletable_.clear();
      return true;
    }
    index_.forget(segment.path);
    deletable_.pop_front();
    report_.stored_bytes -= segment.bytes;
    ++report_.deleted_segments;
    return true;
  }

 private:
  struct Stored {
    fs::path path;
    std::uint64_t bytes;
    fs::file_time_type written;
  };

  SegmentIndex index_;
  std::deque<Stored> deletable_;
  RetentionReport report_;
};

}  // namespace

std::vector<RetentionReport> apply_retention(const std::vector<Retention>& folders,
                                             std::optional<double> gigabytes) {
  const auto require_positive = [](std::optional<double> limit) {
    if (!limit || *limit > 0) return;
    throw UsageError("a limit of retention must be above 0");
  };
  require_positive(gigabytes);
  for (const Retention& limits : folders) {
    require_positive(limits.days);
    require_positive(limits.gigabytes);
  }

  using Days = std::chrono::duration<double, std::chrono::days::period>;
  const Days now = fs::file_time_type::clock::now().time_since_epoch();
  std::vector<StoredSegments> all;
  for (const Retention& limits : folders) {
    StoredSegments& stored = all.emplace_back(limits.folder);
    const auto is_over = [&] {
      return (limits.days && now - stored.oldest().time_since_epoch() > Days(*limits.days)) ||
             (limits.gigabytes && stored.report().stored_bytes > 1e9 * *limits.gigabytes);
    };
    while (is_over() && stored.delete_oldest()) {
    }
  }
  const auto all_are_over = [&] {
    double bytes = 0;
    // The others must not pay for a folder in which nothing can be deleted.
    for (const StoredSegments& stored : all)
      bytes += stored.report().failure.empty() ? stored.report().stored_bytes : 0;
    return gigabytes && bytes > 1e9 * *gigabytes;
  };
  while (all_are_over() &&
         std::ranges::min_element(all, {}, &StoredSegments::oldest)->delete_oldest()) {
  }
  std::vector<RetentionReport> reports(all.size());
  std::ranges::transform(all, reports.begin(), &StoredSegments::report);
  return reports;
}

}  // namespace faceveil
