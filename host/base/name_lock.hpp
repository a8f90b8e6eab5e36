// Keeps two runs from writing to one name, with no lock file and whether or not the file exists.
#pragma once

#include <filesystem>

#include "host/base/posix.hpp"

namespace faceveil::host {

// It holds among the processes and threads of one machine, and ends with its process.
class NameLock {
 public:
  // Throws Error if another holds the name. In a folder that cannot be read it locks nothing.
  explicit NameLock(const std::filesystem::path& path);
  ~NameLock();

 private:
  Descriptor folder_;
};

}  // namespace faceveil::host
