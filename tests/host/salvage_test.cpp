// Going on after damage.
#include <gmock/gmock.h>

#include "faceveil/error.hpp"
#include "host/recording/secret.hpp"
#include "tests/host/frames.hpp"

namespace faceveil::test {
namespace {

using ::testing::ElementsAre;

class Damage : public ::testing::TestWithParam<Scheme> {
 protected:
  std::vector<Packet> record() {
    return seal_all(engine, key.public_key(), std::vector(7, frame_with({8, 4, 6})));
  }

  // Reads as --keep-going does, and returns the frames that opened.
  std::vector<std::uint64_t> keep_going(std::initializer_list<int> order = {0, 1, 2, 3, 4, 5, 6}) {
    Opener opener(engine, {key});
    std::vector<std::uint64_t> opened;
    for (const int i : order) {
      if (auto opening = open_or_resume(opener, packets[i])) {
        opened.push_back(opening->info().index);
        EXPECT_TRUE(has_its_pixels(std::move(*opening).wait()));
      }
    }
    extent = opener.extent();
    return opened;
  }

  static auto parts(Packet& packet) {
    return host::Layout(GetParam(), frame_with({8, 4, 6})).parts(std::span(packet));
  }

  static constexpr std::size_t kTrack = sizeof(host::FrameFields);

  Engine engine{{.backend = Backend::Simd}};
  SecretKey key = SecretKey::generate(GetParam());
  std::vector<Packet> packets = record();  // frames 0, 3 and 6 have the header
  Extent extent;
};

INSTANTIATE_TEST_SUITE_P(Under, Damage, ::testing::Values(Scheme::NewHope1024, Scheme::MlKem768),
                         [](const auto& scheme) { return std::string(name(scheme.param)); });

TEST_P(Damage, AnAlteredFaceIsZeroedAndTheOthersAreReleased) {
  parts(packets[0]).sealed.front() ^= 1;
  parts(packets[0]).sealed.back() ^= 1;
  const Salvage left = Opener(engine, {key}).open(packets[0]).value().salvage();
  EXPECT_THAT(left.damaged, ElementsAre(0, 2));
  EXPECT_TRUE(is_salvaged_rightly(left));
}

TEST_P(Damage, AGapIsCrossedAndCounted) {
  EXPECT_THAT(keep_going({0, 1, 4, 6}), ElementsAre(0, 1, 4, 6));
  EXPECT_EQ(extent.frames, 4);
  EXPECT_EQ(extent.missing, 3);
  EXPECT_TRUE(extent.has_start() && extent.has_end);
  EXPECT_FALSE(extent.complete());
}

TEST_P(Damage, ResumingForgivesOneGap) {
  Opener opener(engine, {key});
  ASSERT_TRUE(opener.open(packets[0]).has_value());
  ASSERT_TRUE(open_or_resume(opener, packets[2]).has_value());
  EXPECT_THROW((void)opener.open(packets[4]), Refused);
}

TEST_P(Damage, NoFrameComesTwiceOrLate) {
  EXPECT_THAT(keep_going({0, 0, 2, 1, 2, 3, 0, 6, 6, 5}), ElementsAre(0, 2, 3, 6));
}

TEST_P(Damage, AHeaderServesThoughItsFrameIsAltered) {
  packets[0][kTrack] ^= 1;
  EXPECT_THAT(keep_going(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(extent.first, 1);
}

TEST_P(Damage, AnAlteredHeaderGivesWayToTheNext) {
  parts(packets[0]).header[9] ^= 1;
  EXPECT_THAT(keep_going(), ElementsAre(3, 4, 5, 6));
}

TEST_P(Damage, AForeignHeaderThatAuthenticatedNothingGivesWayToTheNext) {
  std::ranges::copy(parts(record()[0]).header, parts(packets[0]).header.begin());
  EXPECT_THAT(keep_going(), ElementsAre(3, 4, 5, 6));
}

TEST_P(Damage, AnotherRecordingCannotTakeOver) {
  const std::vector<Packet> other = record();
  packets[3] = other[3];
  packets[4] = other[4];
  EXPECT_THAT(keep_going(), ElementsAre(0, 1, 2, 5, 6));
}

TEST_P(Damage, FieldsThatNothingVouchesForDoNotBlockLaterFrames) {
  packets[2][offsetof(host::FrameFields, index) + 4] = 1;
  packets[2][offsetof(host::FrameFields, flags)] = host::FrameFields::kLast;
  EXPECT_THAT(keep_going({1, 2, 3, 4}), ElementsAre(3, 4));
}

// Whoever wrote a recording can put a right MAC on anything.
TEST_P(Damage, ASecretOpensNoPacketOfAnotherScheme) {
  const auto secret = host::RecordingSecret::open(key, parts(packets[0]).header).value();
  const PublicKey other = SecretKey::generate(Scheme::NewHope2048).public_key();
  packets[1] = seal_all(engine, other, {frame_with({}), frame_with({2})})[1];
  const auto foreign = host::Layout(other.scheme(), frame_with({2})).parts(std::span(packets[1]));
  std::ranges::copy(secret.frame_keys(parse_packet(packets[1])).mac(foreign.clear, {}, {}),
                    foreign.mac.begin());
  packets[0][kTrack] ^= 1;
  EXPECT_THAT(keep_going({0, 1, 2}), ElementsAre(2));
}

}  // namespace
}  // namespace faceveil::test
