#include "host/gallery/store/attempt_file.hpp"

#include <fmt/format.h>

#include <vector>

#include "faceveil/gallery.hpp"
#include "host/gallery/store/gallery_file.hpp"
#include "host/gallery/store/sidecar.hpp"

namespace faceveil::host {
namespace {

constexpr std::int64_t kAttemptsId = 0x46564154;  // "FVAT"
constexpr std::int64_t kAttemptsVersion = 1;
constexpr char kAttemptsKind[] = "a server's count of attempts";

constexpr char kAttemptsTable[] = R"(
  CREATE TABLE attempts (budget INTEGER, name TEXT, spent INTEGER NOT NULL, run INTEGER NOT NULL,
                         time INTEGER NOT NULL, PRIMARY KEY (budget, name)) WITHOUT ROWID)";

Database open_attempts(const std::filesystem::path& gallery) {
  const std::filesystem::path path = attempts_path(gallery);
  create_sidecar(gallery, path);
  return {path, path.string(), kAttemptsKind};
}

}  // namespace

std::filesystem::path attempts_path(const std::filesystem::path& gallery) {
  return sidecar_path(gallery, "", kAttemptsSuffix);
}

AttemptFile::AttemptFile(const std::filesystem::path& gallery)
    : database_(open_attempts(gallery)), transaction_(database_, Access::Write) {
  if (database_.integer("SELECT count(*) FROM sqlite_schema") == 0) {
    database_.execute(
        fmt::format("PRAGMA application_id = {}; {}", kAttemptsId, kAttemptsTable).c_str());
    touch();
  }
  if (database_.integer("PRAGMA application_id") != kAttemptsId ||
      database_.integer("PRAGMA user_version") != kAttemptsVersion) {
    throw Error(fmt::format("{} is not {}, or needs a later release",
                            attempts_path(gallery).string(), kAttemptsKind));
  }
}

AttemptCount AttemptFile::get(Budget budget, std::string_view name) {
  Statement row(database_, "SELECT spent, run, time FROM attempts WHERE budget = ? AND name = ?");
  if (!row.with(static_cast<std::int64_t>(budget), name).step()) return {};
  return {row.integer(0), row.integer(1), row.integer(2)};
}

void AttemptFile::put(Budget budget, std::string_view name, const AttemptCount& count) {
  Statement(database_, "INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?, ?)")
      .with(static_cast<std::int64_t>(budget), name, count.spent, count.run, count.time)
      .step();
}

void AttemptFile::unlock(std::span<const std::string> ids, std::span<const std::string> clients) {
  Statement reset(
      database_,
      "UPDATE attempts SET spent = 0, run = 0 WHERE budget = ? AND name = ? RETURNING 1");
  const auto found = [&](Budget budget, std::string_view name) {
    return reset.with(static_cast<std::int64_t>(budget), name).step();
  };
  for (const std::string& id : ids) found(Budget::IdFailures, id);
  for (const std::string& client : clients) {
    const bool verified = found(Budget::ClientFailures, client);
    if (!found(Budget::ClientMisses, client) && !verified) {
      throw UnknownId(
          fmt::format("no client {:?} has made an attempt, so nothing was unlocked", client));
    }
  }
}

void AttemptFile::rename(std::string_view from, std::string_view to) {
  Statement(database_, "UPDATE OR REPLACE attempts SET name = ? WHERE budget = ? AND name = ?")
      .with(to, static_cast<std::int64_t>(Budget::IdFailures), from)
      .step();
  database_.rewrite_table("attempts");
}

// The table is written anew for the reason that erase_entries has.
void AttemptFile::keep_only_ids_of(Database& gallery) {
  constexpr auto kIds = static_cast<std::int64_t>(Budget::IdFailures);
  std::vector<std::string> ids;
  Statement rows(database_, "SELECT name FROM attempts WHERE budget = ?");
  for (rows.with(kIds); rows.step();) ids.emplace_back(rows.text(0));
  Statement erase(database_, "DELETE FROM attempts WHERE budget = ? AND name = ?");
  for (const std::string& id : ids) {
    if (!is_enrolled(gallery, id)) erase.with(kIds, id).step();
  }
  database_.rewrite_table("attempts");
}

void AttemptFile::touch() {
  database_.execute(fmt::format("PRAGMA user_version = {}", kAttemptsVersion).c_str());
}

}  // namespace faceveil::host
