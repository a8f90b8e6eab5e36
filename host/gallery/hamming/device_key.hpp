// Kyber and Saber on one card: what is copied, where it lies, and what is wiped. Pointers are to
// host memory.
#pragma once

#include "host/runtime/scheduler.hpp"
#include "kernels/mlwe/batch.hpp"

namespace faceveil::host {

namespace mlwe = kernels::mlwe;

// A key in a GPU's memory. It must outlive its work.
class DeviceTemplateKey {
 public:
  DeviceTemplateKey(Device& device, const mlwe::ModuleKey& key);

  // The most templates that a batch like this, or a slab, may have: at least 1.
  std::size_t most_templates(const mlwe::TemplateBatch& batch) const;
  std::size_t most_rows(const mlwe::TemplateShape& shape) const;

  [[nodiscard]] Completion submit(const mlwe::TemplateBatch& batch) const;

 private:
  friend class DeviceSlab;
  Device& device_;
  DeviceBuffer tables_;
};

// Consecutive rows of a gallery.
struct Slab {
  mlwe::TemplateShape shape;
  std::span<const std::uint8_t> sealed;
  std::uint32_t rows, owners;
  // Owner i has the rows index[index[i]] to index[index[i + 1] - 1], counted from the slab's first.
  std::vector<std::uint32_t> index;
};

// The rows stay on the device if it has room, and are otherwise uploaded for each search.
class DeviceSlab {
 public:
  DeviceSlab(const DeviceTemplateKey& key, Slab slab);

  std::uint32_t owners() const { return slab_.owners; }
  // The probes are plain, in whole blocks. `nearest` gets `top` for each: at most the owners.
  [[nodiscard]] Completion search(std::span<const std::uint8_t> probes, std::uint32_t top,
                                  std::uint32_t threshold, mlwe::Nearest* nearest) const;

 private:
  const DeviceTemplateKey& key_;
  Slab slab_;
  DeviceBuffer resident_;  // the rows, then the index; or empty
};

SelfTest template_self_test(mlwe::ModuleSet set);

}  // namespace faceveil::host
