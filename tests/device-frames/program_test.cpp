// What the program says of where its stages run.
#include <nlohmann/json.hpp>

#include "tests/device-frames/card_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;

using Program = OnCard;

TEST_F(Program, DevicesSaysWhereEachStageWouldRun) {
  EXPECT_THAT(faceveil("devices").out,
              HasSubstr("  decode   nvdec\n  detect   cuda\n  seal     cuda\n"
                        "  mask     cuda\n  encode   nvenc\n"));
  const auto stages = nlohmann::json::parse(
      run({"env", "FACEVEIL_MOCK_SESSIONS=0", FACEVEIL_PROGRAM}, "devices --json")
          .out)["devices"][0]["stages"];
  EXPECT_EQ(stages["decode"]["on"], "nvdec");
  EXPECT_EQ(stages["encode"]["on"], "cpu");
  EXPECT_THAT(stages["encode"]["reason"].get<std::string>(), HasSubstr("NVENC is missing"));
}

TEST_F(Program, TheSummarySaysWhereEachStageRan) {
  make_source(4);
  const Outcome outcome = encrypt_boxes("in.mp4 -o veiled.mp4 --backend cuda");
  EXPECT_THAT(outcome.out,
              HasSubstr("  decode on nvdec, seal on cuda, mask on cuda, encode on nvenc\n"));
  const auto stages = [&](const std::string& backend) {
    return nlohmann::json::parse(
        faceveil("decrypt veiled.mp4 -i k.key -fo out.mp4 --json --backend " + backend)
            .out)["stages"];
  };
  EXPECT_EQ(stages("cuda")["paste"]["on"], "cuda");
  EXPECT_EQ(stages("simd")["paste"]["on"], "cpu");
  EXPECT_GT(stages("simd")["encode"]["seconds"], 0);
}

TEST_F(Program, SegmentsAndPipesGoThroughTheCard) {
  make_source(30);
  ASSERT_THAT(shell("$0 encrypt in.mp4 -r m.pub -o part.mp4 --segment 1 --detector none "
                    "--conceal 16,8,40,32 --backend cuda | grep 'encode on nvenc' && "
                    "for part in part*.mp4; do $0 verify $part -i m.key || exit; done"),
              Succeeds());
  EXPECT_THAT(shell("ffmpeg -v error -i in.mp4 -c copy -f mpegts - | $0 encrypt - -r m.pub "
                    "-o - --detector none --conceal 16,8,40,32 --backend cuda > piped.mp4"),
              ExitsWith(0, "decode on nvdec, seal on cpu, mask on cuda, encode on nvenc"));
  key = SecretKey::load(path("m.key"));
  EXPECT_TRUE(shows_masked("piped.mp4"));
}

}  // namespace
}  // namespace faceveil::test
