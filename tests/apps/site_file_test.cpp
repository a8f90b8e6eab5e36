// What `serve --check` makes of a site's file.

#include "tests/apps/signed_workspace.hpp"

namespace faceveil::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class SiteFile : public SignedWorkspace {
 protected:
  // It has four lines.
  static constexpr char kSound[] =
      "recipients = ['m.pub']\ndetector = 'none'\n[cameras.door]\ninput = 'rtsp://127.0.0.1/a'\n";

  Outcome check_site(const std::string& text) const {
    write_file(path("site.toml"), text);
    return faceveil("serve site.toml --check");
  }
};

TEST_F(SiteFile, EachMistakeIsNamedWithItsLine) {
  const std::pair<std::string, std::string> of_a_camera[] = {
      {"min_fase = 20", "unknown key 'min_fase'"},
      {"mask = 'fog'", "mask: fog not in"},
      {"segment = 0", "segment takes from"},
      {"preset = 'hasty'", "cannot start the encoder"},
      {"lossless = 'yes'", "lossless takes true or false"},
      {"sign = 'm.key'", "m.key"},
      {"recipients = ['m.key']", "m.key"},
      {"keep_days = 0", "keep_days takes a number above 0"},
      {"publish = 'http://127.0.0.1/a'", "publish takes a URL"},
      {"password_file = 'absent'", "cannot read the password from absent"},
      {"passphrase_file = 'm.pub'", "passphrase_file needs sign"},
      {"listen = '127.0.0.1:1'", "listen belongs above"},
      {"folder = 'm.pub/sub'", "cannot write in"},
      {"[cameras.yard]", "the camera 'yard' has no input"},
      {"[cameras.'../up']\ninput = 'rtsp://127.0.0.1/b'", "a camera's name"},
      {"[Cameras.door]\ninput = 'rtsp://127.0.0.1/b'", "another camera has the same name"},
      {"hls = 'm.pub/live.m3u8'", "cannot write in"},
      {"[camera.yard]", "unknown table 'camera'"},
      {"crf = \"20", "this is not TOML"}};
  for (const auto& [line, cause] : of_a_camera) {
    const Outcome outcome = check_site(kSound + line + '\n');
    EXPECT_THAT(outcome, ExitsWith(1, "site.toml, line 5: ")) << line;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_THAT(
      check_site(std::string("listen = '0.0.0.0:8750'\n") + kSound),
      ExitsWith(1, "line 1: other machines can reach this address, so it needs token_file"));
  EXPECT_THAT(check_site(std::string("listen = '8750'\n") + kSound),
              ExitsWith(1, "line 1: listen"));
  EXPECT_THAT(check_site("recipients = ['m.pub']\n"), ExitsWith(1, "there is no camera"));
  EXPECT_THAT(check_site(kSound + std::string("a = 1\nb = 2\n")).err,
              testing::ContainsRegex("line 5: .*'a'.*line 6: .*'b'"));
}

TEST_F(SiteFile, NoMessageQuotesAPassword) {
  for (const std::string line :
       {"input = rtsp://admin:hunter2@127.0.0.1/a", "input = 'admin:hunter2@127.0.0.1/a'",
        "input = 'rtsp://127.0.0.1/a'\npassword = 'hunter2'",
        "input = 'rtsps://a:hunter2@127.0.0.1'",
        "input = 'rtsp://127.0.0.1/a'\npublish = 'rtps://a:hunter2@127.0.0.1'"}) {
    const Outcome outcome = check_site(kSound + ("[cameras.yard]\n" + line));
    EXPECT_THAT(outcome, ExitsWith(1, line.find('\n') == std::string::npos ? "line 6" : "line 7"));
    EXPECT_THAT(outcome.err + outcome.out, Not(HasSubstr("hunter2")));
  }
}

TEST_F(SiteFile, AnInputWithAFormatIsBesideTheFileAndIsNoUrlWithoutItsScheme) {
  const std::string site =
      "recipients = ['../m.pub']\ndetector = 'none'\n[cameras.door]\nsign = []\n";
  std::filesystem::create_directory(path("etc"));
  write_file(path("etc/site.toml"), site + "input = 'pipe'\ninput_format = 'mpegts'");
  EXPECT_THAT(faceveil("serve etc/site.toml --check").out, HasSubstr("door: etc/pipe to"));
  write_file(path("etc/site.toml"), site + "input = 'a:hunter2@127.0.0.1'\ninput_format = 'rtsp'");
  const Outcome outcome = faceveil("serve etc/site.toml --check");
  EXPECT_THAT(outcome, ExitsWith(1, "input takes a URL"));
  EXPECT_THAT(outcome.err + outcome.out, Not(HasSubstr("hunter2")));
}

TEST_F(SiteFile, IsTheSameAsWindowsSavesIt) {
  const Outcome clean = check_site(kSound + std::string("keep_days = 3\n"));
  EXPECT_THAT(clean.out,
              HasSubstr("door: rtsp://127.0.0.1/... to recordings/door, unsigned, kept within"));
  EXPECT_EQ(
      check_site("\xef\xbb\xbfRecipients = ['m.pub']\r\n\r\ndetector = 'none'\r\n[Cameras.door]"
                 "\r\ninput = 'rtsp://127.0.0.1/a' # T\xc3\xbcr\r\nkeep-days = 3")
          .out,
      clean.out);
  EXPECT_THAT(check_site(std::string("\xff\xfe#\0\n\0", 6)), ExitsWith(1, "not as UTF-16"));
}

TEST_F(SiteFile, ThePackagesExampleLacksOnlyItsKeys) {
  std::filesystem::copy(path("m.pub"), path("alice.pub"));
  std::filesystem::copy(path("cam.key"), path("camera.key"));
  std::string example = read_file(source_path("apps/video/serve/site.toml"));
  example.erase(example.find("/var/lib/"), 9);
  EXPECT_THAT(check_site("detector = 'haar'\n" + example).out,
              HasSubstr("faceveil/recordings/door, signed, kept for good"));
}

}  // namespace
}  // namespace faceveil::test
