// Servers that run out of descriptors, or of room for their log.
#include <arpa/inet.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <deque>

#include "host/base/posix.hpp"
#include "host/service/protocol.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

// Returns the soft limit that it had.
rlim_t set_limit(const Background& server, decltype(RLIMIT_NOFILE) resource, rlim_t soft) {
  rlimit before{};
  EXPECT_EQ(prlimit(server.pid(), resource, nullptr, &before), 0);
  const rlimit after = {soft, before.rlim_max};
  EXPECT_EQ(prlimit(server.pid(), resource, &after, nullptr), 0);
  return before.rlim_cur;
}

// Connections to one of the deployment's servers, which say nothing.
std::deque<host::Descriptor> idle_connections(const std::string& address, int count) {
  const sockaddr_in server = {
      AF_INET, htons(std::stoi(address.substr(address.find(':') + 1))), {htonl(INADDR_LOOPBACK)}};
  std::deque<host::Descriptor> all;
  while (std::ssize(all) < count) {
    const int one = all.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    EXPECT_EQ(connect(one, reinterpret_cast<const sockaddr*>(&server), sizeof server), 0);
  }
  return all;
}

class Descriptors : public testing::Test {
 protected:
  static constexpr int kLimit = 128;

  Descriptors() {
    enroll(*d.embedded(), one);
    d.write("one", one);
    d.start();
    set_limit(*d.gallery, RLIMIT_NOFILE, kLimit);
    set_limit(*d.keys, RLIMIT_NOFILE, kLimit);
  }

  // Over new connections, and before the idle ones' handshakes time out.
  void expect_both_to_serve() {
    const Outcome verified = d.run({"verify", d.gallery_address, "one.csv", "--id", "p0", "--tls",
                                    "certs/verifier", "--timeout", "15"});
    EXPECT_EQ(verified.out, "probe,id,match\n0,p0,1\n") << verified << d.gallery->err();
    EXPECT_EQ(d.run({"health", d.keys_address, "--tls", "certs/admin", "--keys"}).status, 0);
  }

  Deployment d;
  const Faces one = Faces().add(0);
};

TEST_F(Descriptors, AreNotUsedUpByStrangersWhoPushNoClientOut) {
  const auto client = d.client("verifier");
  const auto channel = d.channel("admin");
  // A write returns before the server has seen it, so only this shows that it is no stranger.
  ASSERT_EQ(failure_of(*channel, service::kCount, v1::CountRequest()), std::nullopt);
  const auto stream = channel->open(service::kEnroll, soon());
  v1::EnrollRequest request;
  request.set_tag(d.tag);
  stream->write(request);
  {
    const auto at_gallery = idle_connections(d.gallery_address, 2 * kLimit);
    const auto at_keys = idle_connections(d.keys_address, 2 * kLimit);
    expect_both_to_serve();
    EXPECT_EQ(verify(*client, one), "1");
    request.set_last(true);
    stream->write(request);
    v1::EnrollReply reply;
    stream->finish(reply);
  }
  expect_both_to_serve();
}

TEST_F(Descriptors, AreNotUsedUpByAClientsIdleConnections) {
  std::vector<std::unique_ptr<service::RawChannel>> channels(kLimit + 10);
  for (auto& channel : channels) {
    channel = d.channel("enroller");
    ASSERT_EQ(failure_of(*channel, service::kCount, v1::CountRequest()), std::nullopt);
  }
  expect_both_to_serve();
}

TEST_F(Descriptors, ThatWereAllTakenForAWhileStopNothing) {
#ifdef FACEVEIL_SANITIZE
  GTEST_SKIP() << "UBSan needs a pipe to check a virtual call, and takes its lack for a fault";
#endif
  set_limit(*d.gallery, RLIMIT_NOFILE, 0);
  EXPECT_EQ(d.run({"health", d.gallery_address, "--tls", "certs/admin", "--timeout", "1"}).status,
            1);
  set_limit(*d.gallery, RLIMIT_NOFILE, kLimit);
  expect_both_to_serve();
}

// The log is the largest of the server's files, so a limit on their size stops it alone. The next
// line will be cut short.
class FullLog : public testing::Test {
 protected:
  FullLog() {
    enroll(*d.embedded(), one);
    write_file(d.dir / "full.log", R"({"time":"")" + std::string(4 << 20, ' ') + "}\n");
  }

  std::string log() const { return read_file(d.dir / "full.log").substr(4 << 20); }
  rlim_t fill(const Background& server) const {
    return set_limit(server, RLIMIT_FSIZE, std::filesystem::file_size(d.dir / "full.log") + 20);
  }

  Deployment d;
  const Faces one = Faces().add(0);
};

TEST_F(FullLog, StopsEveryChangeAndFailsHealthUntilThereIsRoom) {
  d.start({"--log", "full.log"});
  const auto admin = d.client();
  const std::string before = log();
  const rlim_t room = fill(*d.gallery);
  EXPECT_THROW(enroll(*admin, Faces().add(1)), Error);
  EXPECT_THROW(admin->remove(one.ids), Error);
  EXPECT_THROW(admin->unlock(one.ids, {}), Error);
  EXPECT_THROW(admin->list(), Error);
  EXPECT_THROW(admin->identify(one.rows(), {}), Error);
  ASSERT_EQ(d.embedded()->list(), (std::vector<Enrolled>{{"p0", 1}}));
  ASSERT_TRUE(eventually([&] { return !d.serving(); }));
  EXPECT_TRUE(eventually([&] { return log() == before; })) << "no part of a line stays";

  set_limit(*d.gallery, RLIMIT_FSIZE, room);
  EXPECT_TRUE(eventually([&] { return d.serving(); }));
  enroll(*admin, Faces().add(1));
  EXPECT_EQ(occurrences(log(), R"("event":"enroll")"), 1);
}

TEST_F(FullLog, OfTheKeyServerFailsTheHealthOfBothUntilThereIsRoom) {
  d.start_keys({"faces.db", "-i", "main.key", "--log", "full.log"});
  d.start_gallery();
  const auto keys_serve = [&] {
    return is_serving(d.keys_address, Role::KeyServer, {.tls = d.tls("admin")});
  };
  const rlim_t room = fill(*d.keys);
  EXPECT_THROW(verify(*d.client(), one), Error);
  ASSERT_TRUE(eventually([&] { return !keys_serve() && !d.serving(); }));
  set_limit(*d.keys, RLIMIT_FSIZE, room);
  EXPECT_TRUE(eventually([&] { return keys_serve() && d.serving(); }));
  EXPECT_EQ(verify(*d.client(), one), "1");
}

}  // namespace
}  // namespace faceveil::test
