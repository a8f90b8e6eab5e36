// Embeddings in JSON or JSON Lines, as scripts and vector databases export them.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "faceveil/encoding.hpp"
#include "faceveil/error.hpp"
#include "faceveil/printable.hpp"
#include "host/base/headings.hpp"
#include "host/base/table.hpp"
#include "host/gallery/tables/readers.hpp"

namespace faceveil::host {
namespace {

// In the file's order, which is that of the rows.
using Value = nlohmann::ordered_json;

constexpr std::size_t kMaxJsonDepth = 16;

bool is_vector(const Value& value) {
  return value.is_array() && !value.empty() && (value[0].is_number() || value[0].is_boolean());
}

// A vector that a database has put in a string, or a model's batch of one.
Value unwrapped_vector(const Value& value) {
  if (value.is_string() &&
      value.get_ref<const std::string&>().find_first_of("[{", 1) == std::string::npos) {
    return Value::parse(value.get_ref<const std::string&>(), nullptr, false);
  }
  return value.is_array() && value.size() == 1 && is_vector(value[0]) ? value[0] : value;
}

// The library's own keeps the last of a repeated key, which would hide a row, and takes quadratic
// time over an object with a key for each person. It throws Error.
class JsonBuilder : public Value::json_sax_t {
 public:
  explicit JsonBuilder(const std::string& source) : source_(source), open_(1, Value::array()) {}

  Value value() && { return std::move(open_.front().front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(std::size_t /*size*/) override { return enter(Value::array()); }
  bool end_array() override { return leave(); }

  bool start_object(std::size_t /*size*/) override {
    keys_.emplace_back();
    return enter(Value::object());
  }
  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) {
      throw Error(fmt::format("{} has the key {} twice", source_, excerpt(name)));
    }
    members().emplace_back(name, nullptr);
    return true;
  }
  bool end_object() override {
    keys_.pop_back();
    return leave();
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Value::exception& error) override {
    const std::string_view cause = error.what();
    throw Error(fmt::format("{} is not valid JSON: {}", source_,
                            printable(cause.substr(cause.find(' ') + 1, 160))));
  }

 private:
  Value::object_t& members() { return open_.back().get_ref<Value::object_t&>(); }

  bool add(Value value) {
    if (open_.back().is_array()) {
      open_.back().push_back(std::move(value));
    } else {
      members().back().second = std::move(value);
    }
    return true;
  }
  bool enter(Value value) {
    if (open_.size() > kMaxJsonDepth) throw Error(source_ + " is nested too deeply");
    open_.push_back(std::move(value));
    return true;
  }
  bool leave() {
    Value done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }

  const std::string& source_;
  std::vector<Value> open_;
  std::vector<std::set<std::string>> keys_;
};

class JsonRows {
 public:
  explicit JsonRows(const std::string& source) : source_(source) {}

  Embeddings::Storage read(std::string_view text) {
    if (Value::accept(text)) {
      add_all(parse(text));
    } else {
      add_lines(text);
    }
    if (rows_ == 0) throw Error(source_ + " has no rows");
    std::erase_if(table_.names, [&](const auto& names) { return names.cells.size() != rows_; });
    return std::move(table_);
  }

 private:
  Value parse(std::string_view text) const {
    JsonBuilder builder(source_);
    Value::sax_parse(text, &builder);
    return std::move(builder).value();
  }

  void add_lines(std::string_view text) {
    RowReader lines(text, ',');
    for (bool first = true; const std::optional<Row> line = lines.next_line();) {
      if (line->cells.empty()) continue;
      if (!Value::accept(line->cells[0])) {
        if (first) parse(text);  // which says where it fails
        fail(fmt::format("line {} is not valid JSON", line->line));
      }
      first = false;
      add_row(parse(line->cells[0]));
    }
  }

  void add_all(const Value& all) {
    if (!all.is_object()) {
      if (is_vector(all)) return add_vector(all);
      for (const Value& row : all) add_row(row);
      return;
    }
    if (const Value* values = member(all, kVectorHeadings, true); values != nullptr) {
      if (is_vector(unwrapped_vector(*values)) &&
          !(values->is_array() && values->front().is_array()))
        return add_row(all);
      for (const Value& row : *values) add_row(row);
      return add_columns(all);
    }
    // pandas keeps each column under the numbers of its rows.
    const auto is_column = [&](const Value& value) {
      return value.is_object() && value.size() == all.front().size();
    };
    if (const Value* values = member(all, kVectorHeadings, false);
        values != nullptr && all.size() > 1 && std::all_of(all.begin(), all.end(), is_column)) {
      for (const auto& [number, row] : values->items()) add_row(row);
      return add_columns(all);
    }
    // A list of records in an envelope, as an API answers.
    const auto is_records = [](const Value& value) {
      return value.is_array() && !value.empty() && value[0].is_object();
    };
    if (std::count_if(all.begin(), all.end(), is_records) == 1) {
      return add_all(*std::find_if(all.begin(), all.end(), is_records));
    }
    if (const Value* inner = all.size() == 1 ? &all.front() : nullptr;
        inner != nullptr && inner->is_object() &&
        member(*inner, kVectorHeadings, true) == nullptr) {
      return add_all(*inner);
    }
    // Each person's vector, or vectors, under their id.
    for (const auto& [id, value] : all.items()) {
      const bool several = value.is_array() && !value.empty() && !is_vector(value);
      for (const Value& row : several ? value : Value::array({value})) {
        add_name("id", id);
        add_row(row, false);
      }
    }
  }

  void add_columns(const Value& all) {
    for (const auto& [heading, cells] : all.items()) {
      if (!is_heading(heading, kIdHeadings) || !cells.is_structured()) continue;
      if (cells.size() != rows_) {
        throw Error(fmt::format("{} has {} rows, but {} under {}", source_, rows_, cells.size(),
                                excerpt(heading)));
      }
      for (const Value& cell : cells) add_name(heading, cell);
    }
  }

  // The one that has such a key and, if asked, is no record or list of them.
  const Value* member(const Value& record, Headings headings, bool only_values) const {
    const Value* found = nullptr;
    for (const auto& [key, value] : record.items()) {
      const bool has_records =
          value.is_object() || (value.is_array() && !value.empty() && value[0].is_object());
      if (!is_heading(key, headings) || (only_values && has_records)) continue;
      if (found != nullptr) fail("it has two vectors; keep one, and call it 'embedding'");
      found = &value;
    }
    return found;
  }

  void add_row(const Value& row, bool with_names = true) {
    if (!row.is_object()) return add_vector(unwrapped_vector(row));
    const Value* values = member(row, kVectorHeadings, false);
    if (values == nullptr && std::count_if(row.begin(), row.end(), is_vector) == 1) {
      values = &*std::find_if(row.begin(), row.end(), is_vector);
    }
    if (values == nullptr) fail("it has no vector under a key such as 'embedding'");
    for (const auto& [heading, cell] : row.items()) {
      if (with_names && is_heading(heading, kIdHeadings)) add_name(heading, cell);
    }
    add_vector(unwrapped_vector(*values));
  }

  void add_name(const std::string& heading, const Value& cell) {
    if (cell.is_structured()) return;
    auto column = std::ranges::find(table_.names, heading, &Embeddings::Names::heading);
    if (column == table_.names.end()) column = table_.names.insert(column, {heading, {}});
    if (cell.is_null()) {
      column->cells.emplace_back();
    } else {
      column->cells.push_back(cell.is_string() ? cell.get<std::string>() : cell.dump());
    }
  }

  void add_vector(const Value& values) {
    if (!values.is_array() || values.empty()) fail("it is no list of numbers");
    if (values.size() > kMaxDim) fail(fmt::format("it has more than {} values", kMaxDim));
    if (rows_ == 0) table_.dim = values.size();
    if (values.size() != table_.dim) {
      fail(fmt::format("it has {} values, but the first has {}", values.size(), table_.dim));
    }
    for (std::size_t index = 0; const Value& value : values) {
      if (!value.is_number() && !value.is_boolean())
        fail(fmt::format("value {} is not a number", index));
      table_.values.push_back(value.is_boolean() ? (value.get<bool>() ? 1 : 0)
                                                 : narrowed(value.get<double>()));
      ++index;
    }
    ++rows_;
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
