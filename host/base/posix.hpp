// File descriptors, and what it takes for a file to survive a power cut.
#pragma once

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

// The folder that holds a file: "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

// Waits until a file's bytes are on the disk. Throws Error, with `name` for the file.
void sync_file(const std::filesystem::path& path, const std::string& name);

// Waits until the name of a file or a folder is on the disk, where the file system can tell.
void sync_name(const std::filesystem::path& path);

}  // namespace faceveil::host
