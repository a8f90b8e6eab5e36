#include "host/gallery/store/gallery_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace faceveil::host {
namespace {

UnknownId not_enrolled(std::string_view id, std::string_view done) {
  return UnknownId(fmt::format("the id {:?} is not enrolled, so nothing was {}", id, done));
}

// The templates that are in the slots of these removals.
std::size_t count_in(Database& database, const Removals& removals) {
  std::size_t count = 0;
  for (const auto& [mark, slots] : removals) {
    Statement entry(database, "SELECT 1 FROM entries WHERE slot = ?");
    count +=
        std::ranges::count_if(slots, [&](std::int64_t slot) { return entry.with(slot).step(); });
  }
  return count;
}

template <class Step>
void after_commit(Step step) try {
  step();
} catch (const Error& error) {
  throw FailureAfterCommit(fmt::format("the change is made, but: {}", error.what()));
}

}  // namespace

IdTaken::IdTaken(std::string_view id)
    : Error(fmt::format("the id {:?} is enrolled already, so nothing was renamed", id)) {}

GalleryFile::GalleryFile(const std::filesystem::path& path)
    : connections_(path), path_(absolute(path)), settings_(read_settings()), witness_(path) {}

GallerySettings GalleryFile::read_settings() {
  std::optional<GallerySettings> settings;
  connections_.transact(
      Access::Read, [&](Database& database) { settings = host::read_settings(database, name()); });
  return *settings;
}

std::shared_ptr<const GallerySettings> GalleryFile::checked_settings(Database& database) {
  Statement row(database, "SELECT checksum FROM settings");
  const auto stored = row.step() ? row.blob(0) : std::span<const std::uint8_t>();
  const std::lock_guard lock(latest_mutex_);
  if (latest_ && std::ranges::equal(stored, latest_checksum_)) return latest_;
  GallerySettings now = host::read_settings(database, name());
  if (now.encoding != settings_.encoding) {
    throw Refused(name() + " has been given another encoding since it was opened");
  }
  if (now.key != settings_.key) {
    throw KeyChanged(name() + " has been given another key since it was opened");
  }
  latest_checksum_.assign(stored.begin(), stored.end());
  return latest_ = std::make_shared<const GallerySettings>(std::move(now));
}

std::shared_ptr<const GallerySettings> GalleryFile::current_settings() {
  std::shared_ptr<const GallerySettings> settings;
  connections_.transact(Access::Read,
                        [&](Database& database) { settings = checked_settings(database); });
  return settings;
}

void GalleryFile::transact(Access access, const std::function<void(Database&)>& work) {
  std::vector<RemovalWitness::Record> news;
  connections_.transact(access, [&](Database& database) {
    checked_settings(database);
    const Removals missed = witness_.missed_by(database);
    const std::size_t returned = count_in(database, missed);
    if (access == Access::Read && returned > 0) refuse_backup(database, missed);
    work(database);
    if (access == Access::Read) return;
    const std::size_t left = returned == 0 ? 0 : count_in(database, missed);
    if (left > 0 && left >= returned) refuse_backup(database, missed);
    // With none of their people in it, the file has as good as had these removals, and their slots
    // may go to others.
    if (left == 0) add_removals(database, missed);
    news = witness_.news_in(database);
  });
  if (!news.empty()) finish_removal(news);
}

void GalleryFile::refuse_backup(Database& database, const Removals& missed) const {
  constexpr std::size_t kMostNamed = 100;
  const std::set<std::string> returned = ids_in(database, missed);
  std::set<std::int64_t> freed;
  for (const auto& [mark, slots] : missed) freed.insert(slots.begin(), slots.end());
  std::vector<std::string> named;
  for (auto id = returned.begin(); id != returned.end() && named.size() < kMostNamed; ++id) {
    const std::vector<std::int64_t> slots = slots_of(database, *id);
    std::vector<std::size_t> numbers;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (freed.contains(slots[i])) numbers.push_back(i + 1);
    }
    named.push_back(numbers.size() == slots.size()
                        ? fmt::format("{:?}", *id)
                        : fmt::format("{:?} (only template {})", *id, fmt::join(numbers, ", ")));
  }
  throw Refused(fmt::format(
      "{} is an older copy of its gallery, and has ids that were removed since: {}{}. Remove "
      "them from the file again; or, to let them back in, delete {} and restart its server",
      name(), fmt::join(named, " "),
      named.size() < returned.size() ? fmt::format(" and {} more", returned.size() - named.size())
                                     : "",
      witness_.path().string()));
}

// After the commit, so that a removal that fails or is killed leaves the gallery usable.
void GalleryFile::finish_removal(std::span<const RemovalWitness::Record> records) {
  after_commit([&] {
    witness_.append(records);
    if (!exists(attempts_path(path_))) return;
    update_attempts(
        [](Database& database, AttemptFile& attempts) { attempts.keep_only_ids_of(database); });
  });
}

std::vector<Enrolled> GalleryFile::list() {
  std::vector<Enrolled> list;
  transact(Access::Read, [&](Database& database) {
    Statement rows(database, "SELECT id, count(*) FROM entries GROUP BY id ORDER BY id");
    while (rows.step()) {
      list.push_back({std::string(rows.text(0)), static_cast<std::uint64_t>(rows.integer(1))});
    }
  });
  return list;
}

std::vector<std::string> GalleryFile::with_twins(std::span<const std::string> ids) {
  const std::vector<std::string> names = canonical_ids(ids, IdUse::Lookup);
  const std::set<std::string> asked(names.begin(), names.end());
  std::set<std::string> all = asked;
  connections_.transact(Access::Read, [&](Database& database) {
    Statement rows(database, "SELECT DISTINCT id FROM entries WHERE id GLOB '*[^ -~]*'");
    while (rows.step()) {
      const std::string seen = visible_id(rows.text(0));
      if (!asked.contains(seen)) continue;
      if (!is_enrolled(database, seen)) all.erase(seen);
      all.emplace(rows.text(0));
    }
  });
  return {all.begin(), all.end()};
}

void GalleryFile::require_enrolled(std::span<const std::string> ids, std::string_view done) {
  connections_.transact(Access::Read, [&](Database& database) {
    for (const std::string& id : ids) {
      if (!is_enrolled(database, id)) throw not_enrolled(id, done);
    }
  });
}

void GalleryFile::rename(const std::string& from, const std::string& to,
                         const std::function<void(Database&, std::int64_t)>& retag) {
  transact(Access::Write, [&](Database& database) {
    const std::vector<std::int64_t> slots = slots_of(database, from);
    if (slots.empty()) throw not_enrolled(from, "renamed");
    if (is_enrolled(database, to)) throw IdTaken(to);
    for (const std::int64_t slot : slots) retag(database, slot);
    Statement(database, "UPDATE entries SET id = ? WHERE id = ?").with(to, from).step();
    database.rewrite_table("entries");
  });
  if (!exists(attempts_path(path_))) return;
  after_commit([&] {
    update_attempts([&](Database&, AttemptFile& attempts) { attempts.rename(from, to); });
  });
}

void GalleryFile::unlock(std::span<const std::string> ids, std::span<const std::string> clients) {
  const std::vector<std::string> names = canonical_ids(ids, IdUse::Lookup);
  require_enrolled(names, "unlocked");
  update_attempts([&](Database&, AttemptFile& attempts) { attempts.unlock(names, clients); });
}

void GalleryFile::update_attempts(const std::function<void(Database&, AttemptFile&)>& work) {
  connections_.transact(Access::Read, [&](Database& database) {
    database.integer("PRAGMA schema_version");  // a read, so that the gallery is locked first
    AttemptFile attempts(path_);
    work(database, attempts);
    attempts.commit();
  });
}

bool is_enrolled(Database& database, std::string_view id) {
  return Statement(database, "SELECT 1 FROM entries WHERE id = ?").with(id).step();
}

std::vector<std::string> canonical_ids(std::span<const std::string> ids, IdUse use) {
  std::vector<std::string> result;
  result.reserve(ids.size());
  for (const std::string& id : ids) result.push_back(canonical_id(id, use));
  return result;
}

std::vector<std::int64_t> slots_of(Database& database, std::string_view id) {
  std::vector<std::int64_t> slots;
  Statement rows(database, "SELECT slot FROM entries WHERE id = ? ORDER BY slot");
  for (rows.with(id); rows.step();) slots.push_back(rows.integer(0));
  return slots;
}

GalleryCheck::Damaged template_in(Database& database, std::int64_t slot) {
  Statement row(database,
                "SELECT id, (SELECT count(*) FROM entries WHERE id = own.id AND slot <= own.slot) "
                "FROM entries AS own WHERE slot = ?");
  if (!row.with(slot).step()) return {};
  return {std::string(row.text(0)), static_cast<std::uint64_t>(row.integer(1))};
}

std::int64_t last_slot_of(Database& database, std::span<const std::string> ids) {
  std::int64_t last = -1;
  Statement row(database, "SELECT slot FROM entries WHERE id = ? ORDER BY slot DESC LIMIT 1");
  for (const std::string& id : ids) {
    if (row.with(id).step()) last = std::max(last, row.integer(0));
  }
  return last;
}

Erased erase_entries(Database& database, const Erasure& erasure) {
  Erased erased;
  Statement erase(database, "DELETE FROM entries WHERE slot = ?");
  for (const std::string& id : std::set(erasure.ids.begin(), erasure.ids.end())) {
    std::vector<std::int64_t> slots = slots_of(database, id);
    if (slots.empty()) throw not_enrolled(id, "removed");
    if (!erasure.only || slots.size() == 1) ++erased.ids;
    if (const std::optional<std::uint64_t> number = erasure.only) {
      if (*number < 1 || *number > slots.size()) {
        throw UnknownId(fmt::format(
            "the templates of {:?} count from 1 to {}, so nothing was removed", id, slots.size()));
      }
      slots = {slots[*number - 1]};
    }
    for (const std::int64_t slot : slots) erase.with(erased.slots.emplace_back(slot)).step();
  }
  database.rewrite_table("entries");
  add_removal(database, erased.slots);
  return erased;
}

}  // namespace faceveil::host
