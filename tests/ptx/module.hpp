// A file of PTX: its variables and its kernels.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tests/ptx/instruction.hpp"
#include "tests/ptx/memory.hpp"

namespace faceveil::ptx {

// Shared memory starts here, so that a null address is out of bounds.
inline constexpr std::uint32_t kSharedBase = 1024;

struct Kernel {
  std::string name;
  std::vector<std::span<std::uint8_t>> parameters;  // where a launch puts its arguments
  unsigned most_threads = 1024;
  std::uint32_t shared_end = kSharedBase, local_bytes = 0;
  std::map<std::string, Operand, std::less<>> registers;  // %tid.x and its kin among them
  std::vector<Lanes> constants;
  std::vector<Instruction> code;
};

class Module {
 public:
  // `memory` gets its variables, and must outlive it.
  Module(std::string_view text, Memory& memory);

  // Decodes it at its first use. Throws Fault if it is missing, or cannot be run.
  const Kernel& kernel(const std::string& name);

 private:
  class Decoder;

  struct Variable {
    std::string name;
    std::uint32_t bytes = 0, alignment = 1;
  };

  static Variable declared(std::string_view declaration);
  void define(std::string_view declaration);

  Memory& memory_;
  std::map<std::string, std::uint64_t, std::less<>> globals_;  // their addresses
  std::map<std::string, Variable, std::less<>> shared_;
  std::map<std::string, std::string> sources_;  // of each kernel, from its parameters on
  std::map<std::string, Kernel> kernels_;
};

}  // namespace faceveil::ptx
