#include "host/gallery/store/sidecar.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"

namespace faceveil::host {

std::filesystem::path sidecar_path(const std::filesystem::path& gallery, std::string_view prefix,
                                   std::string_view suffix) {
  const std::filesystem::path real = weakly_canonical(absolute(gallery));
  return real.parent_path() / fmt::format("{}{}{}", prefix, real.filename().string(), suffix);
}

void create_sidecar(const std::filesystem::path& gallery, const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0) {
    if (errno == EEXIST) return;
    throw Error(fmt::format("cannot write {}: {}; the gallery's folder must be writable",
                            path.string(), last_error()));
  }
  // Or root, by running one command, would shut the server's user out.
  if (struct stat like{};
      stat(gallery.c_str(), &like) == 0 &&
      fchown(file.get(), geteuid() == 0 ? like.st_uid : geteuid(), like.st_gid) == 0) {
    fchmod(file.get(), like.st_mode & 0666);
  }
  sync_name(path);
}

}  // namespace faceveil::host
