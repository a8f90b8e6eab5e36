// Kyber and Saber on a device's streams: what is copied, where it lies, and what is wiped.
#include "kernels/cuda/templates.hpp"

#include <algorithm>
#include <optional>

#include "host/cuda/device.hpp"
#include "host/engine/gpu_templates.hpp"
#include "kernels/cuda/module_tables.hpp"

namespace faceveil::host::cuda {
namespace {

namespace device_code = kernels::cuda;
using kernels::TemplateBatch;
using kernels::TemplateWork;

// Hands out a lane's memory from its start.
class Arrays {
 public:
  explicit Arrays(std::uint8_t* memory) : next_(memory) {}

  // What is left of a lane after the gaps between up to eight arrays.
  static std::size_t room(const Device& device) {
    return lane_bytes(device.chunk_bytes()) - 8 * kAlignment;
  }

  template <class T = std::uint8_t>
  T* take(std::size_t count) {
    std::uint8_t* start = next_;
    next_ += round_up(count * sizeof(T), kAlignment);
    return reinterpret_cast<T*>(start);
  }
  std::uint8_t* next() const { return next_; }

 private:
  std::uint8_t* next_;
};

class DeviceSlab final : public GpuSlab {
 public:
  DeviceSlab(Device& device, const std::int32_t* tables, const Slab& slab)
      : device_(device), tables_(tables), slab_(slab), resident_(device) {
    const Device::Turn turn = device_.take_turn();
    if (device_.spare_memory() < bytes()) return;
    resident_.memory = try_allocate(bytes());
    if (!resident_.memory) return;
    resident_.bytes = bytes();
    upload_to(resident_.memory.get(), turn.stream);
    turn.synchronize();
  }

  std::unique_ptr<Ticket> submit(const SlabSearch& search) override {
    const Device::Turn turn = device_.take_turn();
    Arrays lane(turn.memory);
    std::uint8_t* rows = resident_.memory.get();
    if (rows == nullptr) upload_to(rows = lane.take(bytes()), turn.stream);

    // As many probes go in a launch as the rest of the lane holds.
    const std::size_t each = slab_.shape.plain_bytes(), count = search.probes.size() / each;
    std::uint8_t* plain = lane.take(slab_.rows * each);
    const std::size_t left =
        Arrays::room(device_) - (lane.next() - turn.memory) - device_code::kSortBytes;
    const std::size_t per_probe =
        each + search.top * sizeof(kernels::Nearest) +
        slab_.owners * (sizeof(kernels::Rank) + device_code::kSortBytesPerRank);
    const std::size_t most =
        std::min<std::size_t>({count, left / per_probe, device_code::DeviceSearch::kMaxProbes});
    const std::size_t sort_bytes =
        device_code::kSortBytes + most * slab_.owners * device_code::kSortBytesPerRank;
    std::uint8_t* probes = lane.take(most * each);
    device_code::DeviceSearch launch = {
        .shape = slab_.shape,
        .owners = slab_.owners,
        .top = search.top,
        .threshold = search.threshold,
        .probes = probes,
        .rows = plain,
        .index = reinterpret_cast<const std::uint32_t*>(rows + slab_.sealed.size()),
        .ranks = lane.take<kernels::Rank>(most * slab_.owners),
        .nearest = lane.take<kernels::Nearest>(most * search.top)};
    const device_code::Scratch scratch(lane.take<char>(sort_bytes), sort_bytes);

    check_launch(device_code::run_templates(
        {TemplateWork::Decrypt, slab_.shape, slab_.rows, rows, nullptr, plain}, tables_, nullptr,
        turn.stream));
    for (std::size_t first = 0; first < count; first += most) {
      launch.probe_count = std::min(most, count - first);
      upload(probes, &search.probes[first * each], launch.probe_count * each, turn.stream);
      check_launch(device_code::rank_owners(launch, turn.stream));
      check_launch(device_code::select_nearest(launch, scratch, turn.stream));
      download(search.nearest + first * search.top, launch.nearest,
               launch.probe_count * search.top * sizeof(kernels::Nearest), turn.stream);
    }
    return device_.ticket_then_wipe(turn, plain, lane.next());
  }

 private:
  std::size_t bytes() const { return slab_.sealed.size() + std::span(slab_.index).size_bytes(); }

  void upload_to(std::uint8_t* memory, cudaStream_t stream) const {
    upload(memory, slab_.sealed.data(), slab_.sealed.size(), stream);
    upload(memory + slab_.sealed.size(), slab_.index.data(), bytes() - slab_.sealed.size(), stream);
  }

  Device& device_;
  const std::int32_t* tables_;
  const Slab& slab_;
  Device::Block resident_;
};

class DeviceTemplateCipher final : public GpuTemplateCipher {
 public:
  DeviceTemplateCipher(Device& device, const kernels::ModuleKey& key)
      : device_(device), tables_(device) {
    if (key.public_key.empty() && key.secret_key.empty()) return;
    const auto tables = device_code::module_tables(key);
    tables_.fill_secret(tables.data(), std::span(tables).size_bytes());
  }

  std::size_t most_templates(const TemplateBatch& batch) const override {
    return Arrays::room(device_) / (batch.first_bytes() + batch.second_bytes() +
                                    device_code::noise_bytes(batch) + batch.out_bytes());
  }

  // Half a lane, which leaves the other half for at least one probe.
  std::size_t most_rows(const kernels::TemplateShape& shape) const override {
    return Arrays::room(device_) / 2 /
           (shape.sealed_bytes() + shape.plain_bytes() + 3 * sizeof(std::uint32_t));
  }

  std::unique_ptr<Ticket> submit(const TemplateBatch& batch, double* kernel_seconds) override {
    const Device::Turn turn = device_.take_turn();
    Arrays lane(turn.memory);
    const auto send = [&](const std::uint8_t* from, std::size_t bytes) {
      std::uint8_t* to = lane.take(bytes);
      if (bytes > 0) upload(to, from, bytes, turn.stream);
      return to;
    };
    TemplateBatch there = batch;
    there.first = send(batch.first, batch.first_total());
    there.second = send(batch.second, batch.count * batch.second_bytes());
    std::uint8_t* noise = lane.take(batch.count * device_code::noise_bytes(batch));
    there.out = lane.take(batch.count * batch.out_bytes());

    std::optional<Stopwatch> stopwatch;
    if (kernel_seconds != nullptr) stopwatch.emplace().start(turn.stream);
    check_launch(
        device_code::run_templates(there, tables_.at<std::int32_t>(0), noise, turn.stream));
    if (stopwatch) stopwatch->stop(turn.stream);
    download(batch.out, there.out, batch.count * batch.out_bytes(), turn.stream);
    if (stopwatch) {
      turn.synchronize();
      *kernel_seconds += stopwatch->seconds();
    }

    if (batch.work == TemplateWork::Subtract) return device_.ticket(turn);
    return batch.decrypts() ? device_.ticket_then_wipe(turn, there.out, lane.next())
                            : device_.ticket_then_wipe(turn, turn.memory, there.out);
  }

  std::unique_ptr<GpuSlab> hold(const Slab& slab) override {
    return std::make_unique<DeviceSlab>(device_, tables_.at<std::int32_t>(0), slab);
  }

 private:
  Device& device_;
  Device::Block tables_;
};

}  // namespace

std::unique_ptr<GpuTemplateCipher> Device::load_module(const kernels::ModuleKey& key) {
  return std::make_unique<DeviceTemplateCipher>(*this, key);
}

}  // namespace faceveil::host::cuda
