#include "tests/support/constant_time.hpp"

#include <valgrind/memcheck.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "faceveil/error.hpp"
#include "kernels/common/instruction_set.hpp"
#include "kernels/common/secret.hpp"

namespace faceveil::kernels {

void classify(const void* memory, std::size_t bytes) { VALGRIND_MAKE_MEM_UNDEFINED(memory, bytes); }
void declassify(const void* memory, std::size_t bytes) { VALGRIND_MAKE_MEM_DEFINED(memory, bytes); }

}  // namespace faceveil::kernels

namespace faceveil::test {

void on_each_instruction_set(const std::function<void()>& work) {
  for (const auto& kernels : kernels::vector_instruction_sets()) {
    setenv("FACEVEIL_SIMD", std::string(kernels.name).c_str(), 1);
    work();
  }
}

}  // namespace faceveil::test

int main(int argc, char** argv) try {
  if (RUNNING_ON_VALGRIND == 0) throw faceveil::Error("this is not running under Valgrind");
  faceveil::test::exercise_secrets(argc > 1 && std::string_view(argv[1]) == "leak");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "failed: %s\n", error.what());
  return 1;
}
