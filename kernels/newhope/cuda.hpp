// The CUDA back end's batch primitives. Each queues its work on `stream` and returns at once. All
// pointers are to device memory, aligned to 16 bytes, and counts are at least 1.
#pragma once

#include "kernels/common/stream.hpp"

#include <cstdint>

#include "kernels/common/thrust_arena.hpp"
#include "kernels/newhope/params.hpp"

namespace faceveil::kernels::newhope::cuda {

// The groups of any number of faces, and the memory to work on them.
struct DeviceBatch {
  Set set;
  std::uint32_t groups;
  std::uint32_t run_count;
  const std::uint32_t* tables;  // from key_tables
  const GroupRange* runs;       // in order, and covering every group
  std::uint8_t* plain;
  std::uint8_t* sealed;
  std::uint8_t* coins;              // kCoinBytes a group
  std::uint32_t* group_mismatches;  // one a group
  std::uint32_t* run_mismatches;    // one a run
};

// The twiddles and the key, to be copied to the device. A key with no polynomials serves for ntt.
SecretVector<std::uint32_t> key_tables(const Key& key);

// Encryption is hash_coins (plain → coins) and encrypt (both → sealed). Decryption is decode
// (sealed → plain), hash_coins, reencrypt (→ group_mismatches) and reduce_mismatches
// (→ run_mismatches, 1 where any group of the range differs).
using Launcher = Status (*)(const DeviceBatch& batch, Stream stream);

template <Set S>
struct Launchers {
  static Status encrypt(const DeviceBatch& batch, Stream stream);
  static Status decode(const DeviceBatch& batch, Stream stream);
  static Status reencrypt(const DeviceBatch& batch, Stream stream);
};

[[nodiscard]] Status hash_coins(const DeviceBatch& batch, Stream stream);
[[nodiscard]] Status reduce_mismatches(const DeviceBatch& batch, ThrustArena scratch,
                                       Stream stream);

}  // namespace faceveil::kernels::newhope::cuda
