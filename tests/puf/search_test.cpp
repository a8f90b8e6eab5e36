// The numbering of candidates, and the search on every back end.
#include <gmock/gmock.h>

#include <set>

#include "tests/puf/planted.hpp"
#include "tests/support/backends.hpp"

namespace faceveil::test {
namespace {

using host::puf::by_growing_distance;
using host::puf::Range;
using host::puf::Searcher;
using host::puf::SearchResult;
using kernels::seed_search::candidates_within;
using kernels::seed_search::Flips;
using kernels::seed_search::kMaxFlips;

auto rank(const Flips& flips) {
  return std::tuple(flips.count(), flips.word[3], flips.word[2], flips.word[1], flips.word[0]);
}

// So a range that starts anywhere visits its own candidates, and no others.
TEST(Candidates, EverySetOfAFewCellsHasOneNumberAndEachStepReachesTheNext) {
  for (int cells = 1; cells <= 16; ++cells) {
    std::vector<Flips> all;
    for (std::uint64_t set = 0; set < 1U << cells; ++set) {
      if (std::popcount(set) <= kMaxFlips) all.push_back({{set}});
    }
    std::ranges::sort(all, {}, rank);
    ASSERT_EQ(candidates_within(kMaxFlips, cells), all.size());
    for (std::size_t number = 0; number < all.size(); ++number) {
      Flips flips = Flips::of(number, cells);
      ASSERT_TRUE(flips == all[number]) << cells << " cells, number " << number;
      flips.advance(cells);
      ASSERT_TRUE(number + 1 == all.size() || flips == all[number + 1]) << cells << ", " << number;
    }
  }
}

// Strictly rising, and as many as there are sets, so each set comes once.
TEST(Candidates, AllOf256CellsWithinThreeFlipsComeOnce) {
  constexpr std::uint64_t kAll = 1 + 256 + 256 * 255 / 2 + 256 * 255 * 254 / 6;
  ASSERT_EQ(candidates_within(3), kAll);
  Flips flips{};
  for (std::uint64_t number = 1; number <= kAll; ++number) {
    const Flips before = flips;
    flips.advance();
    if (rank(before) >= rank(flips) || flips != Flips::of(number)) FAIL() << number;
  }
  EXPECT_TRUE(flips == Flips{{0xf}});
}

TEST(Candidates, EachDistanceStartsAtARandomPlaceAndIsCoveredOnce) {
  std::set<std::uint64_t> starts;
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<int> visits(candidates_within(4, 12));
    int distance = 0;
    for (const Range range : by_growing_distance(4, 12)) {
      for (std::uint64_t number = range.begin; number < range.end; ++number) {
        ++visits.at(number);
        ASSERT_GE(Flips::of(number, 12).count(), distance);
        distance = Flips::of(number, 12).count();
      }
    }
    EXPECT_THAT(visits, testing::Each(1));
    starts.insert(by_growing_distance(kMaxFlips).back().end);
  }
  EXPECT_EQ(starts.size(), 20);
}

class SeedSearch : public EveryBackend {};
ON_EVERY_BACKEND(SeedSearch);

TEST_P(SeedSearch, EveryCandidateIsFoundOnItsOwnSideOfEverySplit) {
  constexpr int kCells = 5;
  constexpr std::uint64_t kAll = 1 << kCells;
  const Searcher searcher(engine());
  for (std::uint64_t number = 0; number < kAll; ++number) {
    const kernels::seed_search::SeedSearch search = planted(number, kCells);
    for (std::uint64_t cut = 0; cut <= kAll; ++cut) {
      const auto below = search_range(searcher, search, {0, cut}).found;
      const auto above = search_range(searcher, search, {cut, kAll}).found;
      ASSERT_EQ(number < cut ? below : above, number) << "cut at " << cut;
      ASSERT_EQ(number < cut ? above : below, std::nullopt) << "cut at " << cut;
    }
  }
}

TEST_P(SeedSearch, FindsTheFirstAndTheLastOfEveryDistance) {
  const Searcher searcher(engine());
  for (int flips = 1; flips <= kMaxFlips; ++flips) {
    const std::uint64_t end = candidates_within(flips);
    const Range range = {end - 21, flips == kMaxFlips ? end : end + 11};
    for (const std::uint64_t number : {end - 1, std::min(end, range.end - 1), range.end - 1}) {
      EXPECT_EQ(search_range(searcher, planted(number), range).found, number);
    }
  }
}

TEST_P(SeedSearch, LosesNoCandidateBetweenChunksOrBlocks) {
  const Searcher searcher(engine());
  constexpr Range kRange = {5, 8200};
  for (const std::uint64_t offset : {1023, 1024, 8191, 8192}) {
    const std::uint64_t number = kRange.begin + offset;
    EXPECT_EQ(search_range(searcher, planted(number), kRange).found, number);
  }
  const SearchResult missed = search_range(searcher, planted(kRange.end), kRange);
  EXPECT_EQ(missed.found, std::nullopt);
  EXPECT_EQ(missed.tried, kRange.size());
}

TEST_P(SeedSearch, FindsTheSeedOfARealKeyOfEachScheme) {
  const Searcher searcher(engine());
  for (const DeviceScheme scheme : kDeviceSchemes) {
    const host::puf::Handshake handshake(host::puf::ByteString(200, 0xff), {.scheme = scheme}, {});
    const auto enrolled = host::hash<host::puf::CellBits>({});
    const auto key = handshake.key_pair(host::puf::flipped(enrolled, Flips::of(200))).public_key;
    EXPECT_EQ(searcher.run(handshake.search(enrolled, key), by_growing_distance(1)).found, 200);
    EXPECT_TRUE(handshake.confirm(enrolled, 200, key));
    EXPECT_FALSE(handshake.confirm(enrolled, 201, key));
  }
}

// Either search would take centuries if it went on.
TEST_P(SeedSearch, AHitOrTheDeadlineStopsAll) {
  const Searcher searcher(engine());
  const std::vector<Range> all = {
      {0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, candidates_within(kMaxFlips)}};
  std::vector<std::uint64_t> told;
  const SearchResult hit = searcher.run(
      planted(0), all, {.progress = [&](std::uint64_t done) { told.push_back(done); }});
  EXPECT_EQ(hit.found, 0);
  EXPECT_TRUE(std::ranges::is_sorted(told));
  EXPECT_EQ(told.back(), hit.tried);

  const SearchResult late = searcher.run(planted(0), all, {std::chrono::steady_clock::now()});
  EXPECT_EQ(late.found, std::nullopt);
  EXPECT_EQ(late.tried, 0);
}

}  // namespace
}  // namespace faceveil::test
