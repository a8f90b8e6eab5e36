// A CUDA device: its streams, their buffers, and a pool of events.
#pragma once

#include <exception>
#include <mutex>
#include <vector>

#include "host/cuda/runtime.hpp"
#include "host/engine/gpu.hpp"

namespace faceveil::host::cuda {

// A stream with memory of its own. Work on a stream runs in order, so the next chunk can be queued
// at once and no stream ever waits for another.
struct Lane {
  Stream stream;
  DeviceMemory memory;
};

// The room in a lane for chunks of `chunk_bytes`, under the set that needs most.
std::size_t lane_bytes(std::size_t chunk_bytes);

class Device final : public Gpu {
 public:
  explicit Device(int number);
  ~Device() override;

  std::string name() const override { return properties_.name; }
  std::string description() const override;
  std::size_t chunk_bytes() const override { return chunk_bytes_; }
  std::unique_ptr<GpuCipher> load(const kernels::Key& key) override;
  std::unique_ptr<GpuTemplateCipher> load_module(const kernels::ModuleKey& key) override;
  std::unique_ptr<GpuIdFace> load_idface(const kernels::idface::Key& key) override;
  std::unique_ptr<GpuCascades> load_cascades(
      std::span<const kernels::haar::Cascade> cascades) override;
  std::unique_ptr<Ticket> search_seeds(const SeedChunk& chunk) override;
  bool pin(void* memory, std::size_t bytes) noexcept override;
  void unpin(void* memory) noexcept override;
  CopyRates measure_copies() override;

  // The sole use of the next lane, with this device current. If an exception ends it, it waits for
  // whatever was queued.
  struct Turn {
    ~Turn();
    void synchronize() const;

    std::unique_lock<std::mutex> lock;
    cudaStream_t stream;
    std::uint8_t* memory;
    int exceptions = std::uncaught_exceptions();
  };
  Turn take_turn();

  // What a gallery may take, during a turn.
  std::size_t spare_memory() const;

  // Stands for everything queued in this turn so far.
  std::unique_ptr<Ticket> ticket(const Turn& turn);
  // The wipe follows the ticket, so that nobody waits for it.
  std::unique_ptr<Ticket> ticket_then_wipe(const Turn& turn, std::uint8_t* secrets,
                                           const std::uint8_t* end);

  // Device memory that is wiped before it is freed. By then no work may use it, and the thread may
  // not hold a turn.
  struct Block {
    explicit Block(Device& owner) : device(owner) {}
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    // Allocates and copies, and waits, so that every stream may read it.
    void fill(const void* host, std::size_t size);
    void fill_secret(const void* host, std::size_t size);

    template <class T>
    const T* at(std::size_t offset) const {
      return reinterpret_cast<const T*>(memory.get() + offset);
    }

    Device& device;
    DeviceMemory memory;
    std::size_t bytes = 0;
  };

 private:
  class EventTicket;

  bool allocate_lanes();
  void wipe(const Lane& lane, std::uint8_t* memory, std::size_t bytes) noexcept;

  int number_;
  cudaDeviceProp properties_{};
  std::size_t chunk_bytes_ = 0;

  std::mutex lanes_mutex_;
  std::vector<Lane> lanes_;
  std::size_t next_lane_ = 0;

  std::mutex events_mutex_;
  std::vector<Event> idle_events_;
};

}  // namespace faceveil::host::cuda
