// The driver itself. FFmpeg loads every one of these names, and should need very few.
#include <ffnvcodec/dynlink_cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/device-frames/mock/state.hpp"

namespace faceveil::mock {
namespace {

// Each device's primary context is its number, plus this.
char primary_contexts[16];
thread_local int pushed = 0;

[[noreturn]] void refuse(const char* what) {
  std::fprintf(stderr, "mock of the driver: %s\n", what);
  std::abort();
}

template <class Visit>
void for_each_sample(const Paired& surface, const AVFrame& planes, Visit visit) {
  const int bytes = av_pix_fmt_desc_get(av::pixel_format(planes))->comp[0].step;
  for (int plane = 0; plane < 3; ++plane) {
    const int shift = plane > 0 ? 1 : 0;
    for (std::ptrdiff_t y = 0; y < planes.height >> shift; ++y) {
      std::uint8_t* paired =
          surface.memory + (shift * surface.rows + y) * surface.pitch + (plane == 2 ? bytes : 0);
      std::uint8_t* planar = planes.data[plane] + y * planes.linesize[plane];
      for (int x = 0; x < planes.width >> shift; ++x, paired += bytes << shift, planar += bytes) {
        visit(paired, planar, bytes == 2);
      }
    }
  }
}

}  // namespace

State& state() {
  static State& only = *[] {
    auto* fresh = new State;
    if (const char* sessions = std::getenv("FACEVEIL_MOCK_SESSIONS")) {
      fresh->config.sessions = std::stoi(sessions);
    }
    return fresh;
  }();
  return only;
}

void reset(const Config& config) {
  with_state([&](Config& own, Counters& counted) {
    own = config;
    counted = {.live_decoders = counted.live_decoders, .live_sessions = counted.live_sessions};
  });
}

Counters counters() {
  return with_state([](const Config&, const Counters& counted) { return counted; });
}

void require_context(const char* call) {
  if (pushed <= 0) refuse(call);
}

void Paired::write(const AVFrame& from) const {
  for_each_sample(*this, from, [](std::uint8_t* paired, const std::uint8_t* planar, bool wide) {
    const int value = wide ? (planar[0] | planar[1] << 8) << 6 : planar[0];
    paired[0] = value & 255;
    if (wide) paired[1] = value >> 8;
  });
}

void Paired::read(AVFrame& to) const {
  for_each_sample(*this, to, [](const std::uint8_t* paired, std::uint8_t* planar, bool wide) {
    const int value = wide ? (paired[0] | paired[1] << 8) >> 6 : paired[0];
    planar[0] = value & 255;
    if (wide) planar[1] = value >> 8;
  });
}

namespace {

constexpr auto kDriverFailure = static_cast<CUresult>(999);

CUresult deny_own_context() {
  with_state([](const Config&, Counters& counted) { ++counted.own_contexts; });
  return kDriverFailure;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(&primary_contexts[driver::current_device()]);
  return driver::call() ? CUDA_SUCCESS : kDriverFailure;
}
CUresult cuCtxPushCurrent_v2(CUcontext context) {
  const auto* own = reinterpret_cast<const char*>(context);
  if (own < primary_contexts || own >= std::end(primary_contexts)) refuse("an unknown context");
  ++pushed;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent_v2(CUcontext* /*context*/) {
  --pushed;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, int /*attribute*/, int /*device*/) {
  *value = 512;  // FFmpeg asks only for the alignment of textures
  return driver::call() ? CUDA_SUCCESS : kDriverFailure;
}
CUresult cuGetErrorName(CUresult /*error*/, const char** name) {
  *name = "CUDA_ERROR_UNKNOWN";
  return CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "unknown error";
  return CUDA_SUCCESS;
}
CUresult cuMemcpy2DAsync_v2() {
  with_state([](const Config&, Counters& counted) { ++counted.copies; });
  return kDriverFailure;
}
// With these FFmpeg starts to look for a context of its own.
CUresult cuDeviceGet() { return deny_own_context(); }
CUresult cuDeviceGetCount() { return deny_own_context(); }

#define FACEVEIL_UNUSED(name) \
  void name() { refuse(#name " is not expected"); }
#include "unused_names.inc"
}
// NOLINTEND(readability-identifier-naming)

}  // namespace faceveil::mock
