// What FFmpeg's NVDEC and NVENC need of NVIDIA's driver. The driver is loaded only if they run.
#pragma once

#include "faceveil/error.hpp"
#include "host/runtime/device.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil {

// NVDEC or NVENC cannot do it, which says nothing of the rest of the card.
class CodecFailure : public Error {
 public:
  using Error::Error;
};

// As av::check, but it throws CodecFailure.
int check_codec(int code, std::string_view what);

// Has FFmpeg work in the context that our kernels run in, and on that stream. One that FFmpeg made
// would share no memory with ours, and would use the NULL stream, which waits for none of ours.
av::Reference share_device(const host::Device& device, host::cuda::Stream stream);

// Whether this FFmpeg lets us ask the next question.
bool can_ask_for_status();
// Whether NVDEC found nothing wrong with a picture that FFmpeg has just handed out. FFmpeg itself
// never asks. The card must be the thread's current one.
bool was_decoded_whole(const AVFrame& picture);

}  // namespace faceveil
