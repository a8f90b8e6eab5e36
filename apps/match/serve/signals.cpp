#include "apps/match/serve/signals.hpp"

#include <semaphore.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>

#include "apps/common/console.hpp"
#include "apps/common/heap.hpp"
#include "faceveil/error.hpp"

namespace faceveil::match {
namespace {

sem_t signalled;
std::atomic<bool> is_stopping = false;

void on_signal(int number) {
  if (number != SIGHUP) is_stopping = true;
  sem_post(&signalled);
}

sigset_t handled_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  return signals;
}

}  // namespace

// They are blocked so that no worker's call is interrupted, and caught because a library may have
// started a thread when it was loaded.
void prepare_to_serve() {
  const sigset_t signals = handled_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  sem_init(&signalled, 0, 0);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    action.sa_handler = on_signal;
    action.sa_flags = static_cast<int>(number == SIGHUP ? SA_RESTART : SA_RESTART | SA_RESETHAND);
    sigaction(number, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  cli::reuse_freed_blocks(8);
  if (rlimit descriptors{}; getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
  }
}

void serve_until_stopped(const std::function<void()>& reload) {
  const sigset_t signals = handled_signals();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  for (;;) {
    if (sem_wait(&signalled) != 0) continue;
    if (is_stopping) return;
    try {
      reload();
    } catch (const Error& error) {
      cli::print_warning(fmt::format("it goes on with what it had: {}", error.what()));
    }
  }
}

}  // namespace faceveil::match
