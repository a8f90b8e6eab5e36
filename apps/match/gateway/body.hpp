// The JSON that the gateway takes, as openapi.json describes it.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "apps/common/json.hpp"
#include "faceveil/error.hpp"

namespace faceveil::match {

// A call that ends with that status. `reason` is for programs, and the message for people.
class Rejection : public Error {
 public:
  Rejection(int code, const char* word, const std::string& message)
      : Error(message), status(code), reason(word) {}

  int status;
  const char* reason;
};

struct Body {
  // It has a face, and may have the `fields`; an id among them is required. Throws Rejection.
  static Body parse(const std::string& text, std::size_t dim,
                    std::initializer_list<std::string_view> fields);

  std::vector<float> embedding;                    // empty if there is a photo
  std::optional<std::vector<std::uint8_t>> photo;  // its file
  std::string id;
  std::size_t top = 1;
  bool unique = false;
};

}  // namespace faceveil::match
