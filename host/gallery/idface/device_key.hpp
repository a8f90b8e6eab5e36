// idface on one card: what is copied, where it lies, and what is wiped. Spans are of host memory.
#pragma once

#include <optional>
#include <unordered_map>

#include "host/runtime/scheduler.hpp"
#include "kernels/idface/scan.hpp"

namespace faceveil::host::idface {

// A key in a GPU's memory, and an arena for blocks that stay there. It must outlive its work.
struct DeviceKey {
  DeviceKey(Device& card, const kernels::idface::Key& key);

  // Adds an encryption of zero to each.
  [[nodiscard]] Completion add_zeros(std::span<const kernels::idface::Coin> coins,
                                     kernels::idface::Ciphertext* ciphertexts) const;
  // As CpuScheme's, for each.
  [[nodiscard]] Completion encrypt(std::span<const kernels::idface::Coin> coins,
                                   kernels::idface::Ciphertext* ciphertexts) const;
  [[nodiscard]] Completion extract(std::span<const kernels::idface::InnerProduct> products,
                                   std::span<const kernels::idface::Ciphertext> sources,
                                   kernels::idface::Extract* out) const;
  // The blocks are `streamed`, or if that is empty, in the arena.
  [[nodiscard]] Completion scan(const kernels::idface::ScanShape& shape, const std::uint8_t* input,
                                std::span<const std::uint8_t> streamed,
                                std::uint8_t* results) const;

  Device& device;
  DeviceBuffer tables;
  std::optional<DeviceBuffer> arena;
  std::unordered_map<std::uint64_t, std::uint32_t> places;  // in the arena, by a block's tag
  std::size_t capacity = 0;
  bool full = false;  // the arena is as large as the card's memory allows
};

SelfTest self_test();

}  // namespace faceveil::host::idface
