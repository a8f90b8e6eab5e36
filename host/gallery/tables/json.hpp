// JSON from users' files, with its keys in their order.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace faceveil::host {

using JsonValue = nlohmann::ordered_json;

// Throws Error, naming `source`, for invalid JSON, a repeated key, or deep nesting.
JsonValue parse_json(std::string_view text, const std::string& source);

}  // namespace faceveil::host
