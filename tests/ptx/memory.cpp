#include "tests/ptx/memory.hpp"

#include <cstring>
#include <iterator>
#include <new>

#include "tests/ptx/fault.hpp"

namespace faceveil::ptx {
namespace {

constexpr std::align_val_t kAlignment{256};

}  // namespace

Memory::~Memory() {
  for (const auto& [address, bytes] : sizes_) operator delete(bytes_at(address), kAlignment);
}

std::uint8_t* Memory::allocate(std::size_t bytes) {
  // With a byte to spare, the end of one allocation is never the start of another.
  void* memory = operator new(bytes + 1, kAlignment);
  std::memset(memory, kJunk, bytes);
  sizes_[address_of(memory)] = bytes;
  used_ += bytes;
  return static_cast<std::uint8_t*>(memory);
}

void Memory::release(void* memory) {
  const auto allocation = sizes_.extract(address_of(memory));
  if (allocation.empty()) throw Fault("freeing what is no allocation");
  used_ -= allocation.mapped();
  operator delete(memory, kAlignment);
}

Extent Memory::allocation_of(std::uint64_t address, std::size_t bytes) const {
  if (const auto next = sizes_.upper_bound(address); next != sizes_.begin()) {
    const auto& [start, size] = *std::prev(next);
    if (const Extent extent{start, start + size}; extent.holds(address, bytes)) return extent;
  }
  throw Fault("an access outside global memory");
}

}  // namespace faceveil::ptx
