// The stream code of templates and its fallback, on the stand-in for CUDA.
#include <gmock/gmock.h>

#include "host/runtime/engine.hpp"
#include "simt/control.hpp"
#include "tests/support/device_memory.hpp"
#include "tests/support/random.hpp"
#include "tests/support/stand_in.hpp"
#include "tests/templates/plain.hpp"

namespace faceveil::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// The smallest lanes, which take 178 pairs or 170 rows of a gallery, and room for one such slab.
constexpr std::size_t kLittleMemory = 2'700'000;
constexpr std::size_t kBits = 384;

class TemplateStreams : public OnStandIn {
 protected:
  struct Batch {
    std::vector<std::uint8_t> plain, encrypted;
  };
  Batch batch(std::size_t count, const TemplateEncryptor& client) {
    Batch made = {random_bytes(count * format.plain_bytes(), random)};
    made.encrypted = client.encrypt(made.plain);
    return made;
  }

  // The CPU checks what the GPU encrypted, so that two faults cannot cancel out.
  void expect_every_call_right(Engine& engine, std::size_t count) {
    const TemplateMatcher matcher(engine, key, kBits);
    const Batch x = batch(count, TemplateEncryptor(engine, key.public_key(), kBits));
    const Batch y = batch(count, cpu_client);
    const auto expected = plain_distances(format, x.plain, y.plain);
    EXPECT_EQ(cpu_matcher.compare(x.encrypted, y.encrypted), expected);
    EXPECT_EQ(matcher.compare(x.encrypted, y.encrypted), expected);
    EXPECT_EQ(matcher.distances(subtract_templates(engine, format, x.encrypted, y.encrypted)),
              expected);
    const Batch probes = batch(2, cpu_client);
    EXPECT_EQ(ResidentGallery(matcher, y.encrypted).search(probes.encrypted, 2, 185).all,
              plain_search(format, probes.plain, y.plain, {}, 2, 185));
  }

  Engine cpu{{.backend = Backend::Simd}};
  TemplateFormat format{GalleryScheme::Kyber512, kBits};
  GallerySecretKey key = GallerySecretKey::generate(format.scheme());
  TemplateEncryptor cpu_client{cpu, key.public_key(), kBits};
  TemplateMatcher cpu_matcher{cpu, key, kBits};
  std::mt19937 random{4};
};

TEST_F(TemplateStreams, EveryScheduleGivesTheSameResultsAndFreesNothingUnwiped) {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    SCOPED_TRACE(seed);
    simt::reset({.memory = kLittleMemory});
    {
      Engine engine(options(Backend::Cuda));
      simt::reset({.seed = seed, .memory = kLittleMemory});  // forgets the lanes that did not fit
      expect_every_call_right(engine, 11);
    }
    EXPECT_EQ(simt::counters().unwiped_frees, 0);
  }
}

TEST_F(TemplateStreams, ALargeBatchIsSplitOverStreamsAndGpusAndAllocatesNothing) {
  const simt::Config two = {.devices = 2, .memory = kLittleMemory};
  simt::reset(two);
  Engine engine(options(Backend::Cuda));
  const TemplateMatcher matcher(engine, key, kBits);
  const Batch x = batch(600, cpu_client), y = batch(600, cpu_client);
  simt::reset(two);
  EXPECT_EQ(matcher.compare(x.encrypted, y.encrypted), plain_distances(format, x.plain, y.plain));
  const simt::Counters counters = simt::counters();
  EXPECT_THAT(counters.launches, Each(Gt(1)));
  EXPECT_GE(counters.peak_busy_streams, 3);
  EXPECT_EQ(counters.mallocs + counters.pageable_copies + counters.stream_syncs, 0);
}

TEST_F(TemplateStreams, AGalleryStaysOnTheDeviceAsFarAsItFits) {
  constexpr std::size_t kRows = 400;
  const Batch rows = batch(kRows, cpu_client), probes = batch(45, cpu_client);
  std::vector<std::uint64_t> owners(kRows);
  for (std::uint64_t& owner : owners) owner = random() % 300;
  const auto expected = plain_search(format, probes.plain, rows.plain, owners, 200, 180);

  // A slab that is streamed takes two copies from the gallery's own memory.
  const auto slabs_streamed = [&](const simt::Config& config) {
    simt::reset(config);
    Engine engine(options(Backend::Cuda));
    const ResidentGallery gallery(TemplateMatcher(engine, key, kBits), rows.encrypted, owners);
    simt::reset(config);
    EXPECT_EQ(gallery.search(probes.encrypted, 200, 180).all, expected);
    return simt::counters().pageable_copies / 2;
  };
  EXPECT_EQ(slabs_streamed({.memory = 2'400'000}), 2);
  EXPECT_EQ(slabs_streamed({.devices = 3, .memory = kLittleMemory}), 0);
}

TEST_F(TemplateStreams, TheLongestTemplatesFitTheSmallestLanes) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  const auto large = GallerySecretKey::generate(GalleryScheme::Kyber1024);
  const TemplateMatcher matcher(engine, large, kMaxTemplateBits);
  const auto plain = random_bytes(2 * matcher.format().plain_bytes(), random);
  const auto encrypted =
      TemplateEncryptor(engine, large.public_key(), kMaxTemplateBits).encrypt(plain);
  EXPECT_THAT(matcher.compare(encrypted, encrypted), ElementsAre(0, 0));
  EXPECT_EQ(ResidentGallery(matcher, encrypted).search(encrypted, 2, 0).all,
            plain_search(matcher.format(), plain, plain, {}, 2, 0));
}

// No ciphertext repeats one byte for so long.
TEST_F(TemplateStreams, NoPlainTemplateStaysOnAStream) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  const std::vector<std::uint8_t> plain(format.plain_bytes(), 0x5a);
  const TemplateMatcher matcher(engine, key, kBits);
  const auto encrypted = TemplateEncryptor(engine, key.public_key(), kBits).encrypt(plain);
  EXPECT_FALSE(a_stream_holds(engine, plain));
  EXPECT_TRUE(std::ranges::equal(matcher.decrypt(encrypted).bytes(), plain));
  EXPECT_FALSE(a_stream_holds(engine, plain));
  EXPECT_TRUE(ResidentGallery(matcher, encrypted).search(encrypted, 1, 0).all.at(0).match);
  EXPECT_FALSE(a_stream_holds(engine, plain));
}

TEST_F(TemplateStreams, AGpuThatFailsTheSelfTestOfASetIsGivenUp) {
  for (const Backend backend : {Backend::Auto, Backend::Cuda}) {
    simt::reset({.memory = kLittleMemory});
    Engine engine(options(backend));
    engine.open_gpus();
    simt::reset({.memory = kLittleMemory, .corrupt_downloads = true});
    const auto reason = HasSubstr("wrong results for kyber512");
    if (backend == Backend::Cuda) {
      EXPECT_THAT([&] { TemplateMatcher(engine, key, kBits); }, ThrowsMessage<Error>(reason));
    } else {
      expect_every_call_right(engine, 3);
      EXPECT_THAT(warnings, ElementsAre(reason));
    }
  }
}

TEST_F(TemplateStreams, OnlyAnEngineThatInsistsSubtractsOnTheGpu) {
  const Batch x = batch(1, cpu_client);
  for (const Backend backend : {Backend::Auto, Backend::Cuda}) {
    simt::reset({.memory = kLittleMemory});
    Engine engine(options(backend));
    engine.open_gpus();
    simt::reset({.memory = kLittleMemory});
    EXPECT_THAT(subtract_templates(engine, format, x.encrypted, x.encrypted), Each(0));
    EXPECT_EQ(simt::counters().calls > 0, backend == Backend::Cuda);
  }
}

// The parameter says whether the failure is sticky, as a fault in a kernel is.
class EveryTemplateCallFails : public TemplateStreams,
                               public ::testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(InTurn, EveryTemplateCallFails, ::testing::Bool(),
                         [](const auto& sticky) { return sticky.param ? "ForGood" : "Once"; });

TEST_P(EveryTemplateCallFails, AndTheResultsAreStillRight) {
  std::size_t fallbacks = 0;
  for (std::uint64_t call = 1, made = 1; call <= made + 1 && !HasFailure(); ++call) {
    SCOPED_TRACE("call " + std::to_string(call));
    simt::reset({.memory = kLittleMemory});
    {
      Engine engine(options(Backend::Auto));
      engine.open_gpus();
      simt::reset({.seed = call, .memory = kLittleMemory, .fail_call = call, .sticky = GetParam()});
      expect_every_call_right(engine, 2);
      made = simt::counters().calls < call ? 0 : call;
      ASSERT_EQ(warnings.size(), engine.backend() == Backend::Cuda ? 0 : 1);
      ASSERT_THAT(warnings, Each(::testing::Not(HasSubstr("wrong results"))));
      fallbacks += warnings.size();
    }
    ASSERT_EQ(simt::counters().live(), 0);
  }
  EXPECT_GT(fallbacks, 100);
}

}  // namespace
}  // namespace faceveil::test
