#include "host/gallery/hamming/device_key.hpp"

#include <array>

#include "kernels/mlwe/reference.hpp"

namespace faceveil::host {
namespace {

using kernels::mlwe::TemplateWork;
using ByteString = std::vector<std::uint8_t>;

bool templates_agree(Device& device, kernels::mlwe::ModuleSet set) {
  // More than a block of threads takes.
  constexpr std::uint32_t kCount = 5;
  const kernels::mlwe::TemplateShape shape = {set, 384};
  const std::array<std::uint8_t, 64> seeds{};
  const kernels::mlwe::ModuleKey key = kernels::mlwe::reference::generate_module_key(set, seeds);
  const auto oracle = kernels::mlwe::reference::load_module(key);
  const DeviceTemplateKey loaded(device, key);

  // Any bytes will do, and those that are no ciphertext show the smallest errors.
  ByteString input(2 * kCount * shape.sealed_bytes()), expected;
  kernels::chacha20(std::span(seeds).first(32), input);
  const std::span first(input.data(), input.size() / 2);
  for (const TemplateWork work :
       {TemplateWork::Encrypt, TemplateWork::Subtract, TemplateWork::Count, TemplateWork::Compare,
        TemplateWork::Decrypt}) {
    kernels::mlwe::TemplateBatch batch = {work, shape, kCount, first.data(), &input[first.size()]};
    ByteString got(kCount * batch.out_bytes());
    expected.resize(got.size());
    batch.out = expected.data();
    oracle->run(batch);
    batch.out = got.data();
    loaded.submit(batch).wait();
    if (got != expected) return false;
  }

  // The rows are their own probes, and the first three have one owner.
  const Slab slab = {shape, first, kCount, 3, {4, 7, 8, 9, 0, 1, 2, 3, 4}};
  std::array<kernels::mlwe::Nearest, 2 * kCount> nearest{};
  DeviceSlab(loaded, slab).search(expected, 2, 0, nearest.data()).wait();
  for (std::uint32_t probe = 0; probe < kCount; ++probe) {
    std::array<std::uint32_t, kCount> distances{};
    oracle->hamming(shape, &expected[probe * shape.plain_bytes()], expected.data(), kCount,
                    distances.data());
    const kernels::mlwe::Nearest &itself = nearest[2 * probe], &next = nearest[2 * probe + 1];
    if (itself.row != probe || itself.distance != 0 || itself.match != 1) return false;
    if (next.row >= kCount || next.distance != distances[next.row] || next.match != 0) return false;
  }
  return true;
}

}  // namespace

SelfTest template_self_test(mlwe::ModuleSet set) {
  return {std::string(params(set).name),
          [set](Device& device) { return templates_agree(device, set); }};
}

}  // namespace faceveil::host
