// File descriptors, and what it takes for a file to survive a power cut.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "faceveil/files.hpp"

namespace faceveil::host {

// Closes what open() returned, unless that failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();
  int get() const { return number_; }

 private:
  int number_;
};

// False if it failed, with the cause in errno.
[[nodiscard]] bool write_all(int file, std::span<const char> bytes);

// Zeros if there is no such file.
struct stat status_at(const std::filesystem::path& path);
// When a file or its attributes last changed, in nanoseconds.
inline std::int64_t change_time(const struct stat& status) {
  return status.st_ctim.tv_sec * std::int64_t{1'000'000'000} + status.st_ctim.tv_nsec;
}

// The folder that holds a file: "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

// Waits until a file's bytes are on the disk. Throws Error, with `name` for the file.
void sync_file(const std::filesystem::path& path, const std::string& name);

// Waits until the name of a file or a folder is on the disk, where the file system can tell.
void sync_name(const std::filesystem::path& path);

}  // namespace faceveil::host
