#include "host/cuda/device.hpp"

#include <fmt/format.h>

#include "host/engine/buffer.hpp"

namespace faceveil::host {
namespace cuda {
namespace {

// One each to upload, compute and download, and one to be filled meanwhile.
constexpr int kLanes = 4;
// The largest is 8,192 groups, four waves on an H100. The smallest needs half a megabyte a lane.
constexpr std::size_t kLargestChunk = 1 << 20, kSmallestChunk = 1 << 14;

}  // namespace

class Device::EventTicket final : public Ticket {
 public:
  explicit EventTicket(Device& device) : device_(device) {
    const std::lock_guard lock(device_.events_mutex_);
    if (device_.idle_events_.empty()) {
      // A wait that spins would take a core from the encoder.
      event_ = make_event(cudaEventDisableTiming | cudaEventBlockingSync);
    } else {
      event_ = std::move(device_.idle_events_.back());
      device_.idle_events_.pop_back();
    }
  }
  ~EventTicket() override {
    if (pending_) {
      succeeded(cudaSetDevice(device_.number_));
      // This fails only after a sticky error, which has ended all of the device's work.
      succeeded(cudaEventSynchronize(event_.get()));
    }
    const std::lock_guard lock(device_.events_mutex_);
    device_.idle_events_.push_back(std::move(event_));
  }

  void record(cudaStream_t stream) {
    check(cudaEventRecord(event_.get(), stream), "queuing a batch");
    pending_ = true;
  }

  void wait() override {
    // Or the runtime might start a context on GPU 0 for this thread.
    check(cudaSetDevice(device_.number_), "selecting the device");
    check(cudaEventSynchronize(event_.get()), "running a batch");
    pending_ = false;
  }

 private:
  Device& device_;
  Event event_;
  bool pending_ = false;
};

Device::Device(int number) : number_(number) {
  check(cudaGetDeviceProperties(&properties_, number), "reading the device's properties");
  if (properties_.major * 10 + properties_.minor < 75) {
    throw DeviceError(
        fmt::format("the {} has compute capability {}.{}, and the kernels need 7.5 or later",
                    name(), properties_.major, properties_.minor));
  }
  check(cudaSetDevice(number_), "selecting the device");
  lanes_.resize(kLanes);
  for (Lane& lane : lanes_) lane.stream = make_stream();
  for (chunk_bytes_ = kLargestChunk; !allocate_lanes(); chunk_bytes_ /= 2) {
    if (chunk_bytes_ == kSmallestChunk) check(cudaErrorMemoryAllocation, "allocating buffers");
  }
}

bool Device::allocate_lanes() {
  for (Lane& lane : lanes_) lane.memory.reset();
  for (Lane& lane : lanes_) {
    lane.memory = try_allocate(lane_bytes(chunk_bytes_));
    if (!lane.memory) return false;
  }
  return true;
}

Device::~Device() {
  // A chunk that failed part-way has not wiped its own secrets.
  for (const Lane& lane : lanes_) wipe(lane, lane.memory.get(), lane_bytes(chunk_bytes_));
}

std::string Device::description() const {
  return fmt::format("compute capability {}.{}, {} multiprocessors, {:.1f} GiB; self-test passed",
                     properties_.major, properties_.minor, properties_.multiProcessorCount,
                     static_cast<double>(properties_.totalGlobalMem) / (1 << 30));
}

Device::Turn Device::take_turn() {
  std::unique_lock lock(lanes_mutex_);
  check(cudaSetDevice(number_), "selecting the device");
  // One that the calling program has left would be taken for a launch's. A sticky one comes back.
  static_cast<void>(cudaGetLastError());
  const Lane& lane = lanes_[next_lane_++ % kLanes];
  return {std::move(lock), lane.stream.get(), lane.memory.get()};
}

// A gallery that filled the device would make the next key fail to load. An integrated GPU's memory
// is the system's own, and everything else needs that too.
std::size_t Device::spare_memory() const {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  const std::size_t reserved = properties_.integrated != 0 ? total / 2 : total / 16;
  return free > reserved ? free - reserved : 0;
}

Device::Turn::~Turn() {
  if (std::uncaught_exceptions() > exceptions) succeeded(cudaStreamSynchronize(stream));
}

void Device::Turn::synchronize() const {
  check(cudaStreamSynchronize(stream), "waiting for a stream");
}

std::unique_ptr<Ticket> Device::ticket(const Turn& turn) {
  auto ticket = std::make_unique<EventTicket>(*this);
  ticket->record(turn.stream);
  return ticket;
}

std::unique_ptr<Ticket> Device::ticket_then_wipe(const Turn& turn, std::uint8_t* secrets,
                                                 const std::uint8_t* end) {
  std::unique_ptr<Ticket> queued = ticket(turn);
  check(cudaMemsetAsync(secrets, 0, end - secrets, turn.stream), "wiping a batch");
  return queued;
}

// A device that takes no more commands cannot be wiped.
void Device::wipe(const Lane& lane, std::uint8_t* memory, std::size_t bytes) noexcept {
  const std::lock_guard lock(lanes_mutex_);
  succeeded(cudaSetDevice(number_));
  succeeded(cudaMemsetAsync(memory, 0, bytes, lane.stream.get()));
  succeeded(cudaStreamSynchronize(lane.stream.get()));
}

Device::Block::~Block() {
  if (memory) device.wipe(device.lanes_.front(), memory.get(), bytes);
}

void Device::Block::fill(const void* host, std::size_t size) {
  const Turn turn = device.take_turn();
  memory = allocate(size);
  bytes = size;
  upload(memory.get(), host, size, turn.stream);
  turn.synchronize();
}

// From pageable memory a key would pass through a buffer of the driver's, which nobody wipes.
void Device::Block::fill_secret(const void* host, std::size_t size) {
  BufferPool pool(BufferPool::Contents::Secret, &device);
  const Buffer pinned = pool.take(size);
  std::memcpy(pinned.data(), host, size);
  fill(pinned.data(), size);
}

bool Device::pin(void* memory, std::size_t bytes) noexcept {
  return succeeded(cudaSetDevice(number_)) &&
         succeeded(cudaHostRegister(memory, bytes, cudaHostRegisterPortable));
}

void Device::unpin(void* memory) noexcept {
  succeeded(cudaSetDevice(number_));
  succeeded(cudaHostUnregister(memory));
}

}  // namespace cuda

bool built_with_cuda() { return true; }

int count_gpus() {
  int driver = 0;
  cuda::check(cudaDriverGetVersion(&driver), "asking for the driver's version");
  if (driver == 0) throw DeviceError("no NVIDIA driver is installed");
  // A driver runs every runtime of its own major version.
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw DeviceError(fmt::format(
        "the NVIDIA driver is for CUDA {}.{}, and this build needs {}; update the driver, or build "
        "with an older toolkit",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000));
  }
  int count = 0;
  cuda::check(cudaGetDeviceCount(&count), "looking for GPUs");
  if (count == 0) cuda::check(cudaErrorNoDevice, "looking for GPUs");
  return count;
}

std::unique_ptr<Gpu> open_gpu(int device) { return std::make_unique<cuda::Device>(device); }

}  // namespace faceveil::host
