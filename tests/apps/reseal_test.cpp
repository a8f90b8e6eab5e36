// Handing a recording on to other keys, whole or in part.

#include "faceveil/recording.hpp"
#include "pipeline/picture/face_codec.hpp"
#include "pipeline/restore/restorer.hpp"
#include "tests/apps/recording_editor.hpp"
#include "tests/apps/signed_workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// veiled.mp4 has 30 frames. Track 2 is there from frame 10, and lies over the right of track 1.
class Reseal : public SignedWorkspace {
 protected:
  static constexpr char kOwn[] = "8,8,16,32", kShared[] = "24,8,16,32", kOther[] = "40,8,16,32";

  void SetUp() override {
    make_clip(30, "-f lavfi -i sine=d=3:r=8000 in.mp4");
    std::string boxes = "frame,x,y,w,h,track\n";
    for (int frame = 0; frame < 30; ++frame) {
      boxes += fmt::format("{},8,8,32,32,1\n", frame);
      if (frame >= 10) boxes += fmt::format("{},24,8,32,32,2\n", frame);
    }
    write_file(path("boxes.csv"), boxes);
    ASSERT_THAT(encrypt("--lossless"), Succeeds());
  }

  Outcome encrypt(const std::string& options) const {
    return encrypt_boxes("in.mp4 -fo veiled.mp4 --sign cam.key " + options);
  }
  // The frames in which that rectangle of back.mkv is the source's, as "FIRST-LAST".
  std::string restored(const std::string& rect) const {
    const std::string source = luma("in.mp4", rect), back = luma("back.mkv", rect);
    std::vector<std::size_t> same;
    for (std::size_t frame = 0, size = source.size() / 30; frame < 30; ++frame) {
      if (source.compare(frame * size, size, back, frame * size, size) == 0) same.push_back(frame);
    }
    if (same.empty() || same.back() - same.front() + 1 != same.size())
      return fmt::format("{} frames", same.size());
    return fmt::format("{}-{}", same.front(), same.back());
  }
};

TEST_F(Reseal, ChangesTheKeysAndNothingElse) {
  ASSERT_THAT(faceveil("keygen --scheme mlkem768 -o bob"), Succeeds());
  ASSERT_THAT(faceveil("reseal veiled.mp4 -i k.key -r m.pub -r bob.pub -o shared.mp4"), Succeeds());
  EXPECT_LT(5 * fs::file_size(path("shared.mp4")), fs::file_size(path("veiled.mp4")));
  const auto samples = [&](const std::string& file) {
    return ffmpeg("-i " + file + " -map 0:v -map 0:a -c copy -f streamhash -");
  };
  EXPECT_EQ(samples("shared.mp4"), samples("veiled.mp4"));
  EXPECT_EQ(authentic("shared.mp4 -i m.key"), "0-29");
  EXPECT_THAT(faceveil("verify shared.mp4 -i k.key"), ExitsWith(3, "wrong key"));

  ASSERT_THAT(faceveil("reseal shared.mp4 -i bob.key -r k.pub -o again.mp4"), Succeeds());
  EXPECT_EQ(authentic("again.mp4 -i k.key"), "0-29");
  ASSERT_THAT(faceveil("decrypt again.mp4 -i k.key -o back.mkv --lossless"), Succeeds());
  EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in.mp4"));
  EXPECT_THAT(faceveil("encrypt again.mp4 -r m.pub -o x.mp4"), ExitsWith(1, "faceveil reseal"));
}

// It reads the records themselves, as a reader would that ignores the rules for pasting them.
TEST_F(Reseal, APartialGrantHoldsNothingOfAnybodyElse) {
  Engine engine({.backend = Backend::Simd});
  for (const std::string coding : {"raw", "lossless", "lossy"}) {
    ASSERT_THAT(encrypt("--faces " + coding), Succeeds());
    const Outcome outcome = faceveil("reseal veiled.mp4 -i k.key -r m.pub --track 1 -fo one.mp4");
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("1 track (30 masks)"),
                                            HasSubstr("20 masks withheld, and 20 derived")));
    EXPECT_EQ(authentic("one.mp4 -i m.key"), "0-29");
    Opener opener(engine, {SecretKey::load(path("m.key"))});
    const RecordingEditor copy(path("one.mp4"));
    for (const RecordingEditor::Sample& sample : copy.faces) {
      const PlainFrame frame = opener.open(sample.bytes).value().wait();
      if (frame.info().index < 10) continue;
      EXPECT_THAT(frame.info().records.at(1).plane_bytes, testing::Each(0));
      const av::Picture picture = av::make_picture(AV_PIX_FMT_YUV420P, 96, 64);
      ASSERT_TRUE(write_face(*picture, frame, 0));
      std::set<int> own, shared;
      for (int y = 8; y < 40; ++y) {
        for (int x = 8; x < 40; ++x)
          (x < 24 ? own : shared).insert(picture->data[0][y * picture->linesize[0] + x]);
      }
      EXPECT_GT(own.size(), 1) << coding;
      EXPECT_EQ(shared.size(), 1) << coding;
    }
  }
}

TEST_F(Reseal, GrantsAndRestoresARangeOfTime) {
  const std::string range = " --from 0.5 --to 0:01.5";
  ASSERT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o back.mkv --lossless" + range), Succeeds());
  EXPECT_EQ(restored(kOwn), "5-14");
  ASSERT_THAT(faceveil("reseal veiled.mp4 -i k.key -r m.pub --track 1 -o part.mp4" + range),
              Succeeds());
  ASSERT_THAT(faceveil("reseal part.mp4 -i m.key -r k.pub -o again.mp4"), Succeeds());
  EXPECT_EQ(authentic("again.mp4 -i k.key"), "0-29");
  ASSERT_THAT(faceveil("decrypt again.mp4 -i k.key -fo back.mkv --lossless"), Succeeds());
  EXPECT_EQ(restored(kOwn), "5-14");
  EXPECT_EQ(restored(kShared), "5-9");
  EXPECT_EQ(restored(kOther), "0-9");
  EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o x.mp4 --from 2 --to 1"),
              ExitsWith(2, "--to"));
  EXPECT_THAT(faceveil("decrypt veiled.mp4 -i k.key -o x.mp4 --from 2026-01-01"),
              ExitsWith(1, "has a clock"));
}

TEST_F(Reseal, WithholdsWhatATrimHides) {
  ffmpeg("-ss 0.5 -i veiled.mp4 -map 0 -c copy tail.mp4");
  EXPECT_THAT(faceveil("reseal tail.mp4 -i k.key -r m.pub -o copy.mp4"),
              ExitsWith(4, "lacks its start"));
  const RecordingEditor copy(path("copy.mp4"));
  const std::size_t hidden = 30 - frame_times("tail.mp4").size();
  const auto state_in = [&](std::size_t frame) {
    return parse_packet(copy.faces.at(frame).bytes).frame.records.at(0).state;
  };
  EXPECT_EQ(state_in(hidden - 1), FaceState::Withheld);
  EXPECT_EQ(state_in(hidden), FaceState::Original);
  EXPECT_EQ(authentic("copy.mp4 -i m.key", 4), fmt::format("{}-29", hidden));

  const std::set<std::string> before = files();
  EXPECT_EQ(faceveil("reseal tail.mp4 -i k.key -r m.pub --track 1 -fo copy.mp4").status, 4);
  EXPECT_EQ(files(), before) << "the wider grant is gone";
}

TEST_F(Reseal, PlaysNothingThatATrimHides) {
  ffmpeg("-ss 0.5 -i veiled.mp4 -map 0 -c copy -movflags faststart tail.mp4");
  ASSERT_EQ(faceveil("reseal tail.mp4 -i k.key -r m.pub -o copy.mp4").status, 4);
  ASSERT_EQ(shell("cat tail.mp4 | faceveil reseal - -i k.key -r m.pub -o piped.mp4").status, 4);
  const auto sound = [&](const std::string& file) {
    return ffmpeg("-i " + file + " -map 0:a -f md5 -");
  };
  for (const std::string copy : {"copy.mp4", "piped.mp4"}) {
    EXPECT_EQ(frame_hashes(copy), frame_hashes("tail.mp4")) << copy;
    EXPECT_EQ(sound(copy), sound("tail.mp4")) << copy;
  }
  EXPECT_THAT(faceveil("reseal tail.mp4 -i k.key -r m.pub -o -"), ExitsWith(2, "name a file"));
}

TEST_F(Reseal, LeavesOutAnEndThatAnEditListHides) {
  ffmpeg("-i veiled.mp4 -map 0:v -map 0:d -c copy head.mp4");
  std::string file = read_file(path("head.mp4"));
  // After a pause for the sound's delay, the pictures are now shown for 1,450 ms.
  file.replace(file.rfind("elst", file.rfind("vmhd")) + 24, 4, {0, 0, 0x05, '\xAA'});
  write_file(path("head.mp4"), file);
  ASSERT_EQ(frame_times("head.mp4").size(), 15);
  EXPECT_THAT(faceveil("reseal head.mp4 -i k.key -r m.pub -o copy.mp4"),
              ExitsWith(4, "frames 0 to 14"));
  EXPECT_EQ(frame_hashes("copy.mp4"), frame_hashes("head.mp4"));
  EXPECT_EQ(RecordingEditor(path("copy.mp4")).faces.size(), 15);
}

TEST_F(Reseal, SaysWhyAPlainCopyCannotBePiped) {
  ffmpeg("-i veiled.mp4 -map 0 -c copy plain.mp4");
  for (const std::string command :
       {"reseal - -i k.key -r m.pub -o x.mp4", "decrypt - -i k.key -o x.mkv", "verify - -i k.key",
        "inspect -"})
    EXPECT_THAT(shell("cat plain.mp4 | faceveil " + command), ExitsWith(1, "index at the end"));
}

TEST_F(Reseal, WritesNothingOfADamagedRecording) {
  RecordingEditor recording(path("veiled.mp4"));
  recording.faces[25].bytes[1000] ^= 1;
  recording.save(path("damaged.mp4"));
  const std::set<std::string> before = files();
  EXPECT_THAT(faceveil("reseal damaged.mp4 -i k.key -r m.pub -o copy.mp4"),
              ExitsWith(3, "frame 25"));
  EXPECT_THAT(faceveil("reseal veiled.mp4 -i m.key -r m.pub -o copy.mp4"),
              ExitsWith(3, "wrong key"));
  EXPECT_THAT(faceveil("reseal veiled.mp4 -i k.key -r m.pub -fo veiled.mp4"),
              ExitsWith(1, "input"));
  EXPECT_EQ(files(), before);
}

TEST_F(Reseal, TakesFormat1) {
  fs::copy(source_path("tests/apps/frozen"), path("old"), fs::copy_options::recursive);
  for (const Scheme scheme : kSchemes) {
    fs::copy(source_path(fmt::format("tests/host/frozen/{}.secret", name(scheme))), path("old.key"),
             fs::copy_options::overwrite_existing);
    const std::string old = fmt::format("old/{}.mp4 -i old.key", name(scheme));
    ASSERT_THAT(faceveil("reseal " + old + " -r m.pub -fo new.mp4"), Succeeds());
    ASSERT_THAT(faceveil("decrypt " + old + " --lossless -fo old.mkv"), Succeeds());
    ASSERT_THAT(faceveil("decrypt new.mp4 -i m.key --lossless -fo new.mkv"), Succeeds());
    EXPECT_EQ(frame_hashes("new.mkv"), frame_hashes("old.mkv"));
  }
}

TEST_F(Reseal, HandsOnAPhotoOrOnlyAPictureOfSomeFaces) {
  ffmpeg("-i in.mp4 -frames:v 1 -metadata comment=private in.jpg");
  write_file(path("boxes.csv"), "frame,x,y,w,h,track\n0,8,8,32,32,1\n0,24,8,32,32,2\n");
  ASSERT_THAT(encrypt_boxes("in.jpg -o veiled.jpg --sign cam.key"), Succeeds());
  ASSERT_THAT(faceveil("reseal veiled.jpg -i k.key -r m.pub -o all.jpg"), Succeeds());
  EXPECT_EQ(authentic("all.jpg -i m.key"), "0-0");
  ASSERT_THAT(faceveil("decrypt all.jpg -i m.key -o back.jpg"), Succeeds());
  EXPECT_TRUE(read_file(path("back.jpg")) == read_file(path("in.jpg")));

  ASSERT_THAT(faceveil("reseal veiled.jpg -i k.key -r m.pub --track 1 -o one.jpg"), Succeeds());
  EXPECT_THAT(check("one.jpg -i m.key").out,
              HasSubstr("a derived picture in the original's place; no signature"));
  ASSERT_THAT(faceveil("decrypt one.jpg -i m.key -o back.png"), Succeeds());
  EXPECT_THAT(ffmpeg("-i back.png -vf crop=32:32:24:8 -pix_fmt rgb24 -f rawvideo -"),
              testing::Each(0));
  EXPECT_THAT(ffmpeg("-i back.png -vf crop=16:32:8:8 -pix_fmt rgb24 -f rawvideo -"),
              testing::Not(testing::Each(0)));
  EXPECT_THAT(faceveil("reseal veiled.jpg -i k.key -r m.pub -o x.png"), ExitsWith(2, ".jpg"));
}

TEST_F(Reseal, ResumesAFolderOnlyForTheSameGrant) {
  fs::create_directory(path("in"));
  fs::copy(path("veiled.mp4"), path("in/a.mp4"));
  const std::string line = "reseal in -i k.key -r m.pub -o out";
  ASSERT_THAT(faceveil(line), Succeeds());
  EXPECT_THAT(faceveil(line).out, HasSubstr("1 done before"));
  EXPECT_THAT(faceveil(line + " --from 1"), ExitsWith(1, "other options"));
}

}  // namespace
}  // namespace faceveil::test
