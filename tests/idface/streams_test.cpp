// Where idface's blocks lie, and its fallback, on the stand-in for CUDA.
#include <gmock/gmock.h>

#include "tests/idface/blocks.hpp"
#include "tests/support/stand_in.hpp"

namespace faceveil::test {
namespace {

using idface::ColumnCipher;

constexpr std::size_t kDim = 16, kAlpha = 10;

class IdFaceStreams : public OnStandIn {
 protected:
  Blocks blocks(std::size_t count) { return {on_cpu, Ternaries(count * kN, kDim, kAlpha, random)}; }

  Engine cpu{{.backend = Backend::Simd}};
  GallerySecretKey key = GallerySecretKey::generate(GalleryScheme::IdFace);
  ColumnCipher on_cpu{cpu, key, kDim, kAlpha};
  std::mt19937 random{8};
  Ternaries probes{2, kDim, kAlpha, random};
};

TEST_F(IdFaceStreams, EveryScheduleGivesTheSameResultsAndFreesNothingUnwiped) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(seed);
    simt::reset({.memory = 2'700'000});
    {
      Engine engine(options(Backend::Cuda));
      simt::reset({.seed = seed, .memory = 2'700'000});  // forgets the lanes that did not fit
      const ColumnCipher cipher(engine, key, kDim, kAlpha);
      const Blocks gallery(cipher, Ternaries(kN + 1, kDim, kAlpha, random));
      EXPECT_TRUE(gallery.search_is_right(on_cpu, probes, 3, 0));
      EXPECT_TRUE(gallery.search_is_right(cipher, probes, 3, 0));
    }
    EXPECT_EQ(simt::counters().unwiped_frees, 0);
  }
}

// A held block is not read again, so spoiling the host's copy shows which are.
TEST_F(IdFaceStreams, AGalleryLargerThanTheGpusIsHeldInPartAndTheRestIsStreamed) {
  for (const int devices : {1, 2}) {
    simt::reset({.devices = devices, .memory = 4'000'000});
    Engine engine(options(Backend::Cuda));
    const ColumnCipher cipher(engine, key, kDim, kAlpha);
    Blocks gallery = blocks(20);  // 5.2 MB
    cipher.hold(gallery.all);
    EXPECT_TRUE(gallery.search_is_right(cipher, probes, 3, 0));
    std::ranges::fill(gallery.stored[devices - 1].columns, idface::Ciphertext{});
    EXPECT_TRUE(gallery.search_is_right(cipher, probes, 3, 0));
    std::ranges::fill(gallery.stored.back().columns, idface::Ciphertext{});
    EXPECT_THROW(gallery.search_is_right(cipher, probes, 3, 0), idface::DamagedColumn);
  }
}

TEST_F(IdFaceStreams, AGalleryLeavesAnIntegratedGpuHalfOfTheSystemsMemory) {
  const auto takes_memory = [&](bool integrated) {
    simt::reset({.memory = 4'000'000, .integrated = integrated});
    Engine engine(options(Backend::Cuda));
    const ColumnCipher cipher(engine, key, kDim, kAlpha);
    const Blocks gallery = blocks(3);
    const std::uint64_t before = simt::counters().mallocs;
    cipher.hold(gallery.all);
    return simt::counters().mallocs > before;
  };
  EXPECT_TRUE(takes_memory(false));
  EXPECT_FALSE(takes_memory(true));
}

TEST_F(IdFaceStreams, OnlyAChangedBlockIsSentAgainAndASearchAllocatesNothing) {
  Engine engine(options(Backend::Cuda));
  const ColumnCipher cipher(engine, key, kDim, kAlpha);
  Blocks gallery = blocks(3);
  const Blocks other = blocks(2);
  cipher.hold(gallery.all);
  std::copy_n(&other.rows.values[kN * kDim], kN * kDim, &gallery.rows.values[kN * kDim]);
  gallery.all[1] = other.all[1];
  gallery.all[1].tag = 99;
  simt::reset();
  cipher.hold(gallery.all);
  EXPECT_TRUE(gallery.search_is_right(cipher, probes, 30, 0));
  const simt::Counters counters = simt::counters();
  EXPECT_EQ(counters.pageable_copies, 1);
  EXPECT_EQ(counters.mallocs, 0);
  EXPECT_THAT(counters.launches, testing::ElementsAre(1));
}

TEST_F(IdFaceStreams, AFailureAtAnyCallFallsBackWithOneWarningAndNoWrongResult) {
  const Ternaries rows(kN + 1, kDim, kAlpha, random);
  for (std::uint64_t call = 1;; call += 3) {
    SCOPED_TRACE(call);
    simt::reset({.memory = 4'000'000});
    Engine engine(options(Backend::Auto));
    engine.open_gpus();
    const ColumnCipher cipher(engine, key, kDim, kAlpha);
    simt::reset({.memory = 4'000'000, .fail_call = call, .sticky = true});
    const Blocks gallery(cipher, rows);
    cipher.hold(std::span(gallery.all).first(1));
    ASSERT_TRUE(gallery.search_is_right(cipher, probes, 3, 0));
    if (simt::counters().failed_calls == 0) {
      EXPECT_GT(call, 10);
      break;
    }
    EXPECT_LE(warnings.size(), 1);
    EXPECT_EQ(engine.backend() == Backend::Simd, warnings.size() == 1);
  }
}

TEST_F(IdFaceStreams, AGpuThatGivesWrongAnswersIsNotUsed) {
  Engine strict(options(Backend::Cuda)), lenient(options(Backend::Auto));
  lenient.open_gpus();
  simt::reset({.corrupt_downloads = true});
  EXPECT_THAT([&] { const ColumnCipher cipher(strict, key, kDim, kAlpha); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("idface")));
  EXPECT_TRUE(blocks(1).search_is_right(ColumnCipher(lenient, key, kDim, kAlpha), probes, 3, 0));
  EXPECT_THAT(warnings, testing::SizeIs(1));
}

}  // namespace
}  // namespace faceveil::test
