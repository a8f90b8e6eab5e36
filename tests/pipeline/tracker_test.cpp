// The tracker, on drawn pictures and a detector that follows a script.

#include "pipeline/track/tracker.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <opencv2/imgproc.hpp>
#include <set>

namespace faceveil {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

using Frames = std::function<bool(int)>;

Frames between(int first, int last) {
  return [=](int frame) { return frame >= first && frame <= last; };
}

struct Actor {
  std::function<Box(int)> box = [](int) { return Box(100, 80, 40, 40); };
  Frames present = between(0, 9999);
  Frames detectable = between(0, 9999);
  float confidence = 1;
  std::function<int(int)> looks = [](int) { return 0; };  // another number is another pattern
  float facing = 0;
};

struct Film {
  int frames = 60;
  double rate = 30;
  std::vector<Actor> actors = {Actor()};
  std::function<int(int)> backdrop = [](int) { return 90; };
  std::function<cv::Size(int)> size = [](int) { return cv::Size(320, 200); };
  std::vector<Zone> keep;
  bool hands = false;                                        // the detector mistakes them for faces
  std::function<int(int)> scenery = nullptr;                 // which pattern the backdrop has
  std::function<double(int)> light = [](int) { return 1; };  // a factor on everything
  double margin = kDefaultMargin;
  std::function<double(int)> other_shot = nullptr;  // its share in a dissolve
};

// Of its four parts, only one finds anything.
class ScriptedSearch : public FaceSearch {
 public:
  ScriptedSearch(const Film& film, int& parts_run) : film_(film), parts_run_(parts_run) {}

  bool mistakes_hands() const override { return film_.hands; }
  Pace pace() const override { return {.parts = 4, .seconds = 0.4}; }

  std::vector<Detection> detect_full(const Scene& scene, std::span<const int> parts) override {
    parts_run_ += static_cast<int>(parts.size());
    return faces(scene, [&](const Box&) { return std::ranges::count(parts, 2) > 0; });
  }

  std::vector<Detection> detect_roi(const Scene& scene, std::span<const Hint> hints) override {
    return faces(scene, [&](const Box& box) {
      return std::ranges::any_of(hints,
                                 [&](const Hint& hint) { return overlap(hint.box, box) > 0.2; });
    });
  }

 private:
  std::vector<Detection> faces(const Scene& scene, const std::function<bool(const Box&)>& reached) {
    const int frame = static_cast<int>(scene.index());
    std::vector<Detection> found;
    for (const Actor& actor : film_.actors) {
      if (actor.present(frame) && actor.detectable(frame) && reached(actor.box(frame))) {
        found.push_back({actor.box(frame), actor.confidence, {}, actor.facing});
      }
    }
    return found;
  }

  const Film& film_;
  int& parts_run_;
};

av::Picture draw(const Film& film, int frame) {
  av::Picture picture =
      av::make_picture(AV_PIX_FMT_YUV420P, film.size(frame).width, film.size(frame).height);
  for (int plane = 0; plane < 3; ++plane) plane_view(*picture, plane).setTo(film.backdrop(frame));
  cv::Mat luma = plane_view(*picture, 0);
  if (film.scenery) {
    cv::Mat cells(10, 16, CV_8U);
    cv::RNG(film.scenery(frame) + 1).fill(cells, cv::RNG::UNIFORM, 20, 160);
    cv::resize(cells, luma, luma.size(), 0, 0, cv::INTER_NEAREST);
  }
  for (std::uint64_t cast = 1; const Actor& actor : film.actors) {
    cv::RNG pattern(0x9e3779b97f4a7c15 * (cast++ + 10 * actor.looks(frame)));
    const Box box = actor.box(frame);
    const cv::Size2f cell = box.size() / 5.0F;
    for (int index = 0; index < 25; ++index) {
      const cv::Point place(index % 5, index / 5);
      const cv::Rect part =
          Box(box.tl() + cv::Point2f(place.x * cell.width, place.y * cell.height), cell);
      const int shade = pattern.uniform(0, 256);
      if (actor.present(frame)) luma(part & cv::Rect({}, luma.size())).setTo(shade);
    }
  }
  luma *= film.light(frame);
  if (film.other_shot) {
    const Film other = {.actors = {{.looks = [](int) { return 7; }}},
                        .scenery = [](int) { return 7; }};
    const double share = film.other_shot(frame);
    cv::addWeighted(luma, 1 - share, plane_view(*draw(other, frame), 0).clone(), share, 0, luma);
  }
  return picture;
}

struct Result {
  std::vector<std::vector<Face>> faces;  // by frame
  std::vector<LostTrack> lost;
  std::size_t most_held = 0;
  int parts_run = 0;

  // The track that hides an actor's face, or 0.
  std::uint32_t track_over(const Actor& actor, int frame) const {
    for (const Face& face : faces[frame]) {
      const Box rect(face.rect.x, face.rect.y, face.rect.width, face.rect.height);
      if (share_inside(actor.box(frame), rect) > 0.99) return face.track;
    }
    return 0;
  }

  bool hides(const Box& box, int frame) const {
    return std::ranges::any_of(faces[frame], [&](const Face& face) {
      return share_inside(box, Box(face.rect.x, face.rect.y, face.rect.width, face.rect.height)) >
             0.9;
    });
  }

  // Over all frames in which the actor is present.
  std::set<std::uint32_t> tracks_over(const Actor& actor) const {
    std::set<std::uint32_t> tracks;
    for (int frame = 0; std::cmp_less(frame, faces.size()); ++frame) {
      if (actor.present(frame)) tracks.insert(track_over(actor, frame));
    }
    return tracks;
  }
};

Result track(const Film& film) {
  Result result;
  Tracker tracker(std::make_unique<ScriptedSearch>(film, result.parts_run), {.tick = 1 / film.rate},
                  {.keep = film.keep, .margin = film.margin});
  for (int index = 0; index < film.frames; ++index) {
    tracker.add({.picture = draw(film, index),
                 .index = static_cast<std::uint64_t>(index),
                 .time = index,
                 .duration = 1,
                 .last = index + 1 == film.frames},
                [&](Frame frame) {
                  EXPECT_EQ(frame.index, result.faces.size());
                  result.faces.push_back(std::move(frame.faces));
                });
    result.most_held = std::max(result.most_held, index + 1 - result.faces.size());
  }
  EXPECT_THAT(result.faces, SizeIs(film.frames));
  result.lost = tracker.lost_tracks();
  return result;
}

Box walking(int frame) { return {20.0F + 4 * frame, 80, 40, 40}; }

TEST(Tracker, FollowsAFaceThatTurnsBackWhileTheDetectorIsBlind) {
  const Film film = {
      .frames = 90,
      .actors = {{.box = [](int frame) { return walking(50 - std::abs(frame - 50)); },
                  .detectable = [](int frame) { return frame < 45 || frame > 75; }}}};
  const Result result = track(film);
  EXPECT_THAT(result.tracks_over(film.actors[0]), ElementsAre(1));
  EXPECT_THAT(result.faces, testing::Each(SizeIs(1)));
  EXPECT_THAT(result.lost, IsEmpty());
}

TEST(Tracker, CoversTheFramesBeforeTheFirstSightingAndAfterTheLastAtAnyRate) {
  for (const int rate : {1, 5, 30, 120}) {
    const int half_second = std::max(rate / 2, 1), first = 2 * half_second + 3;
    const int last = first + half_second;
    const Film film = {
        .frames = last + 3 * half_second + 3,
        .rate = static_cast<double>(rate),
        .actors = {
            {.box = [&](int frame) { return Box(20 + 10.0F * frame / half_second, 80, 40, 40); },
             .detectable = between(first, last)}}};
    const Result result = track(film);
    for (int frame = first - half_second * 9 / 10; frame <= last + half_second * 9 / 10; ++frame) {
      EXPECT_NE(result.track_over(film.actors[0], frame), 0U) << rate << " fps, frame " << frame;
    }
    EXPECT_THAT(result.faces.front(), IsEmpty()) << rate;
    EXPECT_THAT(result.faces.back(), IsEmpty()) << rate;
  }
}

bool are_disjoint(const std::set<std::uint32_t>& one, const std::set<std::uint32_t>& other) {
  return std::ranges::none_of(
      one, [&](std::uint32_t number) { return number != 0 && other.contains(number); });
}

TEST(Tracker, GivesNoNumberToBothOfTwoFacesThatPassEachOther) {
  for (const float apart : {45.0F, 30.0F, 10.0F, 0.0F}) {
    const Actor front = {
        .box = [=](int frame) { return walking(60 - frame) + cv::Point2f(0, apart); }};
    const Actor back = {.box = walking, .present = [&](int frame) {
                          return share_inside(walking(frame), front.box(frame)) < 0.5F;
                        }};
    Actor drawn = back;
    std::swap(drawn.present, drawn.detectable);
    const Result result = track({.actors = {drawn, front}});
    for (int frame = 0; frame < 60; ++frame) {
      EXPECT_TRUE(result.hides(walking(frame), frame)) << apart << ", frame " << frame;
    }
    // Where they overlap, either mask may hold both.
    const auto numbers = [&](Actor actor) {
      actor.present = [](int frame) { return std::abs(frame - 30) > 6; };
      return result.tracks_over(actor);
    };
    EXPECT_TRUE(are_disjoint(numbers(back), numbers(front))) << apart;
    if (apart > 40) {
      EXPECT_THAT(numbers(back), SizeIs(1));
    }
  }
}

TEST(Tracker, StartsANewTrackWhenAnotherFaceTakesThePlace) {
  const Film film = {.actors = {{.looks = [](int frame) { return frame / 30; }}}};
  const Result result = track(film);
  EXPECT_EQ(result.track_over(film.actors[0], 29), 1U);
  EXPECT_EQ(result.track_over(film.actors[0], 30), 2U);
}

TEST(Tracker, SeesACutInDarkFootageButTakesNoFlashForOne) {
  const Film dark = {.scenery = [](int frame) { return frame / 30; },
                     .light = [](int) { return 0.15; }};
  EXPECT_THAT(track(dark).tracks_over(dark.actors[0]), ElementsAre(1, 2));
  for (const double flash : {1.6, 12.0}) {
    const Frames in_flash = between(30, 31);
    const Film film = {.actors = {{.detectable = std::not_fn(in_flash)}},
                       .scenery = [](int) { return 0; },
                       .light = [&](int frame) { return in_flash(frame) ? flash : 1; }};
    EXPECT_THAT(track(film).tracks_over(film.actors[0]), ElementsAre(1)) << flash;
  }
}

TEST(Tracker, LetsNoNumberIntoABrightShotThatBeginsLikeAFlash) {
  const Film film = {.actors = {{.looks = [](int frame) { return frame / 30; }}},
                     .backdrop = [](int frame) { return frame < 30 ? 90 : 235; }};
  const Result result = track(film);
  for (int frame = 0; frame < 60; ++frame) {
    EXPECT_NE(result.track_over(film.actors[0], frame), 0U) << frame;
    EXPECT_EQ(result.track_over(film.actors[0], frame) == 1, frame < 30) << frame;
  }
}

TEST(Tracker, LetsNoNumberThroughADissolveAFlashOrASlideShow) {
  const auto first_and_last = [](const Film& film) {
    const Result result = track(film);
    EXPECT_THAT(result.faces, testing::Each(testing::Not(IsEmpty())));
    return std::set{result.track_over(film.actors[0], 0),
                    result.track_over(film.actors[0], film.frames - 1)};
  };
  const auto scenery = [](int) { return 0; };
  for (const int length : {5, 30}) {
    Film film = {.scenery = scenery};
    film.other_shot = [=](int frame) { return std::clamp((frame - 15.0) / length, 0.0, 1.0); };
    EXPECT_THAT(first_and_last(film), SizeIs(2)) << length;
  }
  EXPECT_THAT(first_and_last({.actors = {{.looks = [](int frame) { return frame / 30; }}},
                              .scenery = scenery,
                              .light = [](int frame) { return between(29, 30)(frame) ? 12 : 1; }}),
              SizeIs(2));
  EXPECT_THAT(first_and_last({.frames = 2, .rate = 1, .actors = {{.looks = std::identity()}}}),
              SizeIs(2));
}

TEST(Tracker, KeepsAClearSmallFaceBeforeALargeOneApart) {
  const Result result = track({.actors = {{.box = [](int) { return Box(95, 78, 26, 22); }}, {}}});
  EXPECT_THAT(result.faces, testing::Each(SizeIs(2)));
}

TEST(Tracker, LeavesNoFaceToANeighboursMarginThatIsNotThere) {
  const Actor small = {.box = [](int) { return Box(182, 80, 16, 16); },
                       .detectable = between(0, 29)};
  const Result result = track({.frames = 40,
                               .actors = {{.box = [](int) { return Box(100, 60, 80, 80); }}, small},
                               .margin = 0});
  EXPECT_TRUE(result.hides(small.box(0), 39));
}

TEST(Tracker, TellsAHandThatChangesFromADoubtfulFaceThatDoesNot) {
  Film film = {.actors = {{.box = walking, .present = between(5, 50), .confidence = 0.35F}},
               .hands = true};
  EXPECT_THAT(track(film).tracks_over(film.actors[0]), ElementsAre(1));
  film.actors[0].looks = [](int frame) { return frame; };
  EXPECT_THAT(track(film).faces, testing::Each(IsEmpty()));
}

TEST(Tracker, GivesAFaceThatIsAlsoFoundInPartOneTrack) {
  const Result result =
      track({.actors = {{.box = [](int) { return Box(95, 78, 26, 22); }, .confidence = 0.7F}, {}}});
  EXPECT_THAT(std::span(result.faces).subspan(2), testing::Each(SizeIs(1)));
  EXPECT_TRUE(result.hides(Actor().box(0), 59));
}

TEST(Tracker, HidesTheHeadBehindAProfileThatTurnsAwayAndLetsNoMaskSwell) {
  const Actor profile = {
      .box = [](int) { return Box(100, 80, 24, 40); }, .detectable = between(0, 29), .facing = -1};
  const Result result = track({.actors = {profile}});
  EXPECT_FALSE(result.hides({100, 80, 48, 40}, 20));
  EXPECT_TRUE(result.hides({100, 80, 48, 40}, 40));
  EXPECT_LE(result.faces[55].at(0).rect.height, 40 * 1.8 + 2);
}

TEST(Tracker, DropsWhatNothingConfirms) {
  EXPECT_THAT(track({.actors = {{.detectable = between(0, 0), .confidence = 0.6F}}}).faces,
              testing::Each(IsEmpty()));
  EXPECT_THAT(track({.actors = {{.confidence = 0.15F}}}).faces, testing::Each(IsEmpty()));
}

TEST(Tracker, TellsAFaintFaceBesideAClearOneFromAnEchoAroundIt) {
  const auto with = [](Box box) {
    return track({.frames = 10,
                  .actors = {{.box = [=](int) { return box; }, .confidence = 0.35F}, {}}})
        .faces;
  };
  EXPECT_THAT(with({60, 40, 120, 120}), testing::Each(SizeIs(1)));
  EXPECT_THAT(with({125, 80, 40, 40}), testing::Each(SizeIs(2)));
}

TEST(Tracker, ConcealsADoubtfulFaceThatStaysOrThatHasNoTimeToProveItself) {
  for (const int frames : {1, 2, 3, 60}) {
    const Film film = {.frames = frames, .actors = {{.confidence = 0.4F}}};
    EXPECT_THAT(track(film).tracks_over(film.actors[0]), ElementsAre(1)) << frames;
  }
}

TEST(Tracker, FindsAFaceThatIsThereForOneFrame) {
  for (const int frame : {0, 1, 16, 17, 18, 19, 28, 29}) {
    const Film film = {.frames = 30, .actors = {{.present = between(frame, frame)}}};
    EXPECT_THAT(track(film).tracks_over(film.actors[0]), ElementsAre(1)) << frame;
  }
}

TEST(Tracker, SearchesAVeryShortShotAndLeavesItsNeighboursAlone) {
  const Film film = {.actors = {{.present = between(31, 32), .confidence = 0.4F}},
                     .backdrop = [](int frame) { return between(31, 32)(frame) ? 200 : 90; }};
  const Result result = track(film);
  EXPECT_THAT(result.tracks_over(film.actors[0]), ElementsAre(1));
  EXPECT_THAT(result.faces[30], IsEmpty());
  EXPECT_THAT(result.faces[33], IsEmpty());
  EXPECT_THAT(result.lost, IsEmpty());
}

TEST(Tracker, ConcealsWhatLooksTheSameAfterACutUnderANewNumber) {
  const Film film = {.frames = 40,
                     .actors = {{.detectable = between(0, 29)}},
                     .backdrop = [](int frame) { return frame < 30 ? 90 : 200; }};
  EXPECT_THAT(track(film).tracks_over(film.actors[0]), ElementsAre(1, 2));
}

TEST(Tracker, FollowsAFaceThroughAChangeOfSize) {
  const Film film = {
      .frames = 40,
      .actors = {{.box =
                      [](int frame) {
                        return frame < 30 ? Box(200, 100, 60, 60) : Box(100, 50, 30, 30);
                      },
                  .detectable = between(0, 29)}},
      .size = [](int frame) { return frame < 30 ? cv::Size(320, 200) : cv::Size(160, 100); }};
  EXPECT_THAT(track(film).tracks_over(film.actors[0]), ElementsAre(1, 2));
}

TEST(Tracker, ReportsATrackLostInMidPictureButNotOneThatLeaves) {
  const Result result =
      track({.actors = {{.present = between(0, 20)},
                        {.box = [](int frame) { return Box(220.0F + 4 * frame, 140, 40, 40); },
                         .detectable = between(0, 15)}}});
  ASSERT_THAT(result.lost, SizeIs(1));
  const LostTrack& lost = result.lost[0];
  EXPECT_EQ(lost.track, 1U);
  EXPECT_NEAR(lost.seconds, 20.0 / 30 + 0.5, 0.05);
  EXPECT_EQ(lost.rect, (Rect{100, 80, 40, 40}));
  EXPECT_THAT(result.faces[lost.frame - 1], SizeIs(1));
  EXPECT_THAT(result.faces[lost.frame], IsEmpty());
}

TEST(Tracker, ReportsAStillFaceThatIsLostNearAnEdge) {
  const Actor actor = {.box = [](int) { return Box(100, 4, 40, 40); }, .present = between(0, 20)};
  EXPECT_THAT(track({.actors = {actor}}).lost, SizeIs(1));
}

TEST(Tracker, FindsAFaceInTheVeryFrameInWhichItLeaps) {
  // Each leap is out of the follower's reach, and so frequent that it counts as ordinary motion.
  const Film film = {
      .actors = {{.box = [](int frame) { return Box(20.0F + frame % 3 * 90, 80, 40, 40); }}}};
  EXPECT_THAT(track(film).tracks_over(film.actors[0]), testing::Not(testing::Contains(0)));
}

TEST(Tracker, LeavesAFaceVisibleOnlyWhileItIsInAZoneToKeep) {
  const Film film = {.actors = {{.box = walking}}, .keep = {{0, 0, 140, 200}}};
  const Result result = track(film);
  EXPECT_THAT(result.faces[20], IsEmpty());
  EXPECT_EQ(result.track_over(film.actors[0], 22), 1U);
}

TEST(Tracker, SpreadsTheSearchAndBoundsWhatItHolds) {
  const Result usual = track({.frames = 120});
  EXPECT_NEAR(usual.parts_run, 4 * 12, 1);  // ten rounds, and the first and last frames whole
  EXPECT_NEAR(usual.most_held, 30, 1);
  EXPECT_EQ(track({.frames = 150, .rate = 1000}).most_held, Tracker::kMaxHeldFrames);
  const Result large = track({.frames = 12, .size = [](int) { return cv::Size(3840, 2160); }});
  EXPECT_EQ(large.most_held, 10U);  // a whole trial, though the bytes allow only 6
}

}  // namespace
}  // namespace faceveil
