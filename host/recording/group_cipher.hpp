// NewHope's asynchronous batches, the same on every back end.
#pragma once

#include <memory>
#include <vector>

#include "faceveil/engine.hpp"
#include "host/recording/group_device.hpp"

namespace faceveil::host {

class GroupCipher;

// A batch in flight. The batch's memory must outlive it; its end waits for the GPU to let go.
class GroupJob {
 public:
  // Queues the batch on the GPUs, if they are in use, and returns at once.
  GroupJob(std::shared_ptr<const GroupCipher> cipher, GroupBatch batch);
  GroupJob(const GroupJob&) = delete;
  GroupJob& operator=(const GroupJob&) = delete;

  // Returns when the results are in place. What no GPU has finished is done now, on the CPU.
  void wait();

  // After a decryption: 0 if that range's ciphertext was genuine. As secret as the plain bytes.
  std::uint32_t mismatch(std::size_t run) const { return mismatches_[run]; }

 private:
  void submit_to_gpus();
  const DeviceGroupKey& next_key() const;
  void run_on_cpu();
  void gather(const std::uint32_t* mismatches);

  std::shared_ptr<const GroupCipher> cipher_;
  GroupBatch batch_;
  std::vector<std::uint32_t> mismatches_;
  bool done_ = false, on_gpus_ = false;
  Pieces pieces_;
  Buffer staging_;                       // the pieces' ranges, then their mismatches
  std::vector<Completion> completions_;  // last, so that they end before their memory goes
};

// A key, loaded on the CPU and on each GPU of an engine. Threads may share it.
class GroupCipher {
 public:
  GroupCipher(Engine& engine, const kernels::newhope::Key& key,
              RoutinesOf routines = kernels::newhope::routines);

 private:
  friend class GroupJob;

  kernels::newhope::Params set_;
  std::unique_ptr<kernels::newhope::CpuCipher> on_cpu_;
  Offload<DeviceGroupKey> on_gpus_;
};

}  // namespace faceveil::host
