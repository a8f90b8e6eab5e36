#include "host/service/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <charconv>

#include "faceveil/error.hpp"

namespace faceveil::service {

Address::Address(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + (colon + 1), end, port);
  if (colon == std::string::npos || parsed.ec != std::errc() || parsed.ptr != end || host.empty() ||
      host.find_first_of(bracketed ? "/?# " : ":/?# ") != std::string::npos) {
    throw UsageError(
        fmt::format("'{}' is not an address; write HOST:PORT, as in 127.0.0.1:7450", text));
  }
}

bool Address::is_numeric() const {
  in6_addr parsed{};
  return host.starts_with('[')
             ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed) == 1
             : inet_pton(AF_INET, host.c_str(), &parsed) == 1;
}

}  // namespace faceveil::service
