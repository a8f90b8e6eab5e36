#include "faceveil/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <system_error>

#include "faceveil/error.hpp"
#include "faceveil/key_file.hpp"
#include "host/base/pending_file.hpp"

namespace faceveil {

namespace fs = std::filesystem;

void check_replaceable(const fs::path& path, bool force, const std::vector<fs::path>& inputs) {
  std::error_code ignored;
  if (!is_taken(path)) return;
  const auto refuse = [&](std::string_view cause) {
    throw Error(fmt::format("{} {}", path.string(), cause));
  };
  if (!fs::is_regular_file(path, ignored)) refuse("exists and is not a plain file");
  for (const fs::path& input : inputs) {
    if (fs::equivalent(path, input == "-" ? "/dev/stdin" : input, ignored)) {
      refuse("is an input of this run; choose another name for the output");
    }
  }
  if (path.extension() == ".key" || path.extension() == ".pub" || is_key_file(path)) {
    refuse("is a key file, which is never overwritten");
  }
  if (!force) refuse("exists; `overwrite` overwrites it");
}

void write_output(const fs::path& path, std::string_view contents, bool overwrite) {
  host::PendingFile file(path, host::kUsualMode);
  file.write(contents);
  file.sync();
  file.place(overwrite);
  host::sync_name(path);
}

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void make_folders(const fs::path& folder, bool is_private) {
  fs::path part;
  for (const fs::path& name : folder) {
    std::error_code ignored;
    part /= name;
    if (fs::is_directory(part, ignored)) continue;
    if (mkdir(part.c_str(), is_private ? 0700 : 0777) == 0) {
      host::sync_name(part);
    } else if (const std::string cause = last_error(); !fs::is_directory(part, ignored)) {
      throw Error(fmt::format("cannot make {}: {}", part.string(), cause));
    }
  }
}

}  // namespace faceveil
