#include "host/recording/group_cipher.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "host/runtime/engine.hpp"

namespace faceveil::host {

using kernels::newhope::GroupRange;

GroupCipher::GroupCipher(Engine& engine, const kernels::newhope::Key& key, RoutinesOf routines)
    : set_(params(key.set)),
      on_cpu_(routines(key.set).load_on_cpu(engine.impl().cpu, key)),
      on_gpus_(engine.impl().scheduler, group_self_test(key.set, routines), [=](Device& device) {
        return std::make_unique<DeviceGroupKey>(device, key, routines);
      }) {}

GroupJob::GroupJob(std::shared_ptr<const GroupCipher> cipher, GroupBatch batch)
    : cipher_(std::move(cipher)),
      batch_(std::move(batch)),
      mismatches_(batch_.runs.size()),
      done_(batch_.runs.empty()) {
  if (done_) return;
  constexpr double kCpuSecondsPerCoefficient = 3e-9;
  const double groups = batch_.runs.back().start + batch_.runs.back().groups;
  on_gpus_ = cipher_->on_gpus_.attempt(groups * cipher_->set_.n * kCpuSecondsPerCoefficient,
                                       [&] { submit_to_gpus(); });
}

void GroupJob::wait() {
  if (done_) return;
  on_gpus_ = on_gpus_ && cipher_->on_gpus_.scheduler().guard([&] {
    for (Completion& completion : completions_) completion.wait();
  });
  completions_.clear();
  if (on_gpus_) {
    gather(reinterpret_cast<const std::uint32_t*>(staging_.as<GroupRange>() + pieces_.runs.size()));
  } else {
    run_on_cpu();
  }
  done_ = true;
}

const DeviceGroupKey& GroupJob::next_key() const {
  if (batch_.plain_on.device == nullptr) return cipher_->on_gpus_.next();
  for (const auto& key : cipher_->on_gpus_.all()) {
    if (&key->device() == batch_.plain_on.device) return *key;
  }
  throw DeviceError("the faces lie on a card that is not in use");
}

void GroupJob::submit_to_gpus() {
  std::uint32_t most = UINT32_MAX;
  for (const auto& key : cipher_->on_gpus_.all()) most = std::min(most, key->most_groups());
  pieces_ = cut(batch_, most);
  const std::size_t count = pieces_.runs.size();
  staging_ = cipher_->on_gpus_.scheduler()
                 .pool(Contents::Secret)
                 .take(count * (sizeof(GroupRange) + sizeof(std::uint32_t)));
  GroupRange* runs = staging_.as<GroupRange>();
  auto* mismatches = reinterpret_cast<std::uint32_t*>(runs + count);
  for (std::size_t i = 0; i < count; ++i) {
    runs[i] = pieces_.runs[i];
    runs[i].start %= most;
  }

  for (std::size_t first = 0, end = 0; first < count; first = end) {
    for (end = first + 1; end < count && runs[end].start != 0;) ++end;
    const std::size_t group = pieces_.runs[first].start;
    completions_.push_back(
        next_key().submit({.direction = batch_.direction,
                           .runs = {runs + first, runs + end},
                           .plain = batch_.plain + group * cipher_->set_.group_bytes(),
                           .sealed = batch_.sealed + group * cipher_->set_.sealed_bytes(),
                           .mismatches = mismatches + first,
                           .plain_on = batch_.plain_on}));
  }
}

void GroupJob::run_on_cpu() {
  if (batch_.plain_on.device != nullptr) throw Error("the GPU failed with the faces in its memory");
  // Enough to hide the cost of a task, and few enough that one face keeps 16 threads busy.
  constexpr std::uint32_t kGroupsPerTask = 32;
  pieces_ = cut(batch_, kGroupsPerTask);
  std::vector<std::uint32_t> mismatches(pieces_.runs.size());
  const kernels::newhope::CpuCipher& cipher = *cipher_->on_cpu_;
  tbb::parallel_for(
      std::size_t{0}, pieces_.runs.size(),
      [&](std::size_t i) {
        if (batch_.direction == Direction::Encrypt) {
          cipher.encrypt(pieces_.runs[i], batch_.plain, batch_.sealed);
        } else {
          mismatches[i] = cipher.decrypt(pieces_.runs[i], batch_.sealed, batch_.plain);
        }
      },
      tbb::simple_partitioner());
  gather(mismatches.data());
}

void GroupJob::gather(const std::uint32_t* mismatches) {
  for (std::size_t i = 0; i < pieces_.source.size(); ++i) {
    mismatches_[pieces_.source[i]] |= mismatches[i];
  }
}

}  // namespace faceveil::host
