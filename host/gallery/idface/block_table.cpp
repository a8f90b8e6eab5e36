#include "host/gallery/idface/block_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "host/base/hashing.hpp"
#include "host/gallery/store/schema.hpp"

namespace faceveil::host {
namespace {

constexpr char kTables[] = R"(
  CREATE TABLE entries (slot INTEGER PRIMARY KEY, id TEXT NOT NULL, checksum BLOB NOT NULL);
  CREATE INDEX entries_by_id ON entries (id);
  CREATE TABLE blocks (number INTEGER PRIMARY KEY, place INTEGER NOT NULL, live BLOB NOT NULL,
                       totals BLOB NOT NULL, checksum BLOB NOT NULL);
  CREATE TABLE state (mark BLOB NOT NULL, version INTEGER NOT NULL, ids INTEGER NOT NULL,
                      templates INTEGER NOT NULL, changes INTEGER NOT NULL);)";

// 2^32 slots, and as many places again for a change of key.
constexpr std::int64_t kMaxBlocks = 1 << 21, kMaxPlaces = 2 * kMaxBlocks;

Bytes bytes_in(const std::vector<std::uint32_t>& words) {
  return {reinterpret_cast<const std::uint8_t*>(words.data()), std::span(words).size_bytes()};
}

Checksum checksum_of(std::int64_t number, const BlockRow& row) {
  std::vector<std::uint8_t> fields;
  for (const Bytes field :
       {bytes_of(number), bytes_of(row.place), bytes_of(row.live), bytes_in(row.totals)}) {
    fields.insert(fields.end(), field.begin(), field.end());
  }
  return checksum({}, fields);
}

bool read_blob(Bytes blob, void* out, std::size_t bytes) {
  if (blob.size() == bytes) std::memcpy(out, blob.data(), bytes);
  return blob.size() == bytes;
}

template <class T>
T random_value() {
  std::array<std::uint8_t, sizeof(T)> bytes{};
  fill_random(bytes);
  return std::bit_cast<T>(bytes);
}

}  // namespace

void create_block_tables(Database& database) {
  database.execute(kTables);
  write_state(database, {.mark = random_value<ColumnFile::Mark>()});
}

BlockState read_state(Database& database) {
  Statement row(database, "SELECT mark, version, ids, templates, changes FROM state");
  BlockState state;
  if (!row.step() || !read_blob(row.blob(0), state.mark.data(), state.mark.size())) {
    database.damaged("it has lost its state");
  }
  state.version = row.integer(1);
  state.size = {static_cast<std::uint64_t>(row.integer(2)),
                static_cast<std::uint64_t>(row.integer(3))};
  state.changes = row.integer(4);
  return state;
}

void write_state(Database& database, const BlockState& state) {
  database.execute("DELETE FROM state");
  Statement(database, "INSERT INTO state VALUES (?, ?, ?, ?, ?)")
      .with(state.mark, random_value<std::int64_t>(), static_cast<std::int64_t>(state.size.ids),
            static_cast<std::int64_t>(state.size.templates), state.changes)
      .step();
}

BlockRows read_blocks(Database& database, const BlockState& state, std::size_t columns) {
  BlockRows rows;
  std::uint64_t templates = 0;
  Statement found(database, "SELECT number, place, live, totals, checksum FROM blocks");
  while (found.step()) {
    const std::int64_t number = found.integer(0);
    BlockRow& row = rows[number] = {found.integer(1), {}, std::vector<std::uint32_t>(columns)};
    if (!read_blob(found.blob(2), &row.live, sizeof row.live) ||
        !read_blob(found.blob(3), row.totals.data(), bytes_in(row.totals).size()) ||
        !read_blob(found.blob(4), &row.checksum, sizeof row.checksum) ||
        !std::ranges::equal(found.blob(4), checksum_of(number, row)) || number < 0 ||
        number >= kMaxBlocks || row.place < 0 || row.place >= kMaxPlaces) {
      database.damaged(fmt::format("the row of block {} fails its checksum", number));
    }
    templates += row.live.count();
  }
  if (templates != state.size.templates) database.damaged("it has lost a block");
  return rows;
}

void write_block(Database& database, std::int64_t number, const BlockRow& row) {
  if (number >= kMaxBlocks) throw Error("a gallery holds at most 2^32 templates");
  Statement(database, "INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)")
      .with(number, row.place, bytes_of(row.live), bytes_in(row.totals), checksum_of(number, row))
      .step();
}

void drop_block(Database& database, std::int64_t number) {
  Statement(database, "DELETE FROM blocks WHERE number = ?").with(number).step();
}

std::vector<bool> used_places(const BlockRows& rows) {
  std::vector<bool> used;
  for (const auto& [number, row] : rows) {
    used.resize(std::max<std::size_t>(used.size(), row.place + 1));
    used[row.place] = true;
  }
  return used;
}

void insert_entries(Database& database, std::span<const std::int64_t> slots,
                    std::span<const std::string> ids) {
  Statement insert(database, "INSERT INTO entries VALUES (?, ?, ?)");
  for (std::size_t i = 0; i < slots.size(); ++i) {
    insert.with(slots[i], ids[i], checksum(ids[i], bytes_of(slots[i]))).step();
  }
}

void retag_entry(Database& database, std::int64_t slot, std::string_view id) {
  EntryFinder(database).id_at(slot);  // or the new checksum would vouch for damage
  Statement(database, "UPDATE entries SET checksum = ? WHERE slot = ?")
      .with(checksum(id, bytes_of(slot)), slot)
      .step();
}

std::size_t count_new(Database& database, std::span<const std::string> ids) {
  std::vector<std::string_view> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  Statement known(database, "SELECT 1 FROM entries WHERE id = ?");
  return std::ranges::count_if(sorted, [&](std::string_view id) { return !known.with(id).step(); });
}

EntryFinder::EntryFinder(Database& database)
    : database_(database),
      by_slot_(database, "SELECT id, checksum FROM entries WHERE slot = ?"),
      by_id_(database, "SELECT slot, checksum FROM entries WHERE id = ?") {}

void EntryFinder::check(std::int64_t slot, std::string_view id, Bytes sum) const {
  if (std::ranges::equal(sum, checksum(id, bytes_of(slot)))) return;
  database_.damaged(fmt::format("the id in slot {} fails its checksum", slot));
}

std::string EntryFinder::id_at(std::int64_t slot) {
  if (!by_slot_.with(slot).step()) database_.damaged("a template has lost its id");
  check(slot, by_slot_.text(0), by_slot_.blob(1));
  return std::string(by_slot_.text(0));
}

std::vector<std::int64_t> EntryFinder::slots_of(std::string_view id) {
  std::vector<std::int64_t> slots;
  for (by_id_.with(id); by_id_.step();) {
    check(slots.emplace_back(by_id_.integer(0)), id, by_id_.blob(1));
  }
  return slots;
}

}  // namespace faceveil::host
