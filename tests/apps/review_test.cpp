// What a review reads and writes. tests/python/review/ has its page.
#include "faceveil/review.hpp"

#include <fmt/format.h>

#include "faceveil/error.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Reviewing : public Workspace {
 protected:
  static constexpr int kFrames = 50;

  // Track 1 is at the top left of each frame, and track 2 beside it.
  void make_recording(const std::string& input, int frames = kFrames,
                      const std::string& output = "veiled.mp4") const {
    std::string boxes = "frame,x,y,w,h,track\n";
    for (int frame = 0; frame < frames; ++frame)
      boxes += fmt::format("{0},4,4,20,20,1\n{0},32,4,20,20,2\n", frame);
    write_file(path("boxes.csv"), boxes);
    ASSERT_THAT(encrypt_boxes(input + " -o " + output), Succeeds());
  }

  std::unique_ptr<Review> open(const std::string& name) {
    return std::make_unique<Review>(
        engine_, std::vector{SecretKey::load(path("m.key")), SecretKey::load(path("k.key"))},
        path(name));
  }

  RewriteOptions for_key(const std::string& name) const {
    return {.recipients = {PublicKey::load(path(name))}, .encoding = {.lossless = true}};
  }

  // Removes track 2, and conceals a place below in the frames before that one.
  static TrackList corrected(const Review& review, std::uint64_t frames) {
    TrackList tracks = review.outline().tracks;
    tracks.apply({Correction::Kind::Remove, 2});
    for (std::uint64_t frame = 0; frame < frames; ++frame)
      tracks.apply({Correction::Kind::Follow, 3, 0, 0, {{frame, -4, 40, 24, 20}}});
    return tracks;
  }

  bool is_black(const std::string& file, std::string_view rect) const {
    return std::ranges::all_of(luma(file, rect), [](unsigned char sample) { return sample <= 16; });
  }

  Engine engine_{{.backend = Backend::Simd}};
};

TEST_F(Reviewing, ShowsTheSameFrameWhateverCameBefore) {
  make_clip(kFrames, "-pix_fmt yuv420p -vf setpts=N*N/200/TB+N/10/TB -vsync passthrough in.mp4");
  make_recording("in.mp4");
  const auto in_order = open("veiled.mp4");
  std::vector<std::vector<std::uint8_t>> pictures(kFrames);
  for (int frame = 0; frame < kFrames; ++frame)
    pictures[frame] = in_order->picture(frame, {}, Mask::Solid, 96).jpeg;
  EXPECT_EQ(std::set(pictures.begin(), pictures.end()).size(), pictures.size());
  for (const int frame : {49, 19, 20, 39, 1})
    EXPECT_EQ(open("veiled.mp4")->picture(frame, {}, Mask::Solid, 96).jpeg, pictures[frame])
        << frame;
  EXPECT_NE(in_order->picture(7, in_order->outline().tracks.at(7), Mask::Solid, 96).jpeg,
            pictures[7]);
}

TEST_F(Reviewing, SavesWhatRestoresToTheSamePicturesAndSound) {
  make_clip(kFrames, "-f lavfi -i sine=d=5 -pix_fmt yuv420p plain.mp4");
  ffmpeg("-i plain.mp4 -c copy -metadata:s:v rotate=90 in.mp4");
  make_recording("in.mp4");
  const auto review = open("veiled.mp4");
  EXPECT_EQ(review->outline().key.value().text(), PublicKey::load(path("k.pub")).text());
  review->save(corrected(*review, kFrames), {path("out.mp4")}, for_key("m.pub"), {});

  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key --lossless -o old.mkv"), Succeeds());
  ASSERT_THAT(faceveil("decrypt out.mp4 -i m.key --lossless -o new.mkv"), Succeeds());
  EXPECT_EQ(frame_hashes("new.mkv"), frame_hashes("old.mkv"));
  EXPECT_EQ(frame_times("out.mp4"), frame_times("veiled.mp4"));
  EXPECT_EQ(ffmpeg("-i out.mp4 -vn -c copy -f md5 -"),
            ffmpeg("-i veiled.mp4 -vn -c copy -f md5 -"));
  EXPECT_TRUE(is_black("out.mp4", "4,4,20,20") && is_black("out.mp4", "0,40,20,20"));
  EXPECT_EQ(luma("out.mp4", "32,4,20,20"), luma("old.mkv", "32,4,20,20"));
}

TEST_F(Reviewing, KeepsACutRecordingCut) {
  make_clip(kFrames, "-pix_fmt yuv420p in.mp4");
  make_recording("in.mp4");
  ffmpeg("-ss 2.5 -i veiled.mp4 -map 0 -c copy trimmed.mp4");
  const std::string whole = read_file(path("veiled.mp4"));
  write_file(path("crashed.mp4"), whole.substr(0, whole.size() * 3 / 4));
  for (const auto& [name, status] : {std::pair("trimmed.mp4", 0), {"crashed.mp4", 4}}) {
    const auto review = open(name);
    const std::uint64_t frames = inspect_video(path(name)).extent.frames;
    EXPECT_EQ(review->outline().frames(), frames);
    EXPECT_FALSE(review->picture(frames - 1, {}, Mask::Solid, 96).jpeg.empty());
    review->save(corrected(*review, 1), {path("out.mp4"), true}, for_key("m.pub"), {});
    EXPECT_EQ(faceveil("verify out.mp4 -i m.key").status, status) << name;
    EXPECT_EQ(inspect_video(path("out.mp4")).extent.frames, frames);
  }
}

TEST_F(Reviewing, HandsOverAnExcerptInWhichEverybodyElseIsGone) {
  make_clip(kFrames, "-f lavfi -i sine=d=5 -pix_fmt yuv420p in.mp4");
  make_recording("in.mp4");
  const auto review = open("veiled.mp4");
  TrackList tracks = review->outline().tracks;
  tracks.apply({Correction::Kind::Reveal, 2});
  review->hand_over(tracks, {{1}, 23, 32}, {path("hers.mp4")}, for_key("m.pub"), {});
  review->hand_over(tracks, {{1}, 23, 32}, {path("plain.mkv")}, {.encoding = {.lossless = true}},
                    {});
  ASSERT_THAT(faceveil("decrypt hers.mp4 -i m.key --lossless -o opened.mkv"), Succeeds());
  for (const char* file : {"plain.mkv", "opened.mkv"}) {
    EXPECT_EQ(luma(file, "4,4,20,20"), luma("in.mp4", "4,4,20,20").substr(23 * 400, 10 * 400));
    EXPECT_TRUE(is_black(file, "32,4,20,20"));
    EXPECT_NEAR(std::stod(ffprobe(fmt::format("-show_entries format=duration {}", file))), 1, 0.1);
  }
  EXPECT_TRUE(is_black("hers.mp4", "4,4,20,20"));
}

TEST_F(Reviewing, AlsoBlacksOutAFaceThatHasNoTrack) {
  ffmpeg("-i sample.mp4 -frames:v 4 -an in.mp4");
  write_file(path("boxes.csv"),
             "frame,x,y,w,h,track\n0,110,110,140,160,1\n1,110,110,140,160,1\n"
             "2,110,110,140,160,1\n3,110,110,140,160,1\n");
  ASSERT_THAT(encrypt_boxes("in.mp4 --lossless -o veiled.mp4"), Succeeds());
  const auto review = open("veiled.mp4");
  review->hand_over(review->outline().tracks, {{1}, 0, 3}, {path("hers.mkv")},
                    {.encoding = {.lossless = true}}, {});
  EXPECT_TRUE(is_black("hers.mkv", "500,136,50,56"));
  EXPECT_EQ(luma("hers.mkv", "134,136,92,106"), luma("in.mp4", "134,136,92,106"));

  // Nor does a box excuse a second face that it takes in.
  TrackList tracks = review->outline().tracks;
  tracks.apply({Correction::Kind::Follow, 2, 0, 0, {{0, 90, 90, 450, 200}}});
  review->hand_over(tracks, {{1, 2}, 0, 0}, {path("wide.mkv")}, {.encoding = {.lossless = true}},
                    {});
  EXPECT_TRUE(is_black("wide.mkv", "500,136,50,56"));
}

TEST_F(Reviewing, OfAPhotoKeepsItsOriginalButHandsOverOnlyAPicture) {
  make_clip(1, "-pix_fmt gray in.png");
  make_recording("in.png", 1, "veiled.png");
  const auto review = open("veiled.png");
  const TrackList tracks = corrected(*review, 1);
  review->save(tracks, {path("out.png")}, for_key("m.pub"), {});
  ASSERT_THAT(faceveil("decrypt out.png -i m.key -o back.png"), Succeeds());
  EXPECT_EQ(read_file(path("back.png")), read_file(path("in.png")));
  EXPECT_TRUE(is_black("out.png", "0,40,20,20"));
  EXPECT_EQ(luma("out.png", "32,4,20,20"), luma("in.png", "32,4,20,20"));

  review->hand_over(tracks, {{3}}, {path("hers.png")}, for_key("m.pub"), {});
  ASSERT_THAT(faceveil("decrypt hers.png -i m.key -o opened.png"), Succeeds());
  EXPECT_TRUE(is_black("opened.png", "4,4,20,20"));
  EXPECT_EQ(luma("opened.png", "0,40,20,20"), luma("in.png", "0,40,20,20"));
}

TEST_F(Reviewing, WithoutABrowserTakesKeyFramesAndWarnsOfOnesThatAreNotMarked) {
  make_clip(9, "-pix_fmt yuv420p in.mp4");
  for (const auto& [column, masks] : {std::pair("Keyframes", 7U), {"key", 2U}}) {
    write_file(path("boxes.csv"),
               fmt::format("frame,x,y,w,h,track,{}\n1,0,0,8,8,4,1\n7,60,0,8,8,4,1\n", column));
    const Outcome outcome = encrypt_boxes("in.mp4 -fo out.mp4");
    EXPECT_EQ(sealed_regions("out.mp4").size(), masks);
    EXPECT_EQ(outcome.err.find("line 3: track 4 leaps over frames") != std::string::npos,
              masks == 2);
  }
}

TEST_F(Reviewing, RefusesWhatWouldLoseOrShowAFace) {
  make_clip(kFrames, "-pix_fmt yuv420p in.mp4");
  make_recording("in.mp4");
  ASSERT_THAT(faceveil("reseal veiled.mp4 -i k.key -r k.pub --track 1 -o part.mp4"), Succeeds());
  EXPECT_THAT([&] { open("part.mp4"); }, ThrowsMessage<Error>(HasSubstr("only some of its faces")));
  const auto review = open("veiled.mp4");
  const auto save_as = [&](const char* name) {
    review->save(review->outline().tracks, {path(name), true}, for_key("m.pub"), {});
  };
  EXPECT_THROW(save_as("veiled.mp4"), Error);
  make_recording("in.mp4 --force");
  EXPECT_THAT([&] { save_as("out.mp4"); }, ThrowsMessage<Error>(HasSubstr("has been replaced")));
  EXPECT_FALSE(files().contains("out.mp4"));
}

}  // namespace
}  // namespace faceveil::test
