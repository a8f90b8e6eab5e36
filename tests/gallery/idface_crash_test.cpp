// An idface gallery's files are copied before every call that changes them, here or in SQLite. Each
// copy is what a crash at that point would leave.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <functional>
#include <utility>

#include "tests/gallery/idface_fixture.hpp"

namespace {

// Given the file that the call puts on the disk, or -1.
thread_local std::function<void(int synced)> before_change;

template <class... Arguments>
int observed(int synced, long call, Arguments... arguments) {
  if (auto observer = std::exchange(before_change, nullptr)) {
    observer(synced);
    before_change = std::move(observer);
  }
  return static_cast<int>(syscall(call, arguments...));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
extern "C" {
ssize_t pwrite(int file, const void* bytes, size_t count, off_t at) {
  return observed(-1, SYS_pwrite64, file, bytes, count, at);
}
ssize_t pwrite64(int file, const void* bytes, size_t count, off_t at) {
  return pwrite(file, bytes, count, at);
}
int fallocate(int file, int mode, off_t at, off_t count) {
  return observed(-1, SYS_fallocate, file, mode, at, count);
}
int ftruncate(int file, off_t size) noexcept { return observed(-1, SYS_ftruncate, file, size); }
int unlink(const char* path) noexcept { return observed(-1, SYS_unlinkat, AT_FDCWD, path, 0); }
// The disk itself is not under test, so these two only ask whether the file is open.
int fsync(int file) { return std::min(0, observed(file, SYS_fcntl, file, F_GETFD)); }
int fdatasync(int file) { return fsync(file); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;

class IdFaceCrash : public IdFaceFixture {
 protected:
  using Files = std::array<std::string, 4>;  // empty for one that does not exist

  std::array<fs::path, 4> paths() const {
    return {columns_, path_, path_.string() + "-journal",
            path_.parent_path() / ".faces.db-removals"};
  }

  Files read_files() const {
    Files files;
    std::ranges::transform(paths(), files.begin(), [](const fs::path& path) {
      return exists(path) ? read_file(path) : "";
    });
    return files;
  }

  std::set<Files> crashes_during(const std::function<void()>& change) {
    std::set<Files> crashes;
    std::string on_disk = read_files()[0];
    before_change = [&](int synced) {
      Files now = read_files();
      crashes.insert(now);
      crashes.insert({on_disk, now[1], now[2], now[3]});  // after a power cut
      std::error_code ignored;
      if (fs::equivalent(columns_, "/proc/self/fd/" + std::to_string(synced), ignored)) {
        on_disk = now[0];
      }
    };
    change();
    std::exchange(before_change, nullptr)(-1);
    return crashes;
  }

  void expect_all_or_nothing(const std::function<void()>& change) {
    const auto before = std::pair(key_, plain_);
    const std::set<Files> crashes = crashes_during(change);
    const auto after = std::pair(key_, plain_);
    std::size_t done = 0;
    for (const Files& files : crashes) {
      for (std::size_t i = 0; i < files.size(); ++i) {
        fs::remove(paths()[i]);
        if (!files[i].empty()) write_file(paths()[i], files[i]);
      }
      const auto gallery = open_gallery(engine_, path_);
      const bool changed = gallery->settings().key == after.first.public_key() &&
                           gallery->size().templates == after.second.size();
      done += changed;
      std::tie(key_, plain_) = changed ? after : before;
      expect_as_plain();  // opening it was enough to erase what the crash left
      enroll(faces(9000, 1));
      expect_as_plain();
      ASSERT_FALSE(HasFailure());
    }
    EXPECT_GT(done, 0);
    EXPECT_GT(crashes.size() - done, 10) << "SQLite's calls were not seen";
  }
};

TEST_F(IdFaceCrash, NewKeysAndTheirNamesAreOnTheDisk) {
  const fs::path folder = fs::canonical(path_.parent_path());
  std::vector<fs::path> synced;
  before_change = [&](int file) {
    if (file >= 0) synced.push_back(fs::read_symlink("/proc/self/fd/" + std::to_string(file)));
  };
  key_.save(folder / "new.key", folder / "new.pub");
  before_change = nullptr;
  EXPECT_THAT(synced, testing::UnorderedElementsAre(folder / "new.key", folder / "new.pub", folder,
                                                    folder));
}

TEST_F(IdFaceCrash, TheFirstEnrolment) {
  expect_all_or_nothing([&] { enroll(faces(0, 3)); });
}

TEST_F(IdFaceCrash, AnEnrolmentThatFillsOneBlockAndStartsAnother) {
  enroll(faces(0, kSlots - 1));
  expect_all_or_nothing([&] { enroll(faces(kSlots, 2)); });
}

TEST_F(IdFaceCrash, AnErasure) {
  enroll(faces(0, 3));
  expect_all_or_nothing([&] { remove({"person 1"}); });
}

TEST_F(IdFaceCrash, ARotationAndTheCompactionAfterIt) {
  enroll(faces(0, kSlots + 1));
  expect_all_or_nothing([&] {
    const auto old_key = std::exchange(key_, GallerySecretKey::generate(GalleryScheme::IdFace));
    rekey_gallery(engine_, path_, old_key, key_.public_key());
  });
}

}  // namespace
}  // namespace faceveil::test
