#include "host/runtime/engine.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>

#include "host/recording/group_batch.hpp"

namespace faceveil::host {
namespace {

TEST(Engine, ContradictionsAreUsageErrors) {
  EXPECT_THROW(Engine({.threads = -1}), UsageError);
  EXPECT_THROW(Engine({.backend = Backend::Reference, .devices = {0}}), UsageError);
  setenv("FACEVEIL_SIMD", "MMX", 1);
  EXPECT_THROW(Engine({.backend = Backend::Simd}), UsageError);
  unsetenv("FACEVEIL_SIMD");
}

TEST(Engine, ReportsWhatItUses) {
  const Engine engine({.backend = Backend::Reference, .threads = 1});
  EXPECT_EQ(name(engine.backend()), "reference");
  EXPECT_EQ(engine.threads(), 1);
  EXPECT_EQ(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism), 1);
}

TEST(Batch, IsCutAtMultiplesAndKeepsItsIndices) {
  const Pieces pieces = cut({.runs = {{.prefix = {1}, .start = 0, .groups = 3},
                                      {.prefix = {2}, .first_index = 10, .start = 3, .groups = 6}}},
                            4);
  std::vector<std::array<std::uint64_t, 4>> got;
  got.reserve(pieces.runs.size());
  for (const auto& run : pieces.runs) {
    got.push_back({run.prefix[0], run.first_index, run.start, run.groups});
  }
  EXPECT_EQ(got, (decltype(got){{1, 0, 0, 3}, {2, 10, 3, 1}, {2, 11, 4, 4}, {2, 15, 8, 1}}));
  EXPECT_THAT(pieces.source, ::testing::ElementsAre(0, 1, 1, 1));
}

TEST(BufferPool, SecretsAreWipedAndTheirMemoryReused) {
  BufferPool pool(Contents::Secret);
  const std::uint8_t* memory = nullptr;
  {
    const Buffer buffer = pool.take(1000);
    std::ranges::fill(buffer.span(), 0xff);
    memory = buffer.data();
  }
  const Buffer again = pool.take(2000);
  EXPECT_EQ(again.data(), memory);
  EXPECT_EQ(std::ranges::count(again.span(), 0), 2000);
  EXPECT_NE(pool.take(1).data(), memory);
}

}  // namespace
}  // namespace faceveil::host
