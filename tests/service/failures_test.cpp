// Servers that die, hang, stop, or are started wrongly.
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "host/service/protocol.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

using namespace std::chrono_literals;
using namespace service;

// Clients that each enrol a new id with three templates, verify it, and start over.
class Load {
 public:
  static constexpr std::size_t kTemplates = 3;

  explicit Load(Deployment& d) {
    for (int i = 0; i < 4; ++i) {
      threads_.emplace_back([this, client = d.client()](const std::stop_token& stop) {
        while (!stop.stop_requested() && next_ < 20'000) step(*client);
      });
    }
  }

  // Waits for this many more enrolments and decisions.
  bool advances(std::size_t count) {
    return eventually([this, goal = decided_ + count] { return decided_ >= goal; });
  }
  bool fails() {
    return eventually([this, before = failed_.load()] { return failed_ > before; });
  }

  // Returns those whose enrolment was acknowledged.
  Faces stop() {
    threads_.clear();
    return acknowledged_;
  }

 private:
  void step(Gallery& client) {
    const std::size_t person = next_++;
    try {
      enroll(client, Faces().add(person).add(person, 1).add(person, 2));
      {
        const std::lock_guard lock(mutex_);
        acknowledged_.add(person);
      }
      EXPECT_EQ(verify(client, Faces().add(person).add(person, 2 * kThreshold)), "10");
      ++decided_;
    } catch (const Error&) {
      ++failed_;
      std::this_thread::sleep_for(20ms);
    }
  }

  std::atomic<std::size_t> next_ = 0, decided_ = 0, failed_ = 0;
  std::mutex mutex_;
  Faces acknowledged_;
  std::vector<std::jthread> threads_;
};

TEST(Kill, OfEitherServerUnderLoadLosesNoAcknowledgedEnrolment) {
  Deployment d;
  d.start({"--rate", "0"});
  Load load(d);
  for (const bool gallery : {true, false, true}) {
    ASSERT_TRUE(load.advances(20));
    EXPECT_EQ((gallery ? d.gallery : d.keys)->end(SIGKILL).status, 128 + SIGKILL);
    ASSERT_TRUE(load.fails());
    gallery ? d.start_gallery({"--rate", "0"}) : d.start_keys();
  }
  ASSERT_TRUE(load.advances(20));
  const Faces acknowledged = load.stop();
  d.gallery->end(SIGKILL);

  EXPECT_EQ(verify(*d.embedded(), acknowledged), std::string(acknowledged.ids.size(), '1'));
  for (const Enrolled& enrolled : d.embedded()->list()) {
    EXPECT_EQ(enrolled.templates, Load::kTemplates) << enrolled.id;
  }
}

TEST(KeyServer, ThatIsDownGivesErrorsUntilItIsBack) {
  Deployment d;
  d.start();
  const auto client = d.client();
  const Faces one = Faces().add(0);
  d.write("one", one);
  EXPECT_TRUE(d.serving());
  d.keys->end(SIGKILL);

  EXPECT_THAT([&] { client->identify(one.rows(), {}); }, ThrowsWith<Error>("gave no decision"));
  enroll(*client, one);
  EXPECT_THAT(d.run({"verify", d.gallery_address, "one.csv", "--id", "p0", "--tls", "certs/admin"}),
              FailsWith(1, "the key server gave no decision"));
  EXPECT_TRUE(eventually([&] { return !d.serving(); }));
  EXPECT_THAT(d.run({"health", d.gallery_address, "--tls", "certs/admin"}),
              FailsWith(1, "can give no decisions"));

  d.start_keys();
  ASSERT_TRUE(eventually([&] { return d.serving(); }));
  EXPECT_EQ(verify(*client, one), "1");
  d.gallery->end(SIGKILL);
  EXPECT_THAT([&] { verify(*client, one); }, ThrowsWith<Error>(d.gallery_address));
}

TEST(KeyServer, ThatHangsCostsACallerOnlyItsDeadline) {
  Deployment d;
  d.start();
  const Faces one = Faces().add(0);
  enroll(*d.client(), one);
  const auto channel = d.channel("admin");
  const v1::VerifyRequest request = d.verify_request(one);
  ASSERT_EQ(failure_of(*channel, kVerify, request), std::nullopt);
  d.keys->signal(SIGSTOP);
  // The signal takes a moment to stop every thread.
  EXPECT_TRUE(eventually([&] {
    return failure_of(*channel, kVerify, request, Clock::now() + 300ms) == Code::DEADLINE_EXCEEDED;
  }));
  EXPECT_TRUE(
      eventually([&] { return d.gallery->out().find(R"("code":4)") != std::string::npos; }));
  d.keys->signal(SIGCONT);
  EXPECT_EQ(failure_of(*channel, kVerify, request), std::nullopt);
}

TEST(KeyServer, WithAnotherKeyOrEncodingGivesNoDecision) {
  Deployment d;
  const Faces one = Faces().add(0);
  enroll(*d.embedded(), one);
  const auto other = GallerySecretKey::generate(GalleryScheme::Kyber512);
  other.save(d.dir / "other.key", d.dir / "other.pub");
  create_gallery(d.dir / "key.db",
                 {other.public_key(), d.settings.encoding, d.settings.thresholds});
  create_gallery(d.dir / "bits.db",
                 {d.settings.key, Encoding::ready_bits(kBits - 8), d.settings.thresholds});
  create_gallery(d.dir / "bare.db", {d.settings.key, d.settings.encoding});
  EXPECT_THAT([&] { d.start_keys({"faces.db", "-i", "other.key"}); }, ThrowsWith<Error>("refused"));
  EXPECT_THAT([&] { d.start_keys({"bare.db", "-i", "main.key"}); },
              ThrowsWith<Error>("--threshold"));

  for (const Words& wrong : {Words{"key.db", "-i", "other.key"}, {"bits.db", "-i", "main.key"}}) {
    d.start_keys(wrong);
    d.start_gallery();
    EXPECT_FALSE(d.serving());
    EXPECT_THAT([&] { verify(*d.client(), one); }, ThrowsWith<Refused>("another key or encoding"));
    EXPECT_THROW(d.client()->identify(one.rows(), {}), Refused);
  }
}

TEST(GalleryServer, GivesNoDecisionOnceItsFileHasANewKey) {
  Deployment d;
  d.start();
  const Faces one = Faces().add(0);
  const auto client = d.client();
  enroll(*client, one);
  rekey_gallery(d.engine, d.dir / "faces.db", d.key,
                GallerySecretKey::generate(GalleryScheme::Kyber512).public_key());
  EXPECT_THAT([&] { verify(*client, one); }, ThrowsWith<Refused>("not the expected"));
  EXPECT_THROW(enroll(*client, one), Refused);
  EXPECT_TRUE(eventually([&] { return !d.serving(); }));
}

TEST(GalleryServer, GivesNoDecisionOnceItsFileIsReplaced) {
  for (const bool in_place : {false, true}) {
    Deployment d;
    d.start();
    const Faces one = Faces().add(0);
    const auto client = d.client();
    enroll(*client, one);
    ASSERT_EQ(verify(*client, one), "1");
    if (in_place) {
      create_gallery(d.dir / "other.db", {d.settings.key, Encoding::ready_bits(kBits - 1)});
      write_file(d.dir / "faces.db", read_file(d.dir / "other.db"));
    } else {
      create_gallery(d.dir / "faces.db", d.settings, true);
    }
    EXPECT_THAT([&] { verify(*client, one); }, ThrowsWith<Refused>("was replaced"));
    EXPECT_THROW(enroll(*client, one), Refused);
    EXPECT_TRUE(eventually([&] { return !d.serving(); }));
  }
}

TEST(GalleryServer, PassesOnNoDeadlineThatTheKeyServerWouldRefuse) {
  Deployment d;
  const Faces one = Faces().add(0);
  enroll(*d.embedded(), one);
  d.start({"--max-timeout", "3600"});
  EXPECT_EQ(failure_of(*d.channel("admin"), kVerify, d.verify_request(one), Clock::now() + 50min),
            std::nullopt);
}

TEST(GalleryServer, AppendsItsLogToNoOtherKindOfFile) {
  Deployment d;
  d.start_keys();
  for (const char* name : {"main.key", "faces.db", "certs/authority.key"}) {
    const std::string before = read_file(d.dir / name);
    EXPECT_THAT([&] { d.start_gallery({"--log", name}); }, ThrowsWith<Error>("not a server's log"));
    EXPECT_EQ(read_file(d.dir / name), before);
  }
  for (int run = 0; run < 2; ++run) {
    d.start_gallery({"--log", "own.log"});
    EXPECT_EQ(d.gallery->end(SIGTERM).status, 0);
  }
}

TEST(GalleryServer, GivesNoDecisionThatItCannotLog) {
  Deployment d;
  const Faces one = Faces().add(0);
  enroll(*d.embedded(), one);
  d.start();
  const rlimit full{d.gallery->out().size(), d.gallery->out().size()};
  ASSERT_EQ(prlimit(d.gallery->pid(), RLIMIT_FSIZE, &full, nullptr), 0);
  EXPECT_THAT([&] { verify(*d.client(), one); }, ThrowsWith<Error>("the server failed"));
}

class Shutdown : public ::testing::Test {
 protected:
  // Leaves an enrolment open, and signals the gallery server.
  void interrupt(const Words& arguments) {
    d.start(arguments);
    request.set_tag(d.tag);
    request.set_templates(d.encrypt(Faces().add(0)));
    request.add_ids("p0");
    channel = d.channel("admin");
    stream = channel->open(kEnroll, soon());
    stream->write(request);
    // A later call on the same connection shows that the server has taken this one.
    ASSERT_EQ(failure_of(*channel, kCount, v1::CountRequest()), std::nullopt);
    d.gallery->signal(SIGTERM);
    ASSERT_TRUE(eventually(
        [&] { return failure_of(*d.channel("admin"), kCount, v1::CountRequest()).has_value(); }));
    request.set_last(true);
  }

  Deployment d;
  std::unique_ptr<RawChannel> channel;
  std::unique_ptr<Stream> stream;
  v1::EnrollRequest request;
  v1::EnrollReply reply;
};

TEST_F(Shutdown, TakesNoNewCallAndFinishesThoseInFlight) {
  interrupt({});
  stream->write(request);
  stream->finish(reply);
  const Outcome outcome = d.gallery->wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, ::testing::EndsWith("\"event\":\"stop\"}\n"));
  EXPECT_EQ(d.embedded()->size().templates, 2);
}

TEST_F(Shutdown, IsNotHurriedByAnotherKindOfSignal) {
  interrupt({});
  d.gallery->signal(SIGINT);
  stream->write(request);
  stream->finish(reply);
  EXPECT_EQ(d.gallery->wait().status, 0);
}

TEST_F(Shutdown, CutsACallThatWaitsForAKeyServerThatHangs) {
  const Faces one = Faces().add(0);
  enroll(*d.embedded(), one);
  d.start({"--grace", "0"});
  channel = d.channel("admin");
  const v1::VerifyRequest question = d.verify_request(one);
  d.keys->signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] {
    return failure_of(*channel, kVerify, question, Clock::now() + 300ms) == Code::DEADLINE_EXCEEDED;
  }));
  channel = d.channel("verifier");  // so that its line of the log is not taken for a probe's
  stream = channel->open(kVerify, Clock::now() + 5min);
  stream->write(question);
  ASSERT_EQ(failure_of(*channel, kCount, v1::CountRequest()), std::nullopt);
  const Outcome outcome = d.gallery->end(SIGTERM);
  EXPECT_EQ(outcome.status, 0);
  // Left to wait, it would have ended with the code of a deadline.
  const std::size_t line = outcome.out.find(R"("client":"verifier")");
  ASSERT_NE(line, std::string::npos) << outcome.out;
  EXPECT_THAT(outcome.out.substr(outcome.out.find(R"("code":)", line)),
              ::testing::Not(::testing::StartsWith(R"("code":4,)")));
}

TEST_F(Shutdown, CutsACallThatOutlastsTheGrace) {
  interrupt({"--grace", "0"});
  EXPECT_EQ(d.gallery->wait().status, 0);
  EXPECT_THROW(stream->finish(reply), CallError);
  EXPECT_EQ(d.embedded()->size().templates, 0);
}

TEST(Listening, FailsOnAPortInUseOrAMalformedAddress) {
  Deployment d;
  d.start_keys();
  const auto serve = [&](const std::string& address) {
    return d.run({"serve-keys", "faces.db", "-i", "main.key", "--tls", "certs/key-server",
                  "--listen", address});
  };
  EXPECT_THAT(serve(d.keys_address), FailsWith(1, "in use"));
  EXPECT_THAT(serve("localhost:0"), FailsWith(2, "such as 127.0.0.1"));
  for (const char* address : {"7451", ":7451", "127.0.0.1", "127.0.0.1:65536", "::1:0"}) {
    EXPECT_THAT(serve(address), FailsWith(2, "HOST:PORT")) << address;
  }
}

}  // namespace
}  // namespace faceveil::test
