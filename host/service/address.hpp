// HOST:PORT, where an IPv6 address stands in brackets.
#pragma once

#include <cstdint>
#include <string>

namespace faceveil::service {

struct Address {
  // Throws UsageError for another form.
  explicit Address(const std::string& text);

  bool is_numeric() const;

  std::string host;  // with its brackets
  std::uint16_t port = 0;
};

}  // namespace faceveil::service
