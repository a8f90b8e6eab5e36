// What a mock of the driver's other libraries needs, to work on the stand-in's memory and streams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

struct CUstream_st;

namespace faceveil::simt::driver {

// Counts as a call, and returns false if that is to fail or the device has.
bool call();
int current_device();

// Null if it fails.
std::uint8_t* allocate(std::size_t bytes);
void release(std::uint8_t* memory);

// Queues `work`, which may touch only those bytes of device memory. The NULL stream is allowed, and
// is ordered against no other.
enum class Use { Read, Write };
void queue(CUstream_st* stream, const char* operation, const void* memory, std::size_t bytes,
           Use use, std::function<void()> work);
// Runs all that is queued on the stream, and does not count as a wait. False if the device has
// failed.
bool drain(CUstream_st* stream);

}  // namespace faceveil::simt::driver
