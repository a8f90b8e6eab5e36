#include "faceveil/printable.hpp"

#include <fmt/format.h>

namespace faceveil {

std::string printable(std::string_view text) {
  // A string literal, less what it escapes only to be one: quotation marks and backslashes.
  const std::string literal = fmt::format("{:?}", text);
  std::string shown;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] == '\\' && (literal[at + 1] == '\\' || literal[at + 1] == '"')) ++at;
    shown += literal[at];
  }
  return shown;
}

}  // namespace faceveil
