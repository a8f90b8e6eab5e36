// What anyone can read in a recording, without a key. A recording has one packet per frame;
// docs/formats/packets.md gives the bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "faceveil/clock.hpp"
#include "faceveil/keys.hpp"

namespace faceveil {

inline constexpr std::uint8_t kPacketVersion = 2;
inline constexpr std::array<std::uint8_t, 4> kPacketMagic = {'F', 'V', 'E', 'L'};

// Limits of the format, checked before anything is allocated.
inline constexpr std::uint32_t kMaxPictureSide = 8192;
inline constexpr std::size_t kMaxRecordsPerFrame = 4096;
inline constexpr std::size_t kMaxFaceBytesPerFrame = std::size_t{48} << 20;  // padding included
inline constexpr std::size_t kMaxPlanes = 4;
inline constexpr std::size_t kMaxStatementBytes = 16384;

struct Rect {
  std::uint32_t x = 0, y = 0, width = 0, height = 0;
  bool operator==(const Rect&) const = default;
};

// The stream of a coded face is its plane 0, and it has no other.
enum class FaceCodec : std::uint8_t { Raw = 0, Ffv1 = 1, Jpeg = 2 };

// What the mask hides of its rectangle; all of the rectangle is sealed. An ellipse touches all four
// sides, and leaves out only those corners that do not touch the picture's edge.
enum class MaskShape : std::uint8_t { Rectangle = 0, Ellipse = 1 };

// What resealing has made of a face.
enum class FaceState : std::uint8_t {
  Original = 0,
  Derived = 1,   // a neighbour's pixels in it are blanked, so no commitment vouches for it
  Withheld = 2,  // it has no planes
};

// The clear fields of one sealed face.
struct RecordInfo {
  std::uint32_t track = 0;
  Rect rect;  // in the coded picture, inside it and not empty
  FaceCodec codec = FaceCodec::Raw;
  std::array<std::uint32_t, kMaxPlanes> plane_bytes{};  // 0 for a plane that the format lacks
  MaskShape shape = MaskShape::Rectangle;
  FaceState state = FaceState::Original;
  std::array<std::uint8_t, 32> commitment{};  // to the original, if its frame has them
  bool operator==(const RecordInfo&) const = default;
};

// How a live input's frame came.
struct Capture {
  WallTime clock;
  std::uint32_t away_milliseconds = 0;  // of an outage just before it
  std::uint32_t dropped_frames = 0;     // since the frame before
  bool operator==(const Capture&) const = default;
};

// The clear fields of one frame.
struct FrameInfo {
  std::uint64_t index = 0;              // in display order, from 0
  std::uint32_t width = 0, height = 0;  // of the source's coded picture
  std::string pixel_format;             // FFmpeg's name for the source's
  std::uint8_t orientation = 1;         // how the coded picture is shown, as in EXIF: 1 to 8
  std::vector<RecordInfo> records;
  std::optional<Capture> capture;
  bool has_commitments = false;  // as all frames of a signed recording have
  bool operator==(const FrameInfo&) const = default;
};

struct PacketInfo {
  Scheme scheme = Scheme::NewHope1024;
  FrameInfo frame;
  bool has_header = false;  // a reader can start here
  bool last = false;
  std::size_t recipients = 0;       // how many keys the header is sealed to; 0 without one
  std::size_t statement_bytes = 0;  // of the signed statement that it carries, if any
  std::uint8_t version = kPacketVersion;
};

// Reads the clear fields, which only an Opener can authenticate. Throws Refused unless the packet
// is well formed and within the limits.
PacketInfo parse_packet(std::span<const std::uint8_t> packet);

// The size of a frame's packet, header and statement aside.
std::size_t packet_bytes(Scheme scheme, const FrameInfo& frame);

// The frames of a recording that are present.
struct Extent {
  std::uint64_t first = 0;
  std::uint64_t frames = 0;
  bool has_end = false;
  std::uint64_t missing = 0;  // frames absent between those present: only after a resume()

  bool has_start() const { return frames > 0 && first == 0; }
  bool complete() const { return has_start() && has_end && missing == 0; }
};

}  // namespace faceveil
