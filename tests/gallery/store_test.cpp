#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>
#include <unordered_set>

#include "faceveil/gallery_store.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using Bytes = std::vector<std::uint8_t>;
using Ids = std::vector<std::string>;

GalleryPublicKey new_key(GalleryScheme scheme = GalleryScheme::Kyber512) {
  return GallerySecretKey::generate(scheme).public_key();
}

Ids numbered(std::size_t first, std::size_t count) {
  Ids ids;
  // Scattered, so that the index splits and merges its pages in the middle.
  for (std::size_t n = first; n < first + count; ++n) {
    ids.push_back(fmt::format("id{:06}", n * 7919 % 100'003));
  }
  return ids;
}

// The store never looks into a ciphertext, so these spell their id over and over.
Bytes stand_ins(const Ids& ids, std::size_t bytes) {
  Bytes all;
  for (const std::string& id : ids) {
    for (std::size_t at = 0; at < bytes; ++at) all.push_back(id[at % id.size()]);
  }
  return all;
}

void add(GalleryStore& store, const Ids& ids) {
  store.add(ids, stand_ins(ids, store.settings().ciphertext_bytes()));
}

// Runs `body` in another process, which kills itself as with kill -9 if it gets to the end.
pid_t in_child(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    body();
    std::raise(SIGKILL);
  } catch (...) {
    _exit(1);
  }
  _exit(1);
}

bool was_killed(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

class Store : public testing::Test {
 protected:
  Store() { create(384); }

  void create(std::size_t bits) {
    create_gallery(path_, {new_key(), Encoding::ready_bits(bits), {}}, true);
  }

  // Every id that is anywhere in any file of the folder.
  std::unordered_set<std::string> traces() const {
    std::unordered_set<std::string> found;
    for (const fs::directory_entry& file : fs::directory_iterator(folder_.path())) {
      const std::string bytes = read_file(file);
      std::string_view last;
      for (std::size_t at = 0; (at = bytes.find("id0", at)) != std::string::npos; ++at) {
        const std::string_view id = std::string_view(bytes).substr(at, 8);
        if (id != last) found.emplace(last = id);
      }
    }
    return found;
  }

  // Checks that every template is its own id's, and returns how many there are.
  std::size_t checked_templates() const {
    const GalleryStore store(path_);
    std::size_t count = 0;
    store.scan(700, [&](std::span<const std::string> ids, std::span<const std::uint8_t> bytes) {
      EXPECT_TRUE(std::ranges::equal(
          bytes, stand_ins({ids.begin(), ids.end()}, store.settings().ciphertext_bytes())));
      count += ids.size();
    });
    return count;
  }

  void run_sql(const char* sql) const {
    sqlite3* database = nullptr;
    sqlite3_open(path_.c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK) << sql;
    sqlite3_close(database);
  }

  TempDir folder_;
  fs::path path_ = folder_ / "file:a?b.db";
};

TEST_F(Store, KeepsSeveralTemplatesForAnId) {
  GalleryStore store(path_);
  add(store, {"bo", "x'); DROP TABLE entries;--", "bo", "007"});
  add(store, {"7"});
  EXPECT_EQ(store.size(), (GallerySize{4, 5}));
  EXPECT_THAT(store.list(), ElementsAre(Enrolled{"007", 1}, Enrolled{"7", 1}, Enrolled{"bo", 2},
                                        Enrolled{"x'); DROP TABLE entries;--", 1}));
  const GalleryStore::Fetched fetched = store.fetch(Ids{"7", "nobody", " bo"});
  EXPECT_THAT(fetched.counts, ElementsAre(1, 0, 2));
  EXPECT_EQ(fetched.ciphertexts, stand_ins({"7", "bo", "bo"}, 1536));
  EXPECT_EQ(checked_templates(), 5);
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Store, AFailedChangeLeavesNothing) {
  GalleryStore store(path_);
  add(store, {"ana"});
  const std::string before = read_file(path_);
  EXPECT_THROW(store.add(Ids{"a", "b"}, Bytes(1536)), Error);
  EXPECT_THROW(store.add(Ids{"a", ""}, Bytes(2 * 1536)), Error);
  EXPECT_THROW(store.remove(Ids{"ana", "nobody"}), UnknownId);
  EXPECT_THROW(store.add(numbered(0, 20'000),
                         [](std::size_t first, std::span<std::uint8_t>) {
                           if (first > 15'000) throw Error("by now the file has been written to");
                         }),
               Error);
  EXPECT_THROW(store.replace_key(new_key(), [](auto, auto) { throw Error("no"); }), Error);
  EXPECT_TRUE(read_file(path_) == before);
  add(store, {"bo"});
  EXPECT_EQ(checked_templates(), 2);
}

// Among this many ids, secure_delete alone leaves a few behind. The larger templates do not fit in
// a page.
TEST_F(Store, RemovalLeavesNoByteBehind) {
  for (const auto& [bits, count] :
       {std::pair<std::size_t, std::size_t>{256, 20'000}, {8192, 150}}) {
    create(bits);
    GalleryStore store(path_);
    Ids present = numbered(0, count);
    add(store, present);
    const std::uintmax_t size = fs::file_size(path_);
    std::mt19937 random(1);
    for (std::size_t round = 1; round <= 2; ++round) {
      std::ranges::shuffle(present, random);
      const Ids gone(present.begin() + count * 7 / 10, present.end());
      present.resize(count * 7 / 10);
      ASSERT_TRUE(traces().contains(gone[0]));
      EXPECT_EQ(store.remove(gone), gone.size());
      const std::unordered_set<std::string> left = traces();
      for (const std::string& id : gone) ASSERT_FALSE(left.contains(id)) << id << ", " << bits;

      const Ids fresh = numbered(round * count, gone.size());
      add(store, fresh);
      present.insert(present.end(), fresh.begin(), fresh.end());
    }
    EXPECT_EQ(checked_templates(), count);
    EXPECT_LT(fs::file_size(path_), size * 1.05) << "free slots are used again";
  }
}

TEST_F(Store, ANewKeyLeavesNoOldCiphertext) {
  for (GalleryScheme scheme : {GalleryScheme::LightSaber, GalleryScheme::Kyber1024}) {
    create(384);
    GalleryStore store(path_);
    add(store, numbered(0, 500));
    store.remove(numbered(100, 50));
    const GalleryPublicKey key = new_key(scheme);
    store.replace_key(key, [](auto, std::span<std::uint8_t> out) { std::ranges::fill(out, 1); });

    const std::string file = read_file(path_);
    for (std::size_t at = 0; (at = file.find("id0", at)) != std::string::npos; ++at) {
      ASSERT_NE(file.substr(at, 8), file.substr(at + 8, 8));
    }
    EXPECT_THAT([&] { add(store, {"late"}); }, Says<Refused>("another key"));
    EXPECT_THROW(store.fetch(numbered(0, 1)), Refused);

    GalleryStore reopened(path_);
    EXPECT_EQ(reopened.settings().key, key);
    add(reopened, {"new"});
    EXPECT_EQ(reopened.size(), (GallerySize{451, 451}));
    EXPECT_EQ(reopened.fetch(numbered(499, 1)).ciphertexts,
              Bytes(reopened.settings().ciphertext_bytes(), 1));
  }
}

TEST_F(Store, AKillKeepsWhatWasAcknowledgedAndNothingElse) {
  const auto journal = [&] { return fs::exists(path_.string() + "-journal"); };
  ASSERT_TRUE(was_killed(in_child([&] {
    GalleryStore store(path_);
    add(store, numbered(0, 12'000));
    store.add(numbered(12'000, 20'000), [](std::size_t first, std::span<std::uint8_t>) {
      if (first > 15'000) std::raise(SIGKILL);
    });
  })));
  EXPECT_TRUE(journal());
  EXPECT_EQ(checked_templates(), 12'000);

  // Templates that come during a rotation are converted within its transaction.
  ASSERT_TRUE(was_killed(in_child([&] {
    GalleryStore store(path_);
    std::size_t done = 0;
    store.replace_key(new_key(GalleryScheme::Kyber1024), [&](auto old, auto) {
      done += old.size() / store.settings().ciphertext_bytes();
      if (done > 12'000) std::raise(SIGKILL);
      if (done < 12'000) return;
      GalleryStore other(path_);
      other.remove(numbered(11'999, 1));
      add(other, numbered(12'000, 1));
    });
  })));
  EXPECT_TRUE(journal());
  const std::string stale = read_file(path_.string() + "-journal");
  EXPECT_EQ(checked_templates(), 12'000);

  write_file(path_.string() + "-journal", stale);
  create(256);
  EXPECT_EQ(GalleryStore(path_).settings().encoding.bits(), 256);
  EXPECT_EQ(checked_templates(), 0);
}

TEST_F(Store, ThreadsAndAnotherProcessShareIt) {
  constexpr std::size_t kRounds = 15;
  const auto write = [](GalleryStore& store, std::size_t first) {
    for (std::size_t round = 0; round < kRounds; ++round) {
      add(store, numbered(first + 3 * round, 3));
      store.remove(numbered(first + 3 * round, 1));
    }
  };
  const pid_t child = in_child([&] {
    GalleryStore store(path_);
    write(store, 0);
  });
  GalleryStore store(path_);
  {
    std::atomic<bool> done = false;
    std::jthread reader([&] {
      while (!done) {
        const GalleryStore::Fetched two = store.fetch(numbered(1000 + 3 * kRounds - 2, 2));
        EXPECT_EQ(two.counts[0], two.counts[1]);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
    std::jthread first([&] { write(store, 1000); }), second([&] { write(store, 2000); });
    first.join();
    second.join();
    done = true;
  }
  EXPECT_TRUE(was_killed(child));
  EXPECT_EQ(checked_templates(), 3 * 2 * kRounds);
}

TEST_F(Store, DamageIsRefused) {
  GalleryStore store(path_);
  add(store, {"ana", "bo", "cy", "di"});
  run_sql(R"(UPDATE templates SET record = zeroblob(1544) WHERE slot = 1;
             DELETE FROM templates WHERE slot = 2;
             UPDATE entries SET id = 'eve' WHERE id = 'cy')");
  for (const char* id : {"ana", "bo", "eve"}) {
    EXPECT_THAT([&] { store.fetch(Ids{id}); }, Says<Refused>("fails its checksum")) << id;
  }
  EXPECT_THROW(store.scan(10, [](auto, auto) {}), Refused);
  EXPECT_THAT(store.fetch(Ids{"di"}).counts, ElementsAre(1));
  EXPECT_EQ(store.remove(Ids{"ana", "bo", "eve"}), 3) << "what is damaged can still be erased";
  add(store, {"fay", "gus", "hal"});
  EXPECT_EQ(checked_templates(), 4);

  run_sql("DELETE FROM entries WHERE id = 'hal'");
  EXPECT_THAT([&] { store.scan(3, [](auto, auto) {}); }, Says<Refused>("lost its id"));

  run_sql("UPDATE settings SET json = replace(json, '0.0001', '0.4')");
  EXPECT_THAT([&] { const GalleryStore again(path_); }, Says<Refused>("settings fail"));
}

TEST_F(Store, OtherFilesAreNamedAndLeftAlone) {
  const auto open = [&] { const GalleryStore store(path_); };
  EXPECT_THAT([&] { create_gallery(path_, GalleryStore(path_).settings()); },
              Says<Error>("exists"));
  run_sql("PRAGMA user_version = 2");
  EXPECT_THAT(open, Says<Error>("format version 2"));
  run_sql("PRAGMA application_id = 0");
  EXPECT_THAT(open, Says<Error>("is not a gallery"));
  for (const std::string& contents : {std::string(), std::string(5000, 'x')}) {
    write_file(path_, contents);
    EXPECT_THAT(open, Says<Error>("is not a gallery"));
    EXPECT_EQ(read_file(path_), contents);
  }
  fs::remove(path_);
  EXPECT_THAT(open, Says<Error>("does not exist"));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

}  // namespace
}  // namespace faceveil::test
