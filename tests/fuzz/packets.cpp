// Fuzzes parse_packet and Opener. An input is a byte that picks a frozen recording, and then any
// number of packets: each a byte of Options, a 16-bit length, and that many bytes.
//
// Anyone with the public key can write a recording, so a right MAC does not make a packet harmless.
// The options therefore mend a mutated packet, as its writer could, to reach the code behind it.
#include <cstring>

#include "faceveil/error.hpp"
#include "host/recording/plain_frame.hpp"
#include "host/recording/secret.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/host/frozen.hpp"

namespace faceveil::fuzz {
namespace {

using test::Packet;

enum Options : std::uint8_t {
  kFitLength = 1,  // to what the fields say
  kSealFaces = 2,
  kPutHeader = 4,
  kPutMac = 8,
  kResume = 16,  // after a refusal, and give the packet again
  kSalvage = 32,
};

constexpr std::size_t kMaxMendedBytes = 1 << 16;

Engine& engine() {
  static Engine engine({.backend = Backend::Simd, .threads = 1});
  return engine;
}

struct Frozen {
  Frozen(Scheme scheme, int format)
      : key(SecretKey::load(test::frozen_path(scheme, ".secret"))),
        packets(test::frozen_packets(scheme, format)),
        secret(*host::RecordingSecret::open(key, parts_of(packets[0]).header)),
        cipher(host::suite(scheme).load(engine(), key.public_key().impl().key)) {}

  static host::Layout::Parts<std::uint8_t> parts_of(Packet& packet) {
    const PacketInfo info = parse_packet(packet);
    return host::Layout(info.scheme, info.frame).parts(std::span(packet), info.statement_bytes);
  }

  SecretKey key;
  std::vector<Packet> packets;
  host::RecordingSecret secret;
  std::unique_ptr<const host::FaceCipher> cipher;
};

const std::vector<Frozen>& recordings() {
  engine();  // first, so that it goes last
  static const std::vector<Frozen> all = [] {
    std::vector<Frozen> made;
    for (const int format : {1, 2}) {
      for (const Scheme scheme : kSchemes) made.emplace_back(scheme, format);
    }
    return made;
  }();
  return all;
}

void fit_length(Packet& packet) {
  host::FrameFields frame{};
  packet.resize(std::max(packet.size(), sizeof frame));
  std::memcpy(&frame, packet.data(), sizeof frame);
  const std::optional<Scheme> scheme = host::scheme_numbered(frame.scheme);
  std::size_t size = sizeof frame + std::size_t{frame.records} * sizeof(host::RecordFields);
  if (!scheme || size > packet.size()) return;
  const host::Sizes& sizes = host::suite(*scheme).sizes();
  for (std::size_t i = 0; i < frame.records; ++i) {
    host::RecordFields record{};
    std::memcpy(&record, &packet[sizeof frame + i * sizeof record], sizeof record);
    for (const auto bytes : record.plane_bytes)
      size += sizes.groups_for(bytes) * sizes.sealed_group;
    size += sizes.tag;
  }
  const auto has = [&](std::uint8_t flag) { return (frame.flags & flag) != 0 ? 1U : 0U; };
  size += has(host::FrameFields::kCapture) * sizeof(host::CaptureFields) +
          has(host::FrameFields::kCommitments) * 2 * sizeof(host::Digest) * frame.records +
          has(host::FrameFields::kStatement) + frame.header_bytes + host::kMacBytes;
  if (size <= kMaxMendedBytes) packet.resize(size);
}

void seal_faces(const Frozen& recording, const PacketInfo& info, std::span<std::uint8_t> sealed) {
  auto owner = std::make_unique<PlainFrame::Impl>(engine(), info.scheme, info.frame);
  const PlainFrame::Impl& inside = *owner;
  PlainFrame plain(std::move(owner));
  test::put_pixels(plain);
  recording.cipher
      ->submit({host::Direction::Encrypt, recording.secret.frame_keys(info).record_keys(info.frame),
                inside.layout, inside.groups.span(), sealed})
      ->wait();
}

void mend(const Frozen& recording, std::uint8_t options, Packet& packet) try {
  if ((options & kFitLength) != 0) fit_length(packet);
  const PacketInfo info = parse_packet(packet);
  const auto parts = Frozen::parts_of(packet);
  const host::RecordingSecret& secret = recording.secret;
  if ((options & kSealFaces) != 0 && info.scheme == secret.scheme()) {
    seal_faces(recording, info, parts.sealed);
  }
  if ((options & kPutHeader) != 0 && parts.header.size() == secret.header().size()) {
    std::ranges::copy(secret.header(), parts.header.begin());
  }
  if ((options & kPutMac) != 0) {
    std::ranges::copy(secret.frame_keys(info).mac(parts.clear, parts.header, parts.statement),
                      parts.mac.begin());
  }
} catch (const Refused&) {
  return;  // the opener must refuse it too
}

// Whether these clear fields were given a MAC when the recordings were frozen.
bool is_frozen(const PacketInfo& info) {
  for (const Frozen& recording : recordings()) {
    for (const Packet& packet : recording.packets) {
      const PacketInfo frozen = parse_packet(packet);
      if (frozen.scheme == info.scheme && frozen.frame == info.frame && frozen.last == info.last) {
        return true;
      }
    }
  }
  return false;
}

// Returns whether every face was genuine.
bool release_faces(OpeningFrame opening, std::uint8_t options) {
  const Salvage left = (options & kSalvage) != 0 ? std::move(opening).salvage()
                                                 : Salvage{std::move(opening).wait(), {}};
  require(test::is_salvaged_rightly(left), "a face comes back exactly, or not at all");
  return left.damaged.empty();
}

}  // namespace

std::vector<Input> seeds() {
  std::vector<Input> all;
  for (std::size_t i = 0; i < recordings().size(); ++i) {
    for (const std::uint8_t options :
         std::initializer_list<std::uint8_t>{0, kResume | kSalvage, 0xff}) {
      Input& input = all.emplace_back(1, i);
      for (Packet packet : recordings()[i].packets) {
        // What can be mended is left out, so that mutations fall on the fields.
        if (options == 0xff) packet.resize(Frozen::parts_of(packet).clear.size());
        input.push_back(options);
        input.push_back(packet.size() & 0xff);
        input.push_back(packet.size() >> 8);
        std::ranges::copy(packet, std::back_inserter(input));
      }
    }
  }
  return all;
}

bool run(std::span<const std::uint8_t> input) {
  const Frozen& recording = recordings()[take_byte(input) % recordings().size()];
  std::vector<SecretKey> keys;
  for (const Frozen& each : recordings()) keys.push_back(each.key);
  Opener opener(engine(), keys);

  bool intact = true;
  std::uint64_t next = 0;
  for (int packets = 0; packets < 8 && !input.empty(); ++packets) {
    const std::uint8_t options = take_byte(input), low = take_byte(input), high = take_byte(input);
    const auto bytes = take(input, low | high << 8);
    Packet packet(bytes.begin(), bytes.end());
    mend(recording, options, packet);
    packet.shrink_to_fit();  // so that ASan sees a read past its end

    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        if (std::optional<OpeningFrame> opening = opener.open(packet)) {
          require((options & kPutMac) != 0 || is_frozen(parse_packet(packet)),
                  "no field is forged");
          require(opening->info().index >= next, "no frame is repeated or out of order");
          next = opening->info().index + 1;
          const Extent& extent = opener.extent();
          require(extent.first + extent.frames + extent.missing == next, "every frame is counted");
          intact &= release_faces(std::move(*opening), options);
        }
        break;
      } catch (const Refused&) {
        intact = false;
        if ((options & kResume) == 0) break;
        opener.resume();
      }
    }
  }
  return intact && opener.extent().complete();
}

}  // namespace faceveil::fuzz
