#include <gmock/gmock.h>

#include <cstring>
#include <set>

#include "faceveil/error.hpp"
#include "host/recording/plain_frame.hpp"
#include "tests/host/frozen.hpp"
#include "tests/support/backends.hpp"

namespace faceveil::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::size_t kSealedGroup = 2304;

using RoundTrip = EveryBackend;
ON_EVERY_BACKEND(RoundTrip);

TEST_P(RoundTrip, WhatOneBackendSealsAnotherOpens) {
  Engine other({.backend = Backend::Reference});
  const std::vector<FrameInfo> frames = {frame_with({16}), frame_with({}), frame_with({2, 34, 10}),
                                         frame_with({32}), frame_with({})};
  for (const Scheme scheme : kSchemes) {
    const SecretKey key = SecretKey::generate(scheme);
    EXPECT_TRUE(open_all(other, key, seal_all(engine(), key.public_key(), frames)).whole());
    EXPECT_TRUE(open_all(engine(), key, seal_all(other, key.public_key(), frames)).whole());
  }
}

TEST_P(RoundTrip, FrozenPacketsOpen) {
  for (const Scheme scheme : kSchemes) {
    const SecretKey key = SecretKey::load(frozen_path(scheme, ".secret"));
    EXPECT_EQ(key.public_key().text(), read_file(frozen_path(scheme, ".pub")));
    for (const int format : {1, 2}) {
      EXPECT_TRUE(open_all(engine(), key, frozen_packets(scheme, format)).whole())
          << name(scheme) << ' ' << format;
    }
  }
}

class Recording : public ::testing::Test {
 protected:
  Opened open(const std::vector<Packet>& given) { return open_all(engine, key, given); }

  std::vector<Packet> only(std::initializer_list<int> indices) const {
    std::vector<Packet> chosen;
    for (const int index : indices) chosen.push_back(packets[index]);
    return chosen;
  }

  Engine engine{{.backend = Backend::Simd}};
  SecretKey key = SecretKey::generate(Scheme::NewHope1024);
  // Frames 0, 3 and 6 have the header. Each face has three groups.
  std::vector<FrameInfo> frames = {frame_with({8, 8}), frame_with({8, 8}), frame_with({}),
                                   frame_with({8}),    frame_with({8}),    frame_with({}),
                                   frame_with({8})};
  std::vector<Packet> packets = seal_all(engine, key.public_key(), frames);
};

TEST_F(Recording, ClearFieldsNeedNoKey) {
  for (std::size_t i = 0; i < packets.size(); ++i) {
    const PacketInfo info = parse_packet(packets[i]);
    frames[i].index = i;
    EXPECT_EQ(info.frame, frames[i]);
    EXPECT_EQ(info.has_header, i % 3 == 0);
    EXPECT_EQ(info.last, i == 6);
    EXPECT_EQ(packets[i].size(),
              packet_bytes(info.scheme, frames[i]) + (info.has_header ? kSealedGroup : 0));
  }
}

TEST_F(Recording, AWrongKeyIsRefused) {
  for (const Scheme scheme : kSchemes) {
    EXPECT_THAT([&] { open_all(engine, SecretKey::generate(scheme), packets); },
                ThrowsMessage<Refused>(HasSubstr("wrong key")));
  }
}

TEST_F(Recording, TheRightKeyIsFoundAmongOthers) {
  Opener opener(engine, {SecretKey::generate(Scheme::NewHope2048),
                         SecretKey::generate(Scheme::NewHope1024), key});
  EXPECT_TRUE(has_its_pixels(opener.open(packets[0]).value().wait()));
}

TEST_F(Recording, EveryChangedBitOfAClearFieldOrMacIsRefused) {
  Opener opener(engine, {key});
  for (const Packet& packet : packets) {
    const std::size_t clear = 64 + 40 * parse_packet(packet).frame.records.size();
    for (std::size_t byte = 0; byte < packet.size(); ++byte) {
      if (byte == clear) byte = packet.size() - 32;
      for (int bit = 0; bit < 8; ++bit) {
        Packet changed = packet;
        changed[byte] ^= 1 << bit;
        ASSERT_THROW((void)opener.open(changed), Refused) << "byte " << byte << ", bit " << bit;
      }
    }
    ASSERT_TRUE(opener.open(packet).has_value());
  }
}

TEST_F(Recording, ChangedCiphertextsAndHeadersAreRefused) {
  for (const int frame : {0, 1, 3}) {
    for (std::size_t byte = 150; byte < packets[frame].size(); byte += 383) {
      std::vector<Packet> changed = only({0, 1, 2, 3});
      changed[frame][byte] ^= 1;
      ASSERT_THROW(open(changed), Refused) << "frame " << frame << ", byte " << byte;
    }
  }
}

TEST_F(Recording, MovedCiphertextsAreRefused) {
  const auto group = [](std::vector<Packet>& all, int frame, int index) {
    return all[frame].begin() + 64 + 2 * 40 + index * kSealedGroup;
  };
  struct Move {
    int from_frame, from_group, to_frame, to_group, groups;
  };
  // Within a face, between faces, and between frames.
  for (const Move& move : {Move{0, 1, 0, 2, 1}, Move{0, 0, 0, 3, 3}, Move{0, 0, 1, 0, 6}}) {
    std::vector<Packet> swapped = packets, repeated = packets;
    const auto from = group(swapped, move.from_frame, move.from_group);
    std::swap_ranges(from, from + move.groups * kSealedGroup,
                     group(swapped, move.to_frame, move.to_group));
    EXPECT_THROW(open(swapped), Refused);
    std::copy_n(group(packets, move.from_frame, move.from_group), move.groups * kSealedGroup,
                group(repeated, move.to_frame, move.to_group));
    EXPECT_THROW(open(repeated), Refused);
  }
}

TEST_F(Recording, ADroppedRecordOrHeaderIsRefused) {
  std::vector<Packet> changed = packets;
  Packet& two_faces = changed[1];
  two_faces.erase(two_faces.end() - 32 - 3 * kSealedGroup, two_faces.end() - 32);
  two_faces.erase(two_faces.begin() + 104, two_faces.begin() + 144);
  two_faces[offsetof(host::FrameFields, records)] = 1;
  ASSERT_EQ(parse_packet(two_faces).frame.records.size(), 1);
  EXPECT_THROW(open(changed), Refused);

  for (const int frame : {0, 3}) {
    changed = packets;
    Packet& packet = changed[frame];
    packet.erase(packet.end() - 32 - kSealedGroup, packet.end() - 32);
    std::memset(&packet[offsetof(host::FrameFields, header_bytes)], 0, 4);
    ASSERT_FALSE(parse_packet(packet).has_header);
    EXPECT_THROW(open(changed), Refused) << frame;
  }
}

TEST_F(Recording, DroppedSwappedAndRepeatedFramesAreRefused) {
  EXPECT_THROW(open(only({0, 1, 3, 4, 5, 6})), Refused);
  EXPECT_THROW(open(only({0, 2, 1, 3, 4, 5, 6})), Refused);
  EXPECT_THROW(open(only({0, 1, 1, 2, 3, 4, 5, 6})), Refused);
  EXPECT_THROW(open(only({0, 1, 2, 3, 4, 5, 6, 6})), Refused);
  EXPECT_THROW(open(only({1, 0, 1, 2, 3, 4, 5, 6})), Refused);
  EXPECT_THROW(open(only({1, 3, 4, 5, 6})), Refused);
}

TEST_F(Recording, FramesOfAnotherRecordingAreRefused) {
  const std::vector<Packet> other = seal_all(engine, key.public_key(), frames);
  for (std::size_t i = 0; i < packets.size(); ++i) {
    std::vector<Packet> mixed = packets;
    mixed[i] = other[i];
    EXPECT_THROW(open(mixed), Refused) << i;
  }
}

TEST_F(Recording, AMissingStartOrEndIsPartial) {
  const Opened no_end = open(only({0, 1, 2, 3}));
  EXPECT_TRUE(no_end.extent.has_start());
  EXPECT_FALSE(no_end.extent.complete());
  EXPECT_EQ(no_end.exact_frames, 4);

  const Opened no_start = open(only({1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(no_start.extent.first, 3);
  EXPECT_TRUE(no_start.extent.has_end);
  EXPECT_FALSE(no_start.extent.complete());
  EXPECT_EQ(no_start.exact_frames, 4);

  EXPECT_EQ(open(only({1, 2})).extent.frames, 0);
  EXPECT_FALSE(open({}).extent.complete());
}

TEST_F(Recording, EveryOtherLengthOfAPacketIsRefused) {
  Packet packet = packets[1];
  for (std::size_t size = 0; size < packet.size(); size += size < 200 ? 1 : 97) {
    const Packet cut(packet.begin(), packet.begin() + size);
    ASSERT_THROW(parse_packet(cut), Refused) << size;
  }
  packet.push_back(0);
  EXPECT_THROW(parse_packet(packet), Refused);
}

TEST_F(Recording, HugeLengthsAreRefusedByTheirLimit) {
  const auto with_huge = [&](std::size_t offset) {
    Packet packet = packets[1];
    std::memset(&packet[offset], 0xff, 4);
    return [packet] { parse_packet(packet); };
  };
  EXPECT_THAT(with_huge(offsetof(host::FrameFields, records)),
              ThrowsMessage<Refused>(HasSubstr("limit is 4096")));
  EXPECT_THAT(with_huge(offsetof(host::FrameFields, width)),
              ThrowsMessage<Refused>(HasSubstr("8192")));
  EXPECT_THAT(with_huge(64 + offsetof(host::RecordFields, plane_bytes)),
              ThrowsMessage<Refused>(HasSubstr("limit is 48 MiB")));
  EXPECT_THAT(with_huge(64 + offsetof(host::RecordFields, x)),
              ThrowsMessage<Refused>(HasSubstr("leaves the picture")));
}

TEST_F(Recording, AFramePastTheLimitsIsNotSealedAndTakesNoNumber) {
  Sealer sealer(engine, key.public_key());
  FrameInfo huge = frame_with({8});
  huge.records[0].plane_bytes[0] = kMaxFaceBytesPerFrame;
  EXPECT_THROW((void)sealer.prepare(huge), Error);
  EXPECT_THROW((void)sealer.prepare(frame_with(std::vector<std::uint32_t>(4097, 2))), Error);
  EXPECT_THROW((void)sealer.prepare(frame_with({500})), Error);
  const auto most = seal_all(sealer, {frame_with(std::vector<std::uint32_t>(4096, 2))});
  EXPECT_TRUE(open(most).whole());
}

TEST_F(Recording, ACodedFaceHasOnePlane) {
  FrameInfo frame = frame_with({8});
  for (const FaceCodec codec : {FaceCodec::Ffv1, FaceCodec::Jpeg}) {
    frame.records[0] = {.rect = {0, 0, 8, 8}, .codec = codec, .plane_bytes = {50}};
    EXPECT_TRUE(open(seal_all(engine, key.public_key(), {frame})).whole());
    frame.records[0].plane_bytes[3] = 1;
    EXPECT_THAT([&] { seal_all(engine, key.public_key(), {frame}); },
                ThrowsMessage<Error>(HasSubstr("more than one plane")));
  }
  packets[1][64 + offsetof(host::RecordFields, codec)] = 3;
  EXPECT_THAT([&] { parse_packet(packets[1]); },
              ThrowsMessage<Refused>(HasSubstr("unknown codec")));
}

TEST_F(Recording, PaddingMustBeZero) {
  Sealer sealer(engine, key.public_key());
  PlainFrame plain = sealer.prepare(frame_with({8}));
  plain.plane(0, 1).data()[127] = 1;
  SealedFrame sealed = sealer.seal(std::move(plain));
  Opener opener(engine, {key});
  OpeningFrame opening = opener.open(sealed.packet({})).value();
  EXPECT_THROW((void)std::move(opening).wait(), Refused);
}

TEST_F(Recording, EqualFacesShareNoCiphertext) {
  std::set<Packet> groups;
  for (int recording = 0; recording < 2; ++recording) {
    Sealer sealer(engine, key.public_key());
    for (int frame = 0; frame < 2; ++frame) {
      // Two black faces whose clear fields are the same too.
      FrameInfo info = frame_with({8});
      info.records.push_back(info.records[0]);
      SealedFrame sealed = sealer.seal(sealer.prepare(info));
      const auto ciphertext = sealed.packet({}).subspan(64 + 2 * 40);
      for (int g = 0; g < 6; ++g) {
        groups.emplace(&ciphertext[g * kSealedGroup], &ciphertext[g * kSealedGroup + 16]);
      }
    }
  }
  EXPECT_EQ(groups.size(), 24);
}

TEST_F(Recording, ASealerTakesOnlyItsOwnFrames) {
  Sealer one(engine, key.public_key()), another(engine, key.public_key());
  EXPECT_THROW((void)one.seal(another.prepare(frame_with({8}))), UsageError);
}

TEST_F(Recording, TheCipherImageIsTheStartOfEachC2) {
  Sealer sealer(engine, key.public_key());
  SealedFrame sealed = sealer.seal(sealer.prepare(frame_with({12})));
  Packet image(144);
  sealed.cipher_image(0, 0, image);
  const auto c2 = sealed.packet({}).subspan(64 + 40 + 1792);
  EXPECT_TRUE(std::equal(image.begin(), image.begin() + 128, c2.begin()));
  EXPECT_TRUE(std::equal(image.begin() + 128, image.end(), c2.begin() + kSealedGroup));
  EXPECT_THROW(sealed.cipher_image(0, 1, image), UsageError);
}

}  // namespace
}  // namespace faceveil::test
