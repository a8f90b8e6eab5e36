#include "pipeline/card/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <thread>

// FFmpeg's header asks for the toolkit's only for these two names.
#define CUDA_VERSION 7050
using CUcontext = struct CUctx_st*;
using CUstream = CUstream_st*;
extern "C" {
#include <libavutil/hwcontext_cuda.h>
}

namespace faceveil {
namespace {

// The library stays loaded.
template <class Function>
Function* driver_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  void* found = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (found == nullptr) throw CodecFailure(fmt::format("there is no {} with {}", library, name));
  return reinterpret_cast<Function*>(found);
}

// What libavcodec keeps in a decoded frame's second buffer. It is private, so only the versions in
// can_ask_for_status are read, and the self-test proves that damage is reported.
struct MappedFrame {
  unsigned picture, reference;
  void *picture_owner, *reference_owner;
  void*
      decoder;  // 5.1 has an AVBufferRef between; the driver's handle is the decoder's first field
};
constexpr unsigned kFfmpeg5 = 59, kFfmpeg8 = 62, kFfmpeg61 = AV_VERSION_INT(60, 31, 0);

// CUVIDGETDECODESTATUS.
struct DecodeStatus {
  enum Code { kInvalid, kInProgress, kSuccess };
  int code;
  unsigned reserved[31];
  void* more[8];
};

}  // namespace

int check_codec(int code, std::string_view what) {
  if (code < 0) throw CodecFailure(fmt::format("{}: {}", what, av::describe(code)));
  return code;
}

av::Reference share_device(const host::Device& device, host::cuda::Stream stream) {
  constexpr std::string_view kFailure = "FFmpeg cannot use the card";
  static auto* const kCurrentContext =
      driver_function<int(CUcontext*)>("libcuda.so.1", "cuCtxGetCurrent");
  av::Reference shared(av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA));
  if (!shared) throw CodecFailure("this FFmpeg was built without CUDA");
  auto& cuda =
      *static_cast<AVCUDADeviceContext*>(reinterpret_cast<AVHWDeviceContext*>(shared->data)->hwctx);
  host::cuda::select(device.number());
  if (kCurrentContext(&cuda.cuda_ctx) != 0 || cuda.cuda_ctx == nullptr) {
    throw CodecFailure(std::string(kFailure));
  }
  cuda.stream = stream;
  check_codec(av_hwdevice_ctx_init(shared.get()), kFailure);
  return shared;
}

bool can_ask_for_status() {
  const unsigned major = AV_VERSION_MAJOR(avcodec_version());
  return major == kFfmpeg5 || (avcodec_version() >= kFfmpeg61 && major <= kFfmpeg8);
}

bool was_decoded_whole(const AVFrame& picture) {
  static auto* const kAsk =
      driver_function<int(void*, int, DecodeStatus*)>("libnvcuvid.so.1", "cuvidGetDecodeStatus");
  if (picture.buf[1] == nullptr || picture.buf[1]->size != sizeof(MappedFrame)) return false;
  const auto& mapped = *reinterpret_cast<const MappedFrame*>(picture.buf[1]->data);
  void* decoder = AV_VERSION_MAJOR(avcodec_version()) == kFfmpeg5
                      ? static_cast<AVBufferRef*>(mapped.decoder)->data
                      : mapped.decoder;
  // Mapping has waited for the picture, so its status should be final at once.
  for (int asked = 0; asked < 1000; ++asked) {
    DecodeStatus status{};
    if (kAsk(*static_cast<void**>(decoder), static_cast<int>(mapped.picture), &status) != 0) break;
    if (status.code != DecodeStatus::kInProgress) return status.code == DecodeStatus::kSuccess;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

}  // namespace faceveil
