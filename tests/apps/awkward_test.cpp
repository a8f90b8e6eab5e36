// The round trip of every file that the test data's script makes from a real clip.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;

class Awkward : public Workspace {
 protected:
  // What a player makes of a file. Its frames are upright, grey and 128 pixels square.
  struct Played {
    std::vector<std::string> frames;
    double seconds = 0;
    nlohmann::json video;
    int sounds = 0;
  };
  static constexpr int kSide = 128;

  std::string tool(std::vector<std::string> command, const fs::path& file,
                   std::string_view arguments) const {
    command.insert(command.end(), {"-v", "error", "-i", "file:" + file.string()});
    const Outcome outcome = run(command, arguments);
    EXPECT_THAT(outcome, Succeeds());
    return outcome.out;
  }

  Played play(const fs::path& file) const {
    Played played;
    const std::string pixels = tool(
        {"ffmpeg"}, file,
        fmt::format("-map 0:v:0 -vf scale={0}:{0}:flags=area,format=gray -fps_mode passthrough "
                    "-f rawvideo -",
                    kSide));
    for (std::size_t at = 0; at < pixels.size(); at += kSide * kSide) {
      played.frames.push_back(pixels.substr(at, kSide * kSide));
    }
    const auto facts = nlohmann::json::parse(
        tool({"ffprobe"}, file,
             "-of json -show_streams -show_entries packet=stream_index,pts_time,flags"));
    for (const nlohmann::json& stream : facts["streams"]) {
      if (stream["codec_type"] == "video" && played.video.is_null()) played.video = stream;
      played.sounds += stream["codec_type"] == "audio" ? 1 : 0;
    }
    std::vector<double> times;
    for (const nlohmann::json& packet : facts["packets"]) {
      if (packet["stream_index"] == played.video["index"] && packet.contains("pts_time") &&
          packet["flags"].get<std::string>()[1] != 'D') {
        times.push_back(std::stod(packet["pts_time"].get<std::string>()));
      }
    }
    // A raw stream has no times, and the script's has 30 frames a second.
    played.seconds = times.empty() ? (played.frames.size() - 1) / 30.0
                                   : std::ranges::max(times) - std::ranges::min(times);
    return played;
  }

  void check(const fs::path& source, const fs::path& veiled, const fs::path& back) const {
    const Played original = play(source), hidden = play(veiled), restored = play(back);
    ASSERT_EQ(hidden.frames.size(), original.frames.size());
    ASSERT_EQ(restored.frames.size(), original.frames.size());
    EXPECT_NEAR(hidden.seconds, original.seconds, 0.02);
    EXPECT_NEAR(restored.seconds, original.seconds, 0.02);
    EXPECT_EQ(restored.sounds, original.sounds);
    if (original.frames.size() > 1) {
      for (const char* fact : {"width", "height", "color_transfer"}) {
        EXPECT_EQ(restored.video.value(fact, nlohmann::json()),
                  original.video.value(fact, nlohmann::json()))
            << fact;
      }
    }
    // The face is here in all of the clip's first frames; the turned files are padded to portrait.
    const bool padded = source.filename().native().starts_with("rotate");
    const auto row_of = [&](int y) { return (padded ? (y + 186) / 852.0 : y / 480.0) * kSide; };
    for (std::size_t frame = 0; frame < original.frames.size(); ++frame) {
      int brightest = 0;
      for (int y = row_of(108); y < row_of(164); ++y) {
        for (int x = 280 * kSide / 640; x < 330 * kSide / 640; ++x) {
          brightest = std::max<int>(
              brightest, static_cast<unsigned char>(hidden.frames[frame][y * kSide + x]));
        }
      }
      EXPECT_LT(brightest, 12) << "frame " << frame;
      EXPECT_GT(psnr(restored.frames[frame], original.frames[frame]), 32) << "frame " << frame;
    }
  }
};

TEST_F(Awkward, EveryOrdinaryFileComesBackAndEveryBrokenOneIsNamed) {
  const fs::path script = data_path("../scripts/make-awkward-videos");
  REQUIRE_DATA(script);
  ASSERT_THAT(run({"bash", script, data_path("clips/frontal_signer.mkv"), "in"}, ""), Succeeds());
  const Outcome encrypted = run({FACEVEIL_PROGRAM, "--json", "encrypt", "--model",
                                 data_path("models/face_detection_yunet_2023mar.onnx")},
                                "in -r m.pub -o veiled --preset ultrafast");
  ASSERT_EQ(encrypted.status, 1) << encrypted;
  const nlohmann::json listing = nlohmann::json::parse(encrypted.out);
  int ordinary = 0, broken = 0;
  for (const nlohmann::json& file : listing["files"]) {
    const std::string name = file["input"];
    SCOPED_TRACE(name);
    if (name.starts_with("in/broken/")) {
      ++broken;
      EXPECT_THAT(file["status"], testing::AnyOf("failed", "partial"));
      EXPECT_THAT(encrypted.err, testing::ContainsRegex("(error|partial): " + name + ".{5,}"));
      continue;
    }
    ++ordinary;
    ASSERT_EQ(file["status"], "complete");
    const std::string back = file["frames"] == 1 ? "back.png" : "back.mp4";
    ASSERT_THAT(run({FACEVEIL_PROGRAM, "decrypt", file["output"]},
                    "-i m.key -fo " + back + (file["frames"] == 1 ? "" : " --preset ultrafast")),
                Succeeds());
    check(name, file["output"].get<std::string>(), back);
  }
  EXPECT_EQ(ordinary, 38);
  EXPECT_EQ(broken, 6);
}

}  // namespace
}  // namespace faceveil::test
