#include "host/gallery/tables/json.hpp"

#include <fmt/format.h>

#include <set>

#include "faceveil/error.hpp"
#include "faceveil/printable.hpp"
#include "host/base/csv.hpp"

namespace faceveil::host {
namespace {

constexpr std::size_t kMaxJsonDepth = 16;

// The library's own keeps the last of a repeated key, which would hide a row, and takes quadratic
// time over an object with a key for each person.
class JsonBuilder : public JsonValue::json_sax_t {
 public:
  explicit JsonBuilder(const std::string& source) : source_(source), open_(1, JsonValue::array()) {}

  JsonValue value() && { return std::move(open_.front().front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_array(std::size_t /*size*/) override { return enter(JsonValue::array()); }
  bool end_array() override { return leave(); }

  bool start_object(std::size_t /*size*/) override {
    keys_.emplace_back();
    return enter(JsonValue::object());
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
                   const JsonValue::exception& error) override {
    const std::string_view cause = error.what();
    throw Error(fmt::format("{} is not valid JSON: {}", source_,
                            printable(cause.substr(cause.find(' ') + 1, 160))));
  }

 private:
  JsonValue::object_t& members() { return open_.back().get_ref<JsonValue::object_t&>(); }

  bool add(JsonValue value) {
    if (open_.back().is_array()) {
      open_.back().push_back(std::move(value));
    } else {
      members().back().second = std::move(value);
    }
    return true;
  }
  bool enter(JsonValue value) {
    if (open_.size() > kMaxJsonDepth) throw Error(source_ + " is nested too deeply");
    open_.push_back(std::move(value));
    return true;
  }
  bool leave() {
    JsonValue done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }

  const std::string& source_;
  std::vector<JsonValue> open_;
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

JsonValue parse_json(std::string_view text, const std::string& source) {
  JsonBuilder builder(source);
  JsonValue::sax_parse(text, &builder);
  return std::move(builder).value();
}

}  // namespace faceveil::host
