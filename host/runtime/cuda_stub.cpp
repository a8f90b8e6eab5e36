// Takes the place of cuda_api.cpp in a build without nvcc. Nothing gets past count_devices.
#include "host/runtime/cuda_api.hpp"

namespace faceveil::host::cuda {

bool is_built() { return false; }

int count_devices() {
  throw DeviceError(
      "this build has no CUDA; install the CUDA toolkit, put nvcc on the PATH and build again");
}

void Destroy::operator()(Stream) const {}
void Destroy::operator()(CUevent_st*) const {}
void Destroy::operator()(std::uint8_t*) const {}
Properties properties(int) { std::terminate(); }
void select(int) { std::terminate(); }
int selected() { std::terminate(); }
std::size_t free_memory() { std::terminate(); }
OwnedStream make_stream() { std::terminate(); }
Event make_event(bool) { std::terminate(); }
Memory try_allocate(std::size_t) { std::terminate(); }
Memory allocate(std::size_t) { std::terminate(); }
void upload(void*, const void*, std::size_t, Stream) { std::terminate(); }
void download(void*, const void*, std::size_t, Stream) { std::terminate(); }
void fill(void*, std::uint8_t, std::size_t, Stream) { std::terminate(); }
void record(const Event&, Stream) { std::terminate(); }
void wait_on(Stream, const Event&) { std::terminate(); }
void check_launch(kernels::Status) { std::terminate(); }
void synchronize(Stream) { std::terminate(); }
void synchronize(const Event&) { std::terminate(); }
double seconds_between(const Event&, const Event&) { std::terminate(); }
bool pin(int, void*, std::size_t) noexcept { std::terminate(); }
void unpin(int, void*) noexcept { std::terminate(); }

}  // namespace faceveil::host::cuda
