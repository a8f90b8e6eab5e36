// idface on each back end, against the reference and against plain inner products.
#include "tests/support/backends.hpp"

#include <cmath>

#include "host/gallery/hamming/ring_cipher.hpp"
#include "host/gallery/idface/gpu_scan.hpp"
#include "host/gallery/idface/masking.hpp"
#include "host/keys/gallery_keys.hpp"
#include "kernels/idface/reference.hpp"
#include "tests/idface/blocks.hpp"

namespace faceveil::test {
namespace {

using idface::Ciphertext;
using idface::ColumnCipher;
namespace ring = kernels::idface;

class IdFace : public EveryBackend {
 protected:
  // Random words, with many of those at which a carry may go wrong.
  std::vector<Ciphertext> awkward(std::size_t count) {
    constexpr std::uint32_t kEdges[] = {0, 1, ring::kGap, ring::kQ / 2, 1U << 31, ring::kQ - 1};
    std::vector<Ciphertext> all(count);
    for (Ciphertext& one : all) {
      for (ring::Poly* half : {&one.c0, &one.c1}) {
        std::ranges::generate(*half, [&]() -> std::uint32_t {
          return random() % 2 == 0 ? kEdges[random() % 6] : random() % ring::kQ;
        });
      }
    }
    return all;
  }

  GallerySecretKey key = GallerySecretKey::generate(GalleryScheme::IdFace);
  std::unique_ptr<ring::CpuScheme> oracle = ring::reference::load(key.impl().ring);
  std::mt19937 random{7};
};

TEST_P(IdFace, EqualCoinsGiveTheReferencesCiphertexts) {
  std::vector<Ciphertext> got = awkward(5), want = got;
  std::vector<ring::Coin> coins(got.size());
  for (ring::Coin& coin : coins) std::ranges::generate(coin, std::ref(random));
  const ring::Key& public_key = key.public_key().impl().ring;
  if (engine().backend() == Backend::Cuda) {
    EXPECT_EQ(idface::GpuScanner(engine().impl().scheduler, public_key).add_zeros(coins, got),
              got.size());
  } else {
    const auto scheme = load_on_cpu(engine().impl().cpu, public_key);
    for (std::size_t i = 0; i < got.size(); ++i) scheme->add_zero(coins[i], got[i]);
  }
  for (std::size_t i = 0; i < want.size(); ++i) oracle->add_zero(coins[i], want[i]);
  EXPECT_TRUE(got == want);
}

TEST_P(IdFace, InnerProductsAreTheReferences) {
  const std::vector<Ciphertext> sources = awkward(3);
  std::vector<ring::InnerProduct> products = {
      {{}, 0, 0, 1}, {{}, 0, 2047, 1}, {{}, 1, 0, 2048}, {{}, 2, 1536, 384}, {{}, 2, 5, 0}};
  std::vector<ring::Extract> got(products.size()), want(products.size());
  for (std::size_t i = 0; i < products.size(); ++i) {
    std::ranges::generate(products[i].coin, std::ref(random));
    std::ranges::generate(products[i].negated, std::ref(random));
    oracle->extract(products[i], sources[products[i].source], want[i]);
  }
  const host::RingCipher cipher(engine(), key.impl().ring);
  cipher.extract(products, sources, std::array{got.data(), &got[1], &got[2], &got[3], &got[4]});
  EXPECT_TRUE(got == want);
  for (const ring::Extract& one : want) EXPECT_EQ(cipher.phase(one), oracle->phase(one));
}

TEST_P(IdFace, TheKeyHoldersEncryptionHasNoiseOfTheStatedWidth) {
  std::vector<Ciphertext> zeros = awkward(2);
  for (Ciphertext& one : zeros) one.c0 = {};
  host::RingCipher(engine(), key.impl().ring).encrypt(zeros);
  for (Ciphertext& one : zeros) {
    for (int i = 0; i < ring::kN; ++i) one.c1[i] = ring::multiply(one.c1[i], key.impl().ring.s[i]);
    ring::reference::inverse_ntt(one.c1);
    double squares = 0;
    for (int i = 0; i < ring::kN; ++i) {
      const std::uint32_t shifted = ring::add(ring::add(one.c0[i], one.c1[i]), ring::kNoiseBits);
      squares += std::pow(static_cast<double>(shifted) - ring::kNoiseBits, 2);
    }
    EXPECT_NEAR(squares / ring::kN, ring::kNoiseBits / 2.0, 2.2);  // 6.7 standard errors
  }
}

TEST_P(IdFace, AwkwardWordsAreSummedAndDecodedAsByTheReference) {
  constexpr std::size_t kDim = 37;
  const ColumnCipher cipher(engine(), key, kDim, 341);
  const std::vector<Ciphertext> columns = awkward(kDim);
  Ternaries plain(kDim + 1, kDim, 0, random);
  for (std::size_t plus = 0; plus < kDim; ++plus) {  // and the last probe is all zeros
    std::vector<int> one(kDim, plus % 2 == 0 ? -1 : 0);
    std::fill_n(one.begin(), plus, 1);
    plain.set(plus, one);
  }
  const idface::Probes probes(plain.bytes, kDim);
  const idface::Block block = {.columns = columns.data()};
  std::vector<Ciphertext> want(plain.size());
  oracle->sum(columns.data(), probes.queries(), want.data());
  EXPECT_TRUE(cipher.sums({&block, 1}, probes.queries()) == want);
  EXPECT_TRUE(cipher.sums({&block, 1}, probes.queries().subspan(22, 1))[0] == want[22]);

  // With a c1 of zeros, c0 is decoded as it stands.
  want = {columns[0], {columns[1].c0, {}}};
  std::vector<std::int16_t> scores(2 * kN);
  for (std::size_t i = 0; i < 2; ++i) oracle->decrypt(want[i], 341, &scores[i * kN]);
  EXPECT_TRUE(std::ranges::equal(cipher.decrypt(want), scores));
}

TEST_P(IdFace, EveryScoreIsThePlainInnerProductUpToBothExtremes) {
  constexpr std::size_t kDim = 21;
  const ColumnCipher cipher(engine(), key, kDim, kDim);
  Ternaries rows(kN, kDim, 14, random), probes(3, kDim, 14, random);
  rows.set(0, std::vector(kDim, 1));
  rows.set(kN - 1, std::vector(kDim, -1));
  probes.set(0, std::vector(kDim, 1));
  const Blocks gallery(ColumnCipher(engine(), key.public_key(), kDim, kDim), rows);
  const auto scores =
      cipher.decrypt(cipher.sums(gallery.all, idface::Probes(probes.bytes, kDim).queries()));
  ASSERT_EQ(scores.size(), probes.size() * kN);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    ASSERT_EQ(scores[i], rows.product(i % kN, probes, i / kN)) << i;
  }
}

TEST_P(IdFace, ASearchGivesTheBestLiveSlotsWithTiesToTheLower) {
  constexpr std::size_t kDim = 12;
  const ColumnCipher cipher(engine(), key, kDim, 8);
  Blocks gallery(cipher, Ternaries(2 * kN + 5, kDim, 8, random));
  for (int slot = 0; slot < kN; slot += 3) gallery.stored[1].live.clear(slot);
  const Ternaries many(33, kDim, 5, random), two(2, kDim, 8, random);
  for (const bool held : {false, true}) {
    if (held) cipher.hold(gallery.all);
    EXPECT_TRUE(gallery.search_is_right(cipher, many, 1, -8)) << held;
    EXPECT_TRUE(gallery.search_is_right(cipher, two, 20, -8)) << held;
    EXPECT_TRUE(gallery.search_is_right(cipher, two, 5000, 6)) << held;
    EXPECT_TRUE(gallery.search_is_right(cipher, two, 3, 9)) << held;
  }
}

TEST_P(IdFace, OneFlippedBitInAColumnIsRefused) {
  const ColumnCipher cipher(engine(), key, 4, 4);
  Blocks gallery(cipher, Ternaries(3, 4, 4, random));
  gallery.stored[0].columns[2].c1[77] ^= 1;
  EXPECT_THROW(gallery.search_is_right(cipher, Ternaries(1, 4, 4, random), 1, 0),
               idface::DamagedColumn);
}

TEST_P(IdFace, ARefreshErasesSomeSlotsAndMovesTheRestToAnotherKey) {
  constexpr std::size_t kDim = 6;
  const auto next = GallerySecretKey::generate(GalleryScheme::IdFace);
  const ColumnCipher from(engine(), key, kDim, 341), to(engine(), next, kDim, 341);
  Blocks gallery(from, Ternaries(kN, kDim, 4, random));
  auto& [columns, totals, kept] = gallery.stored[0];
  for (const int slot : {0, 777, kN - 1}) {
    kept.clear(slot);
    gallery.rows.set(slot, std::vector(kDim, 0));
  }
  const auto holder = [&](const idface::Slots& slots, std::span<Ciphertext> masked) {
    reencrypt(from, to, slots, masked);
  };
  refresh(from, holder, kept, columns);
  EXPECT_TRUE(hold_exactly(to, columns, gallery.rows));
  EXPECT_FALSE(hold_exactly(from, columns, gallery.rows));
}

ON_EVERY_BACKEND(IdFace);

}  // namespace
}  // namespace faceveil::test
