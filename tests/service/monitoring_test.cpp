// What tells an operator how the servers do.
#include <csignal>

#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

std::string get(const Deployment& d, const std::string& url) {
  return run_process({"curl", "--silent", "--noproxy", "*", "--write-out", "%{http_code}", url},
                     d.dir.path())
      .out;
}

TEST(Monitoring, CountsCallsAndTheDaysLeftOnCertificates) {
  Deployment d;
  enroll(*d.embedded(), Faces().add(0).add(0));
  issue_identity(d.dir / "certs", "door", {Role::Verify}, 3);
  d.start_keys({"faces.db", "-i", "main.key", "--metrics", "127.0.0.1:0"});
  d.start_gallery({"--metrics", "127.0.0.1:0"});
  const auto door = d.client("door");
  ASSERT_EQ(verify(*door, Faces().add(0).add(0).add(1, 0, "p0")), "110");
  ASSERT_THROW(door->list(), Refused);

  const std::string url = d.gallery->await("Metrics are at "), page = get(d, url);
  for (const char* line :
       {"healthy 1\n", R"(calls_total{method="Verify",code="OK"} 1)",
        R"(calls_total{method="List",code="PERMISSION_DENIED"} 1)",
        R"(call_seconds_bucket{method="Verify",le="60"} 1)", R"(decisions_total{match="true"} 2)",
        R"(decisions_total{match="false"} 1)", R"(certificate_days{identity="door"} 2.9)",
        R"-(certificate_days{identity="(own)"} 729.9)-", "ids 1\n", "templates 2\n"}) {
    EXPECT_THAT(page, HasSubstr(std::string("faceveil_match_") + line));
  }
  EXPECT_THAT(get(d, d.keys->await("Metrics are at ")), HasSubstr(R"({match="true"} 4)"));

  const std::string health = url.substr(0, url.rfind('/')) + "/health";
  EXPECT_EQ(get(d, health), "serving\n200");
  d.keys->end(SIGKILL);
  EXPECT_TRUE(eventually([&] { return get(d, health) == "not serving\n503"; }));
  EXPECT_THROW(verify(*door, Faces().add(0)), Unreachable);
}

TEST(Monitoring, AHangupStartsNewLogs) {
  Deployment d;
  enroll(*d.embedded(), Faces().add(0));
  d.start_keys({"faces.db", "-i", "main.key", "--log", "keys.log"});
  d.start_gallery({"--log", "gallery.log"});
  for (const auto& [server, log] :
       {std::pair(&*d.keys, "keys.log"), std::pair(&*d.gallery, "gallery.log")}) {
    std::filesystem::rename(d.dir / log, d.dir / (std::string(log) + ".1"));
    server->signal(SIGHUP);
    server->await("opened its files again");
  }
  ASSERT_EQ(verify(*d.client(), Faces().add(0)), "1");
  EXPECT_THAT(read_file(d.dir / "keys.log"), HasSubstr(R"("decide")"));
  EXPECT_THAT(read_file(d.dir / "gallery.log"), HasSubstr(R"("verify")"));
  EXPECT_THAT(read_file(d.dir / "gallery.log.1"), testing::Not(HasSubstr(R"("verify")")));

  write_file(d.dir / "main.key", "no key");
  d.keys->signal(SIGHUP);
  d.keys->await("goes on with what it had");
  EXPECT_EQ(verify(*d.client(), Faces().add(0)), "1");
}

TEST(Monitoring, HealthNeedsAThresholdForVerifications) {
  Deployment d;
  GallerySettings settings = d.settings;
  settings.thresholds.given_verify.reset();
  write_file(d.dir / "faces.json", settings.text());
  d.start_keys({"faces.json", "-i", "main.key"});
  d.start_gallery();
  EXPECT_FALSE(d.serving());
}

// It agrees to everything but faces.
class FaultyKeyServer : public v1::Keys::Service {
  grpc::Status Decide(grpc::ServerContext*, const v1::DecideRequest* request,
                      v1::DecideReply* reply) override {
    reply->mutable_matches()->resize(request->differences().size() / 1536);
    return {};
  }
};

TEST(Monitoring, HealthNeedsAFaceToMatchItself) {
  Deployment d;
  FaultyKeyServer faulty;
  service::Listener listener("127.0.0.1:0");
  const service::RpcServer server(listener, service::load_identity(d.tls("key-server")), 1 << 20,
                                  faulty);
  d.keys_address = listener.address();
  d.start_gallery({"--protocol", "paper"});
  EXPECT_FALSE(d.serving());
  EXPECT_THAT(d.gallery->err(), HasSubstr("for two people"));
}

}  // namespace
}  // namespace faceveil::test
