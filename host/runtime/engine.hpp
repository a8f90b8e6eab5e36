// The inside of an Engine: its threads, its instruction set and its scheduler.
#pragma once

#include <tbb/global_control.h>

#include "faceveil/engine.hpp"
#include "host/runtime/scheduler.hpp"
#include "kernels/common/instruction_set.hpp"

namespace faceveil {

class Engine::Impl {
 public:
  explicit Impl(EngineOptions options);

  const int threads;
  const kernels::InstructionSet cpu;
  host::Scheduler scheduler;

 private:
  tbb::global_control thread_limit_;
};

namespace host {

// The widest instruction set, or the one that $FACEVEIL_SIMD names.
kernels::InstructionSet choose_cpu(Backend backend);
// "AVX2, SSSE3".
std::string vector_instruction_sets();

}  // namespace host
}  // namespace faceveil
