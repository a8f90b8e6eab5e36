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
#include "host/base/table.hpp"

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

inline constexpr std::size_t kMostBoxValues = 16;  // with a score and five landmarks

// Whether the numbers under that heading say where a face is, and not whose.
inline bool is_about_a_box(std::string_view heading) {
  constexpr std::string_view kWords[] = {"box",          "boxes",     "bbox",        "bboxes",
                                         "bounding_box", "rect",      "landmark",    "landmarks",
                                         "kps",          "keypoints", "facial_area", "location"};
  return is_heading(heading, kWords);
}

// By its name, or its first bytes.
bool is_json(const std::filesystem::path& path, std::string_view text);

// A value beyond the range of a float becomes infinite, which encoding then refuses by its row.
inline float narrowed(double value) {
  if (std::abs(value) > std::numeric_limits<float>::max()) value *= HUGE_VAL;
  return static_cast<float>(value);
}

// For these three, `file` stands after the magic.
Embeddings::Storage read_npy(std::istream& file, const std::string& source);
struct NpyOutline {
  bool is_table = false;      // of numbers, in rows that are longer than a face's box
  bool may_be_names = false;  // text, or whole numbers
};
NpyOutline outline_of_npy(std::istream& file, const std::string& source);
// Throws Error unless it has so many.
std::vector<std::string> read_npy_names(std::istream& file, const std::string& source,
                                        std::size_t rows);

Embeddings::Storage read_npz(std::string_view bytes, const std::string& source);
Embeddings::Storage read_json(std::string_view text, const std::string& source);
// Nothing if no cell holds a vector.
std::optional<Embeddings::Storage> read_vector_cells(std::string_view text,
                                                     const std::string& source);
// With a value in each cell.
Embeddings::Storage read_csv(std::string_view text, const std::string& source);

}  // namespace host
}  // namespace faceveil
