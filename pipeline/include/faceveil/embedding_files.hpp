// Saves the embeddings of photos: a table, and beside it a CSV file of ids and file names.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "faceveil/embeddings.hpp"

namespace faceveil {

class EmbeddingFiles {
 public:
  // Throws at once if the table's name ends in neither .npy nor .csv, or if either file may not be
  // written; one of `inputs` never may.
  EmbeddingFiles(std::filesystem::path table, bool overwrite,
                 std::vector<std::filesystem::path> inputs);

  // "faces.ids.csv" for "faces.npy".
  std::filesystem::path ids_path() const;

  // Writes both files or neither. `ids_csv` is the whole text of the second.
  void write(const Embeddings& rows, std::string_view ids_csv) const;

 private:
  std::filesystem::path table_;
  bool overwrite_;
  std::vector<std::filesystem::path> inputs_;
};

}  // namespace faceveil
