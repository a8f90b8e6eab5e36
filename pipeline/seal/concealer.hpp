// Takes the faces out of frames, masks them, and codes what is left.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <variant>
#include <vector>

#include "faceveil/recording.hpp"
#include "faceveil/video.hpp"
#include "pipeline/io/encoder.hpp"
#include "pipeline/run/frame.hpp"
#include "pipeline/run/stage_log.hpp"

namespace faceveil {

// So many frames are sealed side by side, which lets a GPU overlap transfers and kernels. Fewer
// are, if their ciphertext would weigh more than the second figure.
inline constexpr std::size_t kFramesInFlight = 3;
inline constexpr std::size_t kBytesInFlight = std::size_t{48} << 20;

// A record for each face, with raw pixels.
FrameInfo layout_of(const Frame& frame);

// Has a card start sending them, so that copy_faces need not wait.
void request_faces(const Frame& frame);
// The pixels of a frame's faces, as the sealer's next frame.
PlainFrame copy_faces(Sealer& sealer, const Frame& frame, FaceCoding coding = FaceCoding::Raw,
                      bool with_commitments = false);

// The faces of one frame, on their way to its packet.
struct FrameFaces {
  // NewHope's ciphertext is 18 times as large, so faces stay plain for as long as they can.
  std::variant<PlainFrame, SealedFrame> pixels;
  std::size_t sealed_bytes = 0;
  std::int64_t time = 0, duration = 0;
  SealedFrame::Marks marks;
  bool closes_file = false;
};

// One packet of the picture, and the faces that follow it in the file. A frame's faces come only
// after its own picture and all earlier ones, so that a file cut anywhere has no gap.
struct Chunk {
  av::Packet picture;
  std::vector<FrameFaces> faces;

  std::size_t sealed_bytes() const;
};

class Concealer {
 public:
  using Emit = std::function<void(Chunk)>;

  struct Setup {
    Scheme scheme;
    Mask mask;
    FaceCoding coding;
    StageLog& log;
    std::function<void(const Frame&)> show;  // is given each masked frame; may be empty
    bool is_signed = false;
  };

  Concealer(Sealer& sealer, av::Encoder& encoder, Setup setup, Emit emit);

  // A frame that is marked as the last is so marked in the recording.
  void add(Frame frame);
  // Emits all that it holds.
  void finish();

 private:
  struct Unmasked {
    Frame frame;
    FrameFaces faces;
  };
  struct Masked {
    FrameFaces faces;
    bool coded = false;  // only then is it known whether this is a key frame
  };

  bool must_mask_oldest() const;
  void mask_oldest();
  void emit_chunk(av::Packet packet);

  Sealer& sealer_;
  av::Encoder& encoder_;
  Setup setup_;
  Emit emit_;
  std::deque<Unmasked> unmasked_;  // waiting for the ciphertext that is their mask
  std::deque<Masked> masked_;      // waiting for the encoder
};

}  // namespace faceveil
