#include "host/runtime/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>

#include "host/runtime/cuda_api.hpp"
#include "kernels/common/secret.hpp"

namespace faceveil::host {

BufferPool::~BufferPool() {
  for (const Pages& pages : blocks_) release(pages);
}

Buffer BufferPool::take(std::size_t bytes) {
  Buffer buffer;
  if (bytes == 0) return buffer;
  const std::lock_guard lock(mutex_);
  const auto fit = std::ranges::find_if(
      blocks_, [&](const Pages& pages) { return pages.lent == 0 && pages.capacity >= bytes; });
  Pages& pages = fit != blocks_.end() ? *fit : allocate(bytes);
  pages.lent = bytes;
  buffer.pages_ = {&pages, Buffer::GiveBack{this}};
  return buffer;
}

void BufferPool::pin_with(int device) {
  const std::lock_guard lock(mutex_);
  device_ = device;
  for (Pages& pages : blocks_) pages.pinned = cuda::pin(device, pages.memory, pages.capacity);
}

// The pages are ours and only lent to the driver, so they stay valid whatever becomes of the GPU,
// and the CPU can redo a batch in place.
BufferPool::Pages& BufferPool::allocate(std::size_t bytes) {
  // The new block replaces one that has become too small.
  if (const auto idle = std::ranges::find(blocks_, 0, &Pages::lent); idle != blocks_.end()) {
    release(*idle);
    blocks_.erase(idle);
  }
  // A power of two leaves room for a face to grow; pages cost nothing until touched or pinned.
  const std::size_t capacity = std::bit_ceil(std::max<std::size_t>(bytes, 1 << 16));
  void* memory =
      mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  if (contents_ == Contents::Secret) madvise(memory, capacity, MADV_DONTDUMP);
  return *blocks_.insert(std::ranges::lower_bound(blocks_, capacity, {}, &Pages::capacity),
                         {static_cast<std::uint8_t*>(memory), capacity, 0,
                          device_ && cuda::pin(*device_, memory, capacity)});
}

void BufferPool::release(const Pages& pages) {
  if (pages.pinned) cuda::unpin(*device_, pages.memory);
  munmap(pages.memory, pages.capacity);
}

void BufferPool::give_back(Pages& pages) {
  if (contents_ == Contents::Secret) kernels::wipe(pages.memory, pages.lent);
  const std::lock_guard lock(mutex_);
  pages.lent = 0;
}

}  // namespace faceveil::host
