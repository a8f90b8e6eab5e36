// The file formats from which Embeddings are loaded.
#pragma once

#include <cmath>
#include <cstddef>
#include <istream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/embeddings.hpp"

namespace faceveil {

struct Embeddings::Storage {
  std::vector<float> values;
  std::size_t dim = 0;
  std::vector<std::size_t> lines;  // of each row, if the file is text
  std::optional<std::size_t> first_empty_line;
  std::vector<Names> names;
};

namespace host {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// A value beyond the range of a float becomes infinite, which encoding then refuses by its row.
inline float narrowed(double value) {
  if (std::abs(value) > std::numeric_limits<float>::max()) value *= HUGE_VAL;
  return static_cast<float>(value);
}

// `file` stands after the magic.
Embeddings::Storage read_npy(std::istream& file, const std::string& source);
Embeddings::Storage read_csv(std::string_view text, const std::string& source);

}  // namespace host
}  // namespace faceveil
