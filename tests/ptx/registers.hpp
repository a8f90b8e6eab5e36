// What a warp's instruction reads and writes.
#pragma once

#include <bit>
#include <span>

#include "tests/ptx/instruction.hpp"

namespace faceveil::ptx {

inline constexpr LaneMask kAllLanes = ~LaneMask{0};

constexpr bool has_lane(LaneMask mask, int lane) { return (mask >> lane & 1) != 0; }

template <class Visit>
void for_lanes(LaneMask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

// Extends a value of that type to 64 bits.
class Extend {
 public:
  explicit Extend(Type type) : spare_((64 - type.bits) & 63), is_signed_(type.kind == 's') {}

  std::uint64_t operator()(std::uint64_t value) const {
    return is_signed_ ? static_cast<std::int64_t>(value << spare_) >> spare_
                      : value << spare_ >> spare_;
  }

 private:
  int spare_;
  bool is_signed_;
};

class Registers {
 public:
  Registers(std::span<Lanes> own, std::span<const Lanes> constants)
      : own_(own), constants_(constants) {}

  const Lanes& operator[](Operand operand) const {
    return operand < 0 ? constants_[-1 - operand] : own_[operand];
  }

  void set(Operand result, int lane, std::uint64_t value) const { own_[result][lane] = value; }

  // `value` is called for every lane, before any is written.
  template <class Value>
  void set_lanes(Operand result, LaneMask mask, Value value) const {
    Lanes all;
    for (int lane = 0; lane < kWarpSize; ++lane) all[lane] = value(lane);
    if (mask == kAllLanes) {
      own_[result] = all;
    } else {
      for_lanes(mask, [&](int lane) { own_[result][lane] = all[lane]; });
    }
  }

  // The lanes in which a predicate holds.
  LaneMask where(Operand predicate, bool negated) const {
    const Lanes& values = (*this)[predicate];
    LaneMask mask = 0;
    for (int lane = 0; lane < kWarpSize; ++lane) mask |= (values[lane] & 1) << lane;
    return negated ? ~mask : mask;
  }

 private:
  std::span<Lanes> own_;
  std::span<const Lanes> constants_;
};

}  // namespace faceveil::ptx
