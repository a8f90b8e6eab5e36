// The stream code of the seed search and its fallback, on the stand-in for CUDA.
#include <gmock/gmock.h>

#include "faceveil/error.hpp"
#include "tests/puf/planted.hpp"
#include "tests/support/stand_in.hpp"

namespace faceveil::test {
namespace {

using host::puf::Range;
using host::puf::Searcher;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::size_t kLittleMemory = 2'700'000;

class SearchStreams : public OnStandIn {
 protected:
  static std::vector<Range> in_tens(std::uint64_t end) {
    std::vector<Range> ranges;
    for (std::uint64_t begin = 0; begin < end; begin += 10) ranges.push_back({begin, begin + 10});
    return ranges;
  }
};

TEST_F(SearchStreams, ChunksGoToEveryGpuAndNoSecretStaysBehind) {
  const simt::Config two = {.devices = 2, .memory = kLittleMemory};
  simt::reset(two);
  {
    Engine engine(options(Backend::Cuda));
    const Searcher searcher(engine);
    simt::reset(two);
    EXPECT_EQ(searcher.run(planted(195), in_tens(200)).found, 195);
    const simt::Counters counters = simt::counters();
    EXPECT_THAT(counters.launches, ElementsAre(10, 10));
    EXPECT_GE(counters.peak_busy_streams, 4);
    EXPECT_EQ(counters.mallocs + counters.pageable_copies + counters.stream_syncs, 0);
  }
  EXPECT_EQ(simt::counters().unwiped_frees, 0);
}

TEST_F(SearchStreams, ARangeThatTakesTwoLaunchesIsCoveredOnce) {
  Engine engine(options(Backend::Cuda));
  const auto result = search_range(Searcher(engine), planted(65536), {0, 65540});
  EXPECT_EQ(result.found, 65536);
  EXPECT_EQ(result.tried, 65540);
}

TEST_F(SearchStreams, WhicheverCallFailsTheCpuGoesOnFromThere) {
  int fallbacks = 0;
  for (std::uint64_t call = 1, calls = 1; call <= calls; call += 2) {
    SCOPED_TRACE(call);
    simt::reset({.memory = kLittleMemory});
    Engine engine(options(Backend::Auto));
    engine.open_gpus();
    const Searcher searcher(engine);
    const bool sticky = call % 4 == 1;
    simt::reset({.seed = call, .memory = kLittleMemory, .fail_call = call, .sticky = sticky});
    const auto result = searcher.run(planted(45), in_tens(50));
    calls = std::max(call + 2 * (simt::counters().failed_calls > 0), calls);
    EXPECT_EQ(result.found, 45);
    EXPECT_EQ(result.tried, 50);
    fallbacks += engine.backend() == Backend::Simd;
    EXPECT_EQ(warnings.size(), engine.backend() == Backend::Simd);
  }
  EXPECT_GT(fallbacks, 15);
}

TEST_F(SearchStreams, AWrongAnswerFailsTheSelfTestOrIsCaughtLater) {
  for (const bool at_start : {true, false}) {
    simt::reset({.memory = kLittleMemory});
    Engine engine(options(Backend::Auto));
    engine.open_gpus();
    simt::reset({.memory = kLittleMemory, .corrupt_downloads = at_start});
    const Searcher searcher(engine);
    simt::reset({.memory = kLittleMemory, .corrupt_downloads = true});
    EXPECT_EQ(searcher.run(planted(45), in_tens(50)).found, 45);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr(at_start ? "self-test" : "a seed that is none")));
  }
}

TEST_F(SearchStreams, CudaByNameFailsRatherThanUseTheCpu) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  const Searcher searcher(engine);
  simt::reset({.memory = kLittleMemory, .fail_call = 12, .sticky = true});
  EXPECT_THAT([&] { searcher.run(planted(45), in_tens(50)); },
              testing::ThrowsMessage<Error>(HasSubstr("the GPU failed")));
}

}  // namespace
}  // namespace faceveil::test
