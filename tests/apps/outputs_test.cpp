// Who can read an output, and what becomes of an older one when the new one ends early.

#include <fmt/format.h>

#include <atomic>
#include <csignal>

#include "faceveil/error.hpp"
#include "faceveil/video.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

// out/ has only veiled.mp4, a whole recording of in.nut, which lasts 6 seconds.
class Outputs : public Workspace {
 protected:
  Outputs() {
    capture_ffmpeg_log();
    make_clip(60, "-pix_fmt yuv420p -c:v ffv1 -g 1 in.nut");
    fs::create_directory(path("out"));
    EXPECT_THAT(script("$encrypt in.nut -o out/veiled.mp4; mkfifo pipe"), Succeeds());
    older_ = read_file(path("out/veiled.mp4"));
  }

  // `hold FILE` writes a file into the pipe, and keeps that open.
  Outcome script(const std::string& text) const {
    return shell(R"sh(
      umask 022
      encrypt="faceveil encrypt -r m.pub --detector none --conceal 8,8,32,32 --lossless"
      decrypt="faceveil decrypt -i m.key --lossless"
      hold() { { cat $1; exec sleep 300; } >pipe & }
    )sh" + text);
  }

  std::set<std::string> outputs() const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(path("out"))) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  bool is_the_older(const std::string& name) const {
    return fs::exists(path("out/" + name)) && read_file(path("out/" + name)) == older_;
  }

  std::string older_;
};

// A run cannot be caught in mid-file from outside without a clock, so this one stops itself.
TEST_F(Outputs, AnInterruptedFileLeavesTheOlderRecordingUnderItsName) {
  Engine engine;
  std::atomic<bool> stop = false;
  bool was_there = true;
  ffmpeg("-stream_loop 9 -i in.nut -c copy long.nut");
  const Observer observer{.progress =
                              [&](const Progress& progress) {
                                was_there &= is_the_older("veiled.mp4") && outputs().size() == 1;
                                stop = progress.frames >= 40;
                              },
                          .stop = [&] { return stop.load(); }};
  EXPECT_THAT(
      [&] {
        static_cast<void>(encrypt_video(engine, {PublicKey::load(path("m.pub"))}, path("long.nut"),
                                        {path("out/veiled.mp4"), true},
                                        {.detection = {Detector::None}}, observer));
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("is left as it was")));
  EXPECT_TRUE(was_there) << "a kill would have left something else";
  EXPECT_THAT(outputs(), ElementsAre("veiled.mp4"));
  EXPECT_TRUE(is_the_older("veiled.mp4"));
}

TEST_F(Outputs, AFullDiskLeavesTheOlderRecording) {
  const std::string limit = fmt::format("ulimit -f {}; ", older_.size() * 7 / 10 / 1024);
  EXPECT_THAT(script(limit + "$encrypt in.nut -fo out/veiled.mp4"), ExitsWith(1, "cannot write"));
  EXPECT_THAT(outputs(), ElementsAre("veiled.mp4"));
  EXPECT_TRUE(is_the_older("veiled.mp4"));

  EXPECT_THAT(script(limit + "cat in.nut | $encrypt - -fo out/veiled.mp4"),
              ExitsWith(1, "kept as out/veiled.older-1.mp4"));
  EXPECT_TRUE(is_the_older("veiled.older-1.mp4"));
  EXPECT_THAT(faceveil("verify out/veiled.mp4 -i m.key"), ExitsWith(4, "lacks its end"));
}

TEST_F(Outputs, ADamagedSourceLeavesTheOlderRecordingBesideItsOwn) {
  ffmpeg("-i in.nut -c copy cut.mkv");
  fs::resize_file(path("cut.mkv"), file_size(path("cut.mkv")) / 2);
  for (const std::string name : {"veiled.older-1.mp4", "veiled.older-2.mp4"}) {
    EXPECT_THAT(script("$encrypt cut.mkv -fo out/veiled.mp4"), ExitsWith(4, "kept as out/" + name));
  }
  EXPECT_TRUE(is_the_older("veiled.older-1.mp4"));
}

TEST_F(Outputs, AStreamThatIsStoppedOrKilledLeavesTheOlderRecordingAndHoldsItsName) {
  for (const int signal : {SIGINT, SIGKILL}) {
    const Outcome outcome = script(fmt::format(R"sh(
      ln -f out/veiled.mp4 before.mp4
      hold in.nut; $encrypt pipe -fo out/veiled.mp4 & run=$!
      await eval '[[ -s out/veiled.mp4 && ! out/veiled.mp4 -ef before.mp4 ]]'
      $encrypt in.nut -fo out/veiled.mp4 && exit 97
      kill -{} $run; wait $run
    )sh",
                                               signal));
    EXPECT_THAT(outcome, ExitsWith(signal == SIGINT ? 0 : 128 + SIGKILL, "another run is writing"));
    EXPECT_THAT(outputs(), ElementsAre("veiled.mp4", "veiled.older-1.mp4"));
    ASSERT_TRUE(is_the_older("veiled.older-1.mp4"));
    fs::rename(path("out/veiled.older-1.mp4"), path("out/veiled.mp4"));
  }
  EXPECT_THAT(script("cat in.nut | $encrypt - -fo out/veiled.mp4"), Succeeds());
  EXPECT_THAT(outputs(), ElementsAre("veiled.mp4"));
  EXPECT_FALSE(is_the_older("veiled.mp4"));
}

TEST_F(Outputs, OlderSegmentsStayUntilAllTheNewOnesAreWhole) {
  const std::string segments = "$encrypt in.nut -fo out/%d.mp4 --segment 1 ";
  ASSERT_THAT(script("rm out/*; " + segments + "&& " + segments), Succeeds());
  EXPECT_EQ(outputs().size(), 6);
  older_ = read_file(path("out/0.mp4"));
  write_file(path("boxes.csv"), "frame,x,y,w,h\n59,500,0,10,10\n");
  EXPECT_THAT(script(segments + "--regions boxes.csv"), ExitsWith(1, "outside"));
  EXPECT_TRUE(is_the_older("0.older-1.mp4"));
}

TEST_F(Outputs, APartialRestorationLeavesTheOlderOne) {
  write_file(path("cut.mp4"), older_.substr(0, older_.size() / 2));
  ASSERT_THAT(script("$decrypt out/veiled.mp4 -o out/back.mkv"), Succeeds());
  older_ = read_file(path("out/back.mkv"));
  EXPECT_THAT(script("$decrypt cut.mp4 -fo out/back.mkv"), ExitsWith(4, "lacks its end"));
  EXPECT_TRUE(is_the_older("back.older-1.mkv"));
}

TEST_F(Outputs, APipedDecryptThatIsRefusedLeavesNoOutput) {
  std::string altered = older_;
  altered[altered.rfind("FVEL") + 200] ^= 1;
  write_file(path("altered.mp4"), altered);
  EXPECT_THAT(script("cat altered.mp4 | $decrypt - -o out/back.mkv"), ExitsWith(3, "altered"));
  EXPECT_THAT(script("cat altered.mp4 | $decrypt - -fo out/veiled.mp4"), ExitsWith(3, "altered"));
  EXPECT_THAT(outputs(), ElementsAre("veiled.mp4"));
  EXPECT_TRUE(is_the_older("veiled.mp4"));
}

TEST_F(Outputs, WhatShowsFacesIsPrivateFromItsStart) {
  make_clip(1, "still.png");
  EXPECT_EQ(script(R"sh(
    { $decrypt out/veiled.mp4 -o back.mp4 --sheet sheet.png
      $encrypt still.png -o still.mp4; $decrypt still.mp4 -o back.png
      faceveil analyze still.png -r k.pub -o report.png
    } >&2
    hold out/veiled.mp4; $decrypt pipe -o live.mkv & await test -e live.mkv
    stat -c %a back.mp4 sheet.png back.png report.png live.mkv still.mp4
  )sh")
                .out,
            "600\n600\n600\n600\n600\n644\n");
}

TEST_F(Outputs, UntilADecryptEndsNoFileHasItsFaces) {
  Engine engine;
  std::set<std::string> seen;
  const VideoSummary summary =
      decrypt_video(engine, {SecretKey::load(path("m.key"))}, path("out/veiled.mp4"),
                    {path("out/back.mkv")}, {.sheet = Output{path("out/sheet.png")}},
                    {.progress = [&](const Progress& /*progress*/) { seen.merge(outputs()); }});
  EXPECT_EQ(summary.extent.frames, 60);
  EXPECT_THAT(seen, ElementsAre("veiled.mp4"));
  EXPECT_THAT(outputs(), ElementsAre("back.mkv", "sheet.png", "veiled.mp4"));
}

// The files in /proc of a process that cannot be dumped belong to root, and to root's group.
TEST_F(Outputs, NoCoreDumpIsMadeEvenByAHandler) {
  EXPECT_EQ(script(R"sh(
    ((EUID == 0)) && other_group="setpriv --regid 65534 --clear-groups"
    $other_group $decrypt pipe -o back.mkv & exec 3>pipe
    stat -c %u:%g /proc/$!/status
  )sh")
                .out,
            "0:0\n");
}

}  // namespace
}  // namespace faceveil::test
