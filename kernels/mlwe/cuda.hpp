// The CUDA back end's primitives for Kyber and Saber. Each queues its work on `stream` and returns
// at once. All pointers are to device memory, aligned to 16 bytes, and counts are at least 1.
#pragma once

#include "kernels/common/stream.hpp"

#include <cstdint>

#include "kernels/common/thrust_arena.hpp"
#include "kernels/mlwe/batch.hpp"
#include "kernels/mlwe/layout.hpp"

namespace faceveil::kernels::mlwe::cuda {

// The scratch memory that each template of a batch needs. It is left holding secrets.
inline std::size_t noise_bytes(const TemplateBatch& batch) {
  if (batch.work != TemplateWork::Encrypt) return 0;
  return batch.shape.blocks() * sizeof(std::uint64_t) *
         NoiseLayout(params(batch.shape.set)).words();
}

// `tables` is from module_tables; Subtract needs none. A batch is less than 4 GiB.
[[nodiscard]] Status run_templates(const TemplateBatch& batch, const std::int32_t* tables,
                                   std::uint8_t* noise, Stream stream);

// The nearest owners to each probe, among some plain templates of whole blocks.
struct DeviceSearch {
  static constexpr std::uint32_t kMaxProbes = 65535;

  TemplateShape shape;
  std::uint32_t probe_count, owners;
  std::uint32_t top;  // at most `owners`
  std::uint32_t threshold;
  const std::uint8_t* probes;
  const std::uint8_t* rows;
  const std::uint32_t* index;  // as in a Slab
  Rank* ranks;                 // for each probe, one an owner; the top 16 bits number the probe
  Nearest* nearest;            // for each probe, `top`
};

// A search is these two: → ranks, and ranks → nearest.
[[nodiscard]] Status rank_owners(const DeviceSearch& search, Stream stream);
[[nodiscard]] Status select_nearest(const DeviceSearch& search, ThrustArena scratch, Stream stream);

// Thrust's radix sort takes a copy of the ranks, and counters: 16 KiB, and 1 KiB for every few
// thousand ranks.
inline constexpr std::size_t kSortBytes = 1 << 17, kSortBytesPerRank = sizeof(Rank) + 2;

}  // namespace faceveil::kernels::mlwe::cuda
