#include "host/gallery/store/gallery_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace faceveil::host {
namespace {

UnknownId not_enrolled(std::string_view id, std::string_view done) {
  return UnknownId(fmt::format("the id {:?} is not enrolled, so nothing was {}", id, done));
}

}  // namespace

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
  if (now.key != settings_.key || now.encoding != settings_.encoding) {
    throw Refused(name() + " has been given another key or encoding since it was opened");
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
    const std::set<std::string> returned = ids_in(database, missed);
    if (access == Access::Read && !returned.empty()) refuse_backup(returned);
    work(database);
    if (access == Access::Read) return;
    const std::size_t left = returned.empty() ? 0 : ids_in(database, missed).size();
    if (left > 0 && left >= returned.size()) refuse_backup(returned);
    // With none of their people in it, the file has as good as had these removals, and their slots
    // may go to others.
    if (left == 0) add_removals(database, missed);
    news = witness_.news_in(database);
  });
  if (!news.empty()) finish_removal(news);
}

void GalleryFile::refuse_backup(const std::set<std::string>& returned) const {
  constexpr std::size_t kMostNamed = 100;
  std::vector<std::string_view> named(returned.begin(), returned.end());
  named.resize(std::min(named.size(), kMostNamed));
  throw Refused(fmt::format(
      "{} is an older copy of its gallery, and has ids that were removed since: {:?}{}. Remove "
      "them from the file again; or, to let them back in, delete {} and restart its server",
      name(), fmt::join(named, " "),
      named.size() < returned.size() ? fmt::format(" and {} more", returned.size() - named.size())
                                     : "",
      witness_.path().string()));
}

// After the commit, so that a removal that fails or is killed leaves the gallery usable.
void GalleryFile::finish_removal(std::span<const RemovalWitness::Record> records) {
  try {
    witness_.append(records);
    if (!exists(attempts_path(path_))) return;
    update_attempts(
        [](Database& database, AttemptFile& attempts) { attempts.keep_only_ids_of(database); });
  } catch (const Error& error) {
    throw FailureAfterCommit(fmt::format("the change is made, but: {}", error.what()));
  }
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

Erased erase_entries(Database& database, std::span<const std::string> ids) {
  Erased erased;
  Statement erase(database, "DELETE FROM entries WHERE id = ? RETURNING slot");
  for (const std::string& id : std::set(ids.begin(), ids.end())) {
    if (!erase.with(id).step()) throw not_enrolled(id, "removed");
    do erased.slots.push_back(erase.integer(0));
    while (erase.step());
    ++erased.ids;
  }
  database.rewrite_table("entries");
  add_removal(database, erased.slots);
  return erased;
}

}  // namespace faceveil::host
