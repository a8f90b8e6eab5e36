// The programs' results under --json.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace faceveil::cli {

using Json = nlohmann::ordered_json;

// In ASCII, which cannot steer a terminal. A file's name need not be UTF-8.
inline std::string json_text(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

inline void print_json(const Json& value) { fmt::print("{}\n", json_text(value)); }

}  // namespace faceveil::cli
