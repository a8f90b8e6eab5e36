// The detector on the CUDA stand-in: failures, memory and streams.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>

#include "faceveil/error.hpp"
#include "host/runtime/device.hpp"
#include "host/runtime/engine.hpp"
#include "simt/control.hpp"
#include "tests/haar/scenes.hpp"
#include "tests/support/device_memory.hpp"
#include "tests/support/stand_in.hpp"

namespace faceveil::host::haar {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Leaves the lanes their smallest size, so that small pictures fill chunks and outgrow a lane.
constexpr std::size_t kLittleMemory = 3 << 20;

class HaarStreams : public test::OnStandIn {
 protected:
  void SetUp() override { simt::reset(); }
  void TearDown() override {
    OnStandIn::TearDown();
    simt::reset(simt::config_from_environment());
  }

  // A picture for a chunk of its own, searched at a few coarse scales.
  static Search coarse(const Image& image) { return {image.view(), {0}, 1.5, image.height / 2}; }

  const std::vector<Cascade> cascades_ = {synthetic_cascade(2, 12, 12, 2)};
};

TEST_F(HaarStreams, EveryCallFailsInTurn) {
  // More chunks than streams, and two that need a block of their own.
  const Image small(140, 130), large(1000, 800);
  std::vector<Search> searches = {coarse(large), coarse(small), coarse(large)};
  for (int x = 0; x < 3; ++x) searches.push_back({small.region(x, 0, 135, 130), {0}, 1.5, 65});
  const auto want = find_on(Backend::Reference, cascades_, searches);
  ASSERT_GT(count(want), 10U);

  const auto run = [&](Backend backend, std::uint64_t failing, bool sticky) {
    simt::reset({.memory = 2 * kLittleMemory});
    // Counted from here, since the engine's own start has its own tests.
    Engine engine(options(backend));
    engine.open_gpus();
    simt::reset(
        {.seed = failing, .memory = 2 * kLittleMemory, .fail_call = failing, .sticky = sticky});
    {
      const Detector detector(engine, cascades_);
      EXPECT_EQ(detector.find(searches), want);
      EXPECT_EQ(warnings.size(), engine.backend() == Backend::Cuda ? 0U : 1U);
    }
    return simt::counters().calls;
  };
  const std::uint64_t calls = run(Backend::Cuda, 0, false);
  std::uint64_t fallbacks = 0;
  for (std::uint64_t call = 1; call <= calls; ++call) {
    for (const bool sticky : {false, true}) {
      SCOPED_TRACE(testing::Message() << "call " << call << (sticky ? ", sticky" : ""));
      run(Backend::Auto, call, sticky);
      fallbacks += warnings.size();
      ASSERT_GT(simt::counters().failed_calls, 0U);
      ASSERT_EQ(simt::counters().live(), 0U);
    }
  }
  EXPECT_GT(fallbacks, calls);
}

TEST_F(HaarStreams, AfterAFailureAutoStaysOnTheCpuAndCudaThrows) {
  const Image image(60, 50);
  const std::vector<Search> searches = {{image.view(), {0}, 1.5}};
  for (const Backend backend : {Backend::Auto, Backend::Cuda}) {
    Engine engine(options(backend));
    engine.open_gpus();
    const Detector detector(engine, cascades_);
    const auto want = detector.find(searches);
    simt::reset({.fail_call = 3});
    for (int frame = 0; frame < 2; ++frame) {
      if (backend == Backend::Auto) {
        EXPECT_EQ(detector.find(searches), want);
      } else {
        EXPECT_THAT([&] { return detector.find(searches); },
                    ThrowsMessage<Error>(HasSubstr("the GPU failed")));
      }
    }
    EXPECT_EQ(warnings.size(), backend == Backend::Auto ? 1U : 0U);
    EXPECT_EQ(simt::counters().launches[0], 0U);
  }
}

TEST_F(HaarStreams, TheSelfTestCatchesWrongResults) {
  Engine lenient(options(Backend::Auto)), strict(options(Backend::Cuda));
  lenient.open_gpus();
  simt::reset({.corrupt_downloads = true});
  const Detector detector(lenient, cascades_);
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("self-test")));
  EXPECT_NE(lenient.backend(), Backend::Cuda);
  EXPECT_THAT([&] { Detector(strict, cascades_); }, ThrowsMessage<Error>(HasSubstr("self-test")));
}

TEST_F(HaarStreams, AFrameAllocatesNothingAndWaitsOnlyForItsOwnChunks) {
  simt::reset({.devices = 2, .memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  const Detector detector(engine, cascades_);
  const Image image(260, 200);
  std::vector<Search> searches;
  searches.reserve(20);
  for (int x = 0; x < 20; ++x) searches.push_back({image.region(x, x, 200 + x, 170), {0}, 1.5, 80});
  const auto want = find_on(Backend::Reference, cascades_, searches);
  ASSERT_GT(count(want), 10U);
  ASSERT_EQ(detector.find(searches), want);

  simt::reset({.devices = 2, .memory = kLittleMemory});
  for (int frame = 0; frame < 2; ++frame) EXPECT_EQ(detector.find(searches), want);
  const simt::Counters used = simt::counters();
  EXPECT_EQ(used.mallocs + used.host_registrations + used.pageable_copies, 0U);
  EXPECT_EQ(used.device_syncs + used.stream_syncs, 0U);
  EXPECT_EQ(used.peak_busy_streams, 8U);
  EXPECT_THAT(used.launches, testing::ElementsAre(20, 20));
}

TEST_F(HaarStreams, NoPictureStaysOnTheGpu) {
  Engine engine(options(Backend::Cuda));
  const Image image(60, 50);
  const Search search = {image.view(), {0}, 1.5};
  EXPECT_GT(count(Detector(engine, cascades_).find({&search, 1})), 0U);

  EXPECT_FALSE(test::a_stream_holds(engine, std::span(image.pixels).last(32)));
}

TEST_F(HaarStreams, ManySmallSearchesAreOneLaunch) {
  Engine engine(options(Backend::Cuda));
  const Detector detector(engine, cascades_);
  const Image image(100, 100);
  std::vector<Search> searches;
  searches.reserve(30);
  for (int x = 0; x < 30; ++x) searches.push_back({image.region(x, x, 30, 30), {0}, 1.5});
  simt::reset();
  EXPECT_EQ(detector.find(searches), find_on(Backend::Reference, cascades_, searches));
  EXPECT_EQ(simt::counters().launches[0], 1U);
}

TEST_F(HaarStreams, ALevelWithMoreTilesThanAChunkIsSplit) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  const Detector detector(engine, cascades_);
  const Image image(14, 8192);
  const std::vector<Search> searches = {{image.view(), {0}, 2}};
  simt::reset({.memory = kLittleMemory});
  EXPECT_EQ(detector.find(searches), find_on(Backend::Reference, cascades_, searches));
  EXPECT_GT(simt::counters().launches[0], 1U);
}

TEST_F(HaarStreams, PicturesThatOutgrowALaneGetBlocksThatGrowAndStay) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  simt::reset();
  const Detector detector(engine, cascades_);
  const Image image(1400, 900);
  std::vector<Search> searches;
  for (const int width : {900, 901, 902, 903, 1397, 1398, 1399, 1400}) {
    searches.push_back({image.region(0, 0, width, 900), {0}, 1.5, 450});
  }
  const auto want = find_on(Backend::Reference, cascades_, searches);
  ASSERT_GT(count(want), 10U);
  simt::reset();
  EXPECT_EQ(detector.find(searches), want);
  EXPECT_EQ(simt::counters().mallocs, 8U);
  simt::reset();
  EXPECT_EQ(detector.find(searches), want);
  EXPECT_EQ(simt::counters().mallocs, 0U);
}

// As when two threads share a detector: a stream's turn comes again before anyone has waited.
TEST_F(HaarStreams, ABlockIsNotReplacedUnderAQueuedChunk) {
  using namespace kernels::haar;
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  simt::reset();
  const DeviceCascades loaded(*engine.impl().scheduler.devices().front(), {{pass_all(12, 12)}});
  const Image image(12, 12);
  const TileGrid grid = {0, 0, 12, 12, {12, 12, 1}, 0, 0, 1, 1};
  const Buffer input = engine.impl().scheduler.pool(host::Contents::Public).take(2 << 20);
  std::memcpy(input.data(), &grid, sizeof grid);
  std::ranges::copy(image.pixels, input.data() + sizeof grid);

  std::vector<Buffer> outputs(5);
  std::vector<Completion> completions;
  const auto marks = [](const Buffer& output) { return reinterpret_cast<Marks*>(output.data()); };
  for (Buffer& output : outputs) {
    output =
        engine.impl().scheduler.pool(host::Contents::Public).take(kGpuTileRows * sizeof(Marks));
    const std::size_t bytes = &output == &outputs.back() ? input.size() : input.size() / 2;
    completions.push_back(
        loaded.submit(input.span().first(bytes), 1, {marks(output), kGpuTileRows}));
  }
  for (Completion& completion : completions) completion.wait();
  for (const Buffer& output : outputs) EXPECT_EQ(marks(output)->passed_all, 1U);
}

TEST_F(HaarStreams, TheLargestPicture) {
  Image image(1, 1);
  const Image pattern(64, 64);
  image.width = image.height = kernels::haar::kMaxPictureSide;
  image.pixels.clear();
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < pattern.width; ++x) {
      image.pixels.insert(image.pixels.end(), 128, pattern.pixels[y / 128 * pattern.width + x]);
    }
  }
  const std::vector<Search> searches = {{image.view(), {0}, 2, 1000}};
  const auto want = find_on(Backend::Reference, cascades_, searches);
  ASSERT_GT(count(want), 100U);
  EXPECT_EQ(find_on(Backend::Cuda, cascades_, searches), want);
  EXPECT_EQ(find_on(Backend::Simd, cascades_, searches), want);
}

}  // namespace
}  // namespace faceveil::host::haar
