#include "host/gallery/idface/column_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"
#include "host/gallery/store/schema.hpp"

namespace faceveil::host {
namespace {

// The blocks start at a huge page.
constexpr std::size_t kHeaderBytes = 2 << 20;

constexpr std::size_t offset_of(std::size_t place, std::size_t block_bytes) {
  return kHeaderBytes + place * block_bytes;
}

int flags_of(ColumnFile::Mode mode) {
  if (mode == ColumnFile::Mode::Read) return O_CLOEXEC | O_RDONLY;
  return O_CLOEXEC | O_RDWR | (mode == ColumnFile::Mode::Create ? O_CREAT : 0);
}

}  // namespace

std::filesystem::path columns_path(const std::filesystem::path& gallery) {
  return std::filesystem::weakly_canonical(absolute(gallery)) += kColumnsSuffix;
}

ColumnFile::ColumnFile(std::filesystem::path path, const Mark& mark, std::int64_t changes,
                       std::size_t columns, Mode mode)
    : path_(std::move(path)),
      block_bytes_(columns * sizeof(Ciphertext)),
      file_{open(path_.c_str(), flags_of(mode), 0600)},
      header_{.mark = mark, .changes = changes} {
  if (file_.get() < 0 && errno == ENOENT) {
    throw Refused(path_.string() +
                  " is missing; an idface gallery is two files, which go together");
  }
  require(file_.get() >= 0, "open");
  // Released when it is closed, or the program dies. Without locks has_writer() errs on yes.
  if (mode != Mode::Read) flock(file_.get(), LOCK_SH);
  if (mode == Mode::Create && status().st_size == 0) {
    set_untidy(false);
    sync();
    sync_name(path_);
  }
  Header found = {.magic = {}};
  require(pread(file_.get(), &found, sizeof found, 0) >= 0, "read");
  if (found.magic != header_.magic || found.mark != mark) {
    throw Refused(path_.string() +
                  " is damaged, or belongs to another gallery; restore both files");
  }
  if (found.changes > changes) {
    throw Refused(path_.string() + " is newer than the gallery's other file; restore both files");
  }
  header_.untidy = found.untidy;
}

void ColumnFile::set_untidy(bool untidy) {
  header_.untidy = untidy ? 1 : 0;
  write_at(0, std::as_bytes(std::span(&header_, 1)));
}

bool ColumnFile::has_writer() const {
  return flock(file_.get(), LOCK_EX | LOCK_NB) != 0 || flock(file_.get(), LOCK_UN) != 0;
}

void ColumnFile::require(bool succeeded, const char* doing) const {
  if (succeeded) return;
  const std::string cause = last_error();
  throw Error(fmt::format("cannot {} {}: {}", doing, path_.string(), cause));
}

void ColumnFile::cut_short() const {
  throw Refused(path_.string() + " is cut short; restore both files of the gallery");
}

struct stat ColumnFile::status() const {
  struct stat status{};
  require(fstat(file_.get(), &status) == 0, "read");
  return status;
}

void ColumnFile::read(std::size_t place, std::span<Ciphertext> columns) const {
  const ssize_t got =
      pread(file_.get(), columns.data(), columns.size_bytes(), offset_of(place, block_bytes_));
  require(got >= 0, "read");
  if (static_cast<std::size_t>(got) != columns.size_bytes()) cut_short();
}

void ColumnFile::write_at(std::size_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file_.get(), bytes.data(), bytes.size(), offset);
    require(written > 0, "write");
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void ColumnFile::write(std::size_t place, std::span<const Ciphertext> block) {
  write_at(offset_of(place, block_bytes_), std::as_bytes(block));
  // The disk starts now, while the next block is encrypted. A failure shows again in sync().
  sync_file_range(file_.get(), offset_of(place, block_bytes_), block_bytes_, SYNC_FILE_RANGE_WRITE);
}

void ColumnFile::erase(std::size_t first, std::size_t end) {
  if (fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                offset_of(first, block_bytes_), (end - first) * block_bytes_) == 0) {
    return;
  }
  require(errno == EOPNOTSUPP, "erase a block of");
  const std::vector<std::byte> zeros(block_bytes_);
  for (; first < end; ++first) write_at(offset_of(first, block_bytes_), zeros);
}

void ColumnFile::keep_only(const std::vector<bool>& used) {
  const std::size_t size = status().st_size, end = offset_of(used.size(), block_bytes_);
  if (size < end && !used.empty()) cut_short();
  if (size > end) require(ftruncate(file_.get(), end) == 0, "shorten");
  for (auto gap = used.begin(); (gap = std::find(gap, used.end(), false)) != used.end();) {
    const auto after = std::find(gap, used.end(), true);
    erase(gap - used.begin(), after - used.begin());
    gap = after;
  }
}

void ColumnFile::sync() { require(fsync(file_.get()) == 0, "write"); }

// With room to grow, for a new mapping would have to fault all its pages in again.
ColumnFile::Mapping::Mapping(const ColumnFile& file, std::size_t places)
    : block_bytes_(file.block_bytes_),
      bytes_(offset_of(places + places / 8 + 4, block_bytes_)),
      status_(file.status()) {
  if (static_cast<std::size_t>(status_.st_size) < offset_of(places, block_bytes_)) file.cut_short();
  memory_ = mmap(nullptr, bytes_, PROT_READ, MAP_SHARED, file.file_.get(), 0);
  file.require(memory_ != MAP_FAILED, "map");
}

ColumnFile::Mapping::~Mapping() { munmap(memory_, bytes_); }

const ColumnFile::Ciphertext* ColumnFile::Mapping::at(std::size_t place) const {
  return reinterpret_cast<const Ciphertext*>(static_cast<const std::byte*>(memory_) +
                                             offset_of(place, block_bytes_));
}

bool ColumnFile::Mapping::covers(const std::filesystem::path& path, std::size_t places) const {
  struct stat now{};
  return stat(path.c_str(), &now) == 0 && now.st_dev == status_.st_dev &&
         now.st_ino == status_.st_ino &&
         offset_of(places, block_bytes_) <= std::min<std::size_t>(bytes_, now.st_size);
}

}  // namespace faceveil::host
