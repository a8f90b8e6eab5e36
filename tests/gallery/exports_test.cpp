// Embeddings as databases and scripts export them. tests/python has .npz, which NumPy writes.
#include <gmock/gmock.h>

#include "faceveil/embeddings.hpp"
#include "faceveil/error.hpp"
#include "tests/gallery/saved_files.hpp"

namespace faceveil::test {
namespace {

class Exports : public SavedFiles {
 protected:
  // Two rows, (0.5, -1, 2) and (3, 4, 5), with these names if any.
  void expect_rows(const std::string& name, std::string_view contents,
                   const std::vector<std::string>& names) const {
    SCOPED_TRACE(contents);
    const Embeddings rows = Embeddings::load(saved(name, contents));
    ASSERT_EQ(rows.rows(), 2);
    EXPECT_THAT(rows.row(0), testing::ElementsAre(0.5, -1, 2));
    EXPECT_THAT(rows.row(1), testing::ElementsAre(3, 4, 5));
    EXPECT_EQ(rows.names().empty() ? std::vector<std::string>() : rows.names()[0].cells, names);
  }

  void expect_error(const std::string& name, std::string_view contents,
                    const std::string& cause) const {
    EXPECT_THAT([&] { Embeddings::load(saved(name, contents)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(cause)))
        << contents;
  }
};

TEST_F(Exports, AVectorInOneCell) {
  for (const char* table :
       {"id,embedding\nAna,\"[0.5,-1,2]\"\nBo,\"[3,4,5]\"\n",
        "\xEF\xBB\xBFStaff\r\n\r\nVector;Name\r\n{0.5,-1,2};Ana\r\n\r\n{3,4,5};Bo\r\n",
        ",id,face\n0,Ana,\"[ 0.5 -1.\n  2. ]\"\n1,Bo,[3. 4. 5.]\n",
        "id\tembedding\nAna\t[[0.5, -1, 2]]\nBo\t[[3, 4, 5]]\n",
        "id,embedding\nAna,[0.5,-1,2]\nBo,[3,4,5]\n",
        "id,x\nAna,\"array([0.5, -1, 2], dtype=float32)\"\nBo,\"tensor([3, 4, 5])\"\n",
        "id,x\nAna,\"[np.float32(0.5), np.float32(-1), np.float32(2)]\"\nBo,\"(3, 4, 5)\"\n",
        "id,box,embedding\nAna,\"[1,2,3]\",\"[0.5,-1,2]\"\nBo,\"[1,2,3]\",\"[3,4,5]\"\n"}) {
    expect_rows("rows.csv", table, {"Ana", "Bo"});
  }
  expect_rows("rows.txt",
              " id | embedding\n----+-----\n Ana | [0.5,-1,2]\n Bo  | [3,4,5]\n(2 rows)\n",
              {"Ana", "Bo"});
  expect_rows("rows.txt", "[0.5, -1, 2]\n[3, 4, 5]\n", {});
  EXPECT_EQ(Embeddings::load(saved("rows.csv", "id,embedding\n7,1 2 3 4 5 6 7 8 9\n")).dim(), 9);
}

TEST_F(Exports, ACellThatLacksValuesIsNamed) {
  expect_error("a.csv", "id,embedding\nAna,[1 2 ... 8 9]\n", "shortened");
  expect_error("a.csv", "id,embedding\nAna,\nBo,[1 2]\n", "row 0 (line 2): it has no vector");
  expect_error("a.csv", "id,embedding\nAna,[1 2]\nBo,\n",
               "row 1 (line 3): its vector has 0 values");
  expect_error("a.csv", "id,embedding\nAna,[1 2]\nBo,\"[1 2\"\n", "cut short");
  expect_error("a.csv", "id,embedding\nAna,[1 2 3]\nBo,[1 x 3]\n", "value 1 is \"x\"");
  expect_error("a.csv", "user,face\nAna,NULL\nBo,[1 2]\n", "line 2): it has no vector");
  expect_error("a.csv", "id;embedding\nAna;[0,5 1,5]\n", "decimals with a point");
  expect_error("a.csv", "id;embedding\nAna;[[1, 2], [3, 4]]\n", "several vectors");
  expect_error("a.csv", "id;bbox;embedding\nAna;[1, 2, 3, 4];AAAA\n", "it has no vector");
  expect_error("a.csv", "id,left,right\nAna,[1 2],[3 4]\n", "two vectors");
}

TEST_F(Exports, Json) {
  expect_rows("rows", "[[0.5, -1, 2],\n [3, 4, 5]]", {});
  expect_rows(
      "rows.json",
      R"({"data": [{"index": 0, "embedding": [0.5, -1, 2]}, {"embedding": [3, 4, 5]}], "model": "m"})",
      {});
  for (
      const char* text :
      {R"([{"id": "Bo", "embedding": [0.5, -1, 2], "box": [1, 2, 3]}, {"id": "Ana", "embedding": "[3,4,5]"}])",
       ("\xEF\xBB\xBF{\"name\": \"Bo\", \"v\": [0.5, -1, 2]}\r\n\r\n"
        "{\"name\": \"Ana\", \"v\": [[3, 4, 5]]}\r\n"),
       R"({"ids": ["Bo", "Ana"], "Embeddings": [[0.5, -1, 2], [3, 4, 5]]})",
       R"({"id": {"0": "Bo", "1": "Ana"}, "embedding": {"0": [0.5, -1, 2], "1": [3, 4, 5]}})",
       R"({"columns": ["id", "embedding"], "index": [0, 1], "data": [["Bo", [0.5, -1, 2]], ["Ana", [3, 4, 5]]]})",
       R"({"result": {"points": [{"id": "Bo", "bbox": [1, 2], "v": "[0.5,-1,2]"}, {"id": "Ana", "v": [3, 4, 5]}]}})",
       R"({"Bo": [0.5, -1, 2], "Ana": [[3, 4, 5]]})",
       R"({"vectors": {"Bo": {"values": [0.5, -1, 2]}, "Ana": {"values": [3, 4, 5]}}})"}) {
    expect_rows("rows.json", text, {"Bo", "Ana"});
  }
}

TEST_F(Exports, JsonGivesItsOwnIdsUnlessTwoPeopleMayShareAName) {
  const auto ids = [&](std::string_view text) {
    const std::filesystem::path path = saved("rows.json", text);
    return load_ids(path, Embeddings::load(path));
  };
  EXPECT_THAT(ids(R"({"Ana": [1, 2], "Vector": [3, 4]})"), testing::ElementsAre("Ana", "Vector"));
  EXPECT_THAT(ids(R"([{"name": "A", "id": 7, "v": [1, 2]}, {"name": "A", "id": 7, "v": [3, 4]}])"),
              testing::ElementsAre("7", "7"));
  EXPECT_THROW(ids(R"([{"name": "Ana", "v": [1, 2]}, {"name": "Ana", "v": [3, 4]}])"), Error);
  EXPECT_THROW(ids("[[1, 2], [3, 4]]"), Error);
}

TEST_F(Exports, JsonThatWouldShiftOrHideARowIsRefused) {
  expect_error("a.json", R"({"Bo": [1, 2], "Bo": [3, 4]})", "the key \"Bo\" twice");
  expect_error("a.json", R"([{"embedding": [1, 2]}, {"embedding": null}])", "row 1");
  expect_error("a.json", R"({"ids": ["Bo"], "embeddings": [[1, 2], [3, 4]]})", "2 rows, but 1");
  expect_error("a.json", "[[1, 2], [3]]", "row 1: it has 1 values");
  expect_error("a.json", "[[1, 2], [3, NaN]]", "not valid JSON");
  expect_error("a.json", "[1, 2]\n[3, 4\n", "line 2");
  expect_error("a.json", R"({"id": ["Bo", "Ana"], "f0": [1, 2], "f1": [3, 4]})", "as CSV");
  expect_error("a.json", R"({"faces": [{"embedding": [1, 2]}], "Bo": [3, 4, 5]})", "row 1");
  expect_error("a.json", "[]", "no rows");
  expect_error("a.json", std::string(100'000, '[') + std::string(100'000, ']'),
               "nested too deeply");
}

}  // namespace
}  // namespace faceveil::test
