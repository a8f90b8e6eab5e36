// A block is never changed where it lies. Its next version goes to a free place and onto the disk,
// SQLite commits that place, and only then is the old one erased. A commit waits for all readers,
// so nobody is still reading it.
#include "host/gallery/idface/block_store.hpp"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <utility>

#include "host/base/posix.hpp"
#include "host/gallery/idface/ternary.hpp"
#include "host/gallery/requests.hpp"

namespace faceveil::host {

using idface::Ciphertext;
using idface::kN;
using Mode = ColumnFile::Mode;

struct BlockStore::Snapshot {
  std::int64_t version = 0;
  std::size_t places = 0;
  BlockRows rows;
  std::shared_ptr<const ColumnFile::Mapping> mapping;  // null with no blocks
  std::vector<std::int64_t> numbers;                   // of the blocks
  std::vector<idface::Block> blocks;
  std::vector<std::int64_t> left_out;
};

// The blocks, within a transaction that writes.
class BlockStore::Change {
 public:
  Change(Database& open, const std::filesystem::path& path, std::size_t dim)
      : database(open),
        state(read_state(open)),
        rows(read_blocks(open, state, dim)),
        file_(path, state.mark, state.changes, dim, rows.empty() ? Mode::Create : Mode::Write),
        used_(used_places(rows)),
        dim_(dim) {
    // Two copies of a gallery that went their own ways have the same mark.
    for (const auto& [number, row] : rows) {
      // A flipped bit spoils one of these, and another gallery's block both.
      std::array<Ciphertext, 2> first{};
      file_.read(row.place, first);
      if (total(first[0]) != row.totals[0] && total(first[1]) != row.totals[1]) {
        throw idface::DamagedColumn();
      }
    }
    file_.keep_only(used_);  // a crash may have left anything in the others
  }

  // Replaces a block, or a new one of zeros, with what `edit` makes of it.
  void rewrite(std::int64_t number, const idface::Slots& live,
               const std::function<void(std::span<Ciphertext>)>& edit) {
    begin();
    block_.resize(dim_);
    const auto [found, is_new] = rows.try_emplace(number);
    BlockRow& row = found->second;
    if (is_new) {
      std::ranges::fill(block_, Ciphertext{});
    } else {
      file_.read(row.place, block_);
      if (totals() != row.totals) throw idface::DamagedColumn();
    }
    edit(block_);
    while (next_ < used_.size() && used_[next_]) ++next_;
    row = {static_cast<std::int64_t>(next_++), live, totals()};
    file_.write(row.place, block_);
    write_block(database, number, row);
  }

  void drop(std::int64_t number) {
    begin();
    drop_block(database, number);
  }

  // Returns whether a block has changed. If none has, the file is left tidy.
  bool finish() {
    file_.sync();
    if (begun_) {
      ++state.changes;
      write_state(database, state);
    } else if (file_.untidy()) {
      file_.set_untidy(false);
    }
    return begun_;
  }

  Database& database;
  BlockState state;
  BlockRows rows;

 private:
  void begin() {
    if (!std::exchange(begun_, true)) file_.set_untidy(true);
  }

  std::vector<std::uint32_t> totals() const {
    std::vector<std::uint32_t> all(dim_);
    tbb::parallel_for(std::size_t{0}, dim_, [&](std::size_t i) { all[i] = total(block_[i]); });
    return all;
  }

  ColumnFile file_;
  std::vector<bool> used_;  // as committed
  std::size_t dim_, next_ = 0;
  bool begun_ = false;
  std::vector<Ciphertext> block_;
};

namespace {

[[noreturn]] void damaged(const std::filesystem::path& columns, const std::exception& cause) {
  throw Refused(fmt::format("{} is damaged or was altered: {}; restore both files of the gallery",
                            columns.string(), cause.what()));
}

}  // namespace

BlockStore::BlockStore(const std::filesystem::path& path, OnDamage on_damage)
    : file_(path), on_damage_(std::move(on_damage)) {
  if (settings().key.scheme() != GalleryScheme::IdFace) {
    throw UsageError(file_.name() + " is not an idface gallery");
  }
  columns_ = columns_path(path);
  bool untidy = false;
  file_.transact_unchecked(Access::Read, [&](Database& database) {
    const BlockState state = read_state(database);
    std::error_code absent;  // as it is until the first enrolment
    const std::uintmax_t bytes = std::filesystem::file_size(columns_, absent);
    if (state.size.templates == 0 && (absent || bytes == 0)) return;
    const ColumnFile file(columns_, state.mark, state.changes, settings().encoding.dim(),
                          Mode::Read);
    untidy = file.untidy() && !file.has_writer();
  });
  try {
    if (untidy) tidy();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever may only read can still do so
  }
}

std::shared_ptr<const BlockStore::Snapshot> BlockStore::snapshot(Database& database) {
  const BlockState state = read_state(database);
  const std::lock_guard lock(snapshot_mutex_);
  if (!set_aside_.empty() && change_time(status_at(columns_)) != set_aside_at_) {
    set_aside_.clear();
    snapshot_.reset();
  }
  auto mapping = snapshot_ ? snapshot_->mapping : nullptr;
  if (mapping && snapshot_->version == state.version &&
      mapping->covers(columns_, snapshot_->places)) {
    return snapshot_;
  }
  const std::size_t dim = settings().encoding.dim();
  auto next = std::make_shared<Snapshot>();
  next->version = state.version;
  next->rows = read_blocks(database, state, dim);
  next->places = used_places(next->rows).size();
  if (next->places > 0 && !(mapping && mapping->covers(columns_, next->places))) {
    const ColumnFile file(columns_, state.mark, state.changes, dim, Mode::Read);
    mapping = std::make_shared<const ColumnFile::Mapping>(file, next->places);
  }
  if (next->places > 0) next->mapping = mapping;
  for (const auto& [number, row] : next->rows) {
    if (set_aside_.contains(row.checksum)) {
      next->left_out.push_back(number);
      continue;
    }
    next->numbers.push_back(number);
    next->blocks.push_back({mapping->at(row.place), row.totals.data(), &row.live, row.checksum});
  }
  return snapshot_ = std::move(next);
}

bool BlockStore::set_aside_damage(const Snapshot& seen) {
  const std::int64_t changed = change_time(status_at(columns_));
  bool found = false;
  for (const idface::Block& block : seen.blocks) {
    if (is_intact(block, settings().encoding.dim())) continue;
    found = true;
    const std::lock_guard lock(snapshot_mutex_);
    set_aside_.insert(block.tag);
    set_aside_at_ = changed;
    snapshot_.reset();
  }
  return found;
}

void BlockStore::report_damage(Database& database, std::int64_t number, const BlockRow& row) const {
  Statement first(database, "SELECT id FROM entries WHERE slot >= ? ORDER BY slot");
  on_damage_(fmt::format(
      "{}: block {} fails its checksum, and its {} templates are set aside, from that of {:?} on",
      columns_.string(), number, row.live.count(),
      first.with(number * kN).step() ? first.text(0) : ""));
}

std::span<const idface::Block> BlockStore::View::blocks() const { return snapshot_.blocks; }

std::int64_t BlockStore::View::stored(std::uint64_t slot) const {
  return snapshot_.numbers[slot / kN] * kN + static_cast<int>(slot % kN);
}

std::map<std::size_t, idface::Slots> BlockStore::View::slots_of(std::string_view id) {
  std::map<std::size_t, idface::Slots> found;
  const std::vector<std::int64_t> slots = entries_.slots_of(id);
  for (const std::int64_t slot : slots) {
    const auto row = snapshot_.rows.find(slot / kN);
    if (slot < 0 || row == snapshot_.rows.end() || !row->second.live.has(slot % kN)) {
      database_.damaged(fmt::format("a template of {:?} is missing", id));
    }
    const auto& numbers = snapshot_.numbers;
    const auto block = std::ranges::lower_bound(numbers, row->first);
    if (block == numbers.end() || *block != row->first) continue;
    found[block - numbers.begin()].set(slot % kN);
  }
  if (found.empty() && !slots.empty()) throw DamagedId(std::string(id));
  return found;
}

void BlockStore::read(const std::function<void(View&)>& visit) {
  try {
    file_.transact(Access::Read, [&](Database& database) {
      for (;;) {
        const auto now = snapshot(database);
        for (const std::int64_t number : now->left_out) {
          report_damage(database, number, now->rows.at(number));
        }
        try {
          View view(database, *now);
          return visit(view);
        } catch (const idface::DamagedColumn&) {
          if (!on_damage_ || !set_aside_damage(*now)) throw;
        }
      }
    });
  } catch (const idface::DamagedColumn& error) {
    damaged(columns_, error);
  }
}

void BlockStore::change(const std::function<void(Change&)>& work) {
  std::exception_ptr failure;
  try {
    file_.transact(Access::Write, [&](Database& database) {
      Change change(database, columns_, settings().encoding.dim());
      work(change);
      change.finish();
    });
  } catch (...) {
    failure = std::current_exception();
  }
  try {
    tidy();
  } catch (const Error& error) {
    if (!failure) {
      throw FailureAfterCommit(fmt::format(
          "the change is made, but the blocks that it replaced are not erased until the gallery "
          "is next opened: {}",
          error.what()));
    }
  }
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const idface::DamagedColumn& error) {
    damaged(columns_, error);
  }
}

// A change that rewrote many blocks leaves as many gaps. The last blocks move into them, and a
// second round erases where they were.
void BlockStore::tidy() {
  const std::size_t dim = settings().encoding.dim();
  for (bool untidy = true; untidy;) {
    file_.transact_unchecked(Access::Write, [&](Database& database) {
      Change change(database, columns_, dim);
      const std::size_t count = change.rows.size();
      if (used_places(change.rows).size() > count + 1 + count / 64) {
        for (auto& [number, row] : change.rows) {
          if (std::cmp_less(row.place, count)) continue;
          change.rewrite(number, idface::Slots(row.live), [](std::span<Ciphertext>) {});
        }
      }
      untidy = change.finish();
    });
  }
}

void BlockStore::add(const idface::ColumnCipher& cipher, std::span<const std::string> ids,
                     kernels::Bytes templates, const GalleryProgress& progress) {
  const std::size_t each = idface::template_bytes(cipher.dim());
  change([&](Change& change) {
    const std::size_t new_ids = count_new(change.database, ids);
    change.state.size.ids += new_ids;
    change.state.size.templates += ids.size();
    const std::int64_t floor = new_ids == ids.size() ? -1 : last_slot_of(change.database, ids);
    std::size_t done = 0;
    for (std::int64_t number = 0; done < ids.size(); ++number) {
      const auto row = change.rows.find(number);
      idface::Slots live = row == change.rows.end() ? idface::Slots() : row->second.live;
      std::vector<std::uint16_t> coefficients;
      std::vector<std::int64_t> slots;
      for (int slot = 0; slot < kN && done + slots.size() < ids.size(); ++slot) {
        if (live.has(slot) || number * kN + slot <= floor) continue;
        live.set(slot);
        coefficients.push_back(slot);
        slots.push_back(number * kN + slot);
      }
      if (slots.empty()) continue;
      try {
        change.rewrite(number, live, [&](std::span<Ciphertext> columns) {
          cipher.add_templates(templates.subspan(done * each), coefficients, columns);
        });
      } catch (const idface::DamagedColumn&) {
        if (!on_damage_) throw;
        report_damage(change.database, number, row->second);
        continue;
      }
      insert_entries(change.database, slots, ids.subspan(done));
      report(progress, done += slots.size(), ids.size());
    }
  });
}

std::uint64_t BlockStore::remove(const idface::ColumnCipher& cipher,
                                 const idface::KeyHolder& holder, const Erasure& erasure) {
  Erased erased;
  change([&](Change& change) {
    // An entry that fails its checksum might name the slot of someone else.
    {
      EntryFinder entries(change.database);
      for (const std::string& id : erasure.ids) entries.slots_of(id);
    }
    erased = erase_entries(change.database, erasure);
    std::map<std::int64_t, idface::Slots> kept;
    for (const std::int64_t slot : erased.slots) {
      const auto row = change.rows.find(slot / kN);
      if (slot < 0 || row == change.rows.end()) change.database.damaged("a template is missing");
      kept.try_emplace(row->first, row->second.live).first->second.clear(slot % kN);
    }
    for (const auto& block : kept) {
      if (block.second == idface::Slots()) {
        change.drop(block.first);
        continue;
      }
      change.rewrite(block.first, block.second, [&](std::span<Ciphertext> columns) {
        refresh(cipher, holder, block.second, columns);
      });
    }
    change.state.size.ids -= erased.ids;
    change.state.size.templates -= erased.slots.size();
  });
  return erased.slots.size();
}

void BlockStore::replace_key(const idface::ColumnCipher& cipher, const idface::KeyHolder& holder,
                             const GalleryPublicKey& key, const GalleryProgress& progress) {
  change([&](Change& change) {
    GallerySettings next = read_settings(change.database, file_.name());
    next.key = key;
    write_settings(change.database, next);
    const std::uint64_t templates = change.state.size.templates;
    std::uint64_t done = 0;
    for (const auto& [number, row] : change.rows) {
      const idface::Slots live = row.live;
      change.rewrite(number, live, [&](std::span<Ciphertext> columns) {
        refresh(cipher, holder, live, columns);
      });
      report(progress, templates * ++done / change.rows.size(), templates);
    }
  });
}

}  // namespace faceveil::host
