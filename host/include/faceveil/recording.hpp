// Seals the faces of a sequence of frames into packets, and opens them again.
//
// Sealer::seal and Opener::open queue a frame's work and return at once. Keeping a few frames in
// flight before waiting for the first overlaps a GPU's uploads, kernels and downloads; on the CPU
// the work is done, on all the engine's threads, when it is waited for. Frames may move between
// threads, and may be dropped at any point.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "faceveil/engine.hpp"
#include "faceveil/keys.hpp"
#include "faceveil/packet.hpp"

namespace faceveil {

// The faces of one frame in the clear. They are wiped when it goes.
class PlainFrame {
 public:
  struct Impl;
  explicit PlainFrame(std::unique_ptr<Impl> impl);
  PlainFrame(PlainFrame&&) noexcept;
  PlainFrame& operator=(PlainFrame&&) noexcept;
  ~PlainFrame();

  const FrameInfo& info() const;
  // The info().records[record].plane_bytes[plane] bytes of that plane.
  std::span<std::uint8_t> plane(std::size_t record, std::size_t plane);
  std::span<const std::uint8_t> plane(std::size_t record, std::size_t plane) const;

 private:
  friend class Sealer;
  std::unique_ptr<Impl> impl_;
};

// A frame that is being sealed, and then the memory of its packet.
class SealedFrame {
 public:
  struct Impl;
  explicit SealedFrame(std::unique_ptr<Impl> impl);
  SealedFrame(SealedFrame&&) noexcept;
  SealedFrame& operator=(SealedFrame&&) noexcept;
  ~SealedFrame();

  const FrameInfo& info() const;

  // Waits until the faces are sealed. The two calls below wait too.
  void wait();

  // Fills `image`, at most as long as the plane, with uniform bytes of that plane's ciphertext.
  void cipher_image(std::size_t record, std::size_t plane, std::span<std::uint8_t> image);

  struct Marks {
    bool key_frame = false;  // repeat the recording's header; frame 0 always has it
    bool last = false;
    std::span<const std::uint8_t> statement = {};  // signed; only in a frame with commitments
  };
  // Completes the packet, which lives as long as this frame. Call it once.
  [[nodiscard]] std::span<const std::uint8_t> packet(Marks marks);

 private:
  std::unique_ptr<Impl> impl_;
};

// Writes one recording, under a fresh secret, and keeps nothing that opens the frames behind it.
// Its calls may come from different threads.
class Sealer {
 public:
  Sealer(Engine& engine, const PublicKey& recipient);
  // Any one of their secret keys opens the recording. Throws as check_recipients does.
  Sealer(Engine& engine, std::span<const PublicKey> recipients);

  // Room for the next frame's faces, for the caller to fill. The sealer numbers the frames itself,
  // and ignores `frame.index`; it makes the commitments, if `frame` asks for them. Throws Error for
  // a frame past the limits of packet.hpp.
  [[nodiscard]] PlainFrame prepare(FrameInfo frame);

  // The same for another recording's frame, which keeps its index and its commitments. Indices must
  // rise. The faces that are still Original are copied from `opened`, which may otherwise be null.
  [[nodiscard]] PlainFrame prepare_copy(FrameInfo frame, const PlainFrame* opened);

  // Starts sealing a frame that this sealer prepared.
  [[nodiscard]] SealedFrame seal(PlainFrame frame);

  struct Impl;

 private:
  std::shared_ptr<Impl> impl_;
};

// What is left of a frame some of whose faces may have been altered.
struct Salvage {
  PlainFrame frame;                  // all zeros in the damaged records
  std::vector<std::size_t> damaged;  // their places in frame.info().records, ascending
};

// A frame whose clear fields are authentic, and whose faces are being opened.
class OpeningFrame {
 public:
  struct Impl;
  explicit OpeningFrame(std::unique_ptr<Impl> impl);
  OpeningFrame(OpeningFrame&&) noexcept;
  OpeningFrame& operator=(OpeningFrame&&) noexcept;
  ~OpeningFrame();

  const FrameInfo& info() const;

  // Waits for the faces. Throws Refused, and releases none of them, if any was altered.
  [[nodiscard]] PlainFrame wait() &&;
  // Waits for the faces, and releases those that are genuine.
  [[nodiscard]] Salvage salvage() &&;

 private:
  std::unique_ptr<Impl> impl_;
};

// Reads one recording, packet by packet.
class Opener {
 public:
  // One of `keys` must be the recording's.
  Opener(Engine& engine, std::vector<SecretKey> keys);
  Opener(Opener&&) noexcept;
  Opener& operator=(Opener&&) noexcept;
  ~Opener();

  // Authenticates the next packet and starts opening a copy of it. Returns nothing for the packets
  // before the first header, with which a cut recording may start. Throws Refused for a wrong key,
  // an altered field, or a packet out of place.
  [[nodiscard]] std::optional<OpeningFrame> open(std::span<const std::uint8_t> packet);

  // Goes on after `open` has thrown Refused, with the same packet or a later one. The next
  // authentic packet may then have any index above those opened so far, and needs no header if one
  // has opened already, even in a packet that was refused. Until one has, `open` passes over
  // packets without.
  void resume();

  // The frames so far. After the last packet, the recording is whole only if this is complete().
  const Extent& extent() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faceveil
