#include "pipeline/folder/receipts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "faceveil/folder.hpp"
#include "host/base/posix.hpp"
#include "host/base/sha256.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

std::string tag_of(const Receipt& receipt) {
  constexpr std::string_view kKinds[] = {"whole", "lacking", "begun"};
  return host::sha256(fmt::format("fv receipt 1 {} {} {} {}",
                                  kKinds[static_cast<int>(receipt.kind)], receipt.output,
                                  receipt.input, receipt.recipe))
      .substr(0, 32);
}

fs::path path_in_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A system's service has no HOME.
fs::path home_folder() {
  if (fs::path home = path_in_variable("HOME"); !home.empty()) return home;
  passwd user{}, *found = nullptr;
  std::array<char, 4096> text;
  getpwuid_r(geteuid(), &user, text.data(), text.size(), &found);
  return found != nullptr ? found->pw_dir : "/";
}

}  // namespace

fs::path receipt_folder() {
  if (fs::path own = path_in_variable("FACEVEIL_RECEIPTS"); !own.empty()) return own;
  const fs::path state = path_in_variable("XDG_STATE_HOME");
  return (state.is_absolute() ? state : home_folder() / ".local/state") / "faceveil/receipts";
}

void Receipts::prepare() const {
  make_folders(folder_, true);
  if (access(folder_.c_str(), W_OK | X_OK) == 0) return;
  throw Error(fmt::format("cannot write to {}: {}", folder_.string(), last_error()));
}

bool Receipts::has(const Receipt& receipt) const {
  const std::string tag = tag_of(receipt);
  std::ifstream file(file_of(tag));
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with(tag)) return true;  // a crash may have left half a line before it
  }
  return false;
}

void Receipts::add(const Receipt& receipt) const {
  const std::string tag = tag_of(receipt);
  const fs::path path = file_of(tag);
  const bool is_new = !is_taken(path);
  const host::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (file.get() < 0 || !host::write_all(file.get(), tag + '\n') || fsync(file.get()) != 0) {
    throw Error(fmt::format("cannot write a receipt to {}: {}", path.string(), last_error()));
  }
  if (is_new) host::sync_name(path);
}

}  // namespace faceveil
