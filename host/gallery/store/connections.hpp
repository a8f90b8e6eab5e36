// Lets the threads of one process share a database: many readers, or one writer.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "host/base/posix.hpp"
#include "host/base/sqlite.hpp"

namespace faceveil::host {

class Connections {
 public:
  // Throws Error unless there is a plain file.
  explicit Connections(const std::filesystem::path& path);

  // Runs `work` in a transaction, which is committed unless it throws. Throws Refused if the path
  // no longer leads to the file that was opened.
  void transact(Access access, const std::function<void(Database&)>& work);

  const std::string& name() const { return name_; }

 private:
  Database take(std::int64_t changed);

  std::filesystem::path path_;
  std::string name_;
  std::pair<dev_t, ino_t> file_;
  // SQLite's own locks would do, but threads would wait for them by sleeping, and in no order.
  // Whoever waits for `turn_` holds `queue_`, so that neither readers nor writers starve.
  std::mutex writer_, queue_;
  std::shared_mutex turn_;
  std::mutex idle_mutex_;
  // Each with the time of the file's last change when it began its last transaction.
  std::vector<std::pair<Database, std::int64_t>> idle_;
};

}  // namespace faceveil::host
