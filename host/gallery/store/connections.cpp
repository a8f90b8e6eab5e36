#include "host/gallery/store/connections.hpp"

#include <sys/stat.h>

#include <system_error>
#include <utility>

#include "faceveil/error.hpp"

namespace faceveil::host {
namespace {

constexpr std::size_t kMaxIdle = 8;

std::pair<dev_t, ino_t> file_of(const struct stat& status) {
  return {status.st_dev, status.st_ino};
}

}  // namespace

Connections::Connections(const std::filesystem::path& path) : name_(path.string()) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) {
    throw Error(name_ + " does not exist; 'faceveil-match create' makes a gallery");
  }
  if (error) throw Error(name_ + ": " + error.message());
  if (!is_regular_file(status)) throw Error(name_ + " is not a gallery, nor even a plain file");
  path_ = absolute(path);
  file_ = file_of(status_at(path_));
}

void Connections::transact(Access access, const std::function<void(Database&)>& work) {
  std::unique_lock one_writer(writer_, std::defer_lock);
  std::shared_lock reading(turn_, std::defer_lock);
  std::unique_lock writing(turn_, std::defer_lock);
  const auto await_turn = [this](auto& turn) {
    const std::lock_guard queued(queue_);
    turn.lock();
  };
  access == Access::Write ? one_writer.lock() : await_turn(reading);
  const struct stat status = status_at(path_);
  // An idle connection would read the old file, and take the new one's journal for its own.
  if (file_of(status) != file_) throw Refused(name_ + " has been replaced since it was opened");
  Database database = take(change_time(status));  // and closed if the work fails
  {
    Transaction transaction(database, access);
    // Only now, so that readers go on while it waits for a writer in another program.
    if (access == Access::Write) await_turn(writing);
    work(database);
    transaction.commit();
  }
  const std::lock_guard lock(idle_mutex_);
  if (idle_.size() < kMaxIdle) idle_.emplace_back(std::move(database), change_time(status));
}

Database Connections::take(std::int64_t changed) {
  std::unique_lock lock(idle_mutex_);
  // SQLite trusts its cache by a count of changes, which a backup copied over the file turns back.
  std::erase_if(idle_, [&](const auto& idle) { return idle.second != changed; });
  if (idle_.empty()) {
    lock.unlock();
    return {path_, name_};
  }
  Database database = std::move(idle_.back().first);
  idle_.pop_back();
  return database;
}

}  // namespace faceveil::host
