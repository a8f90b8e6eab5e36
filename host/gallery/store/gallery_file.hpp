// What the SQLite files of all galleries have in common: their settings, and their table of ids.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "host/gallery/store/attempt_file.hpp"
#include "host/gallery/store/connections.hpp"
#include "host/gallery/store/removals.hpp"
#include "host/gallery/store/schema.hpp"

namespace faceveil::host {

// The file has had a rekeying since it was opened.
class KeyChanged : public Refused {
 public:
  using Refused::Refused;
};

class IdTaken : public Error {
 public:
  explicit IdTaken(std::string_view id);
};

class GalleryFile {
 public:
  explicit GalleryFile(const std::filesystem::path& path);

  const std::string& name() const { return connections_.name(); }
  // As they were when it was opened.
  const GallerySettings& settings() const { return settings_; }
  // As they are now: another program may have changed the thresholds.
  std::shared_ptr<const GallerySettings> current_settings();

  // As Connections::transact. Throws Refused if the key or the encoding has changed; and, unless
  // the work is to remove them again, if the file is a backup with people who were removed since.
  void transact(Access access, const std::function<void(Database&)>& work);
  // For what depends neither on the key nor on who is enrolled.
  void transact_unchecked(Access access, const std::function<void(Database&)>& work) {
    connections_.transact(access, work);
  }

  // One transaction on the file of attempts, during which no removal commits.
  void update_attempts(const std::function<void(Database& gallery, AttemptFile&)>& work);

  std::vector<Enrolled> list();
  // Those ids in canonical form, and the stored ones that look just like them. One that only a twin
  // stands for is left out.
  std::vector<std::string> with_twins(std::span<const std::string> ids);
  // Of canonical ids. Throws UnknownId, which says that nothing was `done`.
  void require_enrolled(std::span<const std::string> ids, std::string_view done);
  // As Gallery::rename, for canonical ids. `retag` mends the checksum of each of its slots.
  void rename(const std::string& from, const std::string& to,
              const std::function<void(Database&, std::int64_t slot)>& retag);
  // As Gallery::unlock.
  void unlock(std::span<const std::string> ids, std::span<const std::string> clients);

 private:
  GallerySettings read_settings();
  std::shared_ptr<const GallerySettings> checked_settings(Database& database);
  [[noreturn]] void refuse_backup(Database& database, const Removals& missed) const;
  void finish_removal(std::span<const RemovalWitness::Record> records);

  Connections connections_;
  std::filesystem::path path_;
  GallerySettings settings_;
  RemovalWitness witness_;
  std::mutex latest_mutex_;
  std::shared_ptr<const GallerySettings> latest_;
  std::vector<std::uint8_t> latest_checksum_;
};

// Of a canonical id.
bool is_enrolled(Database& database, std::string_view id);

std::vector<std::string> canonical_ids(std::span<const std::string> ids, IdUse use);

struct Erased {
  std::size_t ids = 0;
  std::vector<std::int64_t> slots;
};
// What a removal takes: canonical ids, with all their templates or with the one of that number.
struct Erasure {
  std::vector<std::string> ids;
  std::optional<std::uint64_t> only;
};
// Erases them from the file's bytes. Throws UnknownId if one is not enrolled.
Erased erase_entries(Database& database, const Erasure& erasure);

// In the order of their numbers.
std::vector<std::int64_t> slots_of(Database& database, std::string_view id);
// The id in a slot, and which of its templates that is.
GalleryCheck::Damaged template_in(Database& database, std::int64_t slot);
// The highest slot of these ids, or -1. New templates go above it, so that numbers keep their
// order.
std::int64_t last_slot_of(Database& database, std::span<const std::string> ids);

}  // namespace faceveil::host
