// Who is refused, and what is past a limit.
#include <csignal>
#include <thread>

#include "host/service/protocol.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace service;

class Access : public ::testing::Test {
 protected:
  void start(const Words& arguments = {}) {
    enroll(*d.embedded(), one);
    d.write("one", one);
    d.start(arguments);
  }

  // A sanitizer's finding in a server shows in its status.
  void TearDown() override {
    EXPECT_EQ(d.gallery->end(SIGTERM).status, 0) << d.gallery->err();
    EXPECT_EQ(d.keys->end(SIGTERM).status, 0) << d.keys->err();
  }

  Outcome run_verify(Words options) {
    options.insert(options.begin(), {"verify", d.gallery_address, "one.csv", "--id", "p0"});
    return d.run(options);
  }

  v1::EnrollRequest enroll_request(const Faces& faces) {
    v1::EnrollRequest request;
    request.set_tag(d.tag);
    request.set_templates(d.encrypt(faces));
    request.mutable_ids()->Add(faces.ids.begin(), faces.ids.end());
    return request;
  }

  Deployment d;
  const Faces one = Faces().add(0);
};

TEST_F(Access, NeedsACertificateFromTheSameAuthority) {
  start();
  create_certificate_authority(d.dir / "other");
  EXPECT_EQ(run_verify({"--tls", "certs/verifier"}).status, 0);
  EXPECT_THAT(run_verify({}), FailsWith(3, "--tls"));
  EXPECT_THAT(run_verify({"--tls", "certs"}), FailsWith(3, "certs/verifier"));
  EXPECT_THAT(run_verify({"--tls", "other/admin"}), FailsWith(3, "same authority"));
  const Identity stranger = load_identity(d.dir / "other/admin");
  fs::copy_file(d.tls("admin") / kAuthorityFile, d.dir / "other/admin" / kAuthorityFile,
                fs::copy_options::overwrite_existing);
  EXPECT_THAT(run_verify({"--tls", "other/admin"}), FailsWith(3, "not valid under"));

  // The servers refuse these themselves, and rely on no client's checks.
  const Identity sound = load_identity(d.tls("admin"));
  for (Role server : {Role::GalleryServer, Role::KeyServer}) {
    const auto failure = [&](const Identity& identity) {
      const std::string& address = server == Role::KeyServer ? d.keys_address : d.gallery_address;
      return failure_of(RawChannel(address, identity, server), kHealthCheck, v1::ListRequest());
    };
    EXPECT_EQ(failure(sound), std::nullopt);
    EXPECT_NE(failure({sound.authority}), std::nullopt);
    EXPECT_NE(failure({sound.authority, stranger.certificate, stranger.key}), std::nullopt);
  }
}

TEST_F(Access, GoesByRole) {
  start();
  const std::map<Role, Words> allowed = {
      {Role::Verify, {kDescribe, kCount, kVerify}},
      {Role::Identify, {kDescribe, kCount, kIdentify}},
      {Role::Enroll, {kDescribe, kCount, kEnroll}},
      {Role::Manage, {kDescribe, kCount, kList, kRemove, kRemoveTemplate, kRename, kUnlock}},
      {Role::GalleryServer, {kMask, kDecide, kRank, kEndorse}},
      {Role::KeyServer, {}}};
  for (const auto& [role, methods] : allowed) {
    const std::string holder = "only-" + std::string(name(role));
    issue_identity(d.dir / "certs", holder, {role});
    const auto gallery = d.channel(holder), keys = d.channel(holder, Role::KeyServer);
    for (const char* method :
         {kDescribe, kCount, kVerify, kIdentify, kEnroll, kList, kRemove, kRemoveTemplate, kRename,
          kUnlock, kMask, kDecide, kRank, kEndorse}) {
      const RawChannel& channel =
          std::string_view(method).find(kKeysService) == 1 ? *keys : *gallery;
      EXPECT_EQ(failure_of(channel, method, v1::ListRequest()) != Code::PERMISSION_DENIED,
                std::ranges::count(methods, method) == 1)
          << holder << " " << method;
    }
  }
  EXPECT_THAT(run_verify({"--tls", "certs/enroller"}), FailsWith(3, "lacks the role 'verify'"));
}

TEST_F(Access, LetsNeitherServerPassForTheOther) {
  start();
  EXPECT_THAT(d.run({"list", d.keys_address, "--tls", "certs/admin"}),
              FailsWith(3, "another role"));
  EXPECT_EQ(d.run({"health", d.keys_address, "--tls", "certs/admin", "--keys"}).status, 0);
  EXPECT_THAT(d.run({"serve-gallery", "faces.db", "--tls", "certs/key-server", "--listen",
                     "127.0.0.1:0", "--key-server", d.keys_address}),
              FailsWith(3, "lacks the role 'gallery-server'"));
}

TEST_F(Access, ToAnEnrolledIdNeedsTheRightToManage) {
  start();
  const auto enroller = d.client("enroller");
  enroll(*enroller, Faces().add(1).add(2, 0, "p1"));
  EXPECT_THAT([&] { enroll(*enroller, Faces().add(3).add(9, 0, " p0")); },
              ThrowsWith<Refused>("row 1: 'p0' is enrolled already"));
  EXPECT_EQ(enroller->size(), (GallerySize{2, 3}));
  enroll(*d.client(), Faces().add(9, 0, "p0"));
  EXPECT_EQ(enroller->size(), (GallerySize{2, 4}));
}

TEST_F(Access, IsGivenAndTakenAwayWhileTheServersRun) {
  start();
  ASSERT_EQ(d.run({"certs", "certs", "--add", "door", "--role", "verify"}).status, 0);
  const auto door = d.client("door"), admin = d.client();
  EXPECT_EQ(verify(*door, one), "1");
  ASSERT_EQ(d.run({"certs", "certs", "--revoke", "door"}).status, 0);
  EXPECT_THAT([&] { verify(*door, one); }, ThrowsWith<Refused>("'door' is revoked"));
  EXPECT_EQ(verify(*admin, one), "1");

  revoke_identity(d.dir / "certs", "gallery-server");
  EXPECT_THAT([&] { verify(*admin, one); }, ThrowsWith<Error>("'gallery-server' is revoked"));
  fs::remove(d.tls("gallery-server") / kRevokedFile);
  EXPECT_THROW(door->size(), Error);
}

TEST_F(Access, IsNotSoughtOfAServerWithAnotherKey) {
  start();
  ASSERT_EQ(d.run({"keygen", "-o", "other", "--scheme", "kyber512"}).status, 0);
  EXPECT_THAT(run_verify({"--tls", "certs/verifier", "-r", "other.pub"}),
              FailsWith(3, "no face was sent"));
  EXPECT_THAT(d.run({"list", "faces.db", "-r", "other.pub"}), FailsWith(2, "not HOST:PORT"));
  EXPECT_THAT(d.run({"create", d.gallery_address, "-r", "main.pub", "--dim", "8"}),
              FailsWith(2, "needs a file"));
}

using Limits = Access;

TEST_F(Limits, CountEachClientsProbesWhetherOrNotTheirIdsExist) {
  start({"--rate", "3"});
  const auto admin = d.client();
  const Faces three = Faces().add(0).add(0).add(0);
  EXPECT_THAT([&] { verify(*admin, Faces(three).add(0)); }, ThrowsWith<Error>("takes 3 a minute"));
  EXPECT_THROW(verify(*admin, Faces().add(1)), UnknownId);
  admin->identify(Faces().add(0).add(0).rows(), {});
  EXPECT_THAT([&] { verify(*d.client(), three); }, ThrowsWith<Error>("try again in"));
  EXPECT_EQ(verify(*d.client("verifier"), three), "111");
}

TEST_F(Limits, BoundRequestsEnrolmentsAndResults) {
  start({"--max-request", "1", "--max-enrolment", "1", "--max-per-id", "2", "--max-top", "2"});
  const auto admin = d.client();
  const auto channel = d.channel("admin");
  v1::VerifyRequest large;
  large.set_probes(std::string(1'000'001, 'x'));
  EXPECT_NE(failure_of(*channel, kVerify, large), std::nullopt);
  EXPECT_TRUE(eventually([&] { return d.gallery->out().find("too large") != std::string::npos; }));
  EXPECT_THAT([&] { admin->identify(one.rows(), {.top = 3}); }, ThrowsWith<Error>("`max_top`"));
  EXPECT_THAT([&] { enroll(*admin, Faces().add(0).add(0)); }, ThrowsWith<Error>("`max_per_id`"));
  EXPECT_THAT([&] { enroll(*admin, Faces::people(1, 652)); }, ThrowsWith<Error>("651 at once"));
  EXPECT_THAT([&] { admin->remove(std::vector(20'000, std::string(60, 'x'))); },
              ThrowsWith<Error>("remove fewer ids"));

  const v1::EnrollRequest part = enroll_request(Faces::people(1, 400));
  EXPECT_THAT(
      [&] {
        const auto stream = channel->open(kEnroll, soon());
        stream->write(part);
        stream->write(part);
        v1::EnrollReply reply;
        stream->finish(reply);
      },
      ThrowsWith<CallError>("`max_enrolment`"));
  enroll(*admin, Faces::people(1, 651));
  EXPECT_EQ(admin->size().templates, 652);
}

TEST_F(Limits, BoundTheNumberAndTheTimeOfAClientsCalls) {
  start({"--max-calls", "1", "--max-timeout", "60"});
  EXPECT_THAT(run_verify({"--tls", "certs/verifier"}), FailsWith(1, "at most 60 s"));
  EXPECT_EQ(run_verify({"--tls", "certs/verifier", "--timeout", "60"}).status, 0);

  const auto admin = d.channel("admin");
  const auto count = [](const RawChannel& channel) {
    return failure_of(channel, kCount, v1::CountRequest());
  };
  EXPECT_EQ(failure_of(*admin, kCount, v1::CountRequest(), Deadline::max()),
            Code::INVALID_ARGUMENT);
  std::unique_ptr<Stream> stalled;
  EXPECT_TRUE(eventually([&] {
    stalled = admin->open(kEnroll, soon());
    std::this_thread::sleep_for(20ms);
    return count(*admin) == Code::RESOURCE_EXHAUSTED;
  }));
  EXPECT_EQ(count(*d.channel("verifier")), std::nullopt);
  stalled.reset();
  EXPECT_TRUE(eventually([&] { return !count(*admin); }));
}

TEST_F(Limits, LetNoMalformedRequestThrough) {
  start();
  const auto channel = d.channel("admin");
  const auto failure = [&](const auto& spoil) {
    v1::VerifyRequest request = d.verify_request(one);
    spoil(request);
    return failure_of(*channel, kVerify, request);
  };
  EXPECT_EQ(failure([](auto&) {}), std::nullopt);
  EXPECT_EQ(failure([](auto& r) { r.mutable_probes()->push_back(0); }), Code::INVALID_ARGUMENT);
  EXPECT_EQ(failure([](auto& r) { r.add_ids("p0"); }), Code::INVALID_ARGUMENT);
  EXPECT_EQ(failure([](auto& r) { r.set_ids(0, "p\n0"); }), Code::INVALID_ARGUMENT);
  EXPECT_EQ(failure([](auto& r) { r.clear_tag(); }), Code::FAILED_PRECONDITION);

  // An enrolment that ends before its last request, or is cancelled, stores nothing.
  EXPECT_EQ(failure_of(*channel, kEnroll, enroll_request(Faces().add(1))), Code::INVALID_ARGUMENT);
  const Faces many = Faces::people(1, 700);
  const auto cancel = [](std::uint64_t done, std::uint64_t) {
    if (done > 0) throw Error("interrupted");
  };
  EXPECT_THROW(d.client()->enroll(many.rows(), many.ids, cancel), Error);
  EXPECT_EQ(d.client()->size().templates, 1);
}

}  // namespace
}  // namespace faceveil::test
