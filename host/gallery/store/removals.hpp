// Rollback detection. A gallery lists its removals, and a second file beside it witnesses them, so
// that a backup which is put in the gallery's place shows by what it lacks. Neither holds an id:
// templates never move, so a removal's slots tell who in an older copy was removed since.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "host/base/sqlite.hpp"

namespace faceveil::host {

// The slots that each removal freed, by its random mark.
using Removals = std::map<std::int64_t, std::vector<std::int64_t>>;

// Gives a new gallery a mark of its own, so that it is not taken for a backup of another.
void start_removals(Database& gallery);
void add_removal(Database& gallery, std::span<const std::int64_t> slots);
void add_removals(Database& gallery, const Removals& removals);

// The ids that have a template in one of these slots.
std::set<std::string> ids_in(Database& gallery, const Removals& removals);

// Threads may share it. It forgets nothing that it has read, even if its file goes back in time.
class RemovalWitness {
 public:
  struct Record {
    std::int64_t gallery = 0, removal = 0, slot = 0;
  };

  explicit RemovalWitness(const std::filesystem::path& gallery);

  const std::filesystem::path& path() const { return path_; }

  // The removals that this copy of the gallery has not had. Its transaction must have read from it
  // already, so that no removal can commit meanwhile.
  Removals missed_by(Database& gallery);
  // Those that the witness has not seen, for append() once they are committed.
  std::vector<Record> news_in(Database& gallery);
  // Returns when they are on the disk.
  void append(std::span<const Record> records) const;

 private:
  void read_if_changed();

  std::filesystem::path gallery_, path_;
  std::mutex mutex_;
  std::tuple<std::uint64_t, std::int64_t, std::int64_t> read_;  // the file's inode, size and time
  std::map<std::int64_t, Removals> seen_;                       // by the gallery's mark
  std::optional<std::int64_t> up_to_date_;  // the last mark of a gallery that missed none of them
};

}  // namespace faceveil::host
