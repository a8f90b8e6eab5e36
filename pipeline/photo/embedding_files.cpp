#include "faceveil/embedding_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <ostream>
#include <utility>

#include "faceveil/error.hpp"
#include "host/base/csv.hpp"
#include "pipeline/io/output_file.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& path, std::string_view extension) {
  return host::lower_case(path.extension().string()) == extension;
}

// Version 1.0, in which the values start at a multiple of 64 bytes.
void write_npy(std::ostream& file, const Embeddings& rows) {
  constexpr std::string_view kStart("\x93NUMPY\1\0\x76\0", 10);  // 0x76 bytes of header follow
  file << kStart
       << fmt::format(
              "{:<{}}\n",
              fmt::format("{{'descr': '{}f4', 'fortran_order': False, 'shape': ({}, {}), }}",
                          std::endian::native == std::endian::little ? '<' : '>', rows.rows(),
                          rows.dim()),
              0x76 - 1);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    file.write(reinterpret_cast<const char*>(rows.row(row).data()), rows.row(row).size_bytes());
  }
}

void write_csv(std::ostream& file, const Embeddings& rows) {
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    file << fmt::format("{}\n", fmt::join(rows.row(row), ","));
  }
}

}  // namespace

EmbeddingFiles::EmbeddingFiles(fs::path table, bool overwrite, std::vector<fs::path> inputs)
    : table_(std::move(table)), overwrite_(overwrite), inputs_(std::move(inputs)) {
  if (!has_extension(table_, ".npy") && !has_extension(table_, ".csv")) {
    throw UsageError(display_name(table_) + ": end the name of the embeddings in .npy or .csv");
  }
  for (const fs::path& path : {table_, ids_path()}) {
    const OutputFile trial({path, overwrite_}, inputs_);
  }
}

fs::path EmbeddingFiles::ids_path() const { return fs::path(table_).replace_extension(".ids.csv"); }

void EmbeddingFiles::write(const Embeddings& rows, std::string_view ids_csv) const {
  OutputFile table({table_, overwrite_}, inputs_, {.is_private = true});
  OutputFile ids({ids_path(), overwrite_}, inputs_, {.naming = Naming::Early});
  table.fill([&](std::ostream& file) {
    (has_extension(table_, ".npy") ? write_npy : write_csv)(file, rows);
  });
  ids.fill([&](std::ostream& file) { file << ids_csv; });
  ids.publish();
  table.commit();
  ids.commit();
}

}  // namespace faceveil
