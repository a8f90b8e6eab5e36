// The rows in which an idface gallery's SQLite file says which blocks are live, and where they lie.
#pragma once

#include <map>
#include <vector>

#include "faceveil/gallery.hpp"
#include "host/base/sqlite.hpp"
#include "host/gallery/idface/column_file.hpp"
#include "kernels/idface/scan.hpp"

namespace faceveil::host {

struct BlockRow {
  std::int64_t place = 0;
  kernels::idface::Slots live;
  std::vector<std::uint32_t> totals;  // of its columns
  std::uint64_t checksum = 0;
};

struct BlockState {
  ColumnFile::Mark mark{};
  std::int64_t version = 0;  // random, and new with every change
  GallerySize size;
  std::int64_t changes = 0;  // how many have been committed
};

// For a new gallery.
void create_block_tables(Database& database);

// All of these throw Refused for a damaged row.
BlockState read_state(Database& database);
// Gives it a new version.
void write_state(Database& database, const BlockState& state);

using BlockRows = std::map<std::int64_t, BlockRow>;  // by number
BlockRows read_blocks(Database& database, const BlockState& state, std::size_t columns);
// Works out its checksum.
void write_block(Database& database, std::int64_t number, const BlockRow& row);
void drop_block(Database& database, std::int64_t number);

// Up to the last place that is used.
std::vector<bool> used_places(const BlockRows& rows);

// A slot is kN times its block's number, and its coefficient.
void insert_entries(Database& database, std::span<const std::int64_t> slots,
                    std::span<const std::string> ids);
// Gives a slot's entry the checksum that goes with a new id.
void retag_entry(Database& database, std::int64_t slot, std::string_view id);
// How many of these ids, each counted once, are not enrolled yet.
std::size_t count_new(Database& database, std::span<const std::string> ids);

class EntryFinder {
 public:
  explicit EntryFinder(Database& database);

  std::string id_at(std::int64_t slot);
  std::vector<std::int64_t> slots_of(std::string_view id);

 private:
  void check(std::int64_t slot, std::string_view id, std::span<const std::uint8_t> sum) const;

  Database& database_;
  Statement by_slot_, by_id_;
};

}  // namespace faceveil::host
