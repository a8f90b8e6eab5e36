// Options, exit codes, and what happens to files.

#include <nlohmann/json.hpp>

#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class CommandLine : public Workspace {
 protected:
  void make_input() const {
    make_clip(12, "in.mp4");
    write_boxes(10, "10,10,40,40");
  }

  // Runs a line of shell in which "$@" is faceveil with its arguments.
  Outcome in_shell(const std::string& script, std::string_view arguments) const {
    return run({"bash", "-c", script, "bash", FACEVEIL_PROGRAM}, arguments);
  }
};

TEST_F(CommandLine, EveryCommandHasExamples) {
  for (const std::string command :
       {"keygen", "encrypt", "decrypt", "verify", "inspect", "analyze", "devices"}) {
    const Outcome help = faceveil(command + " --help");
    EXPECT_THAT(help, Succeeds());
    EXPECT_THAT(help.out, HasSubstr("Examples:\n  faceveil " + command));
  }
  EXPECT_THAT(faceveil("--version").out, testing::MatchesRegex("faceveil [0-9.]+\n"));
  EXPECT_EQ(faceveil("encrypt --version").out, faceveil("--version").out);
}

TEST_F(CommandLine, WrongUsageIsTwo) {
  const std::string encrypt = "encrypt sample.mp4 -r k.pub -o out.mp4 ";
  const std::pair<std::string, std::string> cases[] = {
      {"", "name a command"},
      {"encript", "encript"},
      {"encrypt sample.mp4 -o out.mp4", "--recipient"},
      {"encrypt sample.mp4 -r k.pub -o out.mkv", "only MP4"},
      {"decrypt sample.mp4 -i k.key -o out.avi", ".mkv"},
      {"analyze sample.mp4 -r k.pub -o out.jpg", ".png"},
      {"keygen -o new --scheme paper1024", "paper1024"},
      {encrypt + "-r m.pub", "mix newhope1024 and mlkem768"},
      {"decrypt sample.mp4 -i k.key", "--sheet"},
      {"decrypt sample.mp4 -i k.key --sheet a.jpg", ".png"},
      {"decrypt sample.mp4 -i k.key --sheet a.png -o ./a.png", "different names"},
      {"decrypt sample.mp4 -i k.key -o a.jpg --lossless", "never lossless"},
      {"decrypt sample.mp4 -i k.key -o a.mp4 --track -1", "--track"},
      {"encrypt sample.mp4 -r k.pub -o - --segment 1", "--segment"},
      {"encrypt sample.mp4 -r k.pub -o %D.mp4 --segment 1", "%06d"},
      {"encrypt . -r k.pub -o out.mp4", "another folder"},
      {"encrypt . -r k.pub -o .", "another folder"},
      {encrypt + "--segment 0", "--segment"},
      {encrypt + "--duration nan", "--duration"},
      {encrypt + "--reconnect -1", "--reconnect"},
      {encrypt + "--input-format nonsense", "no input format"},
      {encrypt + "--input-option nonsense=1", "no input option"},
      {encrypt + "--input-option nonsense", "KEY=VALUE"},
      {encrypt + "--mask blurry", "--mask"},
      {encrypt + "--threads 0", "--threads"},
      {encrypt + "--backend simd --device 0", "--device"},
      {encrypt + "--lossless --crf 20", "contradict"},
      {encrypt + "--encoder nonsense", "no video encoder"},
      {encrypt + "--encoder mpeg4 --crf 20", "no --crf"},
      {encrypt + "--preset brisk --detector none", "brisk"},
      {encrypt + "--detector none --min-face 30", "--detector none"}};
  const std::set<std::string> before = files();
  for (const auto& [arguments, message] : cases)
    EXPECT_THAT(faceveil(arguments), ExitsWith(2, message));
  EXPECT_EQ(files(), before);
}

TEST_F(CommandLine, BadKeysModelsAndSettingsAreOne) {
  const std::string encrypt = "encrypt sample.mp4 -o out.mp4 ";
  const std::set<std::string> before = files();
  EXPECT_THAT(faceveil(encrypt + "-r k.key"), ExitsWith(1, "k.key"));
  EXPECT_THAT(faceveil("verify sample.mp4 -i k.pub"), ExitsWith(1, "k.pub"));
  EXPECT_THAT(faceveil(encrypt + "-r k.pub --model k.pub"), ExitsWith(1, "not a cascade"));
  EXPECT_THAT(faceveil(encrypt + "-r k.pub --regions absent.csv"), ExitsWith(1, "absent.csv"));
  EXPECT_THAT(faceveil(encrypt + "-r k.pub --backend cuda --device 999"), ExitsWith(1, "error"));
  EXPECT_EQ(files(), before);
}

TEST_F(CommandLine, KeygenMakesAPrivateKeyOnce) {
  const Outcome made = faceveil("keygen -o new --json");
  ASSERT_THAT(made, Succeeds());
  EXPECT_EQ(nlohmann::json::parse(made.out)["scheme"], "newhope1024");
  EXPECT_EQ(fs::status(path("new.key")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  const std::string key = read_file(path("new.key"));
  EXPECT_THAT(faceveil("keygen -o new --force"), ExitsWith(1, "new."));
  EXPECT_EQ(read_file(path("new.key")), key);
}

TEST_F(CommandLine, OnlyForceOverwritesAndNeverAnInputOrAKey) {
  make_input();
  write_file(path("out.mp4"), "old");
  EXPECT_THAT(encrypt_boxes("in.mp4 -o out.mp4"), ExitsWith(1, "--force"));
  EXPECT_EQ(read_file(path("out.mp4")), "old");
  EXPECT_THAT(encrypt_boxes("in.mp4 -o out.mp4 --force"), Succeeds());

  fs::create_symlink("in.mp4", path("link.mp4"));
  fs::copy(path("k.key"), path("disguised.mp4"));
  fs::create_directory(path("folder.mp4"));
  EXPECT_THAT(encrypt_boxes("link.mp4 -fo ./in.mp4"), ExitsWith(1, "is an input"));
  EXPECT_THAT(encrypt_boxes("in.mp4 -fo boxes.csv"), ExitsWith(1, "is an input"));
  EXPECT_THAT(encrypt_boxes("in.mp4 -fo k.pub"), ExitsWith(1, "key file"));
  EXPECT_THAT(encrypt_boxes("in.mp4 -fo folder.mp4"), ExitsWith(1, "not a plain file"));
  EXPECT_THAT(encrypt_boxes("in.mp4 -o absent/out.mp4"),
              ExitsWith(1, "cannot write absent/out.mp4"));
  EXPECT_THAT(faceveil("decrypt out.mp4 -i k.key -fo out.mp4"), ExitsWith(1, "is an input"));
  EXPECT_THAT(faceveil("decrypt out.mp4 -i k.key -fo disguised.mp4"), ExitsWith(1, "key file"));
}

TEST_F(CommandLine, AFailedWriteIsAnErrorAndLeavesNothing) {
  make_input();
  ASSERT_THAT(encrypt_boxes("in.mp4 -o veiled.mp4"), Succeeds());
  const std::set<std::string> before = files();
  for (const char* command :
       {"encrypt in.mp4 -r k.pub -o out.mp4 --detector none --regions boxes.csv",
        "decrypt veiled.mp4 -i k.key -o out.mp4", "decrypt veiled.mp4 -i k.key -o out.mkv",
        "analyze in.mp4 -r k.pub -o out.png"}) {
    EXPECT_THAT(in_shell("ulimit -f 4; exec \"$@\"", command), ExitsWith(1, "cannot write out."));
  }
  EXPECT_THAT(in_shell("exec \"$@\" >/dev/full", "inspect veiled.mp4 --regions"),
              ExitsWith(1, "standard output"));
  EXPECT_EQ(files(), before);
}

TEST_F(CommandLine, ALockedKeyNeedsItsPassphrase) {
  make_input();
  write_file(path("words"), "open sesame\r\n");
  write_file(path("wrong"), "open barley\n");
  ASSERT_THAT(faceveil("keygen --from k.key -o locked --passphrase-file words"), Succeeds());
  EXPECT_EQ(read_file(path("locked.pub")), read_file(path("k.pub")));
  ASSERT_THAT(encrypt_boxes("in.mp4 -o out.mp4"), Succeeds());
  EXPECT_THAT(faceveil("verify out.mp4 -i m.key -i locked.key --passphrase-file words"),
              Succeeds());
  EXPECT_THAT(faceveil("verify out.mp4 -i locked.key --passphrase-file wrong"),
              ExitsWith(3, "passphrase"));
  EXPECT_THAT(shell("setsid -w faceveil verify out.mp4 -i locked.key"),
              ExitsWith(1, "--passphrase-file"));
  ASSERT_THAT(faceveil("keygen --from locked.key --old-passphrase-file words -o open"), Succeeds());
  EXPECT_EQ(read_file(path("open.key")), read_file(path("k.key")));
}

TEST_F(CommandLine, AHardwareEncoderWithNoDeviceNamesItself) {
  make_clip(3, "-vf scale=320:240 in.mp4");
  for (const std::string encoder : {"h264_nvenc", "h264_vaapi"}) {
    EXPECT_THAT(
        shell("CUDA_VISIBLE_DEVICES= LIBVA_DRIVER_NAME=none faceveil encrypt in.mp4 -r k.pub "
              "-o out.mp4 --detector none --crf 23 --encoder " +
              encoder),
        ExitsWith(1, "cannot start the encoder " + encoder));
    EXPECT_FALSE(files().contains("out.mp4"));
  }
}

TEST_F(CommandLine, NvencWorksWhereverItDoesForFfmpeg) {
  make_clip(3, "-vf scale=320:240 in.mp4");
  if (shell("ffmpeg -nostdin -i in.mp4 -c:v h264_nvenc plain.mp4").status != 0) {
    GTEST_SKIP() << "ffmpeg finds no NVENC here";
  }
  write_boxes(3, "10,10,40,40");
  ASSERT_THAT(encrypt_boxes("in.mp4 -o out.mp4 --crf 23 --encoder h264_nvenc"), Succeeds());
  EXPECT_THAT(faceveil("verify out.mp4 -i k.key"), Succeeds());
}

TEST_F(CommandLine, RegionsThatMatchNothingDoNotPass) {
  make_input();
  write_boxes(13, "10,10,40,40");
  EXPECT_THAT(encrypt_boxes("in.mp4 -o out.mp4"),
              ExitsWith(1, "boxes.csv, line 14: there is no frame 12"));
  write_boxes(1, "96,0,10,10");
  EXPECT_THAT(encrypt_boxes("in.mp4 -o out.mp4"),
              ExitsWith(1, "line 2: the rectangle lies outside"));
  EXPECT_FALSE(fs::exists(path("out.mp4")));
  write_file(path("boxes.csv"), "frame,x,y,w,h,track\n3,-4,50,20,100,7\n1,0,0,2,2,\n");
  EXPECT_THAT(encrypt_boxes("in.mp4 -o out.mp4"),
              ExitsWith(0, "line 2: the rectangle reaches past"));
  EXPECT_EQ(faceveil("inspect out.mp4 --regions").out,
            "frame,x,y,w,h,track\n1,0,0,2,2,0\n3,0,50,16,14,7\n");
  write_boxes(0, "");
  EXPECT_THAT(encrypt_boxes("in.mp4 -fo out.mp4"), ExitsWith(0, "nothing is concealed"));
}

TEST_F(CommandLine, SummariesAreTextJsonOrAbsent) {
  make_input();
  EXPECT_THAT(encrypt_boxes("in.mp4 -o out.mp4 --backend reference").out,
              testing::ContainsRegex(
                  "10 faces in 10 of 12 frames\n.*frames/s.*reference.*\n.*out.mp4: .* kB"));
  const Outcome quiet = encrypt_boxes("in.mp4 -fo out.mp4 --quiet");
  EXPECT_EQ(quiet.out + quiet.err, "");
  for (const std::string command :
       {"--json --threads 1 verify out.mp4 -i k.key", "inspect out.mp4 --json"}) {
    const nlohmann::json summary = nlohmann::json::parse(faceveil(command).out);
    EXPECT_EQ(summary["status"], "complete");
    EXPECT_EQ(summary["frames"], 12);
    EXPECT_EQ(summary["faces"], 10);
    EXPECT_EQ(summary["bytes"], fs::file_size(path("out.mp4")));
    EXPECT_NEAR(summary["duration"].get<double>(), 1.2, 1e-6);
  }
}

TEST_F(CommandLine, DevicesListsEveryBackEndWithAReason) {
  const nlohmann::json listing = nlohmann::json::parse(faceveil("devices --json").out);
  std::set<std::string> backends;
  for (const nlohmann::json& device : listing["devices"]) {
    backends.insert(device["backend"].get<std::string>());
    EXPECT_TRUE(device["usable"] == true ||
                (device["backend"] == "cuda" && !device["detail"].get<std::string>().empty()));
  }
  EXPECT_THAT(backends, testing::ElementsAre("cuda", "reference", "simd"));
  EXPECT_THAT(faceveil("devices").out, testing::ContainsRegex("simd +usable"));
}

}  // namespace
}  // namespace faceveil::test
