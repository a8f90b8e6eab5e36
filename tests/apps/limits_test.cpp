// What reaches a stated limit comes back whole, and what has no end takes no more memory.

#include <fmt/format.h>
#include <malloc.h>
#include <sys/stat.h>

#include <future>

#include "faceveil/video.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

class Limits : public Workspace {
 protected:
  void expect_round_trip(const std::string& options, const std::string& key) const {
    ASSERT_THAT(faceveil(fmt::format("encrypt in.nut -r {}.pub -fo veiled.mp4 --lossless --preset "
                                     "ultrafast --detector none {}",
                                     key, options)),
                Succeeds());
    ASSERT_THAT(faceveil(fmt::format("decrypt veiled.mp4 -i {}.key -fo back.mkv --lossless", key)),
                Succeeds());
    EXPECT_EQ(frame_hashes("back.mkv"), frame_hashes("in.nut"));
  }
};

// Under NewHope that is a packet of 864 MiB.
TEST_F(Limits, TheLargestFacesInTheLargestPicture) {
  ffmpeg("-f lavfi -i testsrc2=8192x8192 -frames:v 1 -c:v rawvideo in.nut");
  expect_round_trip("--conceal 0,0,8192,4096 --faces raw", "k");
  EXPECT_GT(std::filesystem::file_size(path("veiled.mp4")), 864U << 20);
  EXPECT_THAT(shell("cat veiled.mp4 | faceveil inspect -"), Succeeds());
  expect_round_trip("--conceal 0,0,8192,4096", "k");
  EXPECT_THAT(faceveil("encrypt in.nut -r m.pub -o more.mp4 --preset ultrafast --detector none "
                       "--conceal 0,0,8192,4098"),
              ExitsWith(1, "48 MiB"));
}

TEST_F(Limits, TheMostFacesForTheMostRecipients) {
  ffmpeg("-f lavfi -i testsrc2=512x512 -frames:v 2 -c:v rawvideo in.nut");
  std::string boxes = "frame,x,y,w,h\n", recipients;
  for (int face = 0; face < 4096; ++face)
    boxes += fmt::format("1,{},{},6,6\n", face % 64 * 8, face / 64 * 8);
  write_file(path("boxes.csv"), boxes);
  for (int other = 1; other < 64; ++other) {
    const std::string name = std::to_string(other);
    SecretKey::generate(Scheme::MlKem768).save(path(name + ".key"), path(name + ".pub"));
    recipients += " -r " + name + ".pub";
  }
  expect_round_trip("--regions boxes.csv", "k");
  expect_round_trip("--regions boxes.csv" + recipients, "m");
}

TEST_F(Limits, FragmentsThatStateNoTimeKeepTheirsInALongPipe) {
  ffmpeg("-f lavfi -i testsrc2=32x32:25:24 -c:v libx264 -g 2 -f ismv in.ismv");
  const std::string encrypt = "faceveil encrypt -r m.pub --detector none --preset ultrafast ";
  ASSERT_THAT(shell(encrypt + "in.ismv -o file.mp4"), Succeeds());
  const Outcome piped = shell("cat in.ismv | " + encrypt + "- -o pipe.mp4");
  EXPECT_THAT(piped.err, testing::Not(testing::HasSubstr("clock jumps")));
  EXPECT_TRUE(frame_times("pipe.mp4") == frame_times("file.mp4"));
}

TEST_F(Limits, AnEndlessPipeIsReadInConstantMemory) {
  constexpr std::uint64_t kFrames = 12'000;
  ffmpeg(
      fmt::format("-f lavfi -i testsrc2=32x32:10:{0} -f lavfi -i sine=d={0}:r=8000 -c:v rawvideo "
                  "-c:a flac in.nut",
                  kFrames / 10));
  ASSERT_THAT(shell("faceveil encrypt in.nut -r m.pub -o - --detector none --conceal 0,0,4,4 "
                    "--lossless --preset ultrafast >veiled.mp4"),
              Succeeds());
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  auto writer = std::async([&] { return shell("cat veiled.mp4 >pipe"); });

  std::vector<std::size_t> heap;
  Observer observer;
  observer.progress = [&](const Progress& progress) {
    if (progress.frames % 2000 == 0) heap.push_back(mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  Engine engine({.backend = Backend::Simd, .threads = 1});
  const VideoSummary summary =
      decrypt_video(engine, {SecretKey::load(path("m.key"))}, path("pipe"), {path("back.mkv")},
                    {.encoding = {.lossless = true}}, observer);
  EXPECT_THAT(writer.get(), Succeeds());
  EXPECT_EQ(summary.shortfall, "");
  EXPECT_LT(heap.back(), heap.front() + 60 * kFrames);
  EXPECT_TRUE(frame_hashes("back.mkv") == frame_hashes("in.nut"));
  EXPECT_TRUE(frame_times("back.mkv") == frame_times("in.nut"));
  EXPECT_TRUE(ffmpeg("-i back.mkv -f s16le -") == ffmpeg("-i in.nut -f s16le -"));
}

}  // namespace
}  // namespace faceveil::test
