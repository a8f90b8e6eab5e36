// What a camera signs of a stretch of a recording. docs/formats/signatures.md gives the bytes.
#pragma once

#include "faceveil/packet.hpp"
#include "host/signing/signed_message.hpp"

namespace faceveil::host {

inline constexpr std::string_view kStatementContext = "faceveil statement";
inline constexpr std::size_t kMaxSignedTracks = 64;
inline constexpr std::int64_t kNoKeyFrame = INT64_MIN;

// Times are in microseconds, from the start of the file as it was written.
struct StatementFields {
  enum Flags : std::uint8_t {
    kOpensFile = 1,
    kClosesFile = 2,
    kEndsSeries = 4,
    kHasChapters = 8,
    kHasTimecode = 16,
    kExpires = 32
  };

  std::array<std::uint8_t, 16> series;
  Digest previous;
  std::uint64_t number;
  std::array<std::uint8_t, 8> name;  // of a segment's file, hashed
  std::uint32_t segment;
  std::uint8_t flags, orientation;
  std::uint16_t tracks;
  std::int64_t clock;     // when it was signed, since 1970
  std::uint64_t frame;    // whose packet carries it
  std::int64_t time;      // of that frame
  std::int64_t key_time;  // of the first key frame among its pictures
};

// The samples of one track that a statement covers.
struct SampleRange {
  Digest description;  // of the track
  std::uint64_t first;
  std::uint32_t count, timescale;
  std::int64_t first_time, last_time;
  Digest samples;
};

static_assert(sizeof(StatementFields) == 104 && sizeof(SampleRange) == 96);
static_assert(kSignedMessageBytes + kMaxCertificateBytes + sizeof(StatementFields) +
                  kMaxSignedTracks * sizeof(SampleRange) <=
              kMaxStatementBytes);

struct Statement {
  // Throws Refused unless the bytes are well formed.
  static Statement parse(Bytes body);

  std::vector<std::uint8_t> body() const;
  // By which the next names it.
  Digest digest() const;
  bool has(StatementFields::Flags flag) const { return (fields.flags & flag) != 0; }

  StatementFields fields{};
  std::vector<SampleRange> ranges;
};

// A frame's packet as a sample: what stays the same when its faces are sealed anew.
Digest signed_part_of(const FrameInfo& frame, bool last);

}  // namespace faceveil::host
