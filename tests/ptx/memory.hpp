// The device's global memory. Its addresses are the host's, so a kernel's pointers need no mapping.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace faceveil::ptx {

// Fresh memory of every kind holds this, so that code which takes it for zero goes wrong.
inline constexpr std::uint8_t kJunk = 0xA5;

struct Extent {
  std::uint64_t start = 0, end = 0;

  bool holds(std::uint64_t address, std::size_t bytes) const {
    return address >= start && address <= end && bytes <= end - address;
  }
};

class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  std::uint8_t* allocate(std::size_t bytes);
  // Throws Fault unless allocate() gave it.
  void release(void* memory);

  // The allocation that holds all these bytes. Throws Fault if none does.
  Extent allocation_of(std::uint64_t address, std::size_t bytes) const;
  std::size_t used() const { return used_; }

 private:
  std::map<std::uint64_t, std::size_t> sizes_;
  std::size_t used_ = 0;
};

inline std::uint64_t address_of(const void* memory) {
  return reinterpret_cast<std::uintptr_t>(memory);
}

inline std::uint8_t* bytes_at(std::uint64_t address) {
  return reinterpret_cast<std::uint8_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace faceveil::ptx
