// As the chapter "Instructions" of NVIDIA's PTX ISA defines them.
#include "tests/ptx/arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "tests/ptx/fault.hpp"

namespace faceveil::ptx {
namespace {

using U64 = std::uint64_t;
using I64 = std::int64_t;
using U32 = std::uint32_t;

float as_float(U64 value) { return std::bit_cast<float>(static_cast<U32>(value)); }
U64 from_float(float value) { return std::bit_cast<U32>(value); }
U64 low_bits(U32 count) { return count >= 64 ? ~U64{0} : (U64{1} << count) - 1; }
U64 joined(U64 high, U64 low) { return high << 32 | static_cast<U32>(low); }

// Of extended values.
U64 high_product(Type type, U64 a, U64 b) {
  if (type.bits < 64) return a * b >> type.bits;
  return type.kind == 's' ? static_cast<U64>(__int128_t{I64(a)} * I64(b) >> 64)
                          : static_cast<U64>(__uint128_t{a} * b >> 64);
}

U64 shifted_right(bool is_signed, U64 extended, U32 count) {
  if (is_signed) return I64(extended) >> std::min(count, 63U);
  return count >= 64 ? 0 : extended >> count;
}

U64 permuted_bytes(U64 bytes, U64 selectors) {
  U64 result = 0;
  for (int place = 0; place < 4; ++place, selectors >>= 4) {
    const U64 byte = bytes >> 8 * (selectors & 7) & 0xFF;
    result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * place;
  }
  return result;
}

U64 by_truth_table(U64 a, U64 b, U64 c, U64 table) {
  U64 result = 0;
  for (int row = 0; row < 8; ++row) {
    const auto literal = [row](U64 value, int bit) { return (row & bit) != 0 ? value : ~value; };
    result |= literal(a, 4) & literal(b, 2) & literal(c, 1) & -(table >> row & 1);
  }
  return result;
}

template <class Number>
int ordering(Number a, Number b) {
  return a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered;
}

void move(const Instruction& instruction, const Registers& registers, LaneMask lanes) {
  const Operand result = instruction.operands[0];
  const std::vector<Operand>& elements = instruction.elements;
  if (elements.empty()) {
    const Lanes& source = registers[instruction.operands[1]];
    return registers.set_lanes(result, lanes, [&](int lane) { return source[lane]; });
  }
  const std::size_t width = instruction.type.bits / elements.size();
  if (instruction.vector_is_result) {
    const Lanes packed = registers[instruction.operands[1]];
    for (std::size_t at = 0; at < elements.size(); ++at) {
      registers.set_lanes(elements[at], lanes,
                          [&](int lane) { return packed[lane] >> width * at; });
    }
    return;
  }
  registers.set_lanes(result, lanes, [&](int lane) {
    U64 packed = 0;
    for (std::size_t at = 0; at < elements.size(); ++at) {
      packed |= (registers[elements[at]][lane] & low_bits(width)) << width * at;
    }
    return packed;
  });
}

void shuffle(const Instruction& instruction, const Registers& registers, LaneMask lanes) {
  const auto& operands = instruction.operands;
  const Lanes &values = registers[operands[1]], &steps = registers[operands[2]],
              &limits = registers[operands[3]];
  std::array<int, kWarpSize> sources{};
  LaneMask in_range = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const int step = steps[lane] & 31, segment = limits[lane] >> 8 & 31;
    const int limit = (lane & segment) | (limits[lane] & 31 & ~segment);
    int source = (lane & segment) | (step & ~segment);
    if (instruction.has(Modifier::Up)) source = lane - step;
    if (instruction.has(Modifier::Down)) source = lane + step;
    if (instruction.has(Modifier::Butterfly)) source = lane ^ step;
    const bool valid = instruction.has(Modifier::Up) ? source >= limit : source <= limit;
    sources[lane] = valid ? source : lane;
    in_range |= LaneMask{valid} << lane;
  }
  registers.set_lanes(operands[0], lanes, [&](int lane) { return values[sources[lane]]; });
  if (!instruction.second_result) return;
  registers.set_lanes(*instruction.second_result, lanes,
                      [&](int lane) { return has_lane(in_range, lane); });
}

}  // namespace

void compute(const Instruction& instruction, const Registers& registers, LaneMask lanes) {
  const auto& operands = instruction.operands;
  // Calls `operation` with as many sources as it takes.
  const auto each = [&]<class Operation>(Operation operation) {
    const Lanes &a = registers[operands[1]], &b = registers[operands[2]],
                &c = registers[operands[3]], &d = registers[operands[4]];
    registers.set_lanes(operands[0], lanes, [&](int lane) -> U64 {
      if constexpr (std::is_invocable_v<Operation, U64>) {
        return operation(a[lane]);
      } else if constexpr (std::is_invocable_v<Operation, U64, U64>) {
        return operation(a[lane], b[lane]);
      } else if constexpr (std::is_invocable_v<Operation, U64, U64, U64>) {
        return operation(a[lane], b[lane], c[lane]);
      } else {
        return operation(a[lane], b[lane], c[lane], d[lane]);
      }
    });
  };
  const Type type = instruction.type;
  const Extend x(type);
  const bool is_signed = type.kind == 's', is_float = type.kind == 'f';
  const bool high = instruction.has(Modifier::Hi), clamps = instruction.has(Modifier::Clamp);
  const auto compared = [=](U64 a, U64 b) {
    return is_signed ? ordering<I64>(x(a), x(b)) : ordering(x(a), x(b));
  };
  const auto limited = [=](U32 count) { return clamps ? std::min(count, 32U) : count & 31; };

  const auto on_floats = [&](auto operation) {
    each([=](U64 a, U64 b, U64 c) {
      return from_float(operation(as_float(a), as_float(b), as_float(c)));
    });
  };

  using enum Opcode;
  switch (instruction.opcode) {
    case Fma:
      return on_floats([](float a, float b, float c) { return std::fma(a, b, c); });
    case Add:
      if (is_float) return on_floats([](float a, float b, float) { return a + b; });
      return each([](U64 a, U64 b) { return a + b; });
    case Sub:
      return each([](U64 a, U64 b) { return a - b; });
    case Neg:
      return each([](U64 a) { return -a; });
    case Abs:
      return each([=](U64 a) { return I64(x(a)) < 0 ? -a : a; });
    case Mul:
      if (is_float) return each([](U64 a, U64 b) { return from_float(as_float(a) * as_float(b)); });
      if (high) return each([=](U64 a, U64 b) { return high_product(type, x(a), x(b)); });
      return each([=](U64 a, U64 b) { return x(a) * x(b); });
    case Mad:
      if (high)
        return each([=](U64 a, U64 b, U64 c) { return high_product(type, x(a), x(b)) + c; });
      return each([=](U64 a, U64 b, U64 c) { return x(a) * x(b) + c; });
    // Idle lanes are computed too, so neither may trap.
    case Div:
      return each([=](U64 a, U64 b) -> U64 {
        if (x(b) == 0) return ~U64{0};
        return is_signed ? static_cast<U64>(__int128_t{I64(x(a))} / I64(x(b))) : x(a) / x(b);
      });
    case Rem:
      return each([=](U64 a, U64 b) -> U64 {
        if (x(b) == 0) return ~U64{0};
        return is_signed ? static_cast<U64>(__int128_t{I64(x(a))} % I64(x(b))) : x(a) % x(b);
      });
    case Min:
      return each([=](U64 a, U64 b) { return compared(a, b) == kLess ? a : b; });
    case Max:
      if (is_float) return on_floats([](float a, float b, float) { return std::fmax(a, b); });
      return each([=](U64 a, U64 b) { return compared(a, b) == kLess ? b : a; });
    case And:
      return each([](U64 a, U64 b) { return a & b; });
    case Or:
      return each([](U64 a, U64 b) { return a | b; });
    case Xor:
      return each([](U64 a, U64 b) { return a ^ b; });
    case Not:
      return each([](U64 a) { return ~a; });
    case Lop3:
      return each(by_truth_table);
    case Shl:
      return each([](U64 a, U32 count) { return count >= 64 ? 0 : a << count; });
    case Shr:
      return each([=](U64 a, U32 count) { return shifted_right(is_signed, x(a), count); });
    case Shf:
      if (instruction.has(Modifier::Left))
        return each([](U64 a, U64 b, U64 count) { return joined(b, a) << (count & 31) >> 32; });
      return each([](U64 a, U64 b, U64 count) { return joined(b, a) >> (count & 31); });
    case Bfi:
      return each([](U64 field, U64 into, std::uint8_t start, std::uint8_t length) {
        if (start >= 64) return into;
        const U64 mask = low_bits(length) << start;
        return (into & ~mask) | (field << start & mask);
      });
    case Bfe:
      return each([=](U64 a, std::uint8_t start, std::uint8_t length) -> U64 {
        if (length == 0) return 0;
        const Extend field({type.kind, std::min<int>(length, 64)});
        return field(shifted_right(is_signed, x(a), start));
      });
    case Bmsk:
      return each(
          [=](U32 start, U32 length) { return low_bits(limited(length)) << limited(start); });
    case Szext:
      return each([=](U64 a, U32 length) { return a & low_bits(limited(length)); });
    case Bfind:
      return each([&](U64 a) -> U64 {
        const int top = static_cast<int>(std::bit_width(x(a))) - 1;
        return top >= 0 && instruction.has(Modifier::ShiftAmount) ? type.bits - 1 - top : top;
      });
    case Prmt:
      return each([](U64 a, U64 b, U64 c) { return permuted_bytes(joined(b, a), c); });
    case Brev:
      return each([=](U64 a) {
        U64 result = 0;
        for (int bit = 0; bit < type.bits; ++bit) result = result << 1 | (a >> bit & 1);
        return result;
      });
    case Clz:
      return each([=](U64 a) { return type.bits - std::bit_width(x(a)); });
    case Popc:
      return each([=](U64 a) { return std::popcount(x(a)); });
    case Dp2a:
      return each([=](U64 halves, U64 bytes, U64 sum) {
        bytes >>= high ? 16 : 0;
        return sum + (halves & 0xFFFF) * (bytes & 0xFF) +
               (halves >> 16 & 0xFFFF) * (bytes >> 8 & 0xFF);
      });
    case Sqrt:
      return each([](U64 a) { return from_float(std::sqrt(as_float(a))); });
    case Selp:
      return each([](U64 a, U64 b, U64 c) { return (c & 1) != 0 ? a : b; });
    case Mov:
      return move(instruction, registers, lanes);
    case Cvt: {
      const Extend source(instruction.source_type);
      if (!is_float) return each([=](U64 a) { return x(source(a)); });
      if (instruction.source_type.kind == 's')
        return each([=](U64 a) { return from_float(static_cast<float>(I64(source(a)))); });
      return each([=](U64 a) { return from_float(static_cast<float>(source(a))); });
    }
    case Cvta: {
      const U64 window = instruction.space == Space::Shared  ? kSharedWindow
                         : instruction.space == Space::Local ? kLocalWindow
                                                             : 0;
      return each([&](U64 a) { return instruction.has(Modifier::To) ? a - window : a + window; });
    }
    case Setp: {
      const int accepted = instruction.orderings;
      if (is_float)
        return each(
            [=](U64 a, U64 b) { return (ordering(as_float(a), as_float(b)) & accepted) != 0; });
      return each([=](U64 a, U64 b) { return (compared(a, b) & accepted) != 0; });
    }
    default:
      throw Fault("no arithmetic instruction");
  }
}

void compute_across(const Instruction& instruction, const Registers& registers, LaneMask lanes) {
  const Operand result = instruction.operands[0], source = instruction.operands[1];
  const auto give_all = [&](U64 value) {
    registers.set_lanes(result, lanes, [=](int /*lane*/) { return value; });
  };
  const Lanes& values = registers[source];
  switch (instruction.opcode) {
    case Opcode::Shfl:
      return shuffle(instruction, registers, lanes);
    case Opcode::Activemask:
      return give_all(lanes);
    case Opcode::Vote: {
      const LaneMask ayes = registers.where(source, instruction.source_is_negated) & lanes;
      if (instruction.has(Modifier::Ballot)) return give_all(ayes);
      return give_all(static_cast<U64>(instruction.has(Modifier::Any) ? ayes != 0 : ayes == lanes));
    }
    case Opcode::Match:
      return registers.set_lanes(result, lanes, [&, x = Extend(instruction.type)](int lane) {
        LaneMask peers = 0;
        for_lanes(lanes, [&](int other) {
          peers |= LaneMask{x(values[other]) == x(values[lane])} << other;
        });
        return peers;
      });
    case Opcode::Redux: {
      U64 sum = 0;
      for_lanes(lanes, [&](int lane) { sum += values[lane]; });
      return give_all(sum);
    }
    default:
      return;  // a barrier, for which meeting is all
  }
}

}  // namespace faceveil::ptx
