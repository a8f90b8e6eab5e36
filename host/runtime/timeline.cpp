#include "host/runtime/timeline.hpp"

#include <algorithm>

namespace faceveil::host {
namespace {

// A video has a size for its frames and one for their pyramids, and may change both.
constexpr std::size_t kSizesKept = 4;
// An allocation stalls the whole card, so a pool doubles, by no more than this.
constexpr std::size_t kLargestBatch = 128 << 20;
constexpr std::size_t kMostUploads = 8;

}  // namespace

Timeline::Timeline(Scheduler& scheduler, Device& device) : scheduler_(scheduler), device_(device) {
  cuda::select(device.number());
  slot_.stream = cuda::make_stream();
}

Timeline::~Timeline() {
  for (const Pool& pool : pools_) release(pool);
  device_.wipe(slot_, slot_.memory.get(), slot_.bytes);
  settle(queued_ + 1);
}

void Timeline::wait(Point point) {
  if (point <= reached_) return;
  cuda::select(device_.number());
  const Point covered = queued_;
  Completion(device_, stream()).wait();
  reach(covered);
}

void Timeline::settle(Point point) noexcept {
  if (point <= reached_) return;
  cuda::regardless([&] { cuda::select(device_.number()); }, [&] { cuda::synchronize(stream()); });
}

void Timeline::reach(Point point) {
  const std::lock_guard lock(memory_mutex_);
  reached_ = std::max<Point>(reached_, point);
  std::erase_if(uploads_, [&](const auto& upload) { return upload.first <= point; });
}

void Timeline::follow(cuda::Stream other) {
  cuda::select(device_.number());
  device_.order(other, stream());
}

void Timeline::precede(cuda::Stream other) {
  cuda::select(device_.number());
  device_.order(stream(), other);
}

void Timeline::keep_until(Point point, Buffer pinned) {
  std::unique_lock lock(memory_mutex_);
  uploads_.emplace_back(point, std::move(pinned));
  if (uploads_.size() <= kMostUploads) return;
  lock.unlock();
  wait(point);
}

Timeline::Block Timeline::take(std::size_t bytes) {
  const std::lock_guard lock(memory_mutex_);
  auto found = std::ranges::find(pools_, bytes, &Pool::bytes);
  if (found == pools_.end()) {
    std::size_t rank = 0;
    pools_.remove_if([&](const Pool& pool) {
      const bool goes = ++rank >= kSizesKept && pool.idle.size() == pool.all.size();
      if (goes) release(pool);
      return goes;
    });
    found = pools_.insert(pools_.begin(), {bytes});
  }
  pools_.splice(pools_.begin(), pools_, found);
  Pool& pool = *found;
  if (pool.idle.empty()) {
    cuda::select(device_.number());
    pool.idle.push_back(pool.all.emplace_back(cuda::allocate(bytes)).get());
    for (std::size_t more = std::min(pool.all.size(), kLargestBatch / bytes); more > 0; --more) {
      cuda::Memory spare = cuda::try_allocate(bytes);
      if (!spare) break;
      pool.idle.push_back(pool.all.emplace_back(std::move(spare)).get());
    }
  }
  std::uint8_t* memory = pool.idle.back();
  pool.idle.pop_back();
  return {memory, [self = shared_from_this(), &pool](std::uint8_t* block) {
            const std::lock_guard again(self->memory_mutex_);
            pool.idle.push_back(block);
          }};
}

// The blocks have shown faces.
void Timeline::release(const Pool& pool) noexcept {
  for (const cuda::Memory& memory : pool.all) device_.wipe(slot_, memory.get(), pool.bytes);
}

}  // namespace faceveil::host
