// A server's log: one JSON object a line. It takes names, ids, counts and decisions, and has no way
// to take a template or a distance.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>

namespace faceveil::service {

// Lines that share a time, an event and a client, to be written together.
class LogLines {
 public:
  // An empty `client` is left out.
  explicit LogLines(std::string_view event, std::string_view client = {});

  // Starts a line. The others add a field to it.
  LogLines& line();
  LogLines& text(std::string_view key, std::string_view value);
  LogLines& count(std::string_view key, std::uint64_t value);
  LogLines& flag(std::string_view key, bool value);

  const std::string& str() const { return lines_; }

 private:
  LogLines& field(std::string_view key, std::string_view json);

  std::string start_, lines_;
};

class EventLog {
 public:
  // Appends to the file, which it makes with mode 0600; without one, to the standard output.
  explicit EventLog(const std::filesystem::path& path);
  EventLog(const EventLog&) = delete;
  EventLog& operator=(const EventLog&) = delete;
  ~EventLog();

  // Returns once the system has the lines; or throws Error, and leaves none of them in a file.
  // Threads may share it.
  void write(const LogLines& lines);
  // The same, and returns once they are on the disk, if the log is a file.
  void write_durably(const LogLines& lines);

  // Goes on in whichever file has its name now. Throws Error, and keeps the old, if it cannot.
  void reopen();

  // Throws Error while the disk is full, and after a failed write until there is room again.
  void check_health();

 private:
  void append(std::string_view text);
  [[noreturn]] void fail(int cause);

  std::filesystem::path path_;
  std::atomic<bool> failed_ = false;
  bool torn_ = false;  // it ends in part of a line
  int file_;
  std::mutex mutex_;
};

}  // namespace faceveil::service
