// Files of ids and labels: a list, or a column of a table. One id in the wrong row lets one person
// pass as another, so a file that can be read in two ways is refused.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/base/headings.hpp"
#include "host/base/table.hpp"
#include "host/gallery/tables/header_likeness.hpp"
#include "host/gallery/tables/ids.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil {
namespace {

using host::excerpt;
using host::is_heading;

// How far down a list's heading is looked for.
constexpr std::size_t kHeadingDepth = 10;

// A spreadsheet may quote any line of a CSV file. In other files, quotation marks belong to the id
// unless a spreadsheet would have had to add them.
std::string unwrapped(std::string_view line, bool is_csv) {
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) return std::string(line);
  const std::string_view inner = line.substr(1, line.size() - 2);
  std::string text;
  for (std::size_t at = 0; at < inner.size(); ++at) {
    if (inner[at] == '"') {
      if (inner.substr(at, 2) != "\"\"") return std::string(line);
      ++at;
    }
    text += inner[at];
  }
  const bool needs_marks = text.find_first_of(",;\"") != std::string::npos;
  return std::string(is_csv || needs_marks ? host::trimmed(text) : line);
}

// "Ana,Ruiz", but not "Ruiz, Ana".
bool has_several_cells(std::string_view line) {
  const std::size_t mark = line.find_first_of(",;\t");
  return !line.starts_with('"') && mark != std::string_view::npos && line[mark + 1] != ' ';
}

// Of a heading in lower case.
bool is_part_of_a_name(std::string_view heading) {
  constexpr std::string_view kParts[] = {"first",  "last",     "given",     "family",  "nom",
                                         "prénom", "apellido", "apellidos", "cognome", "sobrenome"};
  return heading.find("name") != std::string_view::npos || is_heading(heading, kParts);
}

// "Employee ID" or "badgeID", but not "photo_id" or "valid".
bool is_a_persons_id(std::string_view heading) {
  const std::string lower = host::lower_case(heading);
  if (lower.size() < 3 || !lower.ends_with("id")) return false;
  for (const char* thing : {"photo", "image", "file", "face", "row"}) {
    if (lower.starts_with(thing)) return false;
  }
  const char before = heading[heading.size() - 3];
  return before == ' ' || before == '_' || before == '-' ||
         (before >= 'a' && heading[heading.size() - 2] == 'I');
}

class IdFile {
 public:
  IdFile(const std::filesystem::path& path, const Embeddings& rows, IdUse use)
      : source_(path.string()), rows_(rows), use_(use), is_csv_(host::is_table_name(path)) {}

  // `may_merge` is whether rows of one name are one person's, whatever else the table says of them.
  std::vector<std::string> read(std::string_view text, host::Headings headings, bool may_merge) {
    if (text.find('\0') != std::string_view::npos) {
      throw Error(source_ + " is not UTF-8 text; save it in that encoding, with one id a line");
    }
    std::optional<host::Table> table;
    if (is_csv_) table = host::Table::find(text, source_, headings);
    table ? read_column(*table, headings, may_merge) : read_list(text);

    // "Names", then "id": the first was a title.
    if (!cells_.empty() && heading_ != "id" && is_heading(cells_[0], host::kIdHeadings)) doubt();
    std::vector<std::string> ids;
    ids.reserve(cells_.size());
    for (const std::string& cell : cells_) ids.push_back(id_of(cell, ids.size()));
    if (!ids.empty() && is_heading(ids.back(), host::kTotalLabels)) {
      fail(ids.size() - 1, excerpt(ids.back()) + " is no person; delete that row");
    }
    if (ids.size() == rows_.rows()) return ids;
    throw Error(fmt::format(
        "{} names {} than the {} rows of {}, so {}; give one a line, under no header but 'id'",
        source_, ids.size() < rows_.rows() ? fmt::format("{}, fewer", ids.size()) : "more",
        rows_.rows(), rows_.source(),
        ids.size() < rows_.rows() ? fmt::format("row {} has no name", ids.size())
                                  : fmt::format("line {} has no row", lines_[rows_.rows()])));
  }

 private:
  // What follows could not make the count right, and is not worth its memory.
  bool has_too_many() const { return cells_.size() > rows_.rows() + kHeadingDepth; }

  void add(std::size_t line, std::string_view cell) {
    lines_.push_back(line);
    cells_.emplace_back(cell);
  }

  void read_column(host::Table& table, host::Headings headings, bool may_merge) {
    const host::Row& header = table.header();
    const std::size_t column = *table.likeliest_column(headings);
    heading_ = host::lower_case(header[column]);
    // An id is one person's. A name may be several people's, whom the other columns tell apart.
    const bool is_name = heading_.starts_with("name");
    may_merge = may_merge || heading_ == "id" || heading_ == "ids";
    std::vector<bool> tells_apart(header.cells.size());
    for (std::size_t place = 0; place < tells_apart.size(); ++place) {
      const std::string other = host::lower_case(header[place]);
      tells_apart[place] = place != column && (is_name || is_part_of_a_name(other)) &&
                           !is_heading(other, host::kFileHeadings) &&
                           !is_heading(other, host::kRowNumberHeadings) &&
                           !is_heading(other, host::kVectorHeadings) &&
                           (other.back() < '0' || other.back() > '9');  // f0, f1: an embedding
      if (is_name && tells_apart[place] &&
          (is_part_of_a_name(other) || (!may_merge && is_a_persons_id(header[place])))) {
        table.fail(header, fmt::format("which columns make the id: {}, {} or both? Put each "
                                       "person's whole id in one column, and call it 'id'",
                                       excerpt(header[column]), excerpt(header[place])));
      }
    }
    std::unordered_map<std::string, std::pair<std::size_t, std::string>> seen;
    while (const std::optional<host::Row> row = has_too_many() ? std::nullopt : table.next()) {
      add(row->line, (*row)[column]);
      if (may_merge) continue;
      std::string rest;
      for (std::size_t place = 0; place < row->cells.size(); ++place) {
        if (tells_apart[place] && !row->cells[place].empty()) {
          rest += fmt::format("{}:{}\n", place, row->cells[place]);
        }
      }
      const std::string id = id_of(cells_.back(), cells_.size() - 1);
      const auto& [line, first] = seen.try_emplace(id, row->line, rest).first->second;
      if (first == rest) continue;
      table.fail(*row, fmt::format("{} is on line {} too, with other details. If that is one "
                                   "person, call the column 'id'; if two, add a column 'id' that "
                                   "tells them apart",
                                   excerpt(id), line));
    }
  }

  void read_list(std::string_view text) {
    bool starts_as_table = false;
    for (host::RowReader rows(text, ','); !has_too_many();) {
      const std::optional<host::Row> row = rows.next_line();
      if (!row) break;
      std::string_view line = (*row)[0];
      if (is_csv_ && row->line == 1 && line.size() == 5 && line.starts_with("sep=")) continue;
      // Less the separators of a spreadsheet's empty columns.
      if (is_csv_) line = line.substr(0, line.find_last_not_of(",; \t") + 1);
      const std::string cell = unwrapped(line, is_csv_);
      if (cell.empty() || (!heading_.empty() && host::lower_case(cell) == heading_)) continue;
      if (cells_.empty()) starts_as_table = is_csv_ && has_several_cells(line);
      add(row->line, cell);
      // Below one title, or in a spreadsheet, a heading is never an id.
      if (cells_.size() <= (is_csv_ ? kHeadingDepth : 2)) take_heading(cells_.size());
    }
    // Further down it is one only if just the right number of lines follow.
    if (cells_.size() > rows_.rows()) take_heading(cells_.size() - rows_.rows());
    if (!heading_.empty() || cells_.empty()) return;

    // With no heading, one id too few would let a header pass for the first, and shift the rest.
    if (starts_as_table) {
      fail(0,
           "it has several columns, but no header; put a line on top that calls one of them 'id'");
    }
    // In a spreadsheet's column, a gap may be that missing id.
    const bool has_gap =
        is_csv_ && cells_.size() == rows_.rows() && lines_.back() - lines_.front() == cells_.size();
    if (has_gap) doubt(", and the empty row below a missing id");
    if (host::starts_like_a_header(cells_)) doubt();
  }

  // If that line is the list's heading, drops it and the titles above.
  void take_heading(std::size_t count) {
    if (!heading_.empty() || !is_heading(cells_[count - 1], host::kIdHeadings)) return;
    heading_ = host::lower_case(cells_[count - 1]);
    cells_.erase(cells_.begin(), cells_.begin() + count);
    lines_.erase(lines_.begin(), lines_.begin() + count);
  }

  std::string id_of(std::string_view cell, std::size_t row) const try {
    return canonical_id(is_csv_ ? host::unguarded(cell) : cell, use_);
  } catch (const Error& error) {
    fail(row, error.what());
  }

  [[noreturn]] void doubt(std::string_view more = "") const {
    throw Error(
        fmt::format("{}, line {}: {} may be a header and no id{}; start the file with the line "
                    "'id', and follow it with one id for each of the {} rows",
                    source_, lines_[0], excerpt(cells_[0]), more, rows_.rows()));
  }

  [[noreturn]] void fail(std::size_t row, std::string_view cause) const {
    throw Error(fmt::format("{}, row {} (line {}): {}", source_, row, lines_[row], cause));
  }

  std::string source_;
  const Embeddings& rows_;
  IdUse use_;
  bool is_csv_;
  std::string heading_;  // in lower case; empty if there is none
  std::vector<std::string> cells_;
  std::vector<std::size_t> lines_;  // of each cell
};

// The names in a JSON or .npz file of embeddings.
std::vector<std::string> names_beside_rows(const std::filesystem::path& path,
                                           const Embeddings& rows, IdUse use,
                                           host::Headings headings, bool may_merge) {
  const Embeddings file = path == rows.source() ? rows : Embeddings::load(path);
  for (const std::string_view heading : headings) {
    const auto column = std::ranges::find(
        file.names(), heading, [](const auto& names) { return host::lower_case(names.heading); });
    if (column == file.names().end() || file.rows() != rows.rows()) continue;
    std::vector<std::string> ids;
    std::unordered_set<std::string> seen;
    for (const std::string& cell : column->cells) try {
        ids.push_back(canonical_id(cell, use));
        if (may_merge || !heading.starts_with("name") || seen.insert(ids.back()).second) continue;
        throw Error("its name is another row's too. If that is one person, call the key 'id'");
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", file.where(&cell - column->cells.data()), error.what()));
      }
    return ids;
  }
  throw Error(
      fmt::format("{} does not give each of the {} rows an id, as text under a name such as 'id'",
                  path.string(), rows.rows()));
}

std::vector<std::string> read_ids(const std::filesystem::path& path, const Embeddings& rows,
                                  IdUse use, host::Headings headings, bool may_merge) {
  const std::string text = read_input(path);
  if (path.extension() == ".npz" || host::is_json(path, text))
    return names_beside_rows(path, rows, use, headings, may_merge);
  return IdFile(path, rows, use).read(text, headings, may_merge);
}

std::string own_name(std::string_view cell) try {
  return canonical_id(host::unguarded(cell), IdUse::Lookup);
} catch (const Error&) {
  return std::string(cell);
}

// The ids must be those of one column of names. A column that shares no name with them is about
// something else if it counts the rows, or if `may_differ`.
void check_names(const Embeddings& rows, std::span<const std::string> ids, std::string_view whose,
                 bool may_differ) {
  if (rows.names().empty()) return;
  const std::unordered_set<std::string_view> given(ids.begin(), ids.end());
  std::string complaint;
  for (const auto& [heading, cells] : rows.names()) {
    std::optional<std::size_t> differs;
    bool shares = false, counts = true;
    for (std::size_t row = 0; row < ids.size(); ++row) {
      const std::string name = own_name(cells[row]);
      if (!differs && !name.empty() && name != ids[row]) differs = row;
      shares = shares || given.contains(name);
      counts = counts && name == std::to_string(row + (cells[0] == "1" ? 1 : 0));
    }
    if (shares && !differs) return;
    if (!differs || !complaint.empty() || (!shares && (counts || may_differ))) continue;
    complaint = fmt::format(
        "{}: its {} is {}, but {} says {}; take the ids from this file, or delete that column",
        rows.where(*differs), heading, excerpt(cells[*differs]), whose, excerpt(ids[*differs]));
  }
  if (!complaint.empty()) throw Error(complaint);
}

}  // namespace

void check_own_names(const Embeddings& rows, std::span<const std::string> ids,
                     std::string_view whose) {
  check_names(rows, ids, whose, false);
}

std::vector<std::string> load_ids(const std::filesystem::path& path, const Embeddings& rows,
                                  IdUse use) {
  std::vector<std::string> ids = read_ids(path, rows, use, host::kIdHeadings, use == IdUse::Lookup);
  check_own_names(rows, ids, path.native());
  return ids;
}

std::vector<std::string> load_labels(const std::filesystem::path& path, const Embeddings& rows) {
  std::vector<std::string> labels = read_ids(path, rows, IdUse::New, host::kLabelHeadings, true);
  check_names(rows, labels, path.native(), true);  // they may name the photos
  return labels;
}

}  // namespace faceveil
