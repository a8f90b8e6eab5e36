// The ratchet, the commitments, and faces that are sealed anew.
#include <gmock/gmock.h>

#include <set>

#include "host/recording/plain_frame.hpp"
#include "host/recording/secret.hpp"
#include "host/signing/statement.hpp"
#include "tests/host/frames.hpp"

namespace faceveil::test {
namespace {

TEST(Ratchet, GivesEachFrameItsOwnKeyAndNeverGoesBack) {
  const host::SecretDigest root{};
  host::Ratchet writer(root);
  std::set<std::string> keys;
  for (const std::uint64_t frame :
       {0ULL, 1ULL, 2ULL, 3ULL, 4ULL, 1023ULL, 1024ULL, (1ULL << 63) - 1}) {
    const host::SecretDigest key = writer.advance_to(frame);
    EXPECT_TRUE(host::same(key, host::Ratchet(root).advance_to(frame)));
    EXPECT_TRUE(keys.emplace(host::as_text(key)).second);
    for (const std::uint64_t past : {std::uint64_t{0}, frame})
      EXPECT_THROW(host::Ratchet(writer).advance_to(past), UsageError);
  }
}

class Commitments : public testing::TestWithParam<Scheme> {
 protected:
  static FrameInfo committed() {
    FrameInfo frame = frame_with({8, 8});
    frame.has_commitments = true;
    return frame;
  }
  PlainFrame open(const Packet& bytes) { return Opener(engine, {key}).open(bytes).value().wait(); }
  static Packet packet_of(Sealer& sealer, PlainFrame plain) {
    SealedFrame sealed = sealer.seal(std::move(plain));
    const auto bytes = sealed.packet({.last = true});
    return {bytes.begin(), bytes.end()};
  }

  Engine engine{{.backend = Backend::Simd}};
  SecretKey key = SecretKey::generate(GetParam());
  Packet packet = seal_all(engine, key.public_key(), {committed()})[0];
  Sealer resealer{engine, key.public_key()};
};

INSTANTIATE_TEST_SUITE_P(, Commitments, testing::Values(Scheme::NewHope1024, Scheme::MlKem768));

TEST_P(Commitments, AreSalted) {
  EXPECT_NE(parse_packet(packet).frame.records[0].commitment,
            parse_packet(seal_all(engine, key.public_key(), {committed()})[0])
                .frame.records[0]
                .commitment);
}

TEST_P(Commitments, KeepAKeyHolderFromSwappingAFace) {
  const PlainFrame opened = open(packet);
  PlainFrame forged = resealer.prepare_copy(opened.info(), &opened);
  forged.plane(1, 0)[5] ^= 1;
  const Packet altered = packet_of(resealer, std::move(forged));
  EXPECT_THAT(Opener(engine, {key}).open(altered).value().salvage().damaged,
              testing::ElementsAre(1));
}

TEST_P(Commitments, AWithheldFaceLeavesWhatIsSignedAndNoPixelOrSalt) {
  const PlainFrame opened = open(packet);
  FrameInfo granted = opened.info();
  granted.records[0].state = FaceState::Withheld;
  granted.records[0].plane_bytes = {};
  Packet copy = packet_of(resealer, resealer.prepare_copy(granted, &opened));
  const PacketInfo info = parse_packet(copy);
  EXPECT_EQ(host::signed_part_of(info.frame, true), host::signed_part_of(opened.info(), true));
  EXPECT_TRUE(has_its_pixels(open(copy)));

  const host::Layout layout(info.scheme, info.frame);
  EXPECT_LE(layout.sealed_offset(1), 16);
  const auto parts = layout.parts(std::span(copy));
  const auto keys = host::RecordingSecret::open(key, parts.header)
                        .value()
                        .frame_keys(info)
                        .record_keys(info.frame);
  EXPECT_THAT(host::masked_salt(keys[0], parts.clear.last(64).first(32)), testing::Each(0));
  EXPECT_THAT(host::masked_salt(keys[1], parts.clear.last(32)), testing::Not(testing::Each(0)));
}

}  // namespace
}  // namespace faceveil::test
