#include "pipeline/run/stages.hpp"

#include <exception>
#include <thread>
#include <vector>

namespace faceveil {

void Stages::run(std::initializer_list<std::function<void()>> stages) {
  std::exception_ptr first_failure;
  const auto guarded = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      // Only one request succeeds, and Stopped is thrown only after it.
      if (stop_.request_stop()) first_failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    guarded([&] {
      for (const std::function<void()>& stage : stages) threads.emplace_back(guarded, stage);
    });
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace faceveil
