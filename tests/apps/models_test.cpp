// Downloads, from a server of the test's own on loopback.

#include "faceveil/models.hpp"

#include <fmt/format.h>

#include "faceveil/error.hpp"
#include "tests/apps/web_server.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Its contents are "abc", whose hash is the first example of FIPS 180.
constexpr Model kTiny = {"tiny", "owner/tiny", "tiny.onnx",
                         "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"};
constexpr char kTinyPath[] = "/owner/tiny/resolve/main/tiny.onnx";

constexpr char kYuNetPath[] =
    "/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx";

class Models : public Workspace {
 protected:
  Models() { unsetenv("HF_HUB_OFFLINE"); }

  Outcome with_hub(const WebServer& hub, const std::string& arguments,
                   const std::string& variable = "A=") const {
    return run({"env", "HF_ENDPOINT=" + hub.url(), variable, FACEVEIL_PROGRAM}, arguments);
  }
};

TEST_F(Models, ADownloadFollowsARedirectAndIsVerified) {
  const WebServer server(
      {{kTinyPath, reply("302 Found\r\nLocation: /blob", "")}, {"/blob", reply("200 OK", "abc")}});
  EXPECT_EQ(model_state(kTiny, path("a/b")), ModelState::Missing);
  download_model(kTiny, path("a/b"), server.url() + "/");
  EXPECT_EQ(read_file(path("a/b/tiny.onnx")), "abc");
  EXPECT_EQ(model_state(kTiny, path("a/b")), ModelState::Verified);

  write_file(path("a/b/tiny.onnx"), "abd");
  EXPECT_EQ(model_state(kTiny, path("a/b")), ModelState::Different);
  download_model(kTiny, path("a/b"), server.url());
  EXPECT_EQ(model_state(kTiny, path("a/b")), ModelState::Verified);
  EXPECT_THAT([&] { download_model(kTiny, path("k.pub/models"), server.url()); },
              ThrowsMessage<Error>(HasSubstr("cannot make")));
}

TEST_F(Models, AFailedDownloadSaysWhyAndChangesNothing) {
  write_file(path("tiny.onnx"), "older");
  const std::set<std::string> before = files();
  const std::string whole = reply("200 OK", "abc");
  const std::pair<std::string, std::string> cases[] = {
      {reply("404 Not Found", ""), "404"},
      {reply("200 OK", "abd"), "SHA-256"},
      {whole.substr(0, whole.size() - 1), "cannot download"},
      {"", "cannot download"},
      {reply(fmt::format("302 Found\r\nLocation: {}", kTinyPath), ""), "redirects"}};
  for (const auto& [bytes, message] : cases) {
    const WebServer server({{kTinyPath, bytes}});
    EXPECT_THAT([&] { download_model(kTiny, path(""), server.url()); },
                ThrowsMessage<Error>(HasSubstr(message)));
    EXPECT_EQ(files(), before);
    EXPECT_EQ(read_file(path("tiny.onnx")), "older");
  }
}

TEST_F(Models, YuNetIsFetchedOnceAtFirstUse) {
  const fs::path model = data_path("models") / kYuNet.file;
  REQUIRE_DATA(model);
  const WebServer hub({{kYuNetPath, reply("200 OK", read_file(model))}});
  ffmpeg("-i sample.mp4 -an -frames:v 1 in.mp4");
  const Outcome first = with_hub(hub, "encrypt in.mp4 -r k.pub -o out.mp4");
  EXPECT_THAT(first,
              ExitsWith(0, "downloading face_detection_yunet_2023mar.onnx from " + hub.url()));
  EXPECT_THAT(first.out, HasSubstr("detector: yunet"));
  EXPECT_EQ(model_state(kYuNet, path("models")), ModelState::Verified);
  EXPECT_THAT(with_hub(hub, "encrypt in.mp4 -r k.pub -fo out.mp4").err,
              testing::Not(HasSubstr("download")));
  EXPECT_EQ(hub.requests().size(), 1);
}

TEST_F(Models, WithoutYuNetNothingIsWrittenAndBothWaysOnAreNamed) {
  const WebServer hub({{kYuNetPath, reply("200 OK", "not the model")}});
  fs::create_directory(path("in"));
  make_clip(1, "in/a.mp4");
  make_clip(2, "in/b.mp4");
  const std::set<std::string> before = files();
  const auto names_both_ways =
      testing::AllOf(ExitsWith(1, "Put a copy of it in " + path("models").string()),
                     ExitsWith(1, "--detector haar"));
  for (const std::string job : {"in/a.mp4 -o out.mp4", "in -o out"}) {
    EXPECT_THAT(with_hub(hub, "encrypt -r k.pub " + job),
                testing::AllOf(names_both_ways, ExitsWith(1, "SHA-256")));
    for (const std::string offline : {"HF_HUB_OFFLINE=1", "HF_HUB_OFFLINE=True"}) {
      EXPECT_THAT(with_hub(hub, "encrypt -r k.pub " + job, offline),
                  testing::AllOf(names_both_ways, ExitsWith(1, "HF_HUB_OFFLINE")));
    }
  }
  EXPECT_THAT(with_hub(hub, "models --download", "HF_HUB_OFFLINE=1"),
              ExitsWith(1, "HF_HUB_OFFLINE"));
  EXPECT_EQ(files(), before);
  EXPECT_THAT(with_hub(hub, "encrypt -r k.pub in/a.mp4 -o out.mp4 --detector haar"), Succeeds());
  EXPECT_THAT(with_hub(hub, "models").out, HasSubstr("missing"));
  EXPECT_EQ(hub.requests().size(), 2);
}

TEST_F(Models, SFaceIsAskedForAtFirstUseAndOnRequest) {
  const WebServer hub({});
  EXPECT_THAT(
      with_hub(hub, "decrypt sample.mp4 -i k.key -o out.mp4 --person a.jpg"),
      testing::AllOf(ExitsWith(1, "downloading face_recognition_sface"), ExitsWith(1, "--model")));
  EXPECT_THAT(with_hub(hub, "models --download"), ExitsWith(1, "404"));
  const auto sface = HasSubstr("/opencv/face_recognition_sface/resolve/main/");
  EXPECT_THAT(hub.requests(), testing::ElementsAre(sface, HasSubstr(kYuNetPath), sface));
  EXPECT_THAT(with_hub(hub, "models --download", "HF_ENDPOINT=nonsense"),
              ExitsWith(1, "must start with https://"));
}

TEST_F(Models, TheFolderFollowsTheEnvironment) {
  const auto listing = [&](const std::string& variables) {
    return run({"env"}, variables + " " FACEVEIL_PROGRAM " models --json").out;
  };
  const std::string home = " HOME=" + path("home").string();
  EXPECT_THAT(listing("FACEVEIL_MODELS=own"), HasSubstr("\"own/face_detection"));
  EXPECT_THAT(listing("FACEVEIL_MODELS= XDG_CACHE_HOME=" + path("cache").string() + home),
              HasSubstr(path("cache/faceveil/models/").string()));
  EXPECT_THAT(listing("FACEVEIL_MODELS= XDG_CACHE_HOME=relative" + home),
              HasSubstr(path("home/.cache/faceveil/models/").string()));
}

}  // namespace
}  // namespace faceveil::test
