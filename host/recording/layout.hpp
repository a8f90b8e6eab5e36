// The bytes of a packet: frame fields, record fields, perhaps the capture and the commitments;
// ciphertext; perhaps the header and a statement; and the MAC.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "faceveil/packet.hpp"
#include "host/base/fields.hpp"
#include "host/recording/suite.hpp"

namespace faceveil::host {

struct FrameFields {
  static constexpr std::uint8_t kLast = 1, kCapture = 2, kCommitments = 4, kStatement = 8;

  std::array<std::uint8_t, 4> magic;
  std::uint8_t version, scheme, flags, orientation;
  std::uint64_t index;
  std::uint32_t width, height;
  std::array<std::uint8_t, 32> pixel_format;
  std::uint32_t records, header_bytes;
};

struct RecordFields {
  std::uint32_t track, x, y, width, height;
  std::uint16_t codec;
  std::uint8_t shape, state;
  std::array<std::uint32_t, kMaxPlanes> plane_bytes;
};

struct CaptureFields {
  std::int64_t clock;
  std::uint32_t away_milliseconds, dropped_frames;
};

static_assert(sizeof(FrameFields) == 64 && std::has_unique_object_representations_v<FrameFields>);
static_assert(sizeof(RecordFields) == 40 && std::has_unique_object_representations_v<RecordFields>);

inline constexpr std::size_t kMacBytes = sizeof(Digest);

RecordFields fields_of(const RecordInfo& record);
CaptureFields fields_of(const Capture& capture);

// Both throw Error, with a clause that says what is wrong.
Scheme known_scheme(std::uint8_t version, std::uint8_t newest_version, std::uint8_t number);
// Of a face's rectangle and shape, in a picture of that size.
void check_outline(const RecordInfo& record, std::uint32_t width, std::uint32_t height);

// Throws Error, naming the limit, for a frame that the format cannot hold.
void validate(Scheme scheme, const FrameInfo& frame);

// Where the parts of one valid frame lie. Every plane starts a new group.
class Layout {
 public:
  Layout(Scheme scheme, const FrameInfo& frame);

  std::uint32_t first_group(std::size_t record, std::size_t plane = 0) const {
    return first_groups_[record * kMaxPlanes + plane];
  }
  // Where a plane starts among the plain bytes, and among the sealed ones.
  std::size_t plain_offset(std::size_t record, std::size_t plane = 0) const {
    return first_group(record, plane) * sizes_.group;
  }
  std::size_t sealed_offset(std::size_t record, std::size_t plane = 0) const {
    return first_group(record, plane) * sizes_.sealed_group + record * sizes_.tag;
  }
  // All the planes of a record, with their padding.
  std::span<std::uint8_t> plain_record(std::span<std::uint8_t> plain, std::size_t record) const {
    return plain.subspan(plain_offset(record), plain_offset(record + 1) - plain_offset(record));
  }

  std::size_t plain_bytes() const { return plain_offset(records_); }
  std::size_t sealed_bytes() const { return sealed_offset(records_); }
  std::size_t clear_bytes() const { return clear_bytes_; }
  // They end the clear part: one for each record, if the frame has commitments.
  std::size_t salt_bytes() const { return salt_bytes_; }
  // A packet without the header has no recipients.
  std::size_t packet_bytes(std::size_t recipients) const {
    return clear_bytes() + sealed_bytes() + sizes_.header(recipients) + kMacBytes;
  }

  template <class Byte>
  struct Parts {
    std::span<Byte> clear, sealed, header, statement, mac;
  };
  // `packet` has packet_bytes, with the header or without, and those of its statement.
  template <class Byte>
  Parts<Byte> parts(std::span<Byte> packet, std::size_t statement_bytes = 0) const {
    const std::span<Byte> rest = packet.subspan(clear_bytes() + sealed_bytes());
    const std::size_t header = rest.size() - statement_bytes - kMacBytes;
    return {packet.first(clear_bytes()), packet.subspan(clear_bytes(), sealed_bytes()),
            rest.first(header), rest.subspan(header, statement_bytes), rest.last(kMacBytes)};
  }

 private:
  Sizes sizes_;
  std::size_t records_, salt_bytes_, clear_bytes_;
  std::vector<std::uint32_t> first_groups_;  // and, last, the number of groups
};

// The statement of a packet that has been parsed as `info`; empty if it has none.
inline Bytes statement_in(Bytes packet, const PacketInfo& info) {
  return packet.last(info.statement_bytes + kMacBytes).first(info.statement_bytes);
}

// All but the salts.
void write_clear_fields(const PacketInfo& packet, std::span<std::uint8_t> clear);

// How many of a packet's first bytes parse_packet reads at most. `start` has its FrameFields.
std::size_t parsed_bytes(Bytes start);

}  // namespace faceveil::host
