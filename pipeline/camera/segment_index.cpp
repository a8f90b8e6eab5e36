#include "pipeline/camera/segment_index.hpp"

#include <fcntl.h>

#include <algorithm>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"

namespace faceveil {

namespace fs = std::filesystem;

void SegmentIndex::add(const fs::path& segment) const {
  const fs::path namesake = path_ / segment.filename();
  if (host::Descriptor(open(namesake.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)).get() >= 0)
    return;
  const std::string cause = last_error();
  throw Error("cannot write in " + path_.string() + ": " + cause);
}

void SegmentIndex::stamp(const fs::path& segment, WallTime last_frame) const {
  std::error_code ignored;  // an outage is then only measured less well
  fs::last_write_time(path_ / segment.filename(), std::chrono::file_clock::from_sys(last_frame),
                      ignored);
}

fs::file_time_type SegmentIndex::stamp_of(const fs::path& segment) const {
  std::error_code gone;
  const fs::file_time_type time = fs::last_write_time(path_ / segment.filename(), gone);
  return gone ? fs::file_time_type::max() : time;
}

void SegmentIndex::forget(const fs::path& segment) const {
  std::error_code ignored;  // the next pass tries again
  fs::remove(path_ / segment.filename(), ignored);
}

std::vector<fs::path> SegmentIndex::segments() const {
  std::vector<fs::path> all;
  std::error_code unreadable;
  for (fs::directory_iterator entry(path_, unreadable); entry != end(entry);
       entry.increment(unreadable)) {
    all.push_back(path_.parent_path() / entry->path().filename());
  }
  std::ranges::sort(all);
  return all;
}

std::optional<WallTime> SegmentIndex::last_frame() const {
  for (std::vector<fs::path> all = segments(); !all.empty(); all.pop_back()) {
    const fs::file_time_type time = stamp_of(all.back());
    if (time != fs::file_time_type::max() && is_taken(all.back()))
      return std::chrono::floor<WallTime::duration>(std::chrono::file_clock::to_sys(time));
  }
  return std::nullopt;
}

}  // namespace faceveil
