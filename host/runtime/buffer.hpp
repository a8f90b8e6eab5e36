// Host memory for batches, reused from frame to frame, and pinned once there is a GPU.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

namespace faceveil::host {

// Secrets are wiped after use, on the host and on a card.
enum class Contents { Public, Secret };

class Buffer;

// Holds no more blocks than were ever on loan at once. It must outlive its buffers.
class BufferPool {
 public:
  explicit BufferPool(Contents contents) : contents_(contents) {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  // Secret buffers always start as zeros.
  [[nodiscard]] Buffer take(std::size_t bytes);
  // Pins its blocks through that device: those on loan too, and all later ones.
  void pin_with(int device);

 private:
  friend class Buffer;
  struct Pages {
    std::uint8_t* memory;
    std::size_t capacity;
    std::size_t lent = 0;
    bool pinned = false;
  };

  Pages& allocate(std::size_t bytes);
  void release(const Pages& pages);
  void give_back(Pages& pages);

  Contents contents_;
  std::mutex mutex_;
  std::optional<int> device_;
  std::list<Pages> blocks_;  // smallest first
};

// Page-aligned bytes on loan from a pool.
class Buffer {
 public:
  Buffer() : pages_(nullptr, {}) {}

  std::uint8_t* data() const { return pages_ ? pages_->memory : nullptr; }
  std::size_t size() const { return pages_ ? pages_->lent : 0; }
  std::span<std::uint8_t> span() const { return {data(), size()}; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  friend class BufferPool;
  struct GiveBack {
    BufferPool* pool;
    void operator()(BufferPool::Pages* pages) const { pool->give_back(*pages); }
  };
  std::unique_ptr<BufferPool::Pages, GiveBack> pages_;
};

}  // namespace faceveil::host
