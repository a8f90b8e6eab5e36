// Conceals and restores frames that are held in memory, with no codec and no file. A frame's faces
// go into a packet, as in a recording, and every packet has the header, so a reader may start at
// any. Each object is for one thread at a time, and the engine must outlive it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "faceveil/recording.hpp"
#include "faceveil/surface.hpp"
#include "faceveil/video.hpp"

struct CUstream_st;

namespace faceveil {

// Upright rows of 8-bit pixels, with no padding.
struct FrameShape {
  // RgbOrBgr searches a frame in both orders, which takes twice as long.
  enum class Channels { Grey, Rgb, Bgr, RgbOrBgr };

  std::uint32_t width = 0, height = 0;
  Channels channels = Channels::RgbOrBgr;

  std::size_t row_bytes() const {
    return std::size_t{width} * (channels == Channels::Grey ? 1 : 3);
  }
};

// A card, by CUDA's number, and the cudaStream_t on which a frame is written and read. It must be
// of the card's primary context, which CUDA's runtime, torch and CuPy all use, and must outlive the
// frames.
struct GpuStream {
  int device = 0;
  CUstream_st* stream = nullptr;
};

enum class ColourMatrix { Unspecified, Bt601, Bt709, Bt2020 };

// A frame of another pipeline, where it lies.
struct VideoFrame {
  Surface pixels;
  std::optional<GpuStream> gpu;                     // nothing for host memory
  bool full_range = false;                          // of YUV
  ColourMatrix matrix = ColourMatrix::Unspecified;  // likewise; a recording is tagged with it
  // Each is later than the one before, by at most 1000 s. By default they follow the frame rate.
  std::optional<std::int64_t> microseconds;
  std::shared_ptr<void> owner;  // is held for as long as the pixels are needed; may be null
};

struct FrameOptions {
  DetectionOptions detection;
  Mask mask = Mask::Solid;
  double frames_per_second = 30;  // by which faces are followed
};

struct ConcealedFrame {
  FrameShape shape;
  std::vector<std::uint8_t> pixels, packet;
};

struct MaskedFrame {
  VideoFrame frame;  // as it was pushed, with its time filled in
  std::vector<Region> faces;
  std::vector<std::uint8_t> packet;
};

// One object takes its frames either all by `add` or all by `push`.
class FrameEncryptor {
 public:
  FrameEncryptor(Engine& engine, std::span<const PublicKey> recipients, const FrameOptions& options,
                 const Observer& observer = {});
  FrameEncryptor(const FrameEncryptor&) = delete;
  FrameEncryptor& operator=(const FrameEncryptor&) = delete;
  ~FrameEncryptor();

  // Copies the frame, and returns those that are ready: a detector looks some frames ahead, and
  // gives them all up at the `last`. `conceal` is hidden in this frame, beside the faces found.
  [[nodiscard]] std::vector<ConcealedFrame> add(FrameShape shape,
                                                std::span<const std::uint8_t> pixels,
                                                std::span<const Rect> conceal, bool last);

  // Masks frames in place, and returns those that are done, on a card too. Until then a frame's
  // memory must stay as it is, and still shows its faces: for about a second of video, and at most
  // 121 frames. Throws UsageError for a frame that lies where one of those does.
  [[nodiscard]] std::vector<MaskedFrame> push(VideoFrame frame, std::span<const Rect> conceal = {});
  // Returns the rest, the last of which ends the recording.
  [[nodiscard]] std::vector<MaskedFrame> finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

class FrameDecryptor {
 public:
  FrameDecryptor(Engine& engine, std::vector<SecretKey> keys);
  FrameDecryptor(FrameDecryptor&&) noexcept;
  FrameDecryptor& operator=(FrameDecryptor&&) noexcept;
  ~FrameDecryptor();

  // Puts the packet's faces back into `pixels`, whose channels are in the order that was sealed.
  // Throws Refused for a wrong key, an altered or lost packet or a first one without a header, and
  // Error if the packet is of another shape. To go on past damage, use an Opener.
  void restore(FrameShape shape, std::span<std::uint8_t> pixels,
               std::span<const std::uint8_t> packet);
  // The same in place, on a card too. It is done on return.
  void restore(const VideoFrame& frame, std::span<const std::uint8_t> packet);

  const Extent& extent() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faceveil
