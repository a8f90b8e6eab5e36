// The masked protocol on real embeddings, and on galleries of the first release.
#include "tests/templates/masked.hpp"

#include <gmock/gmock.h>

#include "faceveil/calibration.hpp"
#include "faceveil/evaluation.hpp"
#include "faceveil/gallery_store.hpp"
#include "host/keys/gallery_keys.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random.hpp"
#include "tests/templates/plain.hpp"

namespace faceveil::test {
namespace {

class Masked : public EveryBackend {};

// Every pair under each set on the fastest back end. The others take a sample, unless
// $FACEVEIL_EVERY_PAIR is set.
TEST_P(Masked, DistancesOfRealFacesAreThePlainOnes) {
  REQUIRE_DATA(data_path("embeddings"));
  const bool takes_all = std::getenv("FACEVEIL_EVERY_PAIR") != nullptr ||
                         GetParam() == Engine({.backend = Backend::Simd}).hardware();
  for (const std::string model : {"dlib128", "facenet512"}) {
    const std::string stem = data_path("embeddings") / model;
    const Embeddings rows = Embeddings::load(stem + ".npy");
    const Encoding encoding = calibrate(rows, load_ids(stem + ".labels.txt", rows)).encoding;
    const std::vector<std::uint8_t> plain = encoding.encode(rows);
    const std::vector<Pair> pairs = load_pairs(stem + ".pairs.csv", rows);
    const std::size_t each = encoding.bytes(), batch = takes_all ? 500 : 12;
    for (const GalleryScheme scheme : kTemplateSchemes) {
      const GallerySecretKey key = GallerySecretKey::generate(scheme);
      const TemplateEncryptor client(engine(), key.public_key(), encoding.bits());
      const MaskedParties parties(engine(), key, encoding.bits());
      for (std::size_t first = 0; first < (takes_all ? pairs.size() : 1); first += batch) {
        std::vector<std::uint8_t> x, y;
        for (const Pair& pair :
             std::span(pairs).subspan(first, std::min(batch, pairs.size() - first))) {
          std::copy_n(&plain[pair.a * each], each, std::back_inserter(x));
          std::copy_n(&plain[pair.b * each], each, std::back_inserter(y));
        }
        ASSERT_EQ(parties.compare(client.encrypt(x), client.encrypt(y)),
                  plain_distances(client.format(), x, y))
            << model << " under " << name(scheme);
      }
    }
  }
}

TEST_P(Masked, GalleriesOfTheFirstReleaseNeedNoChange) {
  const std::filesystem::path frozen = source_path("tests/gallery/frozen");
  std::mt19937 random(1);
  for (const auto& [file, secret] : {std::pair("version1.gallery", "version1.secret"),
                                     std::pair("photos1.gallery", "keys/saber.secret")}) {
    const TempDir dir;
    write_file(dir / file, read_file(frozen / file));
    const GalleryStore store(dir / file);
    const TemplateFormat format = store.settings().format();
    const MaskedParties parties(engine(), GallerySecretKey::load(frozen / secret), format.bits());
    const auto stored = store.fetch({{store.list().back().id}}).ciphertexts;
    const auto probe = random_bytes(format.plain_bytes(), random);
    const TemplateEncryptor client(engine(), store.settings().key, format.bits());
    EXPECT_EQ(parties.compare(client.encrypt(probe), stored),
              plain_distances(format, probe, parties.matcher.decrypt(stored).bytes()));
  }
}

ON_EVERY_BACKEND(Masked);

TEST(MaskedNoise, LeavesTheLongestTemplatesExact) {
  Engine engine({.backend = Backend::Simd});
  const GallerySecretKey key = GallerySecretKey::generate(GalleryScheme::Kyber512);
  const TemplateEncryptor client(engine, key.public_key(), kMaxTemplateBits);
  std::mt19937 random(2);
  const auto x = random_bytes(kMaxTemplateBits / 8 * 40, random),
             y = random_bytes(x.size(), random);
  EXPECT_EQ(
      MaskedParties(engine, key, kMaxTemplateBits).compare(client.encrypt(x), client.encrypt(y)),
      plain_distances(client.format(), x, y));
}

// Were it narrower, the key holder could read the signed sum of its own noise, and so the mask.
TEST(MaskedNoise, FillsTheRoomBetweenTwoDistances) {
  constexpr std::size_t kBits = 384, kCount = 400;
  Engine engine({.backend = Backend::Simd});
  const GallerySecretKey key = GallerySecretKey::generate(GalleryScheme::Kyber512);
  const MaskedParties parties(engine, key, kBits);
  const TemplateFormat& format = parties.matcher.format();
  std::vector<std::uint8_t> zeros(kCount * format.encrypted_bytes());
  const host::Masks masks(kBits, kCount);
  masks.flip(format, zeros);
  std::string items =
      parties.unmasker.distances(masks, parties.holder.reencrypt(host::as_text(zeros))).distances;
  ASSERT_THAT(parties.holder.distances(items), testing::Each(0));
  // A quarter of a step more then carries a quarter of them over.
  for (auto& item : std::span(reinterpret_cast<kernels::idface::Extract*>(items.data()), kCount)) {
    item.c0 = kernels::idface::add(item.c0, kernels::idface::kQ / (kBits + 1) / 4);
  }
  EXPECT_NEAR(std::ranges::count(parties.holder.distances(items), 1), kCount / 4.0, 55);
}

}  // namespace
}  // namespace faceveil::test
