#include "pipeline/io/retimer.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace faceveil::av {
namespace {

using testing::ElementsAre;

// Milliseconds, at 25 frames a second.
std::vector<std::int64_t> retimed(std::vector<std::int64_t> times) {
  Retimer retimer({1, 1000});
  for (std::int64_t& time : times) time = retimer.next(time, 40);
  return times;
}

TEST(Retimer, KeepsIncreasingTimes) {
  EXPECT_THAT(retimed({500, 540, 541, 60'000}), ElementsAre(500, 540, 541, 60'000));
}

TEST(Retimer, SeparatesRepeatsWithoutDrifting) {
  EXPECT_THAT(retimed({0, 40, 40, 40, 160}), ElementsAre(0, 40, 60, 61, 160));
}

TEST(Retimer, FillsInMissingTimes) {
  EXPECT_THAT(retimed({AV_NOPTS_VALUE, AV_NOPTS_VALUE, 100, AV_NOPTS_VALUE}),
              ElementsAre(0, 40, 100, 140));
}

TEST(Retimer, CarriesOnWhenTheClockIsSet) {
  EXPECT_THAT(retimed({9000, 9040, 0, 40, 86'400'000, 86'400'040}),
              ElementsAre(9000, 9040, 9080, 9120, 9160, 9200));
}

}  // namespace
}  // namespace faceveil::av
