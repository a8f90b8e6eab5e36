// Fuzzes the readers of embeddings, ids and pairs. The first byte of an input picks its Table.
#include <string>

#include "faceveil/embeddings.hpp"
#include "faceveil/evaluation.hpp"
#include "tests/fuzz/as_file.hpp"

namespace faceveil::fuzz {
namespace {

enum Table : std::uint8_t { kEmbeddings, kIdList, kIdTable, kPairs, kTables };

constexpr std::size_t kRows = 3;

std::string npy(std::string_view type, std::string_view order, std::size_t value_bytes) {
  const std::string header = "{'descr': '" + std::string(type) +
                             "', 'fortran_order': " + std::string(order) + ", 'shape': (3, 2), }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(6 * value_bytes, '\1');
}

void check_embeddings(const std::filesystem::path& path) {
  const Embeddings rows = Embeddings::load(path);
  for (const Embeddings::Names& names : rows.names()) {
    require(names.cells.size() == rows.rows(), "each row has its name");
  }
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    require(rows.row(row).size() == rows.dim() && !rows.where(row).empty(), "every row is whole");
  }
}

}  // namespace

std::vector<Input> seeds() {
  return {input_of(kEmbeddings, npy("<f4", "False", 4)),
          input_of(kEmbeddings, npy(">f8", "True", 8)),
          input_of(kEmbeddings, npy("<f2", "False", 2)),
          input_of(kEmbeddings, npy("|u1", "False", 1)),
          input_of(kEmbeddings, "0.5 -1e-3\n1 2\n"),
          input_of(kEmbeddings, "Staff\r\nname;f0;f1\r\n\"Ruiz; Ana\";0,5;-1\r\n\r\nBo;1;2\r\n"),
          input_of(kEmbeddings, "id,embedding\nAna,\"[0.5, -1]\"\nBo,[1,2]\n"),
          input_of(kEmbeddings, R"({"data": [{"id": "Ana", "embedding": [0.5, -1]}]})"),
          input_of(kEmbeddings, R"({"ids": [7, 8], "vectors": [[1, 2], "[3, 4]"]})"),
          input_of(kEmbeddings, R"({"Ana": [[1, 2], [3, 4]], "Bo": [5, 6]})"),
          input_of(kIdList, "id\nJosé\n\"Ruiz, Ana\"\nعلی\u200Cرضا\n"),
          input_of(kIdTable, "Staff,\ndept,Name\nIT,'007\nHR,\"the \"\"Ace\"\"\"\nHR,Bo\n"),
          input_of(kPairs, "a,b,same\n0,1,1\n2,0,0\n")};
}

bool run(std::span<const std::uint8_t> input) {
  static const std::vector<float> values(kRows);
  const Embeddings rows(values, 1);
  const int table = take_byte(input) % kTables;
  if (table == kEmbeddings) return accepts_file("rows", input, check_embeddings);
  if (table == kPairs) {
    return accepts_file("pairs.csv", input, [&](const std::filesystem::path& path) {
      for (const Pair& pair : load_pairs(path, rows)) {
        require(pair.a < kRows && pair.b < kRows, "a pair names rows that exist");
      }
    });
  }
  return accepts_file(table == kIdList ? "ids.txt" : "ids.csv", input,
                      [&](const std::filesystem::path& path) {
                        const std::vector<std::string> ids = load_ids(path, rows);
                        require(ids.size() == kRows, "each row gets one id");
                        for (const std::string& id : ids) {
                          require(id == visible_id(id), "a new id is all that it looks like");
                        }
                      });
}

}  // namespace faceveil::fuzz
