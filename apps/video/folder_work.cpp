#include "apps/video/folder_work.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include "apps/common/interruption.hpp"
#include "faceveil/photo_options.hpp"

namespace faceveil::cli {

std::vector<FileResult> work_through(const std::vector<FolderEntry>& entries, int workers,
                                     const std::function<FileResult(const FolderEntry&)>& work,
                                     const std::function<void(const FileResult&)>& report) {
  std::vector<FileResult> results(entries.size());
  std::vector<bool> finished(entries.size());
  std::size_t started = 0, reported = 0;
  bool is_misused = false;
  std::mutex mutex;

  const auto work_until = [&](std::size_t end) {
    for (std::unique_lock lock(mutex); started < end && !is_misused && !was_interrupted();) {
      const std::size_t index = started++;
      lock.unlock();
      results[index] = work(entries[index]);
      lock.lock();
      for (finished[index] = true; reported < started && finished[reported]; ++reported) {
        const FileResult& result = results[reported];
        report(result);
        is_misused |= result.code == ExitCode::Usage && reported > 0 &&
                      result.error == results[reported - 1].error;
      }
    }
  };
  const auto is_photo = [](const FolderEntry& entry) {
    return is_photo_name(entry.output.empty() ? entry.input : entry.output);
  };
  while (started < entries.size() && !is_misused && !was_interrupted()) {
    const auto first = entries.begin() + static_cast<std::ptrdiff_t>(started);
    const std::ptrdiff_t count =
        std::max<std::ptrdiff_t>(std::find_if_not(first, entries.end(), is_photo) - first, 1);
    const std::size_t end = started + count;
    std::vector<std::jthread> helpers(std::min<std::ptrdiff_t>(workers, count) - 1);
    for (std::jthread& helper : helpers) helper = std::jthread(work_until, end);
    work_until(end);
  }
  results.resize(started);
  return results;
}

}  // namespace faceveil::cli
