#include "host/base/name_lock.hpp"

#include <fcntl.h>

#include <string>

#include "faceveil/error.hpp"
#include "host/base/sha256.hpp"

namespace faceveil::host {

// A name stands for one byte of its folder. A folder takes only shared locks, so each taker sets
// one and then looks for another's: of two that come together, at least one sees the other.
NameLock::NameLock(const std::filesystem::path& path)
    : folder_(open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  const off_t place = std::stoll(sha256(path.filename().native()).substr(0, 15), nullptr, 16);
  struct flock byte = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
  if (fcntl(folder_.get(), F_OFD_SETLK, &byte) != 0) return;
  byte.l_type = F_WRLCK;
  if (fcntl(folder_.get(), F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK) {
    throw Error("another run is writing " + path.string());
  }
}

// Closing would not be enough while a forked child has the descriptor too.
NameLock::~NameLock() {
  struct flock all = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
  fcntl(folder_.get(), F_OFD_SETLK, &all);
}

}  // namespace faceveil::host
