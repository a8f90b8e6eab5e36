#include "host/gallery/store/removals.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"
#include "host/gallery/store/connections.hpp"
#include "host/gallery/store/sidecar.hpp"

namespace faceveil::host {
namespace {

constexpr char kRemovalsTable[] =
    "CREATE TABLE IF NOT EXISTS removals "
    "(number INTEGER PRIMARY KEY, mark INTEGER NOT NULL, slots BLOB NOT NULL)";

std::int64_t new_mark() {
  std::random_device random;
  return std::uniform_int_distribution<std::int64_t>(1)(random);
}

// A gallery from release 0.1.0 has no such table until its first removal, and no row 0.
bool lists_removals(Database& gallery) {
  return Statement(gallery, "SELECT 1 FROM sqlite_schema WHERE name = 'removals'").step();
}

std::int64_t own_mark(Database& gallery) {
  if (!lists_removals(gallery)) return 0;
  return gallery.integer("SELECT max(mark) FROM removals WHERE number = 0");
}

std::int64_t last_mark(Database& gallery) {
  if (!lists_removals(gallery)) return 0;
  return gallery.integer("SELECT (SELECT mark FROM removals ORDER BY number DESC LIMIT 1)");
}

}  // namespace

void start_removals(Database& gallery) {
  gallery.execute(kRemovalsTable);
  Statement(gallery, "INSERT INTO removals VALUES (0, ?, x'')").with(new_mark()).step();
}

void add_removal(Database& gallery, std::span<const std::int64_t> slots) {
  if (!slots.empty()) add_removals(gallery, {{new_mark(), {slots.begin(), slots.end()}}});
}

void add_removals(Database& gallery, const Removals& removals) {
  for (const auto& [mark, slots] : removals) {
    gallery.execute(kRemovalsTable);
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(slots.data()),
                          std::span(slots).size_bytes());
    Statement(gallery, "INSERT INTO removals VALUES (NULL, ?, ?)").with(mark, bytes).step();
  }
}

std::set<std::string> ids_in(Database& gallery, const Removals& removals) {
  std::set<std::string> ids;
  for (const auto& [mark, slots] : removals) {
    Statement entry(gallery, "SELECT id FROM entries WHERE slot = ?");
    for (const std::int64_t slot : slots) {
      if (entry.with(slot).step()) ids.emplace(entry.text(0));
    }
  }
  return ids;
}

// Hidden, so that `cp backup/* .` does not take the witness back along with the gallery.
RemovalWitness::RemovalWitness(const std::filesystem::path& gallery)
    : gallery_(absolute(gallery)), path_(sidecar_path(gallery, ".", "-removals")) {}

void RemovalWitness::read_if_changed() {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) {
    if (errno == ENOENT) return;
    throw read_error(path_);
  }
  const decltype(read_) now(status.st_ino, status.st_size, change_time(status));
  if (now == read_) return;

  std::map<std::int64_t, Removals> found;
  std::ifstream file(path_, std::ios::binary);
  for (Record record; file.read(reinterpret_cast<char*>(&record), sizeof record);) {
    found[record.gallery][record.removal].push_back(record.slot);
  }
  if (!file.eof()) throw read_error(path_);
  for (auto& [gallery, removals] : found) {
    for (auto& [mark, slots] : removals) {
      // A removal may have been read before while it was half written.
      if (auto& known = seen_[gallery][mark]; known.size() < slots.size()) known.swap(slots);
    }
  }
  read_ = now;
  up_to_date_.reset();
}

Removals RemovalWitness::missed_by(Database& gallery) {
  const std::lock_guard lock(mutex_);
  read_if_changed();
  if (seen_.empty()) return {};
  const std::int64_t last = last_mark(gallery);
  if (last == up_to_date_) return {};
  Removals missed = seen_[own_mark(gallery)];
  if (last != 0) {
    for (Statement marks(gallery, "SELECT mark FROM removals"); marks.step();) {
      missed.erase(marks.integer(0));
    }
  }
  if (missed.empty()) up_to_date_ = last;
  return missed;
}

std::vector<RemovalWitness::Record> RemovalWitness::news_in(Database& gallery) {
  const std::int64_t own = own_mark(gallery);
  if (last_mark(gallery) == own) return {};
  const std::lock_guard lock(mutex_);
  const Removals& seen = seen_[own];
  std::vector<Record> news;
  for (Statement rows(gallery, "SELECT mark, slots FROM removals"); rows.step();) {
    Record record{own, rows.integer(0)};
    if (seen.contains(record.removal)) continue;
    for (auto slots = rows.blob(1); slots.size() >= sizeof record.slot;
         slots = slots.subspan(sizeof record.slot)) {
      std::memcpy(&record.slot, slots.data(), sizeof record.slot);
      news.push_back(record);
    }
  }
  return news;
}

void RemovalWitness::append(std::span<const Record> records) const {
  const auto require = [&](bool succeeded) {
    if (!succeeded) throw write_error(path_);
  };
  create_sidecar(gallery_, path_);
  const Descriptor file(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  require(file.get() >= 0 && TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)) == 0);
  const off_t size = lseek(file.get(), 0, SEEK_END);
  const off_t end = size - size % off_t{sizeof(Record)};  // a crash may have left part of one
  const std::span bytes(reinterpret_cast<const char*>(records.data()), records.size_bytes());
  require(size >= 0 && lseek(file.get(), end, SEEK_SET) == end && write_all(file.get(), bytes));
  require(fsync(file.get()) == 0);
}

}  // namespace faceveil::host
