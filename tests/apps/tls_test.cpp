// A camera's password goes only to a server that has proved who it is.

#include <fmt/format.h>

#include "tests/apps/web_server.hpp"
#include "tests/apps/workspace.hpp"

namespace faceveil::test {
namespace {

using testing::IsEmpty;

// camera.pem and impostor.pem are self-signed, for the same name, which is not their address.
class Tls : public Workspace {
 protected:
  Tls() {
    for (const std::string name : {"camera", "impostor"}) certify(name, "-subj /CN=camera");
    make_clip(10, "-pix_fmt yuv420p -c:v libx264 in.ts");
    clip_ = {{"/in.ts", reply("200 OK", read_file(path("in.ts")))}};
  }

  // NAME.crt is the certificate, and NAME.pem has its key too.
  void certify(const std::string& name, const std::string& options) const {
    ASSERT_THAT(
        shell(fmt::format("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                          "-keyout {0}.pem -out {0}.crt {1} && cat {0}.crt >>{0}.pem",
                          name, options)),
        Succeeds());
  }

  Outcome record(const std::string& arguments) const {
    return faceveil("encrypt -r m.pub -fo out.mp4 --detector none " + arguments);
  }

  static std::string playlist(const std::vector<std::string>& parts) {
    std::string text = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n";
    for (const std::string& part : parts) text += "#EXTINF:1,\n" + part + "\n";
    return reply("200 OK", text + "#EXT-X-ENDLIST\n");
  }

  std::map<std::string, std::string> clip_;
};

TEST_F(Tls, AnUnknownServerHearsNothing) {
  const WebServer impostor(clip_, path("impostor.pem"));
  const WebServer redirector(
      {{"/in.ts", reply("302 Found\r\nLocation: " + impostor.url() + "/in.ts", "")}});
  const std::string rest = "://admin:hunter2@" + impostor.address() + "/in.ts";
  for (const std::string& input : {"https" + rest, "https" + rest + " --certificate camera.crt",
                                   redirector.url() + "/in.ts"}) {
    EXPECT_THAT(record(input), ExitsWith(1, "--certificate")) << input;
  }
  EXPECT_THAT(faceveil("verify -i m.key https" + rest), ExitsWith(1, "not trusted"));
  for (const std::string& input :
       {"rtsps" + rest, "rtmps" + rest, "hls+https" + rest, "cache:https" + rest,
        "rtsp" + rest + " --input-option rtsp_transport=https"}) {
    EXPECT_THAT(record(input), ExitsWith(1, "--insecure")) << input;
  }
  EXPECT_THAT(impostor.requests(), IsEmpty());
  EXPECT_FALSE(files().contains("out.mp4"));

  EXPECT_THAT(record("https" + rest + " --insecure"), Succeeds());
  EXPECT_THAT(record("rtsps" + rest + " --insecure"), ExitsWith(1, "not a video"));
  EXPECT_THAT(impostor.requests(), testing::Contains(testing::StartsWith("OPTIONS rtsps://")));
}

TEST_F(Tls, ACamerasOwnCertificateOrItsIssuersIsAccepted) {
  const WebServer camera(clip_, path("camera.pem"));
  EXPECT_THAT(record(camera.url() + "/in.ts --certificate camera.crt"), Succeeds());
  EXPECT_THAT(record(camera.url() + "/in.ts --certificate m.pub"),
              ExitsWith(1, "not a certificate"));

  certify("authority", "-subj /CN=authority");
  const std::string issued =
      "-CA authority.crt -CAkey authority.pem -addext basicConstraints=CA:FALSE ";
  certify("door", issued + "-subj /CN=door -addext subjectAltName=IP:127.0.0.1");
  certify("gate", issued + "-subj /CN=gate -addext subjectAltName=DNS:gate.invalid");
  const WebServer door(clip_, path("door.pem")), gate(clip_, path("gate.pem"));
  EXPECT_THAT(record(door.url() + "/in.ts --certificate authority.crt"), Succeeds());
  EXPECT_THAT(record(gate.url() + "/in.ts --certificate authority.crt"),
              ExitsWith(1, "another name"));
  EXPECT_THAT(gate.requests(), IsEmpty());
}

TEST_F(Tls, EachPartOfAPlaylistIsVerified) {
  const WebServer impostor(clip_, path("impostor.pem"));
  const std::string stray = impostor.url() + "/in.ts";
  clip_["/own.m3u8"] = playlist({"in.ts"});
  clip_["/stray.m3u8"] = playlist({stray});
  clip_["/mixed.m3u8"] = playlist({"in.ts", stray, "in.ts"});
  const WebServer camera(clip_, path("camera.pem"));
  const auto record_list = [&](const std::string& name) {
    return record(camera.url() + name + " --certificate camera.crt");
  };
  EXPECT_THAT(record_list("/own.m3u8"), Succeeds());
  EXPECT_THAT(record_list("/stray.m3u8"), ExitsWith(1, "not trusted"));
  EXPECT_THAT(record_list("/mixed.m3u8"), ExitsWith(4, "could not be fetched"));
  EXPECT_THAT(impostor.requests(), IsEmpty());
}

TEST_F(Tls, APlaylistCannotNameALocalFile) {
  const WebServer server({{"/list.m3u8", playlist({"file:" + path("in.ts").string()})}});
  EXPECT_EQ(record(server.url() + "/list.m3u8").status, 1);
}

}  // namespace
}  // namespace faceveil::test
