#include "host/base/posix.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "faceveil/error.hpp"

namespace faceveil::host {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool write_all(int file, std::span<const char> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

struct stat status_at(const std::filesystem::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status : decltype(status){};
}

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void sync_file(const std::filesystem::path& path, const std::string& name) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 || fsync(file.get()) != 0) {
    throw write_error(name);
  }
}

void sync_name(const std::filesystem::path& path) {
  std::filesystem::path whole = std::filesystem::absolute(path);
  if (!whole.has_filename()) whole = whole.parent_path();
  const Descriptor folder(open(whole.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.get() >= 0) fsync(folder.get());
}

}  // namespace faceveil::host

namespace faceveil {

std::string last_error() { return std::generic_category().message(errno); }

Error read_error(const std::filesystem::path& path) {
  const std::string cause = last_error();
  return Error(fmt::format("cannot read {}: {}", path.string(), cause));
}

Error write_error(const std::filesystem::path& path) {
  const std::string cause = last_error();
  return Error(fmt::format("cannot write {}: {}", path.string(), cause));
}

}  // namespace faceveil
