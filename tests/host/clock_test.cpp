#include "faceveil/clock.hpp"

#include <gtest/gtest.h>

#include "faceveil/error.hpp"

namespace faceveil::test {
namespace {

TEST(Moments, CountFromTheStart) {
  for (const char* text : {"90.5", "1:30.5", "0:01:30,5", " 01:30.50 "})
    EXPECT_EQ(parse_moment(text), Moment(90.5)) << text;
  EXPECT_EQ(parse_moment("25:00:01"), Moment(90001.0));
}

TEST(Moments, FollowTheirZoneOrTheLocalOne) {
  ASSERT_EQ(setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1), 0);
  tzset();
  for (const char* text :
       {"2026-07-01T10:00:00Z", "2026-07-01t10:00z", "2026-07-01 12:00", "2026-07-01T120000",
        "2026-07-01T06:30:00-03:30", "2026-07-01T11:00+0100", "2026-07-01T11:00:00 +01"}) {
    EXPECT_EQ(precise_utc_text(std::get<WallTime>(parse_moment(text))), "2026-07-01T10:00:00.000Z")
        << text;
  }
  EXPECT_EQ(precise_utc_text(std::get<WallTime>(parse_moment("2026-01-01T00:00:01.25"))),
            "2025-12-31T23:00:01.250Z");
  unsetenv("TZ");
  tzset();
}

TEST(Moments, RefuseWhatIsNone) {
  for (const char* text :
       {"", "-1", "1:60", "1:60:00", "noon", "2026-02-30", "2026-01-01T24:00", "1/2/2026", "1e3"})
    EXPECT_THROW(parse_moment(text), UsageError) << text;
}

}  // namespace
}  // namespace faceveil::test
