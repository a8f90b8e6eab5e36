#include "host/base/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <new>
#include <system_error>
#include <utility>

#include "faceveil/error.hpp"

namespace faceveil::host {
namespace {

constexpr int kPatienceMilliseconds = 60'000;

// The journal stays SQLite's default, which is deleted as the commit. EXTRA then flushes the folder
// too, without which a power cut could bring the journal back and undo that commit.
constexpr char kPragmas[] = R"(
  PRAGMA synchronous = EXTRA;
  PRAGMA secure_delete = ON;
  PRAGMA temp_store = MEMORY;
  PRAGMA cell_size_check = ON;
  PRAGMA cache_size = -16384;)";

}  // namespace

Database::Database(const std::filesystem::path& path, std::string name, const char* kind)
    : name_(std::move(name)), kind_(kind), handle_(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  // An absolute path is never taken for a URI, or for ":memory:".
  const int code = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check(code);
  sqlite3_busy_timeout(handle, kPatienceMilliseconds);
  // A file from elsewhere gets to run no code of its own.
  for (int option : {SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW,
                     SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
    check(sqlite3_db_config(handle, option, 0, nullptr));
  }
  execute(kPragmas);
}

void Database::execute(const char* sql) {
  check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

std::int64_t Database::integer(const char* sql) {
  Statement query(*this, sql);
  if (!query.step()) damaged("a row is missing");
  return query.integer(0);
}

void Database::overwrite(const char* table, const char* column, std::int64_t row,
                         std::span<const std::uint8_t> bytes) {
  sqlite3_blob* blob = nullptr;
  check(sqlite3_blob_open(handle_.get(), "main", table, column, row, 1, &blob));
  const int code = sqlite3_blob_write(blob, bytes.data(), static_cast<int>(bytes.size()), 0);
  const int closed = sqlite3_blob_close(blob);
  check(code);
  check(closed);
}

void Database::rewrite_table(const char* table) {
  execute(fmt::format("CREATE TEMP TABLE kept AS SELECT * FROM {0}; DELETE FROM {0};"
                      "INSERT INTO {0} SELECT * FROM kept; DROP TABLE kept",
                      table)
              .c_str());
}

void Database::copy_to(const std::filesystem::path& path, const std::string& name) {
  Database copy(path, name);
  sqlite3_backup* backup = sqlite3_backup_init(copy.handle_.get(), "main", handle_.get(), "main");
  if (backup == nullptr) copy.check(sqlite3_errcode(copy.handle_.get()));
  const int code = sqlite3_backup_step(backup, -1);
  const int finished = sqlite3_backup_finish(backup);
  copy.check(code);
  copy.check(finished);
}

// Any tool may have put the file in WAL mode, and it cannot be taken out while another connection
// is open. Erased pages then stay in the file until a checkpoint, and in the log until that is cut.
void Database::empty_write_ahead_log() {
  if (Statement mode(*this, "PRAGMA journal_mode"); !mode.step() || mode.text(0) != "wal") return;
  try {
    check(sqlite3_wal_checkpoint_v2(handle_.get(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr,
                                    nullptr));
  } catch (const Error& error) {
    throw FailureAfterCommit(fmt::format(
        "the change is made, but the write-ahead log keeps what it erased until the next one: {}",
        error.what()));
  }
}

void Database::damaged(std::string_view what) const {
  throw Refused(fmt::format("{} is damaged or was altered: {}; restore a backup", name_, what));
}

void Database::check(int code) const {
  std::string cause = sqlite3_errstr(code);
  switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return;
    case SQLITE_NOMEM:
      throw std::bad_alloc();
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:  // the statements are fixed, so it is the tables that have changed
    case SQLITE_CONSTRAINT:
      damaged(sqlite3_errmsg(handle_.get()));
    case SQLITE_NOTADB:
      throw Error(name_ + " is not " + kind_);
    case SQLITE_BUSY:
      cause = "another program has kept it busy for a minute; try again later";
      break;
    case SQLITE_READONLY:
      cause = sqlite3_extended_errcode(handle_.get()) == SQLITE_READONLY_DBMOVED
                  ? "it was moved or replaced while it was open"
                  : "cannot write to it; both it and its folder must be writable";
      break;
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
      if (const int number = sqlite3_system_errno(handle_.get()); number != 0) {
        cause += ": " + std::generic_category().message(number);
      }
      break;
    default:
      break;
  }
  throw Error(fmt::format("{}: {}", name_, cause));
}

Statement::Statement(Database& database, const char* sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database.check(sqlite3_prepare_v2(database.handle_.get(), sql, -1, &handle, nullptr));
  handle_.reset(handle);
}

bool Statement::step() {
  const int code = sqlite3_step(handle_.get());
  database_.check(code);
  return code == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

std::string_view Statement::text(int column) const {
  const std::span<const std::uint8_t> bytes = blob(column);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::span<const std::uint8_t> Statement::blob(int column) const {
  const auto* bytes = static_cast<const std::uint8_t*>(sqlite3_column_blob(handle_.get(), column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Statement::reset() { sqlite3_reset(handle_.get()); }

void Statement::bind(int index, std::int64_t value) {
  database_.check(sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::bind(int index, std::string_view text) {
  database_.check(
      sqlite3_bind_text64(handle_.get(), index, text.data(), text.size(), nullptr, SQLITE_UTF8));
}

void Statement::bind(int index, std::span<const std::uint8_t> blob) {
  database_.check(sqlite3_bind_blob64(handle_.get(), index, blob.data(), blob.size(), nullptr));
}

Transaction::Transaction(Database& database, Access access) : database_(database), access_(access) {
  database.execute(access == Access::Write ? "BEGIN IMMEDIATE" : "BEGIN");
}

void Transaction::commit() {
  database_.execute("COMMIT");
  if (access_ == Access::Write) database_.empty_write_ahead_log();
}

Transaction::~Transaction() {
  sqlite3* handle = database_.handle_.get();
  if (sqlite3_get_autocommit(handle) == 0) {
    sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace faceveil::host
