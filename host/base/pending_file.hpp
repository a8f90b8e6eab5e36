// A file that gets its name in one step, when its writer says so.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

#include "host/base/posix.hpp"

namespace faceveil::host {

// Both less the umask.
inline constexpr mode_t kUsualMode = 0666, kPrivateMode = 0600;

// Every Error names the file by the path that it is to have.
class PendingFile {
 public:
  enum class Kind {
    // A process that is killed leaves nothing of it. A file system without O_TMPFILE gives Named.
    Unnamed,
    // For a file that is still written to once it is placed. Watchers of the folder then see it
    // closed under its own name.
    Named,
  };

  // Makes an empty file in the folder of `path`.
  PendingFile(std::filesystem::path path, mode_t mode, Kind kind = Kind::Unnamed);
  // Takes over a file that lies on the same file system.
  PendingFile(std::filesystem::path path, std::filesystem::path draft);
  // Removes the file, unless it was placed.
  ~PendingFile();

  // Where this process can open it, until it is placed.
  const std::filesystem::path& working_path() const { return working_path_; }

  void write(std::string_view bytes);
  // Waits until its bytes are on the disk.
  void sync();

  // Gives it its name. Without `overwrite` that fails if the name is taken, however recently.
  void place(bool overwrite);
  // Removes it from there again, unless another file has the name by now.
  void withdraw() noexcept;

 private:
  int create(mode_t mode, Kind kind);
  void require(bool succeeded) const;

  std::filesystem::path path_, working_path_;
  bool has_working_name_ = false;
  Descriptor file_;
};

// As rename(), but it fails with EEXIST if `to` exists.
[[nodiscard]] bool rename_without_replacing(const std::filesystem::path& from,
                                            const std::filesystem::path& to);

}  // namespace faceveil::host
