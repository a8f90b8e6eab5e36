#include "host/runtime/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace faceveil::host {
namespace {

constexpr std::size_t kLargestSlot = 32 << 20, kSmallestSlot = 512 << 10;

}  // namespace

Device::Device(int number)
    : number_(number), properties_(cuda::properties(number)), slot_bytes_(kLargestSlot) {
  if (properties_.major * 10 + properties_.minor < 75) {
    throw DeviceError(
        fmt::format("the {} has compute capability {}.{}, and the kernels need 7.5 or later",
                    properties_.name, properties_.major, properties_.minor));
  }
  cuda::select(number_);
  for (StreamSlot& slot : slots_) slot.stream = cuda::make_stream();
  while (!allocate_slots()) slot_bytes_ /= 2;
}

bool Device::allocate_slots() {
  for (StreamSlot& slot : slots_) slot.memory.reset();
  return std::ranges::all_of(slots_, [&](StreamSlot& slot) {
    slot.bytes = slot_bytes_;
    slot.memory = (slot_bytes_ == kSmallestSlot ? cuda::allocate : cuda::try_allocate)(slot.bytes);
    return slot.memory != nullptr;
  });
}

Device::~Device() {
  // A lease that failed part-way has not wiped its own secrets.
  for (const StreamSlot& slot : slots_) wipe(slot, slot.memory.get(), slot.bytes);
}

void Device::wipe(const StreamSlot& on, std::uint8_t* memory, std::size_t bytes) const noexcept {
  if (memory == nullptr) return;
  cuda::regardless([&] { cuda::select(number_); },
                   [&] { cuda::fill(memory, 0, bytes, on.stream.get()); },
                   [&] { cuda::synchronize(on.stream.get()); });
}

cuda::Event Device::take_event() {
  const std::lock_guard lock(events_mutex_);
  if (idle_events_.empty()) return cuda::make_event(false);
  cuda::Event event = std::move(idle_events_.back());
  idle_events_.pop_back();
  return event;
}

void Device::order(cuda::Stream earlier, cuda::Stream later) {
  cuda::Event event = take_event();
  cuda::record(event, earlier);
  cuda::wait_on(later, event);
  const std::lock_guard lock(events_mutex_);
  idle_events_.push_back(std::move(event));
}

Completion::Completion(Device& device, cuda::Stream stream)
    : device_(&device), event_(device.take_event()) {
  cuda::record(event_, stream);
}

Completion::~Completion() {
  if (!event_) return;
  if (pending_) {
    cuda::regardless([&] { cuda::select(device_->number_); }, [&] { cuda::synchronize(event_); });
  }
  const std::lock_guard lock(device_->events_mutex_);
  device_->idle_events_.push_back(std::move(event_));
}

void Completion::wait() {
  cuda::select(device_->number_);  // or the runtime might start a context on GPU 0 for this thread
  cuda::synchronize(event_);
  pending_ = false;
}

StreamLease::StreamLease(Device& device, std::size_t room)
    : device_(device),
      lock_(device.slots_mutex_),
      slot_(device.slots_[device.next_slot_++ % Device::kStreams]) {
  make_room(room, device.slot_bytes_);
}

StreamLease::StreamLease(Device& device, std::mutex& mutex, Device::StreamSlot& slot,
                         std::size_t room, std::size_t least)
    : device_(device), lock_(mutex), slot_(slot) {
  make_room(room, least);
}

void StreamLease::make_room(std::size_t room, std::size_t least) {
  cuda::select(device_.number_);
  const std::size_t gaps = device_.slot_bytes_ - device_.room();
  if (slot_.memory && room + gaps <= slot_.bytes) return;
  device_.wipe(slot_, slot_.memory.get(), slot_.bytes);  // which waits for the earlier leases
  slot_.memory.reset();
  slot_.bytes = std::max(least, Device::aligned(room + room / 8 + gaps));
  slot_.memory = cuda::allocate(slot_.bytes);
}

StreamLease::~StreamLease() {
  if (std::uncaught_exceptions() > exceptions_) cuda::regardless([&] { synchronize(); });
}

std::uint8_t* StreamLease::take_bytes(std::size_t bytes, Contents contents) {
  const std::size_t start = taken_;
  taken_ += Device::aligned(bytes);
  if (taken_ > slot_.bytes) throw std::logic_error("a lease took more than its room");
  if (contents == Contents::Secret) {
    secrets_begin_ = std::min(secrets_begin_, start);
    secrets_end_ = taken_;
  }
  return slot_.memory.get() + start;
}

bool StreamLease::order_after(StreamView where) {
  if (where.device == nullptr) return false;
  if (where.device != &device_) throw std::logic_error("an operand lies on another card");
  device_.order(where.stream, stream());
  return true;
}

Completion StreamLease::finish() {
  download_outputs();
  Completion completion(device_, stream());
  wipe_secrets();
  return completion;
}

void StreamLease::download_outputs() {
  for (const auto& [host, device, bytes] : std::span(downloads_).first(download_count_)) {
    cuda::download(host, device, bytes, stream());
  }
}

void StreamLease::wipe_secrets() {
  if (secrets_begin_ >= secrets_end_) return;
  cuda::fill(slot_.memory.get() + secrets_begin_, 0, secrets_end_ - secrets_begin_, stream());
}

double StreamLease::time(const std::function<void()>& queue) const {
  const cuda::Event start = cuda::make_event(true), stop = cuda::make_event(true);
  cuda::record(start, stream());
  queue();
  cuda::record(stop, stream());
  synchronize();
  return cuda::seconds_between(start, stop);
}

DeviceBuffer::DeviceBuffer(Device& device, std::span<const std::byte> bytes, Contents contents)
    : DeviceBuffer(device) {
  if (bytes.empty()) return;
  cuda::select(device.number_);
  memory_ = cuda::allocate(bytes.size());
  bytes_ = bytes.size();
  if (contents == Contents::Public) {
    write(0, bytes);
    return;
  }
  // From pageable memory a key would pass through a buffer of the driver's, which nobody wipes.
  BufferPool pool(contents);
  pool.pin_with(device.number_);
  const Buffer pinned = pool.take(bytes_);
  std::ranges::copy(bytes, pinned.as<std::byte>());
  write(0, std::as_bytes(pinned.span()));
}

// A gallery that filled the device would make the next key fail to load. An integrated GPU's memory
// is the system's own, and everything else needs that too.
DeviceBuffer::DeviceBuffer(Device& device, std::size_t most, std::size_t item_bytes)
    : DeviceBuffer(device) {
  cuda::select(device.number_);
  const std::size_t reserved = device.properties_.memory / (device.properties_.integrated ? 2 : 16);
  const std::size_t spare = std::max(cuda::free_memory(), reserved) - reserved;
  for (most = std::min(most, spare / item_bytes); most > 0; most /= 2) {
    memory_ = cuda::try_allocate(most * item_bytes);
    if (memory_) break;
  }
  bytes_ = most * item_bytes;
}

DeviceBuffer::~DeviceBuffer() {
  const std::lock_guard lock(device_.slots_mutex_);
  device_.wipe(device_.slots_.front(), memory_.get(), bytes_);
}

void DeviceBuffer::write(std::size_t offset, std::span<const std::byte> bytes) {
  const StreamLease lease(device_);
  cuda::upload(memory_.get() + offset, bytes.data(), bytes.size(), lease.stream());
  lease.synchronize();
}

}  // namespace faceveil::host
