#include "host/gallery/store/schema.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "host/base/pending_file.hpp"
#include "host/base/posix.hpp"
#include "host/gallery/idface/block_table.hpp"
#include "host/gallery/store/attempt_file.hpp"
#include "host/gallery/store/removals.hpp"
#include "kernels/common/openssl.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kApplicationId = 0x46564741;  // "FVGA"
constexpr std::int64_t kGalleryVersion = 1;

constexpr char kSettingsTable[] =
    "CREATE TABLE settings (key TEXT NOT NULL, checksum BLOB NOT NULL, json TEXT NOT NULL)";
constexpr char kTemplateTables[] = R"(
  CREATE TABLE entries (slot INTEGER PRIMARY KEY, id TEXT NOT NULL);
  CREATE INDEX entries_by_id ON entries (id);
  CREATE TABLE templates (slot INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE free_slots (slot INTEGER PRIMARY KEY);)";

void write_empty_gallery(const fs::path& path, const std::string& name,
                         const GallerySettings& settings) {
  host::Database database(path, name);
  database.execute("PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL");
  host::Transaction transaction(database, host::Access::Write);
  database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                               kApplicationId, kGalleryVersion, kSettingsTable)
                       .c_str());
  if (settings.key.scheme() == GalleryScheme::IdFace) {
    host::create_block_tables(database);
  } else {
    database.execute(kTemplateTables);
  }
  host::write_settings(database, settings);
  host::start_removals(database);
  transaction.commit();
}

}  // namespace

host::Checksum host::checksum(std::string_view text, std::span<const std::uint8_t> bytes) {
  static const std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> sha256(
      EVP_MD_fetch(nullptr, "SHA256", nullptr), EVP_MD_free);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  constexpr std::array<char, 16> kLabel = {'f', 'v', ' ', 'g', 'a', 'l', 'l', 'e',
                                           'r', 'y', 0,   0,   0,   0,   0,   1};
  const std::uint64_t length = text.size();
  std::array<std::uint8_t, 32> digest{};
  kernels::require_openssl(state && EVP_DigestInit_ex(state.get(), sha256.get(), nullptr) == 1 &&
                           EVP_DigestUpdate(state.get(), kLabel.data(), kLabel.size()) == 1 &&
                           EVP_DigestUpdate(state.get(), &length, sizeof length) == 1 &&
                           EVP_DigestUpdate(state.get(), text.data(), text.size()) == 1 &&
                           EVP_DigestUpdate(state.get(), bytes.data(), bytes.size()) == 1 &&
                           EVP_DigestFinal_ex(state.get(), digest.data(), nullptr) == 1);
  Checksum result{};
  std::copy_n(digest.begin(), result.size(), result.begin());
  return result;
}

GallerySettings host::read_settings(Database& database, const std::string& name) {
  if (database.integer("PRAGMA application_id") != kApplicationId) {
    throw Error(name + " is not a gallery; 'faceveil-match create' makes one");
  }
  if (const std::int64_t version = database.integer("PRAGMA user_version");
      version != kGalleryVersion) {
    throw Error(fmt::format("{} has format version {}, and this release knows only {}; upgrade it",
                            name, version, kGalleryVersion));
  }
  Statement row(database, "SELECT checksum, json FROM settings");
  if (!row.step() || !std::ranges::equal(row.blob(0), checksum(row.text(1), {}))) {
    database.damaged("its settings fail their checksum");
  }
  try {
    return GallerySettings::parse(row.text(1));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", name, error.what()));
  }
}

void host::write_settings(Database& database, const GallerySettings& settings) {
  const std::string json = settings.text();
  GallerySettings::parse(json);  // what could not be opened again must not be written
  database.execute("DELETE FROM settings");
  Statement(database, "INSERT INTO settings VALUES (?, ?, ?)")
      .with(settings.key.fingerprint(), checksum(json, {}), json)
      .step();
}

// The gallery gets its name only once it is whole.
void create_gallery(const fs::path& path, const GallerySettings& settings, bool overwrite) {
  const std::string name = path.string();
  std::error_code ignored;
  host::require_consistent(settings);
  // The columns may be all that is left of a gallery, or belong to one that was renamed alone.
  const std::string columns = name + host::kColumnsSuffix;
  for (const std::string& taken : {name, columns}) {
    if (!overwrite && is_taken(taken)) {
      throw Error(taken + " exists; `overwrite` overwrites it");
    }
  }
  host::PendingFile file(path, host::kPrivateMode, host::PendingFile::Kind::Named);
  write_empty_gallery(file.working_path(), name, settings);
  // SQLite would play the journal or the log of an earlier gallery of this name into the new one.
  for (const char* suffix : {"-journal", "-wal", "-shm", host::kAttemptsSuffix}) {
    fs::remove(name + suffix, ignored);
  }
  if (unlink(columns.c_str()) != 0 && errno != ENOENT) throw write_error(path);
  file.place(overwrite);
  host::sync_name(path);
}

}  // namespace faceveil
