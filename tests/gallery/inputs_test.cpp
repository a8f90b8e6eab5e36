#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "faceveil/error.hpp"
#include "faceveil/evaluation.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/gallery/saved_files.hpp"

namespace faceveil::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using Floats = std::vector<float>;

class Inputs : public SavedFiles {
 protected:
  Floats values(const std::string& name, std::string_view contents, std::size_t dim) const {
    const Embeddings rows = Embeddings::load(saved(name, contents));
    EXPECT_EQ(rows.dim(), dim);
    return {rows.row(0).data(), rows.row(0).data() + rows.rows() * rows.dim()};
  }

  std::vector<Pair> pairs(std::string_view contents) const {
    return load_pairs(saved("pairs.csv", contents), Embeddings(Floats(20), 1, "faces"));
  }
};

std::string npy(std::string_view type, std::string_view shape, std::string_view data,
                bool by_columns = false, char version = 1) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                  by_columns ? "True" : "False", shape);
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + std::string(data);
}

template <class T>
std::string memory(std::initializer_list<T> values, bool big_endian = false) {
  std::string bytes;
  for (const T& value : values) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    if (big_endian) std::reverse(bytes.end() - sizeof value, bytes.end());
  }
  return bytes;
}

TEST_F(Inputs, NpyOfEveryTypeOrderAndShape) {
  const Floats want = {1, -2, 0.5, 3, 0, -0.25};
  const std::string f4 = memory<float>({1, -2, 0.5, 3, 0, -0.25});
  for (const std::string& file :
       {npy("<f4", "2, 3", f4), npy("<f4", "2, 1, 3", f4), npy("<f4", "2L, 3L", f4, false, 2),
        npy("<f4", "2, 3", memory<float>({1, 3, -2, 0, 0.5, -0.25}), true),
        npy(">f8", "2, 3", memory<double>({1, -2, 0.5, 3, 0, -0.25}, true), false, 3),
        npy("<f2", "2, 3", memory<std::uint16_t>({0x3C00, 0xC000, 0x3800, 0x4200, 0, 0xB400})),
        npy(">f2", "2, 3", memory<std::uint16_t>({0x3C00, 0x4200, 0xC000, 0, 0x3800, 0xB400}, true),
            true)}) {
    EXPECT_EQ(values("a.npy", file, 3), want) << file.substr(10, 60);
  }
  EXPECT_EQ(values("no extension", npy("<f4", "6,", f4), 6), want);
  EXPECT_THAT(values("a.npy", npy("|b1", "3,", "\1\0\1"s), 3), ElementsAre(1, 0, 1));
  EXPECT_THAT(values("a.npy", npy("|i1", "2,", "\xFF\1"), 2), ElementsAre(-1, 1));
  EXPECT_THAT(values("a.npy", npy(">i8", "2,", memory<std::int64_t>({-7, 1}, true)), 2),
              ElementsAre(-7, 1));
  EXPECT_THAT(
      values("a.npy", npy("<f2", "4,", memory<std::uint16_t>({1, 0x7BFF, 0xFC00, 0x7E00})), 4),
      ElementsAre(std::ldexp(1.0F, -24), 65504, -INFINITY, testing::IsNan()));
}

TEST_F(Inputs, FaultsOfNpyAreNamed) {
  const std::string f4(24, '\1');
  for (const auto& [file, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {npy("<f4", "3, 3", f4), "cut short in row 2"},
           {npy("<f4", "4000000000, 512", f4), "cut short in row 0"},
           {npy("<f4", "1, 3", f4), "more follows its 1 rows"},
           {npy("<f4", "0, 3", ""), "no rows"},
           {npy("<f4", "2, 2, 2", f4), "its shape is (2, 2, 2)"},
           {npy("<f4", "", f4), "its shape is ()"},
           {npy("<f4", "2, 99999999999", f4), "the limit is"},
           {npy("<f4", "-2, 3", f4), "header is damaged"},
           {npy("|O", "2, 3", f4), "astype"},
           {npy("<c8", "3,", f4), "astype"},
           {npy("<f4", "2, 3", f4, false, 4), "version, 4,"},
           {"PK\3\4", "zip archive"},
           {"1,2\n", "is not a .npy file"}}) {
    EXPECT_THAT([&] { Embeddings::load(saved("a.npy", file)); }, Says<Error>(message));
  }
  const std::string whole = npy("<f4", "2, 3", f4);
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(Embeddings::load(saved("a.npy", whole.substr(0, length))), Error) << length;
  }
}

TEST_F(Inputs, CsvAsPeopleSaveIt) {
  for (const char* text :
       {"0.5,-1,2.25\n3,0.125,-4\n", "\uFEFF0.5, -1, 2.25\r\n\r\n3, 0.125, -4",
        "0,5;-1;2,25;;\r;;;;\r3;0,125;\u22124;;\r", "\"0,5\",-1,\"2,25\"\n+3,\"0,125\",-4\n",
        "0.5\t-1\t2.25\n3\t0.125\t-4\n",
        "# made by savetxt\n5.0e-01  -1.0e+00 2.25e+00\n 3 1.25E-01 -4\n",
        "sep=;\nFaces of 2024\n\nx;y;z\n0.5;-1;2.25\nx;y;z\n3;0.125;-4\n",
        "0,1,2\n0.5,-1,2.25\n3,0.125,-4\n", ",0,1,2\n0,0.5,-1,2.25\n1,3,0.125,-4\n",
        "x,y,z,Name\n0.5,-1,2.25,\"Ruiz, Ana\"\n3,0.125,-4,7\n",
        "f2,f0,f1,Remarks\n2.25,0.5,-1,\n-4,3,0.125,blurred\n"}) {
    EXPECT_THAT(values("a.csv", text, 3), ElementsAre(0.5, -1, 2.25, 3, 0.125, -4)) << text;
  }
  EXPECT_THAT(values("a.csv", "True,FALSE\n1,0\n", 2), ElementsAre(1, 0, 1, 0));
  EXPECT_THAT(values("a.csv", "1,2,3\n", 3), ElementsAre(1, 2, 3));
}

TEST_F(Inputs, FaultsOfCsvNameTheRow) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"a,b,c\n1,2,4\n\n4,5\n", "row 1 (line 4): its width is 2, but the table's is 3"},
           {"1,2,4\n4,,6\n", "row 1 (line 2): value 1 is \"\""},
           {"#N/A,2,4\n4,5,6\n", "row 0 (line 1): value 0 is \"#N/A\""},
           {"x,?,4\n4,5,6\n", "row 0 (line 1): value 0 is \"x\""},
           {"#N/A,#N/A,#N/A\n4,5,6\n", "row 0 (line 1): value 0 is \"#N/A\""},
           {"a,b,c\n,,\nnull,null,null\n4,5,6\n", "row 0 (line 3): value 0 is \"null\""},
           {"7\n4,5,6\n", "row 0 (line 1): its width is 1"},
           {"0.5;1;2\n1,234;5;6\n", "row 1 (line 2): value 0 is \"1,234\", but the decimal mark"},
           {"1,2,4\n4,\"5,6\n", "never closed"},
           {"0,0.5,7\n1,0.25,7\n2,0.5,7\n3,0.5,7\n", "its first column counts the rows"},
           {"0.5,0.1,0.2,0.3,1042\n0.4,0.3,0.1,0.2,17\n0.1,0.9,0.4,0.4,88\n0.6,0.7,0.5,0.8,9\n",
            "its last column holds whole numbers"},
           {"id,f0,f1\nAna,n/a,?\nBo,5,6\n", "row 0 (line 2): value 0 is \"n/a\""},
           {"id,x,y,note\n7,1,2,\n8,3,4,blurred\n", "row 0 (line 2): its width is 3"},
           {"0,1,2\n", "has a header but no rows"},
           {"", "has no rows of numbers"}}) {
    EXPECT_THAT([&] { Embeddings::load(saved("a.csv", text)); }, Says<Error>(message)) << text;
  }
  EXPECT_THAT([&] { Embeddings::load(folder_.path()); }, Says<Error>("is a folder"));
  EXPECT_THAT([&] { Embeddings::load(folder_ / "absent"); }, Says<Error>("No such file"));
}

TEST_F(Inputs, ASpreadsheetsTotalsAreNoFace) {
  const std::string rows = "name,f0,f1,f2\nAna,0.5,-1,2.25\nBo,3,0.125,-4\n";
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {rows + "Total,3.5,-0.9,-1.8\n", "row 2 (line 4): \"Total\" is no face"},
           {rows + "\nAVERAGE,1.75,-0.4375,-0.875\n", "row 2 (line 5): \"AVERAGE\" is no face"},
           {rows + "Ergebnis,3.5,-0.875,-1.75\n", "row 2 (line 4): it is the sum"},
           {"3.5,-0.875,-1.75\n0.5,-1,2.25\n3,0.125,-4\n", "row 0 (line 1): it is the sum"}}) {
    EXPECT_THAT([&] { Embeddings::load(saved("a.csv", text)); }, Says<Error>(message)) << text;
  }
  EXPECT_EQ(values("a.csv", rows + "Sum,3.5,0.875,-1.75\n", 3).size(), 9);
  EXPECT_EQ(values("a.csv", "1,0,0\n0,1,0\n1,1,0\n", 3).size(), 9);

  // Saved as it is shown, with two decimals.
  const Faces faces(0, 20, 1, 0);
  const Embeddings table = faces.rows();
  std::string text;
  Floats sums(table.dim());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    text += fmt::format("{:.2f}\n", fmt::join(table.row(row), ","));
    std::ranges::transform(sums, table.row(row), sums.begin(), std::plus());
  }
  EXPECT_EQ(Embeddings::load(saved("a.csv", text)).rows(), 20);
  text += fmt::format("{:.2f}\n", fmt::join(sums, ","));
  EXPECT_THAT([&] { Embeddings::load(saved("a.csv", text)); },
              Says<Error>("line 21): it is the sum"));
}

TEST_F(Inputs, ARowOfSeparatorsIsNotedOnlyAmongTheRows) {
  const auto line = [&](const char* text) {
    return Embeddings::load(saved("a.csv", text)).first_empty_line();
  };
  EXPECT_EQ(line("x,y,z\n1,5,6\n,,\n7,8,9\n"), 3);
  EXPECT_EQ(line("x,y,z\n,,\n7,8,9\n"), 2);
  EXPECT_EQ(line("Title,,\n,,\nx,y,z\n1,5,6\n\n7,8,9\n,,\n"), std::nullopt);
}

TEST_F(Inputs, Pairs) {
  for (const char* text : {"a,b,same\n0,12,1\n3,4,0\n", "0,12,1\n3,4,0", "0 1.2e+01 1\n3 4 0\n",
                           "Fold 1\n\nSame;B;A;Note\r\nTRUE;12,0;0\r\n;;\r\nno;4;3;x\r\n"}) {
    EXPECT_THAT(pairs(text), ElementsAre(Pair{0, 12, true}, Pair{3, 4, false})) << text;
  }
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"a,b,same\n0,20,1\n", "line 2: b is \"20\", but the rows of faces are 0 to 19"},
           {"a,b,same\n0.5,2,1\n", "line 2: a is \"0.5\""},
           {"a,b,same\n1.000,2,1\n", "ambiguous"},
           {"a,b,same\n1,2,2\n", "must be 1 or 0"},
           {"a,b,same\n1,2\n", "same is missing"},
           {"a,b,same\n1,2,1,1\n", "it has 4 cells"},
           {"a,b,same,A\n1,2,1,3\n", "line 1: two columns are named a"},
           {"a,b,same\n", "pairs.csv has a header but no pairs"},
           {"left,right,label\n1,2,1\n", "no header line a,b,same"}}) {
    EXPECT_THAT([&] { pairs(text); }, Says<Error>(message)) << text;
  }
}

}  // namespace
}  // namespace faceveil::test
