#include "host/puf/registry.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "faceveil/error.hpp"
#include "host/base/posix.hpp"
#include "host/keys/key_core.hpp"
#include "host/puf/domains.hpp"
#include "host/puf/pem.hpp"

namespace faceveil::host::puf {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kApplicationId = 0x46565055;  // "FVPU"
constexpr std::int64_t kVersion = 1;
constexpr char kKind[] = "an authority; 'faceveil-puf enroll' makes one";

constexpr char kTables[] = R"(
  CREATE TABLE devices (device INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,
    enrolled INTEGER NOT NULL, revoked INTEGER, checksum BLOB NOT NULL, id BLOB NOT NULL,
    pool_key BLOB NOT NULL, pool BLOB NOT NULL, image BLOB NOT NULL);
  CREATE TABLE challenges (nonce BLOB PRIMARY KEY, device INTEGER NOT NULL,
    expires INTEGER NOT NULL, fields BLOB NOT NULL, response BLOB);
  CREATE INDEX challenges_by_expiry ON challenges (expires);
  CREATE TABLE ledger (serial INTEGER PRIMARY KEY, device INTEGER NOT NULL,
    nonce BLOB NOT NULL UNIQUE, scheme TEXT NOT NULL, certified INTEGER NOT NULL,
    errors INTEGER NOT NULL, fingerprint TEXT NOT NULL UNIQUE, pem TEXT NOT NULL);
  CREATE INDEX ledger_by_device ON ledger (device);)";

constexpr char kSelectDevices[] =
    "SELECT device, name, revoked IS NOT NULL, revoked, checksum, id, pool_key, pool, image "
    "FROM devices WHERE device BETWEEN ? AND ? ORDER BY device DESC";

fs::path existing(const fs::path& path, Authority::IfMissing if_missing) {
  if (if_missing == Authority::IfMissing::Create) {
    if (const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        file >= 0) {
      close(file);
    } else if (errno != EEXIST) {
      throw write_error(path);
    }
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) {
    throw Error(path.string() + " does not exist; 'faceveil-puf enroll' makes an authority");
  }
  if (error) throw Error(fmt::format("{}: {}", path.string(), error.message()));
  if (!is_regular_file(status)) throw Error(fmt::format("{} is not {}", path.string(), kKind));
  return path;
}

std::int64_t stored(Time time) { return time.time_since_epoch().count(); }
Time time_at(const Statement& row, int column) { return Time(Seconds(row.integer(column))); }

// From two columns: whether there is one, and the time.
std::optional<Time> optional_time_at(const Statement& row, int column) {
  if (row.integer(column) == 0) return std::nullopt;
  return time_at(row, column + 1);
}

ByteString bytes_at(const Statement& row, int column) {
  const Bytes bytes = row.blob(column);
  return {bytes.begin(), bytes.end()};
}

// Finds damage, which would otherwise look like a wrong chip. It has no key, and proves nothing.
Digest checksum(const DeviceRecord& record) {
  const Bytes name(reinterpret_cast<const std::uint8_t*>(record.name.data()), record.name.size());
  return hash<Digest>({kImageDomain, record.cells.digest(), record.pool_key, record.image, name});
}

std::optional<CertifiedKey> first(std::vector<CertifiedKey> keys) {
  if (keys.empty()) return std::nullopt;
  return std::move(keys.front());
}

}  // namespace

// An empty file is a new authority, whether this call made it or one that was cut short.
Registry::Registry(const fs::path& path, Authority::IfMissing if_missing)
    : name_(path.string()), database_(existing(path, if_missing), name_, kKind) {
  if (if_missing == Authority::IfMissing::Create) {
    Transaction transaction = begin(Access::Write);
    if (fs::is_empty(path)) {
      fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
      database_.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                    kApplicationId, kVersion, kTables)
                            .c_str());
      transaction.commit();
    }
  }
  if (database_.integer("PRAGMA application_id") != kApplicationId) {
    throw Error(fmt::format("{} is not {}", name_, kKind));
  }
  if (const std::int64_t version = database_.integer("PRAGMA user_version"); version != kVersion) {
    throw Error(fmt::format("{} has format version {}, and this release knows only {}; upgrade it",
                            name_, version, kVersion));
  }
}

SecretString Registry::signing_seed() {
  const SecretString fresh = fresh_seed();
  database_.execute(
      "CREATE TABLE IF NOT EXISTS own_key (one INTEGER PRIMARY KEY, seed BLOB NOT NULL)");
  Statement(database_, "INSERT OR IGNORE INTO own_key VALUES (1, ?)").with(Bytes(fresh)).step();
  Statement row(database_, "SELECT seed FROM own_key");
  if (!row.with().step() || row.blob(0).size() != fresh.size()) database_.damaged("its own key");
  return {row.blob(0).begin(), row.blob(0).end()};
}

std::optional<std::int64_t> Registry::find_device(std::string_view name) {
  Statement row(database_, "SELECT device FROM devices WHERE name = ?");
  if (!row.with(name).step()) return std::nullopt;
  return row.integer(0);
}

DeviceRecord Registry::read_device(const Statement& row) const {
  const Bytes id = row.blob(5), key = row.blob(6), image = row.blob(8);
  DeviceRecord record = {.number = row.integer(0),
                         .name = std::string(row.text(1)),
                         .revoked = optional_time_at(row, 2),
                         .cells = {.pool = bytes_at(row, 7)},
                         .image = {image.begin(), image.end()}};
  std::copy_n(id.begin(), std::min(id.size(), sizeof(Nonce)), record.cells.id.begin());
  std::copy_n(key.begin(), std::min(key.size(), sizeof(Digest)), record.pool_key.begin());
  if (row.blob(4).size() != sizeof(Digest) || !same(checksum(record), row.blob(4)) ||
      record.image.size() != record.cells.pool.size() || !record.cells.has_enough()) {
    database_.damaged(fmt::format("the device {:?} fails its checksum", record.name));
  }
  return record;
}

DeviceRecord Registry::device(std::int64_t number) {
  Statement row(database_, kSelectDevices);
  if (!row.with(number, number).step()) database_.damaged("a device is missing");
  return read_device(row);
}

std::optional<DeviceRecord> Registry::find_device_if(
    const std::function<bool(const DeviceRecord&)>& test) {
  Statement rows(database_, kSelectDevices);
  for (rows.with(INT64_MIN, INT64_MAX); rows.step();) {
    if (DeviceRecord record = read_device(rows); test(record)) return record;
  }
  return std::nullopt;
}

void Registry::add_device(const DeviceRecord& record, Time now) {
  Statement(database_, "INSERT INTO devices VALUES (NULL, ?, ?, NULL, ?, ?, ?, ?, ?)")
      .with(record.name, stored(now), checksum(record), record.cells.id, record.pool_key,
            record.cells.pool, record.image)
      .step();
}

void Registry::revoke(std::int64_t device, Time now) {
  Statement(database_, "UPDATE devices SET revoked = ? WHERE device = ? AND revoked IS NULL")
      .with(stored(now), device)
      .step();
}

std::vector<EnrolledDevice> Registry::list_devices(std::optional<std::int64_t> only) {
  Statement rows(database_,
                 "SELECT name, enrolled, revoked IS NOT NULL, revoked, "
                 "(SELECT count(*) FROM ledger WHERE ledger.device = devices.device) "
                 "FROM devices WHERE device BETWEEN ? AND ? ORDER BY device");
  std::vector<EnrolledDevice> devices;
  for (rows.with(only.value_or(INT64_MIN), only.value_or(INT64_MAX)); rows.step();) {
    devices.push_back({std::string(rows.text(0)), time_at(rows, 1), optional_time_at(rows, 2),
                       static_cast<std::size_t>(rows.integer(4))});
  }
  return devices;
}

void Registry::open_challenge(std::int64_t device, const Challenge& challenge, Time now) {
  // A search that is under way needs its row no more.
  Statement(database_, "DELETE FROM challenges WHERE expires < ?").with(stored(now)).step();
  Statement(database_, "INSERT INTO challenges VALUES (?, ?, ?, ?, NULL)")
      .with(challenge.nonce, device, challenge.expires, challenge.fields())
      .step();
}

std::optional<OpenChallenge> Registry::find_challenge(const Nonce& nonce) {
  Statement row(database_, "SELECT device, fields, response FROM challenges WHERE nonce = ?");
  if (!row.with(nonce).step()) return std::nullopt;
  return OpenChallenge{row.integer(0), bytes_at(row, 1), bytes_at(row, 2)};
}

void Registry::record_response(const Response& response) {
  Statement(database_, "UPDATE challenges SET response = ? WHERE nonce = ?")
      .with(response.file(), response.challenge.nonce)
      .step();
}

void Registry::add_key(std::int64_t device, const Response& response, int errors, Time now) {
  const Challenge& challenge = response.challenge;
  Statement(database_, "DELETE FROM challenges WHERE nonce = ?").with(challenge.nonce).step();
  Statement(database_, "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")
      .with(device, challenge.nonce, faceveil::name(challenge.scheme), stored(now), errors,
            fingerprint(challenge.scheme, response.public_key),
            puf::public_pem(challenge.scheme, response.public_key))
      .step();
}

template <class... Values>
std::vector<CertifiedKey> Registry::keys_where(std::string_view condition,
                                               const Values&... values) {
  const std::string query = fmt::format(
      "SELECT serial, name, scheme, certified, errors, fingerprint, revoked IS NOT NULL, revoked "
      "FROM ledger JOIN devices USING (device) WHERE {} ORDER BY serial",
      condition);
  Statement rows(database_, query.c_str());
  std::vector<CertifiedKey> keys;
  for (rows.with(values...); rows.step();) {
    const auto* scheme = std::ranges::find(kDeviceSchemes, rows.text(2),
                                           [](DeviceScheme some) { return faceveil::name(some); });
    if (scheme == std::end(kDeviceSchemes)) database_.damaged("a key's scheme is unknown");
    keys.push_back({rows.integer(0), std::string(rows.text(1)), *scheme, time_at(rows, 3),
                    static_cast<int>(rows.integer(4)), std::string(rows.text(5)),
                    optional_time_at(rows, 6)});
  }
  return keys;
}

std::vector<CertifiedKey> Registry::list_keys(std::optional<std::int64_t> device) {
  return device ? keys_where("device = ?", *device) : keys_where("1");
}

std::optional<CertifiedKey> Registry::key_for_challenge(const Nonce& nonce) {
  return first(keys_where("nonce = ?", nonce));
}

std::optional<CertifiedKey> Registry::key_with_fingerprint(std::string_view fingerprint) {
  return first(keys_where("fingerprint = ?", fingerprint));
}

std::optional<std::string> Registry::public_pem(std::int64_t serial) {
  Statement row(database_, "SELECT pem FROM ledger WHERE serial = ?");
  if (!row.with(serial).step()) return std::nullopt;
  return std::string(row.text(0));
}

}  // namespace faceveil::host::puf
