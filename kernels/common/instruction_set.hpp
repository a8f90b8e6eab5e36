// Which CPU code runs. Each workload has a routine for each instruction set, and one dispatcher.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

namespace faceveil::kernels {

struct InstructionSet {
  std::string_view name;
  std::size_t index;  // in Highway's dispatch tables

  constexpr bool is_reference() const { return index == 0; }
};

inline constexpr InstructionSet kReference = {"scalar", 0};

// Those that this CPU has, widest first.
std::span<const InstructionSet> vector_instruction_sets();

}  // namespace faceveil::kernels

// A workload's function `name` for that set. The workload's namespace `simd` must be in scope.
#define FACEVEIL_DISPATCH(set, name)         \
  std::to_array<decltype(&reference::name)>( \
      {&reference::name, HWY_CHOOSE_TARGET_LIST(name)})[(set).index]
