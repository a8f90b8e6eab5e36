// Conceals and restores frames that are held in memory, with no codec and no file. A frame's faces
// go into a packet, as in a recording, and every packet has the header, so a reader may start at
// any. Each object is for one thread at a time, and the engine must outlive it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "faceveil/recording.hpp"
#include "faceveil/video.hpp"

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

struct FrameOptions {
  DetectionOptions detection;
  Mask mask = Mask::Solid;
  double frames_per_second = 30;  // by which faces are followed
};

struct ConcealedFrame {
  FrameShape shape;
  std::vector<std::uint8_t> pixels, packet;
};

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

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

class FrameDecryptor {
 public:
  FrameDecryptor(Engine& engine, std::vector<SecretKey> keys) : opener_(engine, std::move(keys)) {}

  // Puts the packet's faces back into `pixels`, whose channels are in the order that was sealed.
  // Throws Refused for a wrong key, an altered or lost packet or a first one without a header, and
  // Error if the packet is of another shape. To go on past damage, use an Opener.
  void restore(FrameShape shape, std::span<std::uint8_t> pixels,
               std::span<const std::uint8_t> packet);

  const Extent& extent() const { return opener_.extent(); }

 private:
  Opener opener_;
};

}  // namespace faceveil
