// Embeddings in JSON or JSON Lines, as scripts and vector databases export them.
#include <fmt/format.h>

#include <algorithm>

#include "faceveil/encoding.hpp"
#include "faceveil/error.hpp"
#include "host/base/headings.hpp"
#include "host/base/table.hpp"
#include "host/gallery/tables/json.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil::host {
namespace {

bool is_numbers(const JsonValue& value) {
  return value.is_array() && !value.empty() &&
         (value.back().is_number() || value.back().is_boolean());
}

// A database may have put it in a string.
bool is_vector(const JsonValue& value) {
  if (!value.is_string()) return is_numbers(value);
  const auto& text = value.get_ref<const std::string&>();
  return text.starts_with('[') && text.find_first_of("[{\"", 1) == std::string::npos;
}

// Whether there is a vector anywhere in it, boxes aside.
bool holds_vector(const JsonValue& value) {
  if (is_vector(value)) return true;
  if (!value.is_structured()) return false;
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (!(value.is_object() && is_about_a_box(member.key())) && holds_vector(*member)) return true;
  }
  return false;
}

// The keys under which an object holds vectors; if one is called so, only such.
std::vector<std::string> vector_keys(const JsonValue& object) {
  std::vector<std::string> all, named;
  for (const auto& [key, value] : object.items()) {
    if (is_heading(key, kVectorHeadings)) named.push_back(key);
    if (!is_about_a_box(key) && !is_heading(key, kIdHeadings) &&
        !is_heading(key, kRowNumberHeadings) && holds_vector(value))
      all.push_back(key);
  }
  return named.empty() ? all : named;
}

class JsonRows {
 public:
  explicit JsonRows(const std::string& source) : source_(source) {}

  Embeddings::Storage read(std::string_view text) {
    if (JsonValue::accept(text)) {
      add_all(parse_json(text, source_));
    } else {
      add_lines(text);
    }
    if (rows_ == 0) throw Error(source_ + " has no rows");
    std::erase_if(table_.names, [&](const auto& names) { return names.cells.size() != rows_; });
    return std::move(table_);
  }

 private:
  void add_lines(std::string_view text) {
    RowReader lines(text, ',');
    while (const std::optional<Row> line = lines.next_line()) {
      if (line->cells.empty()) continue;
      if (!JsonValue::accept(line->cells[0])) {
        if (rows_ == 0) parse_json(text, source_);  // which says where it fails
        fail(fmt::format("line {} is not valid JSON", line->line));
      }
      add_row(parse_json(line->cells[0], source_));
    }
  }

  void add_all(const JsonValue& all) {
    if (is_vector(all)) return add_vector(all);
    if (!all.is_object()) {
      for (const JsonValue& row : all) add_row(row);
      return;
    }
    if (all.contains("columns") && all.contains("data"))
      return add_split(all["columns"], all["data"]);
    const std::vector<std::string> keys = vector_keys(all);
    const bool has_id_column = std::ranges::any_of(kIdHeadings, [&](std::string_view heading) {
      const auto found = all.find(heading);
      return found != all.end() && found->is_structured();
    });
    if (keys.empty() || (keys.size() > 1 && has_id_column)) refuse_wide_table();
    const JsonValue& inner = all[keys.front()];
    const auto is_rival = [&](const JsonValue& other) {
      return &other != &inner && is_numbers(other) && other.size() == inner.size();
    };
    if (keys.size() > 1 || (is_vector(inner) && std::any_of(all.begin(), all.end(), is_rival)))
      return add_by_id(all);
    if (is_vector(inner) && all.size() > 1) return add_row(all);
    if (has_id_column) return add_columns(all, inner);
    if (is_vector(inner) && !is_heading(keys.front(), kVectorHeadings)) return add_by_id(all);
    add_all(inner);  // an envelope, as an API answers in
  }

  // Each person's vector, or vectors, under their id. pandas has the numbers of rows there.
  void add_by_id(const JsonValue& all) {
    for (const auto& [id, value] : all.items()) {
      const bool several = value.is_array() && !value.empty() && !is_numbers(value);
      for (const JsonValue& row : several ? value : JsonValue::array({value})) {
        if (!row.is_object() || !row.contains("id")) add_name("id", id);
        add_row(row);
      }
    }
  }

  void add_columns(const JsonValue& all, const JsonValue& vectors) {
    for (const JsonValue& row : vectors) add_row(row);
    for (const auto& [heading, cells] : all.items()) {
      if (!is_heading(heading, kIdHeadings) || !cells.is_structured()) continue;
      if (cells.size() != rows_) {
        throw Error(fmt::format("{} has {} rows, but {} under {}", source_, rows_, cells.size(),
                                excerpt(heading)));
      }
      auto vector = vectors.begin();
      for (auto cell = cells.begin(); cell != cells.end(); ++cell, ++vector) {
        if (cells.is_object() && vectors.is_object() && cell.key() != vector.key()) {
          throw Error(source_ + " has its columns' rows in different orders");
        }
        add_name(heading, *cell);
      }
    }
  }

  void add_split(const JsonValue& headings, const JsonValue& rows) {
    for (const JsonValue& row : rows) {
      if (!row.is_array() || !headings.is_array() || row.size() != headings.size())
        fail("it does not have a cell for each column");
      if (is_numbers(row)) refuse_wide_table();
      JsonValue record = JsonValue::object();
      for (std::size_t place = 0; place < row.size(); ++place)
        record[text_of(headings[place])] = row[place];
      add_row(record);
    }
  }

  // A vector; a record with one; or a list with one of either, as a batch of one or a table's row.
  void add_row(const JsonValue& row) {
    if (is_vector(row) || !row.is_structured()) return add_vector(row);
    if (row.is_array()) {
      if (std::count_if(row.begin(), row.end(), holds_vector) != 1)
        fail("it must have one vector, for one face");
      return add_row(*std::find_if(row.begin(), row.end(), holds_vector));
    }
    const std::vector<std::string> keys = vector_keys(row);
    if (keys.empty() && row.size() > kMostBoxValues) refuse_wide_table();
    if (keys.size() != 1) fail("it must have one vector, under a key such as 'embedding'");
    for (const auto& [heading, cell] : row.items()) {
      if (is_heading(heading, kIdHeadings)) add_name(heading, cell);
    }
    add_row(row[keys.front()]);
  }

  static std::string text_of(const JsonValue& cell) {
    if (cell.is_null()) return {};
    return cell.is_string() ? cell.get<std::string>() : cell.dump();
  }

  void add_name(const std::string& heading, const JsonValue& cell) {
    if (cell.is_structured()) return;
    auto column = std::ranges::find(table_.names, heading, &Embeddings::Names::heading);
    if (column == table_.names.end()) column = table_.names.insert(column, {heading, {}});
    column->cells.push_back(text_of(cell));
  }

  void add_vector(const JsonValue& values) {
    if (values.is_string() && is_vector(values))
      return add_vector(JsonValue::parse(text_of(values), nullptr, false));
    if (!values.is_array() || values.empty()) fail("it is no list of numbers");
    if (values.size() > kMaxDim) fail(fmt::format("it has more than {} values", kMaxDim));
    if (rows_ == 0) table_.dim = values.size();
    if (values.size() != table_.dim) {
      fail(fmt::format("it has {} values, but the first has {}", values.size(), table_.dim));
    }
    for (std::size_t index = 0; const JsonValue& value : values) {
      if (!value.is_number() && !value.is_boolean())
        fail(fmt::format("value {} is not a number", index));
      table_.values.push_back(value.is_boolean() ? static_cast<float>(value.get<bool>())
                                                 : narrowed(value.get<double>()));
      ++index;
    }
    ++rows_;
  }

  // Nothing would tell its rows from its columns.
  [[noreturn]] void refuse_wide_table() const {
    throw Error(source_ +
                " has no list of numbers for each face, under a key such as 'embedding'; save a "
                "table with a column for each value as CSV");
  }
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}, row {}: {}", source_, rows_, cause));
  }

  const std::string& source_;
  Embeddings::Storage table_;
  std::size_t rows_ = 0;
};

}  // namespace

Embeddings::Storage read_json(std::string_view text, const std::string& source) {
  return JsonRows(source).read(text);
}

}  // namespace faceveil::host
