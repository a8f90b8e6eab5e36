// HTTP that states no length may be a download or a camera.

#include <fmt/format.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "faceveil/video.hpp"
#include "tests/apps/web_server.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

constexpr char kUntilClosed[] = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n";
constexpr char kInChunks[] = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

std::string chunk(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

class Downloads : public Workspace {
 protected:
  // Long enough for FFmpeg's buffers to hold only a part of it.
  std::string clip(int frames, const std::string& options) const {
    make_clip(frames, "-pix_fmt yuv420p -vf noise=alls=40:allf=t -c:v libx264 -g 5 -bf 0 " +
                          options + " clip");
    return read_file(path("clip"));
  }

  Outcome record(const std::string& url, const std::string& more = "") const {
    return faceveil("encrypt -r m.pub -fo out.mp4 --detector none --json --duration 30 " + url +
                    more);
  }

  // Sends the same stream to each client, in `pieces` that are `pause` apart.
  static void trickle(int client, std::string_view stream, int pieces,
                      std::chrono::milliseconds pause, bool in_chunks) {
    read_http_request(client);
    send_all(client, in_chunks ? kInChunks : kUntilClosed);
    for (const std::size_t size = stream.size() / pieces + 1; !stream.empty();
         std::this_thread::sleep_for(pause)) {
      const std::string_view piece = stream.substr(0, size);
      send_all(client, in_chunks ? chunk(piece) : std::string(piece));
      stream.remove_prefix(piece.size());
    }
    if (in_chunks) send_all(client, chunk(""));
  }
};

TEST_F(Downloads, OneWithNoLengthIsFetchedOnceAndWhole) {
  for (const std::string format :
       {"-f mpegts", "-f matroska", "-f matroska -live 1", "-f flv", "-f mp4",
        "-f mp4 -movflags faststart", "-f mp4 -movflags frag_keyframe+empty_moov"}) {
    const std::string bytes = clip(150, format);
    for (const std::string& answer : {kUntilClosed + bytes, kInChunks + chunk(bytes) + chunk("")}) {
      const WebServer server({{"/clip", answer}});
      const Outcome outcome = record(server.url() + "/clip");
      ASSERT_THAT(outcome, Succeeds()) << format;
      const nlohmann::json summary = nlohmann::json::parse(outcome.out);
      EXPECT_EQ(summary["frames"], 150) << format;
      EXPECT_EQ(summary["live"], false) << format;
      EXPECT_EQ(server.requests().size(), 1) << format;
    }
  }
}

TEST_F(Downloads, ARecordingWithNoLengthVerifies) {
  clip(20, "-f mp4");
  ASSERT_THAT(record("clip"), Succeeds());
  const WebServer server({{"/clip", kUntilClosed + read_file(path("out.mp4"))}});
  EXPECT_THAT(faceveil("verify -i m.key " + server.url() + "/clip"), Succeeds());
}

TEST_F(Downloads, OneThatBreaksOffIsPartial) {
  const std::string stream = clip(60, "-f mpegts");
  const std::string half = stream.substr(0, stream.size() / 376 * 188);
  const std::string indexed = clip(60, "-f mp4 -movflags faststart");
  for (const std::string& answer : {kInChunks + chunk(half), kUntilClosed + half + "G",
                                    kUntilClosed + indexed.substr(0, indexed.size() / 2)}) {
    const WebServer server({{"/clip", answer}});
    EXPECT_THAT(record(server.url() + "/clip"), ExitsWith(4, "partial"));
  }
}

// A process of its own has not called capture_ffmpeg_log.
TEST_F(Downloads, TheLibraryAloneSeesABreakToo) {
  const std::string stream = clip(60, "-f mpegts");
  const WebServer server(
      {{"/clip", kInChunks + chunk(stream.substr(0, stream.size() / 376 * 188))}});
  Engine engine({.backend = Backend::Simd});
  const VideoSummary summary =
      encrypt_video(engine, {PublicKey::load(path("m.pub"))}, server.url() + "/clip",
                    {path("out.mp4")}, {.detection = {Detector::None}, .duration_seconds = 30});
  EXPECT_NE(summary.shortfall, "");
}

TEST_F(Downloads, ASlowOneIsNotRecordedTwice) {
  const std::string stream = clip(20, "-f mpegts");
  for (const bool in_chunks : {false, true}) {
    const LoopbackServer server([&](int client) {
      trickle(client, stream, 20, std::chrono::milliseconds(220), in_chunks);
    });
    const Outcome outcome =
        record("http://" + server.address(), " --input-option analyzeduration=100000");
    const nlohmann::json summary = nlohmann::json::parse(outcome.out);
    EXPECT_EQ(summary["frames"].get<int>() + summary["dropped_frames"].get<int>(), 20);
    EXPECT_EQ(outcome.status, summary["dropped_frames"] == 0 ? 0 : 4);
  }
}

TEST_F(Downloads, ACameraIsStillAskedAgain) {
  const std::string streams[] = {clip(20, "-f mpegts"), clip(21, "-crf 20 -f mpegts")};
  std::atomic<int> clients = 0;
  const LoopbackServer server([&](int client) {
    trickle(client, streams[clients++ % 2], 20, std::chrono::milliseconds(100), true);
  });
  const Outcome outcome = faceveil(
      "encrypt -r m.pub -o out.mp4 --detector none --json --duration 3 "
      "--input-option analyzeduration=100000 http://" +
      server.address());
  ASSERT_THAT(outcome, Succeeds());
  const nlohmann::json summary = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(summary["live"], true);
  EXPECT_GE(summary["outages"].size(), 1);
}

}  // namespace
}  // namespace faceveil::test
