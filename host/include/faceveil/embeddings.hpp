// What a face model put out, a row per face, and the ids that go with the rows.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace faceveil {

// Rows of floats. Copies are cheap.
class Embeddings {
 public:
  // Borrows `values`, which must outlive every copy. Messages call them `source`.
  Embeddings(std::span<const float> values, std::size_t dim, std::string source = "the embeddings");
  // Reads .npy, .npz, JSON or CSV. Throws Error, naming the row, for anything but a table of
  // numbers.
  static Embeddings load(const std::filesystem::path& path);

  std::size_t rows() const { return values_.size() / dim_; }
  std::size_t dim() const { return dim_; }
  std::span<const float> row(std::size_t index) const {
    return values_.subspan(index * dim_, dim_);
  }
  const std::string& source() const { return source_; }
  // For messages: "faces.npy, row 3", or "faces.csv, row 3 (line 5)". Rows count from 0.
  std::string where(std::size_t index) const;
  // The first line among the rows of a CSV file that has only separators, and was skipped. That is
  // how a spreadsheet saves an empty row, but also how pandas saves a row of NaN.
  std::optional<std::size_t> first_empty_line() const;

  // The columns, keys or arrays that say who each row is, under a heading such as "id" or "name".
  struct Names {
    std::string heading;
    std::vector<std::string> cells;
  };
  std::span<const Names> names() const;

  struct Storage;

 private:
  std::span<const float> values_;
  std::size_t dim_;
  std::string source_;
  std::shared_ptr<const Storage> storage_;
};

inline constexpr std::size_t kMaxIdBytes = 256;

// A new id may hold no invisible character, which would make it another's twin. One that is looked
// up may, since a gallery from version 0.1 may have such ids.
enum class IdUse { New, Lookup };

// An id as galleries store and compare it: in Unicode's form NFC, with plain spaces and none
// around it. Throws Error if it is empty, too long or not UTF-8, or holds a control character.
std::string canonical_id(std::string_view id, IdUse use = IdUse::New);

// What a reader sees of a stored id: the same for an id and its twins.
std::string visible_id(std::string_view id);

// Reads one id for each of the rows. Throws Error, naming the line, if it cannot, if the file can
// be read in two ways, or if it contradicts the rows' own names.
std::vector<std::string> load_ids(const std::filesystem::path& path, const Embeddings& rows,
                                  IdUse use = IdUse::New);
// The same for the person in each row. Of a table it takes the column "label" before "id".
std::vector<std::string> load_labels(const std::filesystem::path& path, const Embeddings& rows);

// For ids that come from elsewhere, which `whose` names: throws Error if the rows' own names
// differ.
void check_own_names(const Embeddings& rows, std::span<const std::string> ids,
                     std::string_view whose);

// An id or a file's name as a cell of CSV. One that a spreadsheet would run or rewrite gets a
// leading apostrophe, which load_ids takes off again in a .csv file. Control characters and
// invisible ones are spelled out, as \x1b or \u200b.
std::string csv_cell(std::string_view text);

}  // namespace faceveil
