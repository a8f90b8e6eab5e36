// Shows that a build under ThreadSanitizer sees a race in the library's own code.
#include <thread>

#include "host/gallery/top_k.hpp"

int main() {
  faceveil::host::TopK list(1, {});
  list.offer({0, 1});
  const std::jthread other([&] { list.best(); });
  list.best();
}
