#include "apps/common/interruption.hpp"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace faceveil::cli {
namespace {

std::atomic<int> received_signal = 0;
std::atomic<bool> reload_is_due = false;

void end_by(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// A second signal ends the program at once, unless it is an echo, as from timeout(1), which signals
// both its child and its group.
void note_signal(int number) {
  static std::atomic<std::int64_t> first_millisecond = 0;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  received_signal = number;
  std::int64_t first = 0;
  if (!first_millisecond.compare_exchange_strong(first, now) && now - first > 1000) end_by(number);
}

}  // namespace

void catch_interruptions() {
  for (int number : {SIGINT, SIGTERM}) std::signal(number, note_signal);
  if (std::signal(SIGHUP, note_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
}

bool was_interrupted() { return received_signal != 0; }

void catch_reloads() {
  std::signal(SIGHUP, [](int /*number*/) { reload_is_due = true; });
}

bool take_reload() { return reload_is_due.exchange(false); }

void end_if_interrupted() {
  if (was_interrupted()) end_by(received_signal);
}

}  // namespace faceveil::cli
