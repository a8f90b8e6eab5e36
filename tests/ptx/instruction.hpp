// One decoded instruction of PTX.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faceveil::ptx {

inline constexpr int kWarpSize = 32;

// A register, in every lane of a warp. Bits above an instruction's type may hold anything.
struct alignas(64) Lanes : std::array<std::uint64_t, kWarpSize> {};
using LaneMask = std::uint32_t;

// A register's number, or -1 - n for a kernel's nth constant.
using Operand = int;

// clang-format off
enum class Opcode : std::uint8_t {
  // Each lane by itself.
  Add, Sub, Mul, Mad, Fma, Div, Rem, Min, Max, Neg, Abs, And, Or, Xor, Not, Shl, Shr, Shf, Bfi, Bfe, Bmsk,
  Szext, Bfind, Prmt, Lop3, Brev, Clz, Popc, Dp2a, Sqrt, Mov, Cvt, Cvta, Selp, Setp,
  // Memory.
  Ld, St, Atom, Red,
  // Across a warp.
  Shfl, Vote, Match, Redux, WarpBarrier, Activemask,
  // Control. Fences and hints are a Nop, since one thread runs at a time.
  Bra, Ret, Trap, BlockBarrier, Nop,
};

enum class Modifier : std::uint8_t {
  Hi, To, Left, Clamp, ShiftAmount, Up, Down, Butterfly, Index, All, Any, Ballot, Add, Or, Exchange,
};
// clang-format on

enum class Space : std::uint8_t { Generic, Global, Shared, Local };

// A generic address has one of these on top of a shared or a local one.
inline constexpr std::uint64_t kSharedWindow = 1ULL << 56, kLocalWindow = 2ULL << 56;

// What setp accepts, as a set.
enum Ordering : std::uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

struct Type {
  char kind = 0;  // 's', 'u', 'b', 'f', or 'p' for a predicate
  int bits = 0;
};

std::optional<Type> type_named(std::string_view name);

struct Instruction {
  bool has(Modifier modifier) const { return (modifiers >> static_cast<int>(modifier) & 1) != 0; }

  Opcode opcode = Opcode::Ret;
  Type type, source_type;
  Space space = Space::Generic;
  std::uint32_t modifiers = 0;
  int orderings = 0;

  std::optional<Operand> guard;
  bool guard_is_negated = false;

  std::array<Operand, 5> operands{};  // as written; an address stands for its base
  std::int64_t offset = 0;            // of that address
  std::optional<Operand> second_result;
  bool source_is_negated = false;
  std::vector<Operand> elements;  // of a vector; for ld and st, also a lone value
  bool vector_is_result = false;

  std::string label;  // of a branch
  int target = 0;
  std::string text;
};

// Throws Fault for whatever the interpreter would not run exactly.
Instruction decode(std::string_view statement,
                   const std::function<Operand(std::string_view)>& resolve);

}  // namespace faceveil::ptx
