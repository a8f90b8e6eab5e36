// Live inputs, from servers of the test's own on loopback and from a simulated camera.

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "faceveil/video.hpp"
#include "tests/apps/fake_camera.hpp"
#include "tests/apps/workspace.hpp"
#include "tests/support/loopback_server.hpp"

namespace faceveil::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

constexpr char kEndless[] = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n";

// The stream has 3 seconds, at 10 frames a second, with sound.
class Live : public Workspace {
 protected:
  Live() {
    capture_ffmpeg_log();
    make_clip(30,
              "-f lavfi -i sine=d=3:r=48000 -pix_fmt yuv420p -c:v libx264 -g 10 -c:a aac in.ts");
    stream_ = read_file(path("in.ts"));
    options_.detection.detector = Detector::None;
    options_.conceal = {{8, 8, 32, 32}};
  }

  VideoSummary record(const std::string& input) {
    Engine engine({.backend = Backend::Simd});
    return encrypt_video(engine, {PublicKey::load(path("m.pub"))}, input, {path("veiled.mp4")},
                         options_, observer_);
  }

  void expect_whole_and_concealed(const VideoSummary& summary) const {
    EXPECT_TRUE(summary.live);
    EXPECT_THAT(faceveil("verify veiled.mp4 -i m.key").out,
                HasSubstr(fmt::format("{0} faces in {0} of {0} frames", summary.extent.frames)));
    const std::string masks = luma("veiled.mp4", "16,16,16,16");
    EXPECT_GT(psnr(masks, std::string(summary.extent.frames * 256, 16)), 40);
  }

  std::string stream_;
  EncryptOptions options_;
  Observer observer_;
};

TEST_F(Live, ARecordingOutlivesItsServersRestart) {
  make_clip(20,
            "-f lavfi -i sine=d=2:r=48000 -map 1 -map 0 -vf scale=128:96 -pix_fmt yuv420p "
            "-c:v libx264 -c:a aac -output_ts_offset 500 other.ts");
  const std::string other = read_file(path("other.ts"));
  std::atomic<int> served = 0;
  std::atomic<int> drops = 0;
  const auto once = [&](const std::string& bytes, int turn) {
    return [&, turn](int client) {
      if (int expected = turn; served.compare_exchange_strong(expected, turn + 1))
        send_all(client, bytes);
    };
  };
  std::optional<LoopbackServer> server(std::in_place, once(stream_, 0));
  const int port = server->port();
  observer_.warn = [&](const std::string& text) {
    drops += text.find("has dropped") != std::string::npos;
  };
  std::atomic<std::uint64_t> frames = 0;
  observer_.progress = [&](const Progress& progress) { frames = progress.frames; };
  std::atomic<bool> stop = false;
  observer_.stop = [&] { return stop.load(); };
  options_.sign = SigningKey::generate();
  const WallTime began = wall_clock();
  auto run = std::async([&, url = "tcp://" + server->address()] { return record(url); });
  const auto await = [&](auto condition) {
    for (int tries = 0;
         tries < 5000 && !condition() && run.wait_for(20ms) == std::future_status::timeout;)
      ++tries;
  };

  await([&] { return drops == 1; });
  server.reset();
  std::this_thread::sleep_for(600ms);
  server.emplace(once(other, 1), port);
  await([&] { return drops == 2 && frames >= 44; });
  stop = true;
  const VideoSummary summary = run.get();

  expect_whole_and_concealed(summary);
  EXPECT_EQ(summary.shortfall, "");
  EXPECT_THAT(summary.extent.frames + summary.dropped_frames,
              testing::AllOf(testing::Ge(45), testing::Le(50)));
  ASSERT_EQ(summary.outages.size(), 1);
  EXPECT_NEAR(summary.outages[0].at_seconds, 3, 0.1);
  EXPECT_GT(summary.outages[0].seconds, 0.5);
  const VideoSummary stored = inspect_video(path("veiled.mp4"));
  ASSERT_EQ(stored.outages.size(), 1);
  EXPECT_NEAR(stored.outages[0].seconds, summary.outages[0].seconds, 0.002);
  EXPECT_EQ(stored.dropped_frames, summary.dropped_frames);
  const WallTime back = stored.outages[0].end.value();
  EXPECT_TRUE(began < stored.start && stored.start < back - 500ms && back < wall_clock());
  write_file(path("cam.pub"), options_.sign->public_key().text());
  EXPECT_THAT(faceveil("verify veiled.mp4 --signer cam.pub").out,
              testing::AllOf(HasSubstr("authentic: frames 0"), HasSubstr("away for")));
  EXPECT_THAT(
      faceveil("decrypt veiled.mp4 -i m.key -o back.mp4 --to " + precise_utc_text(back - 100ms))
          .out,
      testing::ContainsRegex("Restored (2[0-9]|30) faces"));
  EXPECT_NEAR(frame_times("veiled.mp4").back(), 4.7, 0.35);
  EXPECT_NEAR(ffmpeg("-i veiled.mp4 -map 0:a -f u8 -").size() / 48000.0, 4.8, 0.4);
}

TEST_F(Live, ASlowRunDropsWholeFramesAndCountsThem) {
  const LoopbackServer server([&](int client) { send_all(client, stream_); });
  options_.input.reconnect_seconds = 0;
  observer_.progress = [](const Progress&) { std::this_thread::sleep_for(250ms); };
  const VideoSummary summary = record("tcp://" + server.address());
  EXPECT_GT(summary.dropped_frames, 0);
  EXPECT_EQ(summary.extent.frames + summary.dropped_frames, 30);
  expect_whole_and_concealed(summary);
}

TEST_F(Live, SilenceIsADropAndPatienceCanEnd) {
  std::atomic<bool> first = true;
  const LoopbackServer server([&](int client) {
    if (first.exchange(false)) send_all(client, stream_);
    read_http_request(client);  // which ends when the client hangs up
  });
  const Outcome outcome = faceveil(fmt::format(
      "encrypt tcp://{} -r m.pub -o veiled.mp4 --detector none --timeout 1 --reconnect 0.5",
      server.address()));
  EXPECT_THAT(outcome, ExitsWith(4, "did not come back within 0.5 s"));
  EXPECT_THAT(outcome.err, HasSubstr("nothing came for 1 s"));
  EXPECT_THAT(faceveil("verify veiled.mp4 -i m.key"), Succeeds());
}

TEST_F(Live, SoundWithoutPicturesIsADropToo) {
  ffmpeg(
      "-i in.ts -f lavfi -i sine=d=600:r=48000 -map 0:v -map 1 -c:v copy -c:a mp2 -b:a 32k "
      "long.ts");
  const std::string stream = read_file(path("long.ts"));
  const LoopbackServer server([&](int client) {
    send_all(client, stream.substr(0, 200'000));
    for (std::size_t at = 200'000; at < stream.size(); at += 4000) {
      const std::string_view piece = std::string_view(stream).substr(at, 4000);
      if (send(client, piece.data(), piece.size(), MSG_NOSIGNAL) < 0) return;
      std::this_thread::sleep_for(20ms);
    }
  });
  options_.input.timeout_seconds = 1;
  options_.input.reconnect_seconds = 0;
  EXPECT_EQ(record("tcp://" + server.address()).shortfall, "no picture came for 1 s");
}

TEST_F(Live, APlaylistThatEndsIsNotRecordedAgain) {
  std::atomic<int> asked = 0;
  const LoopbackServer server([&](int client) {
    std::string body = stream_;
    if (read_http_request(client).starts_with("GET /list.m3u8")) {
      body = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\nin.ts\n";
      if (asked++ > 0) body += "#EXT-X-ENDLIST\n";
    }
    send_all(client,
             fmt::format("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                         body.size(), body));
  });
  options_.duration_seconds = 8;
  options_.input.settings = {{"http_persistent", "0"}};
  const VideoSummary summary = record("http://" + server.address() + "/list.m3u8");
  EXPECT_TRUE(summary.live);
  EXPECT_EQ(summary.extent.frames + summary.dropped_frames, 30);
}

TEST_F(Live, AStreamThatBeginsLateIsReported) {
  make_clip(150, "-c:v libx264 -muxrate 8M one.ts");  // longer than FFmpeg looks ahead
  ffmpeg("-f lavfi -i sine=d=1 -mpegts_start_pid 512 two.ts");
  const std::string encrypt =
      " | faceveil encrypt - --live -r m.pub -o - --detector none --conceal 8,8,32,32 >out.mp4";
  EXPECT_THAT(shell("cat one.ts two.ts" + encrypt), ExitsWith(0, "began late"));
  EXPECT_THAT(shell("cat one.ts" + encrypt).err, Not(HasSubstr("began late")));
}

TEST_F(Live, RegionsAreRefusedSinceFramesMayBeDropped) {
  write_boxes(30, "8,8,32,32");
  EXPECT_THAT(encrypt_boxes("in.ts --live -o out.mp4"), ExitsWith(2, "--conceal"));
}

TEST_F(Live, AMistypedAddressOrOptionShowsNoPassword) {
  for (const std::string wrong :
       {"admin:hunter2@camera/main", "rtsp:/admin:hunter2@camera/main",
        "in.ts --input-options password=hunter2", "in.ts --input-options=password=hunter2"}) {
    const Outcome outcome = faceveil("encrypt -r m.pub -o out.mp4 --detector none " + wrong);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("..."), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(Live, AFileIsNotTakenAsAUrl) {
  EXPECT_THAT(faceveil("encrypt -r m.pub -fo sample.mp4 file://" + path("sample.mp4").string()),
              ExitsWith(2, "without file://"));
}

TEST_F(Live, ADownloadIsNotLiveAndEndsWithItsFile) {
  const LoopbackServer server([&](int client) {
    read_http_request(client);
    send_all(client,
             fmt::format("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                         stream_.size(), stream_));
  });
  const VideoSummary summary = record("http://" + server.address() + "/in.ts");
  EXPECT_FALSE(summary.live);
  EXPECT_EQ(summary.extent.frames, 30);
  EXPECT_EQ(summary.shortfall, "");
}

TEST_F(Live, SegmentsCarryOnAfterThoseOfAnEarlierRun) {
  const LoopbackServer server([&](int client) { send_all(client, stream_); });
  write_file(path("door-000041.mp4"), "earlier");
  ASSERT_THAT(
      faceveil(fmt::format("encrypt tcp://{} -r m.pub -o door.mp4 --detector none --segment 2 "
                           "--duration 5",
                           server.address())),
      Succeeds());
  for (const std::string name : {"door-000042.mp4", "door-000043.mp4", "door-000044.mp4"}) {
    EXPECT_THAT(faceveil("verify -i m.key " + name), Succeeds());
  }
  EXPECT_FALSE(files().contains("door-000045.mp4"));
}

TEST_F(Live, APasswordReachesOnlyTheServer) {
  std::atomic<bool> authorised = false;
  const LoopbackServer server([&](int client) {
    const std::string request = read_http_request(client);
    if (request.find("GET /good") != 0 ||
        request.find("Basic YWRtaW46aHVudGVyMg==") == std::string::npos) {
      send_all(client,
               "HTTP/1.1 401 hunter2\r\nWWW-Authenticate: Basic realm=\"door\"\r\nConnection: "
               "close\r\n\r\n");
    } else {
      authorised = true;
      send_all(client, kEndless + stream_);
    }
  });
  const auto url = [&](std::string_view rest) {
    return fmt::format("http://admin:hunter2@{}/{}?password=hunter2", server.address(), rest);
  };
  const std::string encrypt = "encrypt -r m.pub --detector none --json ";
  const std::pair<std::string, int> cases[] = {
      {encrypt + url("good") + " -o veiled.mp4", 0},
      {encrypt + url("bad") + " -o out.mp4", 1},
      {encrypt + "in.ts -o " + url("good"), 2},
      {encrypt + "in.ts -o out.mp4 " + url("good"), 2},
      {encrypt + "in.ts -o out.mp4 --regions " + url("good"), 1},
      {"verify -i m.key " + url("good"), 1},
      {"inspect " + url("bad"), 1}};
  for (const auto& [arguments, status] : cases) {
    const Outcome outcome = faceveil(arguments);
    EXPECT_THAT(outcome, ExitsWith(status, server.address() + "/...")) << arguments;
    EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr("hunter2")));
  }
  EXPECT_TRUE(authorised);
  EXPECT_THAT(read_file(path("veiled.mp4")), Not(HasSubstr("hunter2")));

  const Outcome listed =
      shell("faceveil " + encrypt + "'" + url("good") +
            "' --live -o out.mp4 & await test -e out.mp4; cat /proc/$!/cmdline; kill $!; wait");
  EXPECT_THAT(listed.out, testing::AllOf(HasSubstr("--detector"), Not(HasSubstr("hunter2"))));
}

TEST(DisplayName, ShowsOnlyWhatCannotBeAPassword) {
  const std::pair<std::string, std::string> cases[] = {
      {"take:2@home.mp4", "take:2@home.mp4"},
      {"rtsp://camera", "rtsp://camera"},
      {"rtsp://admin:p@ss@camera:554/main", "rtsp://camera:554/..."},
      {"rtsp://[::1]:554/user=admin_password=secret", "rtsp://[::1]:554/..."},
      {"srt://camera:9000?passphrase=secret", "srt://camera:9000/..."},
      {"rtsp://admin:12/34@camera/main", "rtsp://..."},
      {"http://camera/video?password=se@cret", "http://..."},
      {"rtsp://admin:secret/main", "rtsp://..."}};
  for (const auto& [input, shown] : cases) EXPECT_EQ(display_name(input), shown);
}

TEST_F(Live, ACameraIsReadAgainAfterItWasUnplugged) {
  const FakeCamera camera(12);
  options_.duration_seconds = 1;
  options_.input.settings = {{"video_size", "96x64"}};
  const VideoSummary summary = record(FakeCamera::kDevice);
  expect_whole_and_concealed(summary);
  EXPECT_EQ(summary.pixel_format, "yuyv422");
  EXPECT_EQ(summary.width, 96);
  EXPECT_GE(summary.outages.size(), 2);
  // On a busy machine the last frame is stretched over those that are dropped after it.
  EXPECT_NEAR(summary.video_seconds, 1, 0.2 + summary.dropped_frames / 30.0);
}

}  // namespace
}  // namespace faceveil::test
