#include "apps/bench/device_work.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "host/runtime/engine.hpp"
#include "kernels/newhope/bench/routines.hpp"

namespace faceveil::bench {

using host::Contents;

double kernel_seconds(Engine& engine, const std::function<void()>& work) {
  double seconds = 0;
  const auto stop = [](host::Device* device) { device->time_kernels(nullptr); };
  std::vector<std::unique_ptr<host::Device, decltype(stop)>> timed;
  for (host::Device* device : engine.impl().scheduler.devices()) {
    timed.emplace_back(device)->time_kernels(&seconds);
  }
  work();
  return seconds;
}

CopyRates measure_copies(Engine& engine) {
  constexpr int kTries = 8;
  CopyRates all;
  for (host::Device* device : engine.impl().scheduler.devices()) {
    const host::Buffer pinned = engine.impl().scheduler.pool(Contents::Public).take(device->room());
    host::StreamLease lease(*device);
    std::uint8_t* memory = lease.take(pinned.size(), Contents::Public);
    const auto rate = [&](auto copy, void* to, const void* from) {
      double best = 0;
      for (int i = 0; i < kTries; ++i) {
        const double seconds = lease.time([&] { copy(to, from, pinned.size(), lease.stream()); });
        best = std::max(best, static_cast<double>(pinned.size()) / seconds);
      }
      return best;
    };
    all.upload += rate(host::cuda::upload, memory, pinned.data());
    all.download += rate(host::cuda::download, pinned.data(), memory);
  }
  return all;
}

std::function<void(std::span<std::uint16_t>)> ntt_on(Engine& engine, int n) {
  using namespace kernels::newhope;
  if (engine.backend() != Backend::Cuda) {
    return [n, cpu = engine.impl().cpu](std::span<std::uint16_t> polys) {
      const std::size_t each = std::size_t{64} * n;
      tbb::parallel_for(std::size_t{0}, polys.size(), each, [&](std::size_t first) {
        ntt_on_cpu(cpu, n, polys.subspan(first, std::min(each, polys.size() - first)));
      });
    };
  }
  host::Device& device = *engine.impl().scheduler.devices().front();
  const auto words = cuda::key_tables({.set = n == 1024 ? Set::NewHope1024 : Set::NewHope2048});
  return [n, &device,
          tables = std::make_shared<host::DeviceBuffer>(device, std::as_bytes(std::span(words)),
                                                        Contents::Public)](
             std::span<std::uint16_t> polys) {
    const std::size_t most = device.room() / sizeof polys[0] / n * n;
    for (std::size_t first = 0; first < polys.size(); first += most) {
      const std::size_t count = std::min(most, polys.size() - first);
      host::StreamLease lease(device);
      std::uint16_t* there = lease.output(&polys[first], count, Contents::Public);
      host::cuda::upload(there, &polys[first], count * sizeof *there, lease.stream());
      lease.launch(cuda::ntt, n, tables->at<std::uint32_t>(), there, count / n);
      lease.finish().wait();
    }
  };
}

}  // namespace faceveil::bench
