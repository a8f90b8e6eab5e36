#include "apps/match/photo_ids.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace faceveil::match {
namespace {

// Whether a line that was taken whole for an id is in fact a row such as "1.jpg,Ana".
bool is_row_of_table(std::string_view id) {
  constexpr std::string_view kSeparators = ",;|";
  const std::size_t first = id.find_first_of(kSeparators);
  return first != std::string_view::npos &&
         (is_photo_name(id.substr(0, first)) || is_photo_name(id));
}

}  // namespace

std::vector<std::string> ids_from_names(std::span<const PhotoFile> photos, IdUse use) {
  std::vector<std::string> ids;
  for (const PhotoFile& photo : photos) {
    const std::filesystem::path& name = photo.name;
    try {
      ids.push_back(
          canonical_id((name.has_parent_path() ? name.parent_path() : name.stem()).native(), use));
    } catch (const Error& error) {
      throw Error(fmt::format("{:?} cannot give its photo an id: {}; rename it, or give the ids",
                              photo.path.string(), error.what()));
    }
  }
  return ids;
}

std::vector<std::string> ids_from_file(
    const std::string& file, const std::string& folder, std::span<const PhotoFile> photos,
    const std::function<std::vector<std::string>(const Embeddings&)>& load) {
  const std::optional<std::vector<std::size_t>> rows = rows_of_photos(file, photos);
  // The file is checked before any photo is read, against a row for each.
  const std::vector<float> blank(photos.size());
  std::vector<std::string> listed = load(Embeddings(blank, 1, folder));
  if (const auto row = std::ranges::find_if(listed, is_row_of_table); row != listed.end()) {
    throw Error(
        fmt::format("{}: {:?} is no id; a table needs the header file,id and a name that "
                    "ends in .csv",
                    file, *row));
  }
  if (!rows) return listed;
  std::vector<std::string> ids;
  for (const std::size_t row : *rows) ids.push_back(listed[row]);
  return ids;
}

}  // namespace faceveil::match
