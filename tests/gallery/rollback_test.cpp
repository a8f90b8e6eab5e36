// Removed people, and the ways in which a gallery's files might bring them back.
#include <sqlite3.h>

#include "faceveil/gallery.hpp"
#include "host/gallery/store/attempt_file.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

class Removed : public testing::TestWithParam<GalleryScheme> {
 protected:
  using Names = std::vector<std::string>;
  using Files = std::map<std::filesystem::path, std::string>;
  using Tool = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

  Removed() { create(); }

  void create() {
    const Encoding encoding = GetParam() == GalleryScheme::IdFace
                                  ? Encoding::ternary(std::vector<float>(4), 3, 3)
                                  : Encoding::ready_bits(4);
    create_gallery(path_, {key_.public_key(), encoding, {.given_verify = 1}}, true);
  }

  std::unique_ptr<Gallery> open() { return open_gallery(engine_, path_, key_); }

  void enroll(const Names& ids) {
    const std::vector<float> ones(4 * ids.size(), 1);
    open()->enroll({ones, 4}, ids, {});
  }

  Files backup() const {
    Files files;
    for (const auto& path : {path_, dir_ / "faces.db-columns"}) {
      if (exists(path)) files[path] = read_file(path);
    }
    return files;
  }

  static void restore(const Files& files) {
    for (const auto& [path, bytes] : files) write_file(path, bytes);
  }

  // Another program, which puts the gallery in WAL mode and keeps it open.
  Tool wal_tool() const {
    sqlite3* tool = nullptr;
    sqlite3_open(path_.c_str(), &tool);
    EXPECT_EQ(sqlite3_exec(tool, "PRAGMA journal_mode = WAL; SELECT count(*) FROM entries", nullptr,
                           nullptr, nullptr),
              SQLITE_OK);
    return {tool, sqlite3_close};
  }

  bool any_file_has(const std::string& bytes) const {
    return std::ranges::any_of(std::filesystem::directory_iterator(dir_.path()), [&](auto& file) {
      return read_file(file).find(bytes) != std::string::npos;
    });
  }

  TempDir dir_;
  std::filesystem::path path_ = dir_ / "faces.db";
  Engine engine_{{.backend = Backend::Simd}};
  GallerySecretKey key_ = GallerySecretKey::generate(GetParam());
};
INSTANTIATE_TEST_SUITE_P(Schemes, Removed,
                         testing::Values(GalleryScheme::Kyber512, GalleryScheme::IdFace),
                         [](const auto& scheme) { return std::string(name(scheme.param)); });

TEST_P(Removed, PeopleInABackupAreNamedAndMustBeRemovedAgain) {
  enroll({"ana", "bo", "cy", "ana"});
  const Files old = backup();
  open()->remove(Names{"ana"});
  enroll({"di"});
  open()->remove(Names{"bo", "di"});
  restore(old);

  const auto gallery = open();
  EXPECT_THAT([&] { gallery->list(); }, Says<Refused>(R"(removed since: "ana" "bo". Remove)"));
  EXPECT_THROW(enroll({"eve"}), Refused);
  EXPECT_THROW(gallery->remove(Names{"cy"}), Refused);
  EXPECT_EQ(gallery->remove(Names{"ana"}), 2);
  EXPECT_THAT([&] { gallery->size(); }, Says<Refused>(R"(removed since: "bo". Remove)"));
  gallery->remove(Names{"bo"});
  enroll({"ana", "eve", "fay"});
  EXPECT_EQ(gallery->size(), (GallerySize{4, 4}));
}

TEST_P(Removed, PeopleWhomABackupNeverHadDoNotStopIt) {
  enroll({"ana"});
  const Files old = backup();
  enroll({"bo"});
  open()->remove(Names{"bo"});
  restore(old);
  EXPECT_EQ(open()->size().ids, 1);
  enroll({"cy"});
  EXPECT_EQ(open()->size().ids, 2);
}

TEST_P(Removed, PeopleDoNotStopANewGalleryOfTheSameName) {
  enroll({"ana"});
  const Files first = backup();
  open()->remove(Names{"ana"});
  create();
  enroll({"ana"});
  EXPECT_EQ(open()->size().ids, 1);
  restore(first);
  EXPECT_THROW(open()->size(), Refused);
}

TEST_P(Removed, PeopleComeBackOnlyWithoutTheWitnessAndInANewProgram) {
  enroll({"ana", "bo"});
  const Files old = backup();
  const auto running = open();
  open()->remove(Names{"ana"});
  EXPECT_EQ(running->size().ids, 1);
  restore(old);
  ASSERT_TRUE(std::filesystem::remove(dir_ / ".faces.db-removals"));
  EXPECT_THROW(running->size(), Refused);
  EXPECT_EQ(open()->size().ids, 2);
}

TEST_P(Removed, PeopleLeaveNoTraceInAWriteAheadLog) {
  enroll({"enrolled before", "kept"});
  const Tool tool = wal_tool();
  enroll({"enrolled after"});
  open()->remove(Names{"enrolled before", "enrolled after"});
  EXPECT_TRUE(any_file_has("kept"));
  EXPECT_FALSE(any_file_has("enrolled before"));
  EXPECT_FALSE(any_file_has("enrolled after"));
}

TEST_P(Removed, GalleriesLeaveNoWriteAheadLogToTheirSuccessors) {
  const Tool tool = wal_tool();
  sqlite3_exec(tool.get(), "CREATE TABLE left_behind (x)", nullptr, nullptr, nullptr);
  ASSERT_TRUE(any_file_has("left_behind"));
  create();
  EXPECT_FALSE(any_file_has("left_behind"));
}

}  // namespace
}  // namespace faceveil::test
