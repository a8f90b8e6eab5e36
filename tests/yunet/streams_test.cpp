// YuNet's stream code and its fallback, on the stand-in for CUDA.
#include <gmock/gmock.h>

#include "tests/support/device_memory.hpp"
#include "tests/support/stand_in.hpp"
#include "tests/yunet/pictures.hpp"

namespace faceveil::test {
namespace {

class YuNetStreams : public OnStandIn {
 protected:
  static constexpr std::size_t kLittleMemory = 4'000'000;

  void expect_right(const host::yunet::Detector& detector, const std::vector<View>& views) const {
    const auto found = detector.find(views, kAnyScore);
    for (std::size_t i = 0; i < views.size(); ++i) {
      EXPECT_TRUE(are_alike(
          found[i], host::yunet::find_on_cpu(kernels::kReference, network, views[i], kAnyScore)));
    }
  }

  const Picture picture{64, 64};
  const kernels::yunet::Network network = host::yunet::synthetic_network(3);
};

TEST_F(YuNetStreams, EveryScheduleGivesTheSameFacesOnSeveralCardsAndLeavesNoPixel) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const simt::Config config = {.seed = seed, .devices = 2, .memory = kLittleMemory};
    simt::reset(config);
    {
      Engine engine(options(Backend::Cuda));
      simt::reset(config);  // forgets the streams that did not fit
      const host::yunet::Detector detector(engine, network);
      expect_right(detector, {picture.view(32, 32), picture.view(64, 32), picture.view(32, 64)});
      EXPECT_FALSE(a_stream_holds(engine, std::span(picture.planes[0]).first(24)));
    }
    EXPECT_EQ(simt::counters().unwiped_frees, 0);
  }
}

TEST_F(YuNetStreams, ViewsOfOneSizeShareTheirLaunchesAndAllocateNothing) {
  Engine engine(options(Backend::Cuda));
  const host::yunet::Detector detector(engine, network);
  const std::vector views(5, picture.view(32, 32));
  expect_right(detector, views);
  simt::reset();
  expect_right(detector, views);
  const simt::Counters counters = simt::counters();
  EXPECT_THAT(counters.launches, testing::ElementsAre(1 + network.units.size() + 3));
  EXPECT_EQ(counters.mallocs, 0);
  EXPECT_EQ(counters.pageable_copies, 0);
  EXPECT_EQ(counters.event_syncs, 1);
}

TEST_F(YuNetStreams, ACardWithWrongAnswersIsNotUsed) {
  simt::reset({.memory = kLittleMemory, .corrupt_downloads = true});
  Engine engine(options(Backend::Auto));
  engine.open_gpus();
  expect_right({engine, network}, {picture.view(32, 32)});
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("using the CPU")));
}

TEST_F(YuNetStreams, EveryCallFailsInTurn) {
  for (std::uint64_t call = 1;; ++call) {
    SCOPED_TRACE(call);
    simt::reset({.memory = kLittleMemory});
    Engine engine(options(Backend::Auto));
    engine.open_gpus();
    const host::yunet::Detector detector(engine, network);
    simt::reset(
        {.seed = call, .memory = kLittleMemory, .fail_call = call, .sticky = call % 2 == 0});
    expect_right(detector, {picture.view(32, 32)});
    ASSERT_EQ(warnings.size(), engine.backend() == Backend::Cuda ? 0 : 1);
    if (simt::counters().calls >= call) continue;
    EXPECT_GT(call, 25);
    break;
  }
}

}  // namespace
}  // namespace faceveil::test
