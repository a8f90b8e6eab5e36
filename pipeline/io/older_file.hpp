// A file that has given its name up to a newer one, and waits beside it as NAME.older-N.EXT.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace faceveil {

using Warn = std::function<void(const std::string&)>;

class OlderFile {
 public:
  // Moves the file aside. Throws Error if that fails.
  OlderFile(std::filesystem::path path, Warn warn);
  OlderFile(const OlderFile&) = delete;
  OlderFile& operator=(const OlderFile&) = delete;
  // Unless it was removed or put back, it stays, and a warning says where.
  ~OlderFile();

  void remove() noexcept;
  // If its name is free again.
  void put_back() noexcept;

 private:
  std::filesystem::path path_, aside_;
  Warn warn_;
};

}  // namespace faceveil
