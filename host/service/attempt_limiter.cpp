#include "host/service/attempt_limiter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace faceveil::service {
namespace {

using host::AttemptCount;
using host::Budget;
using Microseconds = std::chrono::microseconds;

constexpr std::int64_t kOneAttempt = 1'000'000;

bool is_exempt(const Peer& client) {
  return client.roles.contains(Role::Bulk) || client.roles.contains(Role::Manage);
}

struct Bucket {
  std::int64_t size;  // in attempts
  Microseconds drain_time;
  const char* option;

  double per_microsecond() const {
    return static_cast<double>(size * kOneAttempt) / static_cast<double>(drain_time.count());
  }
};

Bucket bucket_of(Budget budget, const GalleryLimits& limits) {
  const auto size = [](std::uint64_t limit) { return static_cast<std::int64_t>(limit); };
  if (budget == Budget::IdFailures)
    return {size(limits.id_failures), kIdDrainTime, "`id_failures`"};
  if (budget == Budget::ClientMisses) {
    return {size(limits.client_misses), kClientDrainTime, "`client_misses`"};
  }
  return {size(limits.client_failures), kClientDrainTime, "`client_failures`"};
}

std::string in_words(double microseconds) {
  const double seconds = microseconds / 1e6;
  if (seconds <= 120) return fmt::format("{} s", std::ceil(seconds));
  if (seconds <= 7200) return fmt::format("{} minutes", std::ceil(seconds / 60));
  return fmt::format("{} hours", std::ceil(seconds / 3600));
}

}  // namespace

// The counts at one moment.
class AttemptLimiter::Ledger {
 public:
  Ledger(host::AttemptFile& file, const GalleryLimits& limits, Clock::time_point now)
      : file_(file),
        limits_(limits),
        now_(std::chrono::duration_cast<Microseconds>(now.time_since_epoch()).count()) {}

  // Why that id or client may make no attempt, if so.
  std::optional<CallError> refusal(Budget budget, std::string_view name) {
    const AttemptCount count = file_.get(budget, name);
    const Bucket bucket = bucket_of(budget, limits_);
    const auto refuse = [&](const std::string& cause) {
      return CallError(Code::RESOURCE_EXHAUSTED, fmt::format("'{}' {}", name, cause),
                       Limit::Attempts);
    };
    if (count.run >= kFailuresBeforeLock) {
      return refuse(fmt::format("is locked after {} failures in a row; a manager can 'unlock' it",
                                count.run));
    }
    if (const std::int64_t excess = spent(count, bucket) - (bucket.size - 1) * kOneAttempt;
        excess > 0) {
      return refuse(fmt::format(
          "has spent its budget of {} failed attempts (the server's {}); try again in {}, or have "
          "a manager 'unlock' it{}",
          bucket.size, bucket.option, in_words(excess / bucket.per_microsecond()),
          budget == Budget::IdFailures ? "" : "; checks in bulk need the role 'bulk'"));
    }
    // A clock that was set back ends the delay once, and does not stretch it.
    if (const std::int64_t wait = count.time + Microseconds(kRetryDelay).count() - now_;
        count.run >= kFailuresBeforeDelay && count.time <= now_ && wait > 0) {
      return refuse(fmt::format("has failed {} times in a row; try again in {}", count.run,
                                in_words(static_cast<double>(wait))));
    }
    return std::nullopt;
  }

  // A success is written too. Otherwise, on a full disk, only failures would end in an error, and
  // that would be an answer that costs nothing.
  void record(Budget budget, std::string_view name, bool failed) {
    const AttemptCount before = file_.get(budget, name);
    file_.put(budget, name,
              {.spent = spent(before, bucket_of(budget, limits_)) + (failed ? kOneAttempt : 0),
               .run = failed && budget == Budget::IdFailures ? before.run + 1 : 0,
               .time = now_});
  }

 private:
  std::int64_t spent(const AttemptCount& count, const Bucket& bucket) const {
    const double drained = std::max<double>(0, now_ - count.time) * bucket.per_microsecond();
    return std::llround(std::max(0.0, count.spent - drained));
  }

  host::AttemptFile& file_;
  const GalleryLimits& limits_;
  std::int64_t now_;
};

AttemptLimiter::AttemptLimiter(host::GalleryFile& gallery, const GalleryLimits& limits,
                               std::function<Clock::time_point()> clock)
    : gallery_(gallery), limits_(limits), clock_(std::move(clock)) {
  check_health();
}

void AttemptLimiter::transact(const std::function<void(host::Database&, Ledger&)>& work) {
  const std::lock_guard lock(mutex_);
  try {
    gallery_.update_attempts([&](host::Database& gallery, host::AttemptFile& file) {
      if (unproven_) file.touch();
      Ledger ledger(file, limits_, clock_());
      work(gallery, ledger);
    });
    unproven_ = false;
  } catch (const Error&) {
    unproven_ = true;
    throw;
  }
}

void AttemptLimiter::precheck(const Peer& client, Budget budget, std::span<const std::string> ids) {
  if (is_exempt(client)) return;
  std::optional<CallError> refusal;
  transact([&](host::Database&, Ledger& ledger) {
    refusal = ledger.refusal(budget, client.name);
    for (const std::string& id : ids) {
      if (!refusal) refusal = ledger.refusal(Budget::IdFailures, id);
    }
  });
  if (refusal) throw CallError(*refusal);
}

AttemptLimiter::Counted AttemptLimiter::count(const Peer& client, Budget budget,
                                              std::span<const Attempt> attempts) {
  if (is_exempt(client)) return {attempts.size()};
  Counted counted;
  transact([&](host::Database& gallery, Ledger& ledger) {
    for (const auto& [id, failed] : attempts) {
      counted.refusal = ledger.refusal(budget, client.name);
      if (!counted.refusal && !id.empty()) counted.refusal = ledger.refusal(Budget::IdFailures, id);
      if (counted.refusal) return;
      ledger.record(budget, client.name, failed);
      // An id that was removed during the call must leave no count behind.
      if (!id.empty() && is_enrolled(gallery, id)) ledger.record(Budget::IdFailures, id, failed);
      ++counted.attempts;
    }
  });
  return counted;
}

void AttemptLimiter::check_health() {
  if (unproven_) transact([](host::Database&, Ledger&) {});
}

}  // namespace faceveil::service
