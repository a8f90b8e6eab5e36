#include "faceveil/corrections.hpp"

#include <gmock/gmock.h>

#include "faceveil/error.hpp"

namespace faceveil {
namespace {

using Change = Correction::Kind;

// Track 1 is in frames 0 to 3, and track 5 in frame 2.
TrackList two_tracks() {
  return {10,
          {{1, {{0, 0, 0, 8, 8}, {1, 1, 0, 8, 8}, {2, 2, 0, 8, 8}, {3, 3, 0, 8, 8}}},
           {5, {{2, 50, 0, 8, 8}}}}};
}

// The tracks that are concealed in each frame.
std::string concealed_tracks(const TrackList& tracks) {
  std::string text;
  for (std::uint64_t frame = 0; frame < 5; ++frame) {
    for (const Region& box : tracks.at(frame)) text += std::to_string(box.track);
    text += '|';
  }
  return text;
}

TEST(Corrections, UncoverOnlyWhatIsRemovedOrRevealed) {
  const TrackList original = two_tracks();
  TrackList tracks = original;
  const std::pair<Correction, const char*> steps[] = {
      {{Change::Split, 1, 6, 2}, "1|1|56|6||"},
      {{Change::Reveal, 6}, "1|1|5|||"},
      {{Change::Split, 6, 7, 3}, "1|1|5|||"},
      {{Change::Conceal, 7}, "1|1|5|7||"},
      {{Change::Stretch, 7, 0, 0, {{3, 9, 9, 1, 1}, {4, 0, 0, 8, 8}}}, "1|1|5|77|7|"},
      {{Change::Merge, 5, 1}, "1|1|1|77|7|"},
      {{Change::Remove, 1}, "|||77|7|"}};
  for (const auto& [correction, expected] : steps) {
    tracks.apply(correction);
    EXPECT_EQ(concealed_tracks(tracks), expected);
  }
  EXPECT_EQ(tracks.free_number(), 8U);
  EXPECT_EQ(concealed_tracks(original), "1|1|15|1||");
}

TEST(Corrections, TellUnnumberedBoxesApart) {
  const std::vector<Region> two_zones = {
      {0, 0, 0, 8, 8}, {0, 2, 0, 8, 8}, {1, 2, 0, 8, 8}, {1, 0, 0, 8, 8}, {3, 0, 0, 8, 8}};
  TrackList tracks(10, {{0, two_zones}, {4, {{2, 50, 0, 8, 8}}}});
  EXPECT_EQ(concealed_tracks(tracks), "56|56|4|7||");
  tracks.apply({Change::Remove, 5});
  EXPECT_THAT(tracks.at(1), testing::ElementsAre(Region{1, 2, 0, 8, 8, 6}));
}

TEST(Corrections, ThatDoNotFitChangeNothing) {
  TrackList tracks = two_tracks();
  EXPECT_THROW(tracks.apply({Change::Merge, 5, 1}), UsageError);
  tracks.apply({Change::Reveal, 5});
  const Correction wrong[] = {{Change::Split, 1, 6, 0},
                              {Change::Split, 1, 6, 4},
                              {Change::Split, 1, 5, 2},
                              {Change::Merge, 1, 1},
                              {Change::Merge, 1, 5},  // which would uncover it unasked
                              {Change::Remove, 2},
                              {Change::Follow, 6},
                              {Change::Follow, 5, 0, 0, {{0, 0, 0, 8, 8}}},
                              {Change::Follow, 6, 0, 0, {{10, 0, 0, 8, 8}}},
                              {Change::Follow, 6, 0, 0, {{0, 0, 0, 0, 8}}}};
  for (const Correction& correction : wrong) {
    EXPECT_THROW(tracks.apply(correction), UsageError);
    EXPECT_EQ(concealed_tracks(tracks), "1|1|1|1||");
  }
}

}  // namespace
}  // namespace faceveil
