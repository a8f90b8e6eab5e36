// The programs' results under --json.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace faceveil::cli {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& value) {
  // In ASCII, which cannot steer a terminal. A file's name need not be UTF-8.
  fmt::print("{}\n", value.dump(-1, ' ', true, Json::error_handler_t::replace));
}

}  // namespace faceveil::cli
