// One GPU: its streams, their stream-ordered memory, and the events that say when work is done.
// Any thread may use it. Calls throw DeviceError, and then leave none of their work queued.
#pragma once

#include <array>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include "host/runtime/buffer.hpp"
#include "host/runtime/cuda_api.hpp"

namespace faceveil::host {

class Device {
 public:
  // One each to upload, compute and download, and one to be filled meanwhile.
  static constexpr std::size_t kStreams = 4;
  // Arrays that share an allocation start at multiples of this.
  static constexpr std::size_t kAlignment = 256;
  static constexpr std::size_t aligned(std::size_t bytes) {
    return (bytes + kAlignment - 1) / kAlignment * kAlignment;
  }

  explicit Device(int number);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  int number() const { return number_; }
  const cuda::Properties& properties() const { return properties_; }
  // What a lease can take without growing, in up to 16 arrays: at least 500 KiB.
  std::size_t room() const { return slot_bytes_ - 16 * kAlignment; }

  // What is queued on `later` from now on runs after all that is now queued on `earlier`. The card
  // must be the thread's current one.
  void order(cuda::Stream earlier, cuda::Stream later);

  // While it is not null, each launch is waited for, and its time is added there.
  void time_kernels(double* seconds) { kernel_seconds_ = seconds; }

 private:
  friend class Completion;
  friend class DeviceBuffer;
  friend class StreamLease;
  friend class Timeline;

  // Work on a stream runs in order, so its memory is free for the next lease at once, and no stream
  // ever waits for another.
  struct StreamSlot {
    cuda::OwnedStream stream;
    cuda::Memory memory;
    std::size_t bytes = 0;
  };

  bool allocate_slots();
  void wipe(const StreamSlot& on, std::uint8_t* memory, std::size_t bytes) const noexcept;
  cuda::Event take_event();

  int number_;
  cuda::Properties properties_;
  std::size_t slot_bytes_;
  double* kernel_seconds_ = nullptr;

  std::mutex slots_mutex_;
  std::array<StreamSlot, kStreams> slots_;
  std::size_t next_slot_ = 0;

  std::mutex events_mutex_;
  std::vector<cuda::Event> idle_events_;
};

// A stream of a card, on which some device memory is in use. With no device, it means host memory.
struct StreamView {
  Device* device = nullptr;
  cuda::Stream stream = nullptr;
};

// Work in flight. Its memory belongs to the GPU until wait has returned, or this has gone.
class Completion {
 public:
  Completion() = default;
  Completion(Device& device, cuda::Stream stream);
  Completion(Completion&&) = default;
  Completion& operator=(Completion&&) = delete;
  ~Completion();

  void wait();

 private:
  Device* device_ = nullptr;
  cuda::Event event_;
  bool pending_ = true;
};

// The sole use of a card's next stream and its memory, with that card current.
class StreamLease {
 public:
  // The stream's memory grows if its arrays need more `room` than the device's.
  explicit StreamLease(Device& device, std::size_t room = 0);
  StreamLease(const StreamLease&) = delete;
  StreamLease& operator=(const StreamLease&) = delete;
  ~StreamLease();

  cuda::Stream stream() const { return slot_.stream.get(); }
  std::size_t taken() const { return taken_; }

  // An array that lasts until the work of this lease is done.
  template <class T = std::uint8_t>
  T* take(std::size_t count, Contents contents) {
    return reinterpret_cast<T*>(take_bytes(count * sizeof(T), contents));
  }

  // The kernels' view of an operand. Host memory is uploaded, or downloaded by finish(). Memory of
  // this card is used where it lies, after all that is queued on its stream.
  template <class T>
  T* input(const T* data, std::size_t count, Contents contents, StreamView where = {}) {
    if (order_after(where)) return const_cast<T*>(data);
    T* copy = take<T>(count, contents);
    if (count > 0) cuda::upload(copy, data, count * sizeof(T), stream());
    return copy;
  }
  template <class T>
  T* output(T* data, std::size_t count, Contents contents, StreamView where = {}) {
    if (order_after(where)) return data;
    T* copy = take<T>(count, contents);
    downloads_.at(download_count_++) = {data, copy, count * sizeof(T)};
    return copy;
  }

  template <class Launcher, class... Args>
  void launch(Launcher launcher, const Args&... args) {
    const auto queue = [&] { cuda::check_launch(launcher(args..., stream())); };
    if (device_.kernel_seconds_ == nullptr) return queue();
    *device_.kernel_seconds_ += time(queue);
  }

  // Downloads the outputs, and then wipes the secrets, for which nobody waits.
  [[nodiscard]] Completion finish();
  void synchronize() const { cuda::synchronize(stream()); }
  // Waits for what `queue` queues, and returns its seconds by the GPU's clock.
  double time(const std::function<void()>& queue) const;

 private:
  struct Download {
    void* host;
    const void* device;
    std::size_t bytes;
  };

  friend class Timeline;
  // A slot that grows gets at least `least` bytes.
  StreamLease(Device& device, std::mutex& mutex, Device::StreamSlot& slot, std::size_t room,
              std::size_t least);

  void make_room(std::size_t room, std::size_t least);
  std::uint8_t* take_bytes(std::size_t bytes, Contents contents);
  bool order_after(StreamView where);
  void download_outputs();
  void wipe_secrets();

  Device& device_;
  std::lock_guard<std::mutex> lock_;
  Device::StreamSlot& slot_;
  std::size_t taken_ = 0, secrets_begin_ = SIZE_MAX, secrets_end_ = 0;
  std::array<Download, 4> downloads_{};
  std::size_t download_count_ = 0;
  int exceptions_ = std::uncaught_exceptions();
};

// Memory that all streams of a card may read, and that is wiped before it is freed. By then no work
// may use it. Its calls wait, and the thread may hold no lease.
class DeviceBuffer {
 public:
  DeviceBuffer(Device& device, std::span<const std::byte> bytes, Contents contents);
  // As many items, up to `most`, as leave the card enough for other work: perhaps none.
  DeviceBuffer(Device& device, std::size_t most, std::size_t item_bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  void write(std::size_t offset, std::span<const std::byte> bytes);

  std::size_t size() const { return bytes_; }
  template <class T = std::uint8_t>
  const T* at(std::size_t offset = 0) const {
    return reinterpret_cast<const T*>(memory_.get() + offset);
  }

 private:
  explicit DeviceBuffer(Device& device) : device_(device) {}

  Device& device_;
  cuda::Memory memory_;
  std::size_t bytes_ = 0;
};

}  // namespace faceveil::host
