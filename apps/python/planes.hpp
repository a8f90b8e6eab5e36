// Frames as the arrays of any library, on the host or on a card, by DLPack.
#pragma once

#include "apps/python/bridge.hpp"
#include "faceveil/frames.hpp"

namespace faceveil::python {

// CUDA's legacy default stream, after which faceveil/_streams.py has each array's library order its
// work.
GpuStream default_stream(int device);

PixelLayout layout_named(std::string_view name);

// `arrays` is the whole frame, or one for each plane. The frame holds them.
enum class Access { Read, Write };
VideoFrame to_frame(const nb::list& given, PixelLayout layout, Access access);

// One array of a packed frame, or a tuple of planes if a side is odd. They hold it, and `engine`.
nb::object as_arrays(const VideoFrame& frame, const SharedEngine& engine);

}  // namespace faceveil::python
