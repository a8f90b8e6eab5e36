#include "pipeline/io/older_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <utility>

#include "faceveil/error.hpp"
#include "host/base/pending_file.hpp"

namespace faceveil {
namespace {

std::filesystem::path older_name(const std::filesystem::path& path, int number) {
  const std::string ending = fmt::format(".older-{}{}", number, path.extension().string());
  std::string stem = path.stem();
  const auto continues_letter = [&](std::size_t at) { return (stem[at] & 0xC0) == 0x80; };
  std::size_t kept = stem.size();
  while (kept > 0 && (kept + ending.size() > NAME_MAX || continues_letter(kept))) --kept;
  return path.parent_path() / (stem.substr(0, kept) + ending);
}

}  // namespace

OlderFile::OlderFile(std::filesystem::path path, Warn warn)
    : path_(std::move(path)), warn_(std::move(warn)) {
  for (int number = 1;; ++number) {
    aside_ = older_name(path_, number);
    if (host::rename_without_replacing(path_, aside_)) return;
    if (errno == EEXIST) continue;
    throw Error(fmt::format("cannot move {} aside: {}", path_.string(), last_error()));
  }
}

OlderFile::~OlderFile() {
  if (aside_.empty() || !warn_) return;
  try {
    warn_(fmt::format("the older {} is kept as {}, since the new one may not hold all that it does",
                      path_.string(), aside_.string()));
  } catch (...) {  // NOLINT(bugprone-empty-catch): the file is kept, whether or not that is heard
  }
}

void OlderFile::remove() noexcept {
  if (unlink(aside_.c_str()) == 0) aside_.clear();
}

void OlderFile::put_back() noexcept {
  if (host::rename_without_replacing(aside_, path_)) aside_.clear();
}

}  // namespace faceveil
