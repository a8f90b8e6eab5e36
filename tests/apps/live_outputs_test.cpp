// encrypt --publish and --hls, against servers of the test's own on loopback.

#include <future>

#include "tests/apps/signed_workspace.hpp"
#include "tests/support/loopback_server.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class LiveOutputs : public SignedWorkspace {
 protected:
  LiveOutputs() {
    make_clip(30, "-f lavfi -i sine=d=3:r=48000 -pix_fmt yuv420p -c:v libx264 -c:a aac in.ts");
  }

  static int free_port() {
    return LoopbackServer([](int) {}).port();
  }
};

TEST_F(LiveOutputs, HlsIsTheRecordingsOwnPicture) {
  ASSERT_THAT(sign("in.ts --segment 1 -o a.mp4 --hls www/live.m3u8"), Succeeds());
  std::vector<std::string> recorded;
  for (const char* name : {"a-000000.mp4", "a-000001.mp4", "a-000002.mp4"})
    std::ranges::copy(frame_hashes(name), std::back_inserter(recorded));
  EXPECT_THAT(read_file(path("www/live.m3u8")),
              testing::AllOf(testing::EndsWith("ENDLIST\n"), Not(HasSubstr("DISCONTINUITY\n"))));
  EXPECT_EQ(frame_hashes("www/live.m3u8"), recorded);
  EXPECT_EQ(ffprobe("-show_entries format=nb_streams www/live.m3u8"), "1\n");

  write_file(path("www/live-1.mp4"), "mine");
  ASSERT_THAT(sign("in.ts --duration 1 -o b.mp4 --hls www/live.m3u8"), Succeeds());
  EXPECT_EQ(shell("ls www | wc -l").out, "4\n") << "a playlist, its header, a segment, and mine";
  write_file(path("mine.m3u8"), "#EXTM3U\n");
  EXPECT_THAT(sign("in.ts -o c.mp4 --hls mine.m3u8"), ExitsWith(1, "--force"));
  EXPECT_THAT(sign("in.ts -o c.mp4 --hls www"), ExitsWith(2, "--hls"));
}

TEST_F(LiveOutputs, AServerGetsThePictureAndTheSound) {
  for (const auto& [scheme, listening] :
       {std::pair("rtsp", "-rtsp_flags listen"), std::pair("rtmp", "-listen 1")}) {
    const int port = free_port();
    // The sound of MPEG-TS is described by its first packet, which may come after the first
    // picture.
    const Outcome outcome = shell(fmt::format(
        R"(url={0}://127.0.0.1:{1}/live/a
           ffmpeg -nostdin -v quiet -y {2} -i $url -map 0 -c copy got.mkv & server=$!
           await grep -qi ':{1:04x} 00000000:0000 0A' /proc/net/tcp
           faceveil encrypt in.ts -r m.pub --detector none --conceal 8,8,16,16 -fo a.mp4 --publish $url
           wait $server; true)",
        scheme, port, listening));
    ASSERT_THAT(outcome, Succeeds());
    EXPECT_THAT(outcome.err, Not(HasSubstr("cannot publish")));
    EXPECT_EQ(ffprobe("-show_entries stream=codec_name got.mkv"), "h264\naac\n") << scheme;
    const std::vector<std::string> recorded = frame_hashes("a.mp4"), got = frame_hashes("got.mkv");
    EXPECT_GE(got.size(), 28) << scheme;
    EXPECT_THAT(got, testing::IsSubsetOf(recorded));
    EXPECT_GT(ffmpeg("-i got.mkv -map 0:a -f s16le -").size(), 2 * 2 * 48000);
  }
}

TEST_F(LiveOutputs, ADeadServerCostsTheRecordingNothing) {
  std::promise<void> done;
  const LoopbackServer deaf([ended = done.get_future().share()](int) { ended.wait(); });
  write_file(path("secret"), "admin:hunter2\r\n");
  for (const int port : {deaf.port(), free_port()}) {
    const Outcome outcome = sign(fmt::format(
        "in.ts -fo a.mp4 --publish rtsp://127.0.0.1:{}/a --publish-password-file secret", port));
    EXPECT_THAT(outcome, ExitsWith(0, "cannot publish to rtsp://127.0.0.1"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("hunter2")));
    EXPECT_THAT(check("a.mp4").out, HasSubstr("authentic: frames 0 to 29"));
  }
  done.set_value();
}

}  // namespace
}  // namespace faceveil::test
