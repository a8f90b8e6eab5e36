#include "pipeline/seal/segment_names.hpp"

#include <gtest/gtest.h>

#include "faceveil/error.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

WallTime local_noon() { return std::get<WallTime>(parse_moment("2026-01-31T12:00:05")); }

TEST(SegmentNames, TellTheNumberOrTheLocalTime) {
  const std::pair<const char*, const char*> cases[] = {
      {"a.mp4", "a-000001.mp4"},
      {"a%d.mp4", "a1.mp4"},
      {"%Y-%m-%d-%03d.mp4", "2026-01-31-001.mp4"},
      {"%FT%H%M%S.mp4", "2026-01-31T120005_1.mp4"}};
  for (const auto& [pattern, second] : cases) {
    SegmentNames names(pattern);
    names.next(local_noon());
    EXPECT_EQ(names.next(local_noon()), second);
  }
  for (const char* pattern : {"%D.mp4", "a%", "%02d%02d.mp4", "%n.mp4"})
    EXPECT_THROW(SegmentNames{pattern}, UsageError) << pattern;
}

TEST(SegmentNames, TellUtcIfTheTimeEndsInZ) {
  const WallTime noon = std::get<WallTime>(parse_moment("2026-01-31T12:00:05+02:00"));
  EXPECT_EQ(SegmentNames("%FT%H%M%SZ.mp4").next(noon), "2026-01-31T100005Z.mp4");
}

TEST(SegmentNames, SpareTheFileOfAnEarlierRun) {
  const TempDir dir;
  write_file(dir / "12.mp4", "earlier");
  SegmentNames names(dir / "%H.mp4");
  names.skip_existing();
  EXPECT_EQ(names.next(local_noon()), dir / "12_1.mp4");
}

}  // namespace
}  // namespace faceveil::test
