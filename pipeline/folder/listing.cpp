#include "pipeline/folder/listing.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "faceveil/error.hpp"
#include "faceveil/folder.hpp"
#include "faceveil/key_file.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

bool is_passed_over(const fs::path& name) {
  const bool is_working_file = name.native().starts_with("faceveil-") &&
                               (name.extension() == ".partial" || name.extension() == ".replaced");
  return is_working_file || name.native().starts_with('.');
}

class FolderWalk {
 public:
  FolderWalk(const fs::path& root, const fs::path& left_out)
      : root_(root), left_out_(lies_in(root, left_out) ? fs::path() : left_out) {
    if (const auto id = file_id(left_out)) entered_.insert(*id);
  }

  // Links wait until the end, so that a folder is listed under its real name if it has one here.
  std::vector<fs::path> files() && {
    enter(root_);
    while (!links_.empty()) follow(links_.extract(links_.begin()).value());
    std::ranges::sort(files_);
    return std::move(files_);
  }

 private:
  void enter(const fs::path& folder) {
    if (const auto id = file_id(folder); id && !entered_.insert(*id).second) return;
    if (folder != root_ && access(folder.c_str(), R_OK | X_OK) != 0) {
      files_.push_back(folder);
      return;
    }
    std::vector<fs::path> subfolders;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path& path = entry.path();
      if (is_passed_over(path.filename())) continue;
      std::error_code unreachable;
      const fs::file_status status = entry.status(unreachable);
      if (!fs::is_directory(status)) {
        if (unreachable || (fs::is_regular_file(status) && !is_key_file(path))) {
          files_.push_back(path);
        }
      } else if (entry.is_symlink()) {
        links_.insert(path);
      } else {
        subfolders.push_back(path);
      }
    }
    for (const fs::path& subfolder : subfolders) enter(subfolder);
  }

  void follow(const fs::path& link) {
    if (!left_out_.empty() && file_id(link) == file_id(left_out_)) return;
    if (lies_in(link, left_out_) || (lies_in(root_, link) && !lies_in(link, root_))) {
      files_.push_back(link);
    } else {
      enter(link);
    }
  }

  fs::path root_, left_out_;
  std::set<FileId> entered_;
  std::set<fs::path> links_;
  std::vector<fs::path> files_;
};

}  // namespace

std::optional<FileId> file_id(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

bool lies_in(const fs::path& inner, const fs::path& outer) {
  std::error_code ignored;
  const fs::path whole = fs::canonical(inner, ignored), start = fs::canonical(outer, ignored);
  return !start.empty() && std::ranges::mismatch(start, whole).in1 == start.end();
}

std::vector<fs::path> list_files_except(const fs::path& folder, const fs::path& left_out) try {
  return FolderWalk(folder, left_out).files();
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot list {}: {}", folder.string(), error.code().message()));
}

std::vector<fs::path> list_files(const fs::path& folder) { return list_files_except(folder, {}); }

}  // namespace faceveil
