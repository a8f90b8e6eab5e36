// The file in which a gallery's server counts failed attempts. See docs/formats/gallery.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "host/base/sqlite.hpp"

namespace faceveil::host {

inline constexpr char kAttemptsSuffix[] = "-attempts";
std::filesystem::path attempts_path(const std::filesystem::path& gallery);

// The numbers are stored.
enum class Budget { IdFailures = 0, ClientFailures = 1, ClientMisses = 2 };

struct AttemptCount {
  std::int64_t spent = 0;  // in millionths of an attempt, as it was at `time`
  std::int64_t run = 0;    // of failures in a row
  std::int64_t time = 0;   // of the last attempt, in microseconds since 1970
};

// One transaction that writes, on a file that is made if there is none.
class AttemptFile {
 public:
  explicit AttemptFile(const std::filesystem::path& gallery);

  // Zeros for a name that it does not have.
  AttemptCount get(Budget budget, std::string_view name);
  void put(Budget budget, std::string_view name, const AttemptCount& count);

  // Forgets the failures of these. Throws UnknownId for a client that has made no attempt.
  void unlock(std::span<const std::string> ids, std::span<const std::string> clients);
  void rename(std::string_view from, std::string_view to);
  // Erases from the file's bytes every id that the gallery does not have.
  void keep_only_ids_of(Database& gallery);

  // Has commit() write to the disk even if nothing has changed.
  void touch();
  void commit() { transaction_.commit(); }

 private:
  Database database_;
  Transaction transaction_;
};

}  // namespace faceveil::host
