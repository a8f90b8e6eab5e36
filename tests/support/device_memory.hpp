#pragma once

#include <algorithm>
#include <vector>

#include "host/runtime/engine.hpp"

namespace faceveil::test {

// Whether those bytes lie near the start of any stream's memory, on an engine's first card.
inline bool a_stream_holds(Engine& engine, std::span<const std::uint8_t> bytes) {
  host::Device& device = *engine.impl().scheduler.devices().front();
  std::vector<std::uint8_t> memory(std::min<std::size_t>(device.room(), 1 << 19));
  bool found = false;
  for (std::size_t stream = 0; stream < host::Device::kStreams; ++stream) {
    host::StreamLease lease(device);
    lease.output(memory.data(), memory.size(), host::Contents::Public);
    lease.finish().wait();
    found = found || !std::ranges::search(memory, bytes).empty();
  }
  return found;
}

}  // namespace faceveil::test
