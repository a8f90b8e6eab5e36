// Shows that a build under ThreadSanitizer sees a race in the library's own code.
#include <atomic>
#include <thread>

#include "host/gallery/top_k.hpp"

int main() {
  faceveil::host::TopK list(1, {});
  list.offer({0, 1});
  // It can miss accesses that are simultaneous. A relaxed flag parts them, but does not order them.
  std::atomic<bool> done = false;
  const std::jthread other([&] {
    list.best();
    done.store(true, std::memory_order_relaxed);
  });
  while (!done.load(std::memory_order_relaxed)) std::this_thread::yield();
  list.best();
}
