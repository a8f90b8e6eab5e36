#include "host/recording/layout.hpp"

#include <fmt/format.h>

#include "faceveil/error.hpp"

namespace faceveil {
namespace host {
namespace {

FrameFields fields_of(const PacketInfo& packet) {
  const FrameInfo& frame = packet.frame;
  return {.magic = kPacketMagic,
          .version = packet.version,
          .scheme = static_cast<std::uint8_t>(packet.scheme),
          .flags = static_cast<std::uint8_t>(
              (packet.last ? FrameFields::kLast : 0) | (frame.capture ? FrameFields::kCapture : 0) |
              (frame.has_commitments ? FrameFields::kCommitments : 0) |
              (packet.statement_bytes > 0 ? FrameFields::kStatement : 0)),
          .orientation = frame.orientation,
          .index = frame.index,
          .width = frame.width,
          .height = frame.height,
          .pixel_format = padded<32>(frame.pixel_format),
          .records = static_cast<std::uint32_t>(frame.records.size()),
          .header_bytes =
              static_cast<std::uint32_t>(suite(packet.scheme).sizes().header(packet.recipients))};
}

void require_few_records(std::size_t count) {
  if (count <= kMaxRecordsPerFrame) return;
  throw Error(fmt::format("a frame has {} faces, and the limit is {}", count, kMaxRecordsPerFrame));
}

void validate_record(const RecordInfo& record, const FrameInfo& frame) {
  check_outline(record, frame.width, frame.height);
  if (record.codec > FaceCodec::Jpeg) throw Error("a face has an unknown codec");
  if (record.state == FaceState::Withheld) {
    if (record.codec == FaceCodec::Raw && record.plane_bytes == decltype(record.plane_bytes){})
      return;
    throw Error("a face that is withheld has pixels");
  }
  if (record.plane_bytes[0] == 0) throw Error("a face has no pixels");
  if (record.codec != FaceCodec::Raw &&
      record.plane_bytes != decltype(record.plane_bytes){record.plane_bytes[0]}) {
    throw Error("a coded face has more than one plane");
  }
}

PacketInfo parse(Bytes packet) {
  Bytes rest = packet;
  const auto fields = take_fields<FrameFields>(rest);
  if (fields.magic != kPacketMagic) throw Error("it does not start as faceveil's packets do");
  const Scheme scheme = known_scheme(fields.version, kPacketVersion, fields.scheme);
  require_few_records(fields.records);

  const Sizes& sizes = suite(scheme).sizes();
  const std::size_t recipients = fields.header_bytes / sizes.per_recipient;
  if (recipients > sizes.max_recipients) {
    throw Error(fmt::format("its header has {} recipients, and the limit is {}", recipients,
                            sizes.max_recipients));
  }

  const auto& format = fields.pixel_format;
  PacketInfo info = {.scheme = scheme,
                     .frame = {.index = fields.index,
                               .width = fields.width,
                               .height = fields.height,
                               .pixel_format = {format.begin(), std::ranges::find(format, 0)},
                               .orientation = fields.orientation},
                     .has_header = fields.header_bytes != 0,
                     .last = (fields.flags & FrameFields::kLast) != 0,
                     .recipients = recipients,
                     .version = fields.version};
  for (std::uint32_t i = 0; i < fields.records; ++i) {
    const auto record = take_fields<RecordFields>(rest);
    info.frame.records.push_back({record.track,
                                  {record.x, record.y, record.width, record.height},
                                  static_cast<FaceCodec>(std::min<int>(record.codec, 255)),
                                  record.plane_bytes,
                                  static_cast<MaskShape>(record.shape),
                                  static_cast<FaceState>(record.state)});
    if (info.version == 1 && record.state != 0) throw Error("a face has an unknown shape");
  }
  const auto has = [&](std::uint8_t flag) {
    return info.version > 1 && (fields.flags & flag) != 0;
  };
  if (has(FrameFields::kCapture)) {
    const auto capture = take_fields<CaptureFields>(rest);
    info.frame.capture = {WallTime(std::chrono::microseconds(capture.clock)),
                          capture.away_milliseconds, capture.dropped_frames};
  }
  info.frame.has_commitments = has(FrameFields::kCommitments);
  for (RecordInfo& record : info.frame.records) {
    if (info.frame.has_commitments) record.commitment = take_fields<Digest>(rest);
  }
  validate(info.scheme, info.frame);
  const std::size_t bare = Layout(info.scheme, info.frame).packet_bytes(recipients);
  if (has(FrameFields::kStatement) && info.frame.has_commitments && packet.size() > bare) {
    info.statement_bytes = std::min(packet.size() - bare, kMaxStatementBytes);
  }
  // Writing the fields again catches unknown flags, a wrong header length and stray padding.
  if (!std::ranges::equal(bytes_of(fields_of(info)), bytes_of(fields))) {
    throw Error("a reserved field is in use");
  }
  if (packet.size() != bare + info.statement_bytes) {
    throw Error("its length is not what its fields say");
  }
  return info;
}

}  // namespace

RecordFields fields_of(const RecordInfo& record) {
  const Rect& rect = record.rect;
  return {record.track,
          rect.x,
          rect.y,
          rect.width,
          rect.height,
          static_cast<std::uint16_t>(record.codec),
          static_cast<std::uint8_t>(record.shape),
          static_cast<std::uint8_t>(record.state),
          record.plane_bytes};
}

CaptureFields fields_of(const Capture& capture) {
  return {capture.clock.time_since_epoch().count(), capture.away_milliseconds,
          capture.dropped_frames};
}

Scheme known_scheme(std::uint8_t version, std::uint8_t newest_version, std::uint8_t number) {
  const std::optional<Scheme> scheme = scheme_numbered(number);
  if (version >= 1 && version <= newest_version && scheme) return *scheme;
  throw Error(fmt::format("it has format {} and scheme {}, which only a later faceveil could read",
                          version, number));
}

void check_outline(const RecordInfo& record, std::uint32_t width, std::uint32_t height) {
  const Rect& rect = record.rect;
  if (rect.width == 0 || rect.height == 0 || std::uint64_t{rect.x} + rect.width > width ||
      std::uint64_t{rect.y} + rect.height > height) {
    throw Error("a face's rectangle is empty or leaves the picture");
  }
  if (record.shape > MaskShape::Ellipse) throw Error("a face has an unknown shape");
  if (record.state > FaceState::Withheld) throw Error("a face has an unknown state");
}

void validate(Scheme scheme, const FrameInfo& frame) {
  if (frame.width == 0 || frame.height == 0 ||
      std::max(frame.width, frame.height) > kMaxPictureSide) {
    throw Error(fmt::format("the picture is {}×{}, and each side must be from 1 to {}", frame.width,
                            frame.height, kMaxPictureSide));
  }
  if (frame.index >> 63 != 0) throw Error("the frame's number is too large");
  if (frame.capture && static_cast<std::uint64_t>(fields_of(*frame.capture).clock) >> 58 != 0)
    throw Error("the frame's clock is impossible");
  if (frame.orientation < 1 || frame.orientation > 8) throw Error("the orientation is unknown");
  const std::string& format = frame.pixel_format;
  if (format.empty() || format.size() > sizeof FrameFields::pixel_format ||
      format.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw Error("the pixel format has no valid name");
  }
  require_few_records(frame.records.size());

  const Sizes& sizes = suite(scheme).sizes();
  std::size_t bytes = 0;
  for (const RecordInfo& record : frame.records) {
    validate_record(record, frame);
    for (const std::uint32_t plane : record.plane_bytes) {
      bytes += sizes.groups_for(plane) * sizes.group;
    }
  }
  if (bytes > kMaxFaceBytesPerFrame) {
    throw Error(fmt::format("the faces of one frame take {:.1f} MiB, and the limit is {} MiB",
                            static_cast<double>(bytes) / (1 << 20), kMaxFaceBytesPerFrame >> 20));
  }
}

Layout::Layout(Scheme scheme, const FrameInfo& frame)
    : sizes_(suite(scheme).sizes()),
      records_(frame.records.size()),
      salt_bytes_(frame.has_commitments ? records_ * sizeof(Digest) : 0),
      clear_bytes_(sizeof(FrameFields) + records_ * sizeof(RecordFields) +
                   (frame.capture ? sizeof(CaptureFields) : 0) + 2 * salt_bytes_),
      first_groups_{0} {
  for (const RecordInfo& record : frame.records) {
    for (const std::uint32_t plane : record.plane_bytes) {
      first_groups_.push_back(first_groups_.back() + sizes_.groups_for(plane));
    }
  }
}

std::size_t parsed_bytes(Bytes start) {
  if (start.size() < sizeof(FrameFields)) return start.size();
  const std::size_t records = take_fields<FrameFields>(start).records;
  return sizeof(FrameFields) + sizeof(CaptureFields) +
         records * (sizeof(RecordFields) + sizeof(Digest));
}

void write_clear_fields(const PacketInfo& packet, std::span<std::uint8_t> clear) {
  auto out = std::ranges::copy(bytes_of(fields_of(packet)), clear.begin()).out;
  for (const RecordInfo& record : packet.frame.records) {
    out = std::ranges::copy(bytes_of(fields_of(record)), out).out;
  }
  if (packet.frame.capture)
    out = std::ranges::copy(bytes_of(fields_of(*packet.frame.capture)), out).out;
  if (!packet.frame.has_commitments) return;
  for (const RecordInfo& record : packet.frame.records)
    out = std::ranges::copy(record.commitment, out).out;
}

}  // namespace host

PacketInfo parse_packet(std::span<const std::uint8_t> packet) {
  try {
    return host::parse(packet);
  } catch (const Error& error) {
    throw Refused(fmt::format("a packet has been altered or damaged: {}", error.what()));
  }
}

std::size_t packet_bytes(Scheme scheme, const FrameInfo& frame) {
  host::validate(scheme, frame);
  return host::Layout(scheme, frame).packet_bytes(0);
}

}  // namespace faceveil
