// Which faces of a track count as the person's.
#include "pipeline/person/track_matcher.hpp"

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace faceveil::test {
namespace {

// A digit is a face's similarity to the person, in tenths, and | a change of face. The threshold
// of 0.55 makes 5 doubtful, 6 a match and 8 certain. Gives + for each face that is restored.
std::string verdicts(std::string_view track, std::size_t first_weight = 1) {
  TrackMatcher matcher(0.55);
  std::vector<float> look = {1, 0};
  std::string shown(track);
  for (std::size_t at = 0; at < track.size(); ++at) {
    if (track[at] == '|') {
      std::swap(look[0], look[1]);
      continue;
    }
    matcher.add({{.frame = at}, (track[at] - '0') / 10.0, at == 0 ? first_weight : 1}, look);
    shown[at] = '.';
  }
  for (const TrackMatcher::Stretch& stretch : std::move(matcher).finish()) {
    for (const TrackMatcher::Compared& face : stretch.faces) shown[face.face.frame] = '+';
  }
  return shown;
}

TEST(TrackMatcher, ADoubtfulFaceIsRestoredOnlyBetweenMatches) {
  EXPECT_EQ(verdicts("5665646665"), ".++++.+++.");
  EXPECT_EQ(verdicts("5555"), "....");
  EXPECT_EQ(verdicts(""), "");
}

TEST(TrackMatcher, ALookAlikeWhoMatchesNowAndThenStaysConcealed) {
  EXPECT_EQ(verdicts("56575657"), "........");
  EXPECT_EQ(verdicts("4666"), ".+++");
  EXPECT_EQ(verdicts("4666", 8), "....");
}

TEST(TrackMatcher, AFewCertainFacesAreEnough) {
  EXPECT_EQ(verdicts("44448884444"), "....+++....");
  EXPECT_EQ(verdicts("4444884444"), "..........");
}

TEST(TrackMatcher, WhoeverTakesOverATrackGainsNothingFromThoseAround) {
  EXPECT_EQ(verdicts("9999|565|9999"), "++++|...|++++");
}

}  // namespace
}  // namespace faceveil::test
