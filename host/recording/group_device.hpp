// NewHope on one card: what is copied, which kernels run, and what is wiped.
#pragma once

#include "host/recording/group_batch.hpp"
#include "host/runtime/scheduler.hpp"
#include "kernels/newhope/routines.hpp"

namespace faceveil::host {

using RoutinesOf = kernels::newhope::Routines (*)(kernels::newhope::Set);

// A part of a batch that fits a stream's memory.
struct GroupChunk {
  Direction direction;
  std::span<const kernels::newhope::GroupRange> runs;  // one after another from group 0
  std::uint8_t* plain;
  std::uint8_t* sealed;
  std::uint32_t* mismatches;  // one a range, written by Direction::Decrypt
  StreamView plain_on;
};

// A key in a GPU's memory. It must outlive its work.
class DeviceGroupKey {
 public:
  DeviceGroupKey(Device& device, const kernels::newhope::Key& key, RoutinesOf routines);

  Device& device() const { return device_; }
  // A power of two.
  std::uint32_t most_groups() const;
  [[nodiscard]] Completion submit(const GroupChunk& chunk) const;

 private:
  Device& device_;
  kernels::newhope::Set set_;
  kernels::newhope::Routines routines_;
  DeviceBuffer tables_;
};

SelfTest group_self_test(kernels::newhope::Set set, RoutinesOf routines);

}  // namespace faceveil::host
