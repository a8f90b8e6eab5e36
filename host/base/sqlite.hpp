// Owners for SQLite's handles. A failure becomes an exception that names the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "faceveil/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace faceveil::host {

// The change stands, but something that should follow it has failed.
class FailureAfterCommit : public Error {
 public:
  using Error::Error;
};

// One connection, for one thread at a time.
class Database {
 public:
  // The file must exist. Messages call it `name`, and may say that it is not `kind`.
  Database(const std::filesystem::path& path, std::string name,
           const char* kind = "a gallery; 'faceveil-match create' makes one");

  void execute(const char* sql);
  // The one value that the query gives.
  std::int64_t integer(const char* sql);
  // Writes over a blob of the same size, where it lies in the file.
  void overwrite(const char* table, const char* column, std::int64_t row,
                 std::span<const std::uint8_t> bytes);
  // Erasing rows takes more than secure_delete: when SQLite moves a row to another page, a copy may
  // stay in the unused part of the old one. This writes the table anew.
  void rewrite_table(const char* table);

  // Writes the database, as this connection's transaction sees it, into an empty file.
  void copy_to(const std::filesystem::path& path, const std::string& name);

  [[noreturn]] void damaged(std::string_view what) const;

 private:
  friend class Statement;
  friend class Transaction;
  void check(int code) const;
  void empty_write_ahead_log();

  std::string name_;
  const char* kind_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

class Statement {
 public:
  Statement(Database& database, const char* sql);

  // Starts afresh with these parameters, which must outlive the steps.
  template <class... Values>
  Statement& with(const Values&... values) {
    reset();
    int index = 0;
    (bind(++index, values), ...);
    return *this;
  }
  // False once there are no more rows.
  bool step();

  // The views last until the next step.
  std::int64_t integer(int column) const;
  std::string_view text(int column) const;
  std::span<const std::uint8_t> blob(int column) const;

 private:
  void reset();
  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view text);
  void bind(int index, std::span<const std::uint8_t> blob);

  Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

enum class Access { Read, Write };

// Rolls back unless it was committed.
class Transaction {
 public:
  Transaction(Database& database, Access access);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  // After a write, no other connection still reads what it replaced, and no file holds that.
  void commit();

 private:
  Database& database_;
  Access access_;
};

}  // namespace faceveil::host
