#include "host/gallery/hamming/device_key.hpp"

#include <algorithm>

#include "kernels/mlwe/cuda.hpp"
#include "kernels/mlwe/cuda_tables.hpp"

namespace faceveil::host {
namespace {

// Subtraction needs none.
kernels::SecretVector<std::int32_t> tables_of(const mlwe::ModuleKey& key) {
  if (key.public_key.empty() && key.secret_key.empty()) return {};
  return mlwe::cuda::module_tables(key);
}

}  // namespace

DeviceTemplateKey::DeviceTemplateKey(Device& device, const mlwe::ModuleKey& key)
    : device_(device),
      tables_(device, std::as_bytes(std::span<const std::int32_t>(tables_of(key))),
              Contents::Secret) {}

std::size_t DeviceTemplateKey::most_templates(const mlwe::TemplateBatch& batch) const {
  return device_.room() / (batch.first_bytes() + batch.second_bytes() +
                           mlwe::cuda::noise_bytes(batch) + batch.out_bytes());
}

// Half of the room, which leaves the other half for at least one probe.
std::size_t DeviceTemplateKey::most_rows(const mlwe::TemplateShape& shape) const {
  return device_.room() / 2 /
         (shape.sealed_bytes() + shape.plain_bytes() + 3 * sizeof(std::uint32_t));
}

Completion DeviceTemplateKey::submit(const mlwe::TemplateBatch& batch) const {
  using enum Contents;
  const Contents operands = batch.work == mlwe::TemplateWork::Encrypt ? Secret : Public;
  StreamLease lease(device_);
  mlwe::TemplateBatch there = batch;
  there.first = lease.input(batch.first, batch.first_total(), operands);
  there.second = lease.input(batch.second, batch.count * batch.second_bytes(), operands);
  std::uint8_t* noise = lease.take(batch.count * mlwe::cuda::noise_bytes(batch), Secret);
  there.out =
      lease.output(batch.out, batch.count * batch.out_bytes(), batch.decrypts() ? Secret : Public);
  lease.launch(mlwe::cuda::run_templates, there, tables_.at<std::int32_t>(), noise);
  return lease.finish();
}

DeviceSlab::DeviceSlab(const DeviceTemplateKey& key, Slab slab)
    : key_(key),
      slab_(std::move(slab)),
      resident_(key.device_, 1, slab_.sealed.size() + std::span(slab_.index).size_bytes()) {
  if (resident_.size() == 0) return;
  resident_.write(0, std::as_bytes(slab_.sealed));
  resident_.write(slab_.sealed.size(), std::as_bytes(std::span(slab_.index)));
}

Completion DeviceSlab::search(std::span<const std::uint8_t> probes, std::uint32_t top,
                              std::uint32_t threshold, mlwe::Nearest* nearest) const {
  using enum Contents;
  using namespace mlwe::cuda;
  StreamLease lease(key_.device_);
  const bool resident = resident_.size() > 0;
  const std::uint8_t* rows =
      resident ? resident_.at() : lease.input(slab_.sealed.data(), slab_.sealed.size(), Public);
  const std::uint32_t* index = resident
                                   ? resident_.at<std::uint32_t>(slab_.sealed.size())
                                   : lease.input(slab_.index.data(), slab_.index.size(), Public);
  const std::size_t each = slab_.shape.plain_bytes(), count = probes.size() / each;
  std::uint8_t* plain = lease.take(slab_.rows * each, Secret);

  // As many probes go in a launch as the rest of the room holds.
  const std::size_t per_probe =
      each + top * sizeof(mlwe::Nearest) + slab_.owners * (sizeof(mlwe::Rank) + kSortBytesPerRank);
  const std::size_t most =
      std::min<std::size_t>({count, (key_.device_.room() - lease.taken() - kSortBytes) / per_probe,
                             DeviceSearch::kMaxProbes});
  const std::size_t sort_bytes = kSortBytes + most * slab_.owners * kSortBytesPerRank;
  std::uint8_t* some_probes = lease.take(most * each, Secret);
  DeviceSearch search = {.shape = slab_.shape,
                         .owners = slab_.owners,
                         .top = top,
                         .threshold = threshold,
                         .probes = some_probes,
                         .rows = plain,
                         .index = index,
                         .ranks = lease.take<mlwe::Rank>(most * slab_.owners, Secret),
                         .nearest = lease.take<mlwe::Nearest>(most * top, Secret)};
  const kernels::ThrustArena arena(lease.take<char>(sort_bytes, Secret), sort_bytes);

  const mlwe::TemplateBatch decryption = {
      mlwe::TemplateWork::Decrypt, slab_.shape, slab_.rows, rows, nullptr, plain};
  lease.launch(run_templates, decryption, key_.tables_.at<std::int32_t>(), nullptr);
  for (std::size_t first = 0; first < count; first += most) {
    search.probe_count = std::min(most, count - first);
    cuda::upload(some_probes, &probes[first * each], search.probe_count * each, lease.stream());
    lease.launch(rank_owners, search);
    lease.launch(select_nearest, search, arena);
    cuda::download(nearest + first * top, search.nearest,
                   sizeof(mlwe::Nearest) * search.probe_count * top, lease.stream());
  }
  return lease.finish();
}

}  // namespace faceveil::host
