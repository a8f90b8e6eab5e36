#include "host/base/pending_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "faceveil/error.hpp"

namespace faceveil::host {

namespace fs = std::filesystem;

PendingFile::PendingFile(fs::path path, mode_t mode, Kind kind)
    : path_(std::move(path)), file_(create(mode, kind)) {}

PendingFile::PendingFile(fs::path path, fs::path draft)
    : path_(std::move(path)),
      working_path_(std::move(draft)),
      has_working_name_(true),
      file_(open(working_path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  require(file_.get() >= 0);
}

PendingFile::~PendingFile() {
  if (has_working_name_) unlink(working_path_.c_str());
}

int PendingFile::create(mode_t mode, Kind kind) {
  if (kind == Kind::Unnamed && access("/proc/self/fd", F_OK) == 0) {
    const int file = open(folder_of(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    working_path_ = fmt::format("/proc/self/fd/{}", file);
    if (file >= 0) return file;
  }
  working_path_ = working_name(path_);
  const int file = open(working_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  require(file >= 0);
  has_working_name_ = true;
  return file;
}

void PendingFile::require(bool succeeded) const {
  if (!succeeded) throw write_error(path_);
}

void PendingFile::write(std::string_view bytes) { require(write_all(file_.get(), bytes)); }

void PendingFile::sync() { require(fsync(file_.get()) == 0 || errno == EINVAL); }

void PendingFile::place(bool overwrite) {
  if (!has_working_name_) {
    fs::path name = working_name(path_);
    require(linkat(AT_FDCWD, working_path_.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) ==
            0);
    working_path_ = std::move(name);
    has_working_name_ = true;
  }
  require(overwrite ? std::rename(working_path_.c_str(), path_.c_str()) == 0
                    : rename_without_replacing(working_path_, path_));
  has_working_name_ = false;
}

void PendingFile::withdraw() noexcept {
  struct stat ours{}, named{};
  if (fstat(file_.get(), &ours) == 0 && lstat(path_.c_str(), &named) == 0 &&
      ours.st_dev == named.st_dev && ours.st_ino == named.st_ino) {
    unlink(path_.c_str());
  }
}

bool rename_without_replacing(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // NFS and FUSE lack the flag, and some of them links too. So an empty file claims the name.
  if (Descriptor(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)).get() < 0) {
    return false;
  }
  if (std::rename(from.c_str(), to.c_str()) == 0) return true;
  const int cause = errno;
  unlink(to.c_str());
  errno = cause;
  return false;
}

}  // namespace faceveil::host

namespace faceveil {

std::filesystem::path working_name(const std::filesystem::path& path) {
  return path.parent_path() / fmt::format("faceveil-{:08x}.partial", std::random_device()());
}

}  // namespace faceveil
