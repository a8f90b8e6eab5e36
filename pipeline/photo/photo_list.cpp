// Which photos a folder holds, and which of them the rows of a table name.
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>
#include <memory>

#include "faceveil/files.hpp"
#include "faceveil/folder.hpp"
#include "faceveil/photos.hpp"
#include "faceveil/printable.hpp"
#include "host/base/headings.hpp"
#include "host/base/table.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// macOS writes the accents of a file's name apart from their letters, and people type them joined.
fs::path comparable(const fs::path& name) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> joined(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(name.c_str())), std::free);
  return (joined ? fs::path(reinterpret_cast<const char*>(joined.get())) : name).lexically_normal();
}

// Finds a photo by its name within the folder, or by its path.
class Index {
 public:
  explicit Index(std::span<const PhotoFile> photos) {
    for (std::size_t place = 0; place < photos.size(); ++place) {
      places_.emplace(comparable(photos[place].name), place);
      places_.emplace(comparable(fs::absolute(photos[place].path)), place);
    }
    // As our own CSV spells a name with a control character in it.
    for (std::size_t place = 0; place < photos.size(); ++place) {
      places_.emplace(comparable(printable(photos[place].name.native())), place);
    }
  }

  std::optional<std::size_t> find(std::string_view cell) const {
    if (cell.empty() || cell.size() > PATH_MAX) return std::nullopt;
    // Less the apostrophe that guards it in a spreadsheet, and with Windows's slashes turned.
    const std::string_view bare = cell.substr(cell.starts_with('\'') && cell.size() > 1 ? 1 : 0);
    std::string plain(bare);
    std::ranges::replace(plain, '\\', '/');
    for (const fs::path& name :
         {fs::path(cell), fs::path(bare), fs::path(plain), fs::absolute(plain)}) {
      const auto found = places_.find(comparable(name));
      if (found != places_.end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  std::map<fs::path, std::size_t> places_;
};

}  // namespace

PhotoList list_photos(const fs::path& input) {
  std::error_code ignored;
  if (!fs::is_directory(input, ignored)) return {{{input, input.filename()}}};
  PhotoList list;
  for (const fs::path& file : list_files(input)) {
    // A subfolder is listed only if it cannot be read, and is then reported as a photo would be.
    if (is_photo_name(file) || fs::is_directory(file, ignored)) {
      list.photos.push_back({file, file.lexically_relative(input)});
    } else {
      list.others.push_back(file);
    }
  }
  if (list.photos.empty()) {
    throw Error(input.string() + " has no photos, such as .jpg or .png files");
  }
  return list;
}

std::optional<std::vector<std::size_t>> rows_of_photos(const fs::path& table,
                                                       std::span<const PhotoFile> photos) {
  if (!host::is_table_name(table)) return std::nullopt;
  const std::string text = read_input(table);
  std::optional<host::Table> listed = host::Table::find(text, table.string(), host::kFileHeadings);
  if (!listed) return std::nullopt;
  const std::size_t column = *listed->likeliest_column(host::kFileHeadings);

  const Index index(photos);
  constexpr std::size_t kNone = SIZE_MAX;
  std::vector<std::size_t> rows(photos.size(), kNone);
  for (std::size_t count = 0; const std::optional<host::Row> row = listed->next(); ++count) {
    const std::optional<std::size_t> place = index.find((*row)[column]);
    if (!place || rows[*place] != kNone) {
      listed->fail(*row, host::excerpt((*row)[column]) +
                             (place ? " has a row already"
                                    : " is none of the photos, whose names go as " +
                                          host::excerpt(photos.front().name.native())));
    }
    rows[*place] = count;
  }
  if (const auto lacking = std::ranges::find(rows, kNone); lacking != rows.end()) {
    throw Error(fmt::format("{} has no row for {}", table.string(),
                            photos[lacking - rows.begin()].path.string()));
  }
  return rows;
}

}  // namespace faceveil
