#include "tests/ptx/launch.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "tests/ptx/arithmetic.hpp"
#include "tests/ptx/fault.hpp"

namespace faceveil::ptx {
namespace {

struct Warp {
  Registers registers;
  int first_thread;
  std::array<int, kWarpSize> next{};  // each lane's place in the code
  LaneMask live = 0, at_block_barrier = 0, at_meeting = 0;

  void park(LaneMask lanes, int place) {
    for_lanes(lanes, [&](int lane) { next[lane] = place; });
  }

  LaneMask those_at(LaneMask lanes, int place) const {
    LaneMask found = 0;
    for_lanes(lanes, [&](int lane) { found |= LaneMask{next[lane] == place} << lane; });
    return found;
  }

  int earliest(LaneMask lanes) const {
    int place = std::numeric_limits<int>::max();
    for_lanes(lanes, [&](int lane) { place = std::min(place, next[lane]); });
    return place;
  }
};

class Grid {
 public:
  Grid(const Kernel& kernel, Dimensions grid, Dimensions block, const Memory& memory)
      : kernel_(kernel),
        grid_(grid),
        block_(block),
        memory_(memory),
        threads_(block.x * block.y),
        local_(threads_ * kernel.local_bytes) {
    const std::size_t warps = (threads_ + kWarpSize - 1) / kWarpSize;
    const std::size_t each = kernel.registers.size() + 1;  // an unused operand is register 0
    // Kept from launch to launch, since clearing them would take longer than most kernels.
    static thread_local std::vector<Lanes> registers;
    registers.resize(std::max(registers.size(), warps * each));
    for (std::size_t warp = 0; warp < warps; ++warp) {
      warps_.push_back({{std::span(registers).subspan(warp * each, each), kernel.constants},
                        static_cast<int>(warp) * kWarpSize});
    }
    // Numbered registers end in a digit, and those of inline PTX have no sign.
    for (const auto& [name, number] : kernel.registers) {
      if (name.starts_with('%') && name.back() > '9') specials_.emplace_back(name, number);
    }
  }

  void run_block(Dimensions index) {
    shared_.assign(kernel_.shared_end, kJunk);
    for (Warp& warp : warps_) {
      const int lanes = std::min(threads_ - warp.first_thread, kWarpSize);
      warp.live = kAllLanes >> (kWarpSize - lanes);
      warp.next = {};
      for (const auto& [name, number] : specials_) {
        for (int lane = 0; lane < lanes; ++lane) {
          warp.registers.set(number, lane, special(name, index, warp.first_thread + lane));
        }
      }
    }
    // Neighbouring blocks take opposite orders, so that a missing barrier shows in one of them.
    std::ranges::reverse(warps_);
    do {
      for (Warp& warp : warps_) run_warp(warp);
    } while (pass_block_barrier());
  }

 private:
  std::uint32_t special(std::string_view name, Dimensions index, unsigned thread) const {
    const unsigned lane = thread % kWarpSize;
    if (name == "%tid.x") return thread % block_.x;
    if (name == "%tid.y") return thread / block_.x;
    if (name == "%tid.z") return 0;
    if (name == "%ntid.x") return block_.x;
    if (name == "%ntid.y") return block_.y;
    if (name == "%ctaid.x") return index.x;
    if (name == "%ctaid.y") return index.y;
    if (name == "%ctaid.z") return index.z;
    if (name == "%nctaid.x") return grid_.x;
    if (name == "%nctaid.y") return grid_.y;
    if (name == "%laneid") return lane;
    if (name == "%lanemask_lt") return (1U << lane) - 1;
    if (name == "%lanemask_le") return (2U << lane) - 1;
    if (name == "%lanemask_ge") return kAllLanes << lane;
    throw Fault("the unknown register " + std::string(name));
  }

  // Returns false once all threads have ended.
  bool pass_block_barrier() {
    std::optional<int> place;
    for (const Warp& warp : warps_) {
      if (warp.at_meeting != 0) throw Fault("lanes wait for others that never come");
      for_lanes(warp.at_block_barrier, [&](int lane) {
        if (place && *place != warp.next[lane]) throw Fault("threads wait at different barriers");
        place = warp.next[lane];
      });
    }
    if (!place) return false;
    if (const Instruction& barrier = kernel_.code[*place - 1]; barrier.has(Modifier::Or)) {
      const bool any = std::ranges::any_of(warps_, [&](const Warp& warp) {
        return (warp.registers.where(barrier.operands[2], false) & warp.at_block_barrier) != 0;
      });
      for (const Warp& warp : warps_) {
        warp.registers.set_lanes(barrier.operands[0], warp.at_block_barrier,
                                 [&](int /*lane*/) { return any; });
      }
    }
    for (Warp& warp : warps_) warp.at_block_barrier = 0;
    return true;
  }

  // The lanes that are furthest behind go first, and others join them where they catch up. Nothing
  // else makes lanes meet but what PTX says must.
  void run_warp(Warp& warp) {
    while (const LaneMask ready = warp.live & ~warp.at_block_barrier & ~warp.at_meeting) {
      int place = warp.earliest(ready);
      LaneMask active = warp.those_at(ready, place);
      const int others = warp.earliest(ready & ~active);
      try {
        while (active != 0 && place < others) step(warp, active, place);
      } catch (const Fault& fault) {
        throw Fault(std::string(fault.what()) + ", at " + kernel_.code[place].text);
      }
      warp.park(active, place);
    }
  }

  // Empties `active` if the lanes part, and have been parked.
  void step(Warp& warp, LaneMask& active, int& place) {
    const Instruction& instruction = kernel_.code[place];
    const Registers& registers = warp.registers;
    LaneMask lanes = active;
    if (instruction.guard)
      lanes &= registers.where(*instruction.guard, instruction.guard_is_negated);
    const auto part = [&](int lanes_go_to) {
      warp.park(active, place + 1);
      warp.park(lanes, lanes_go_to);
      active = 0;
    };
    switch (lanes == 0 ? Opcode::Nop : instruction.opcode) {
      using enum Opcode;
      case Nop:
        break;
      case Bra:
        if (lanes != active) return part(instruction.target);
        place = instruction.target;
        return;
      case Ret:
        warp.live &= ~lanes;
        warp.at_meeting = 0;  // they may have waited for these
        return part(place);
      case BlockBarrier:
        warp.at_block_barrier |= lanes;
        return part(place + 1);
      case Trap:
        throw Fault("a trap");
      case Shfl:
      case Vote:
      case Match:
      case Redux:
      case WarpBarrier:
        if (!meet(warp, lanes, place)) return part(place);
        active |= lanes;
        [[fallthrough]];
      case Activemask:
        compute_across(instruction, registers, lanes);
        break;
      case Ld:
      case St:
        transfer(instruction, warp, lanes);
        break;
      case Atom:
      case Red:
        update_atomically(instruction, warp, lanes);
        break;
      default:
        compute(instruction, registers, lanes);
    }
    ++place;
  }

  // Whether all the lanes that the instruction names have come. If so, `lanes` gains the others.
  bool meet(Warp& warp, LaneMask& lanes, int place) const {
    const Instruction& instruction = kernel_.code[place];
    const bool shuffles = instruction.opcode == Opcode::Shfl;
    const int mask_place = instruction.opcode == Opcode::WarpBarrier ? 0 : shuffles ? 4 : 2;
    const Lanes& masks = warp.registers[instruction.operands[mask_place]];
    const auto named = static_cast<LaneMask>(masks[std::countr_zero(lanes)]);
    for_lanes(lanes, [&](int lane) {
      if (static_cast<LaneMask>(masks[lane]) != named || !has_lane(named, lane)) {
        throw Fault("lanes that disagree on their mask");
      }
    });
    const LaneMask present = lanes | warp.those_at(warp.at_meeting, place);
    if ((named & warp.live & ~present) != 0) {
      warp.at_meeting |= lanes;
      return false;
    }
    if (shuffles && (named & ~warp.live) != 0) throw Fault("a shuffle with lanes that have ended");
    warp.at_meeting &= ~present;
    lanes = present;
    return true;
  }

  std::uint8_t* locate(const Instruction& instruction, std::uint64_t base, std::size_t bytes,
                       int thread) {
    const std::uint64_t address = base + instruction.offset;
    if ((address & (bytes - 1)) != 0) throw Fault("a misaligned access");
    const auto is_in = [&](Space space, std::uint64_t window) {
      return instruction.space == space ||
             (instruction.space == Space::Generic && (address & window) != 0);
    };
    const auto offset = static_cast<std::uint32_t>(address);
    if (is_in(Space::Shared, kSharedWindow)) {
      if (!Extent{kSharedBase, kernel_.shared_end}.holds(offset, bytes)) {
        throw Fault("an access outside shared memory");
      }
      return &shared_[offset];
    }
    if (is_in(Space::Local, kLocalWindow)) {
      if (!Extent{0, kernel_.local_bytes}.holds(offset, bytes)) {
        throw Fault("an access outside local memory");
      }
      return &local_[thread * kernel_.local_bytes + offset];
    }
    if (!last_used_.holds(address, bytes)) last_used_ = memory_.allocation_of(address, bytes);
    return bytes_at(address);
  }

  void transfer(const Instruction& instruction, const Warp& warp, LaneMask lanes) {
    const bool stores = instruction.opcode == Opcode::St;
    const Lanes& bases = warp.registers[instruction.operands[stores ? 0 : 1]];
    const std::size_t bytes = instruction.type.bits / 8;
    const Extend extend(instruction.type);
    for_lanes(lanes, [&](int lane) {
      std::uint8_t* place = locate(instruction, bases[lane], bytes * instruction.elements.size(),
                                   warp.first_thread + lane);
      for (const Operand element : instruction.elements) {
        if (stores) {
          std::memcpy(place, &warp.registers[element][lane], bytes);
        } else {
          warp.registers.set(element, lane, extend(load(place, bytes)));
        }
        place += bytes;
      }
    });
  }

  void update_atomically(const Instruction& instruction, const Warp& warp, LaneMask lanes) {
    const bool returns = instruction.opcode == Opcode::Atom;
    const Lanes &bases = warp.registers[instruction.operands[returns ? 1 : 0]],
                &values = warp.registers[instruction.operands[returns ? 2 : 1]];
    const std::size_t bytes = instruction.type.bits / 8;
    for_lanes(lanes, [&](int lane) {
      std::uint8_t* place = locate(instruction, bases[lane], bytes, warp.first_thread + lane);
      const std::uint64_t before = load(place, bytes);
      std::uint64_t after = values[lane];
      if (instruction.has(Modifier::Add)) after += before;
      if (instruction.has(Modifier::Or)) after |= before;
      std::memcpy(place, &after, bytes);
      if (returns) warp.registers.set(instruction.operands[0], lane, before);
    });
  }

  static std::uint64_t load(const std::uint8_t* place, std::size_t bytes) {
    std::uint64_t value = 0;
    // The usual size is a constant, so that it takes no call.
    bytes == 4 ? std::memcpy(&value, place, 4) : std::memcpy(&value, place, bytes);
    return value;
  }

  const Kernel& kernel_;
  const Dimensions grid_, block_;
  const Memory& memory_;
  const int threads_;
  std::vector<std::pair<std::string_view, Operand>> specials_;
  std::vector<Warp> warps_;
  std::vector<std::uint8_t> shared_, local_;
  Extent last_used_;
};

}  // namespace

void launch(const Kernel& kernel, Dimensions grid, Dimensions block, void* const* arguments,
            const Memory& memory) try {
  for (const std::span<std::uint8_t> parameter : kernel.parameters) {
    std::memcpy(parameter.data(), *arguments++, parameter.size());
  }
  Grid running(kernel, grid, block, memory);
  for (unsigned row = 0; row < grid.y * grid.z; ++row) {
    for (unsigned x = 0; x < grid.x; ++x) running.run_block({x, row % grid.y, row / grid.y});
  }
} catch (const Fault& fault) {
  throw Fault(std::string(fault.what()) + ", in " + kernel.name);
}

}  // namespace faceveil::ptx
