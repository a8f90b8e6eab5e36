// The public interface on every back end, against plain Hamming distances.
#include <gmock/gmock.h>

#include <limits>
#include <thread>

#include "faceveil/templates.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random.hpp"
#include "tests/templates/masked.hpp"
#include "tests/templates/plain.hpp"

namespace faceveil::test {
namespace {

using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Matching : public EveryBackend {
 protected:
  struct Party {
    Party(Engine& engine, GalleryScheme scheme, std::size_t bits)
        : key(GallerySecretKey::generate(scheme)),
          client(engine, key.public_key(), bits),
          matcher(engine, key, bits),
          format(scheme, bits) {}

    GallerySecretKey key;
    TemplateEncryptor client;
    TemplateMatcher matcher;
    TemplateFormat format;
  };

  std::vector<std::uint8_t> templates(const Party& party, std::size_t count) {
    return random_bytes(count * party.format.plain_bytes(), random_);
  }

  std::mt19937 random_{1};
};

// Six templates of 384 bits take two ciphertexts of the ring, and so does one of 2,049.
TEST_P(Matching, TheMaskedDistanceIsThePlainOne) {
  using enum GalleryScheme;
  const std::tuple<GalleryScheme, std::size_t, std::size_t> cases[] = {
      {Kyber512, 384, 6},   {Kyber768, 1, 3}, {Kyber1024, 2049, 2},
      {LightSaber, 643, 4}, {Saber, 2048, 2}, {FireSaber, 255, 2}};
  for (const auto& [scheme, bits, count] : cases) {
    const Party party(engine(), scheme, bits);
    const MaskedParties masked(engine(), party.key, bits);
    const auto x = templates(party, count);
    auto y = templates(party, count);
    // The two ends of the range.
    const std::size_t each = party.format.plain_bytes();
    for (std::size_t i = 0; i < 2 * each; ++i) y[i] = i < each ? x[i] : ~x[i];
    EXPECT_EQ(masked.compare(party.client.encrypt(x), party.client.encrypt(y)),
              plain_distances(party.format, x, y))
        << name(scheme);
    EXPECT_THAT(masked.compare({}, {}), testing::IsEmpty());
  }
}

TEST_P(Matching, TheProtectedDistanceIsThePlainOne) {
  for (const GalleryScheme scheme : kTemplateSchemes) {
    for (const std::size_t bits : {1, 384, 643}) {
      SCOPED_TRACE(testing::Message() << name(scheme) << ", " << bits << " bits");
      const Party party(engine(), scheme, bits);
      auto x = templates(party, 5), y = templates(party, 5);
      const auto probes = party.client.encrypt(x), references = party.client.encrypt(y);
      ASSERT_EQ(probes.size(), 5 * party.format.encrypted_bytes());

      const auto expected = plain_distances(party.format, x, y);
      EXPECT_EQ(party.matcher.compare(probes, references), expected);
      EXPECT_EQ(
          party.matcher.distances(subtract_templates(engine(), party.format, probes, references)),
          expected);

      const std::size_t each = party.format.plain_bytes();
      const Bytes one = Bytes(probes).first(party.format.encrypted_bytes());
      const auto from_one = plain_distances(party.format, Bytes(x).first(each), y);
      EXPECT_EQ(party.matcher.compare(one, references), from_one);
      EXPECT_EQ(
          party.matcher.distances(subtract_templates(engine(), party.format, one, references)),
          from_one);

      for (std::size_t i = each - 1; i < x.size(); i += each) x[i] &= 0xff >> (8 * each - bits);
      const PlainTemplates decrypted = party.matcher.decrypt(probes);
      EXPECT_THAT(x, ElementsAreArray(decrypted.bytes()));
    }
  }
}

TEST_P(Matching, TheLongestTemplatesCanDifferInEveryBit) {
  const Party party(engine(), GalleryScheme::Kyber512, kMaxTemplateBits);
  const std::size_t each = party.format.plain_bytes();
  const auto zeros = party.client.encrypt(std::vector<std::uint8_t>(each, 0));
  const auto ones = party.client.encrypt(std::vector<std::uint8_t>(each, 0xff));
  EXPECT_EQ(party.matcher.compare(zeros, ones).at(0), kMaxTemplateBits);
  EXPECT_EQ(ResidentGallery(party.matcher, ones).search(zeros, 1, 0).all.at(0),
            (Neighbour{0, kMaxTemplateBits, false}));
}

TEST_P(Matching, PaddingNeverCountsWhateverAClientPutsThere) {
  const Party party(engine(), GalleryScheme::Saber, 300);
  const TemplateEncryptor wider(engine(), party.key.public_key(), 512);
  const auto probe = wider.encrypt(std::vector<std::uint8_t>(64, 0xff));
  const auto reference = party.client.encrypt(std::vector<std::uint8_t>(38));
  EXPECT_EQ(party.matcher.compare(probe, reference).at(0), 300);
  EXPECT_EQ(ResidentGallery(party.matcher, reference).search(probe, 1, 0).all.at(0).distance, 300);
}

TEST_P(Matching, NoTwoBlocksShareTheirRandomness) {
  const Party party(engine(), GalleryScheme::LightSaber, 512);
  std::set<std::vector<std::uint8_t>> starts;
  for (int call = 0; call < 2; ++call) {
    const auto encrypted = party.client.encrypt(std::vector<std::uint8_t>(3 * 64));
    for (std::size_t at = 0; at < encrypted.size(); at += party.format.encrypted_bytes() / 2) {
      starts.emplace(&encrypted[at], &encrypted[at + 32]);
    }
  }
  EXPECT_EQ(starts.size(), 12);
}

// Short templates make many ties.
TEST_P(Matching, ASearchRanksAsAPlainOneDoes) {
  for (const std::size_t bits : {5, 384}) {
    const Party party(engine(), GalleryScheme::Kyber512, bits);
    const std::size_t count = bits == 5 ? 600 : 70;
    const auto rows = templates(party, count), probes = templates(party, 3);
    const auto encrypted = party.client.encrypt(rows), asked = party.client.encrypt(probes);
    std::vector<std::uint64_t> some_owners(count);
    for (std::uint64_t& owner : some_owners) owner = std::uint64_t{random_() % 20} << 40;

    for (const auto& owners : {std::vector<std::uint64_t>(), some_owners}) {
      const ResidentGallery gallery(party.matcher, encrypted, owners);
      EXPECT_EQ(gallery.rows(), count);
      for (const std::size_t top : {std::size_t{7}, std::numeric_limits<std::size_t>::max()}) {
        const Neighbours found = gallery.search(asked, top, bits / 2);
        EXPECT_EQ(found.all, plain_search(party.format, probes, rows, owners, top, bits / 2));
        EXPECT_EQ(found.per_probe * 3, found.all.size());
        EXPECT_EQ(&found.of(2).back(), &found.all.back());
      }
    }
  }
}

TEST_P(Matching, EmptyBatchesGiveEmptyResults) {
  const Party party(engine(), GalleryScheme::Kyber768, 384);
  const auto one = party.client.encrypt(templates(party, 1));
  EXPECT_TRUE(party.client.encrypt({}).empty());
  EXPECT_TRUE(subtract_templates(engine(), party.format, one, {}).empty());
  EXPECT_TRUE(party.matcher.distances({}).empty());
  EXPECT_TRUE(party.matcher.compare({}, {}).empty());
  EXPECT_TRUE(party.matcher.decrypt({}).bytes().empty());
  EXPECT_TRUE(ResidentGallery(party.matcher, {}).search(one, 3, 0).of(0).empty());
  EXPECT_TRUE(ResidentGallery(party.matcher, one).search({}, 3, 0).all.empty());
}

TEST_P(Matching, ThreadsMayShareEverything) {
  const Party party(engine(), GalleryScheme::Kyber512, 384);
  const auto rows = templates(party, 9);
  const auto references = party.client.encrypt(rows);
  const ResidentGallery gallery(party.matcher, references);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&, plain = templates(party, 9)] {
      const auto probes = party.client.encrypt(plain);
      EXPECT_EQ(party.matcher.compare(probes, references),
                plain_distances(party.format, plain, rows));
      EXPECT_EQ(gallery.search(probes, 2, 190).all,
                plain_search(party.format, plain, rows, {}, 2, 190));
    });
  }
}

ON_EVERY_BACKEND(Matching);

TEST(Templates, WhatDoesNotFitIsRefusedByName) {
  Engine engine({.backend = Backend::Reference});
  const auto key = GallerySecretKey::generate(GalleryScheme::Kyber512);
  const TemplateMatcher matcher(engine, key, 384);
  const std::vector<std::uint8_t> two(2 * 1536), three(3 * 1536), cut(1535);
  const auto says = [](const char* text) { return ThrowsMessage<Error>(HasSubstr(text)); };

  EXPECT_THAT([&] { return TemplateEncryptor(engine, key.public_key(), 384).encrypt(cut); },
              says("plain templates take 1535 bytes"));
  EXPECT_THAT([&] { return matcher.compare(cut, two); }, says("probes take 1535"));
  EXPECT_THAT([&] { return matcher.compare(two, cut); }, says("references take 1535"));
  EXPECT_THAT([&] { return matcher.compare(two, three); }, says("2 probes for 3 references"));
  EXPECT_THAT([&] { return matcher.distances(cut); }, says("differences take 1535"));
  EXPECT_THAT([&] { return matcher.decrypt(cut); }, says("templates of 1536 bytes"));
  EXPECT_THAT([&] { return ResidentGallery(matcher, cut); }, says("rows take 1535"));
  EXPECT_THAT([&] { return ResidentGallery(matcher, two, {1}); }, says("1 owners for 2 rows"));
  EXPECT_THAT([&] { return ResidentGallery(matcher, two).search(two, 0, 0); },
              says("at least one"));
  EXPECT_THROW(TemplateFormat(GalleryScheme::Saber, 0), UsageError);
  EXPECT_THROW(TemplateFormat(GalleryScheme::Saber, kMaxTemplateBits + 1), UsageError);
  EXPECT_THROW(TemplateFormat(GalleryScheme{}, 384), UsageError);
}

}  // namespace
}  // namespace faceveil::test
