#include "host/service/event_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "faceveil/clock.hpp"
#include "faceveil/error.hpp"
#include "host/base/posix.hpp"

namespace faceveil::service {
namespace {

constexpr std::string_view kLineStart = R"({"time":)", kLineEnd = "}\n";
constexpr std::size_t kBlockBytes = 4096;

std::string json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// A line added to a key, a certificate or a gallery would spoil it.
int open_log(const std::filesystem::path& path) {
  if (path.empty()) return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  std::error_code ignored;
  if (is_regular_file(path, ignored) && !path.native().starts_with("/dev/")) {
    std::string start(kLineStart.size(), '\0');
    start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
    if (!kLineStart.starts_with(start)) {
      throw Error(path.string() + " is not a server's log; give `log` another name");
    }
  }
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file < 0) throw Error(fmt::format("cannot open the log {}: {}", path.string(), last_error()));
  return file;
}

// Cuts off the last bytes that were written, if it is a file and nobody has written since.
bool take_back(int file, off_t bytes) {
  const off_t end = lseek(file, 0, SEEK_CUR);
  struct stat status{};
  return fstat(file, &status) == 0 && status.st_size == end && ftruncate(file, end - bytes) == 0 &&
         lseek(file, end - bytes, SEEK_SET) >= 0;
}

bool is_on_full_disk(int file) {
  struct stat status{};
  struct statvfs disk{};
  return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && fstatvfs(file, &disk) == 0 &&
         disk.f_blocks > 0 && (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) == 0;
}

}  // namespace

LogLines::LogLines(std::string_view event, std::string_view client) {
  const auto now = std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now());
  start_ = fmt::format(R"({{"time":"{}","event":"{}")", precise_utc_text(now), event);
  if (!client.empty()) start_ += R"(,"client":)" + json_text(client);
  start_ += kLineEnd;
}

LogLines& LogLines::line() {
  lines_ += start_;
  return *this;
}

LogLines& LogLines::text(std::string_view key, std::string_view value) {
  return field(key, json_text(value));
}

LogLines& LogLines::count(std::string_view key, std::uint64_t value) {
  return field(key, std::to_string(value));
}

LogLines& LogLines::flag(std::string_view key, bool value) {
  return field(key, value ? "true" : "false");
}

LogLines& LogLines::field(std::string_view key, std::string_view json) {
  lines_.resize(lines_.size() - kLineEnd.size());
  lines_.append(",\"").append(key).append("\":").append(json).append(kLineEnd);
  return *this;
}

EventLog::EventLog(const std::filesystem::path& path) : path_(path), file_(open_log(path)) {}

void EventLog::reopen() {
  if (path_.empty()) return;
  const host::Descriptor next(open_log(path_));
  const std::lock_guard lock(mutex_);
  fdatasync(file_);  // another thread may be about to wait for a line that went there
  if (dup3(next.get(), file_, O_CLOEXEC) < 0) fail(errno);
}

EventLog::~EventLog() { close(file_); }

void EventLog::fail(int cause) {
  failed_ = true;
  throw Error("cannot write the log: " + std::generic_category().message(cause));
}

void EventLog::append(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (torn_ && ::write(file_, "\n", 1) != 1) fail(errno);
  torn_ = false;
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_, &text[done], text.size() - done));
    if (written < 0) {
      const int cause = errno;
      torn_ = done > 0 && !take_back(file_, static_cast<off_t>(done));
      fail(cause);
    }
    done += written;
  }
}

void EventLog::write(const LogLines& lines) { append(lines.str()); }

void EventLog::write_durably(const LogLines& lines) {
  write(lines);
  if (fdatasync(file_) != 0 && errno != EINVAL) fail(errno);  // a pipe has no disk
}

void EventLog::check_health() {
  if (is_on_full_disk(file_)) fail(ENOSPC);
  if (!failed_) return;
  // A short line might fit in the file's last block, where no decision would.
  std::string line = LogLines("resume").line().str();
  append(line.insert(line.size() - kLineEnd.size(), kBlockBytes, ' '));
  failed_ = false;
}

}  // namespace faceveil::service
