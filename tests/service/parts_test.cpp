// The parts that need no server.
#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "host/service/batcher.hpp"
#include "host/service/rate_limiter.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using service::Batcher;
using service::CallError;
using service::Deadline;

TEST(RateLimiter, RefillsEvenlyUpToAMinutesWorthForEachClient) {
  service::RateLimiter limiter(120);
  const service::RateLimiter::Time start;
  EXPECT_EQ(limiter.take("a", 120, start), 0s);
  EXPECT_EQ(limiter.take("a", 4, start), 2s);
  EXPECT_EQ(limiter.take("b", 120, start), 0s);
  EXPECT_EQ(limiter.take("a", 4, start + 1s), 1s);
  EXPECT_EQ(limiter.take("a", 4, start + 2s), 0s);
  EXPECT_EQ(limiter.take("a", 121, start + 1h), 500ms);
  EXPECT_EQ(service::RateLimiter(0).take("a", 1'000'000'000, start), 0s);
}

// One lane that is held up by a first call, so that later ones gather.
class Batches : public ::testing::Test {
 protected:
  Batches() {
    first_ = std::async(std::launch::async, [this] { return batcher.submit("00", soon()); });
    entered_.wait();
  }

  std::future<std::string> queue(const std::string& items, Deadline deadline = soon()) {
    const std::size_t before = batcher.waiting();
    auto answers =
        std::async(std::launch::async, [=, this] { return batcher.submit(items, deadline); });
    EXPECT_TRUE(eventually([&] { return batcher.waiting() > before; }));
    return answers;
  }

  // An item has two bytes, and its answer is the first.
  std::string ask(const std::string& batch, Deadline deadline) {
    if (batch == "00") entered_.count_down();
    release.wait();
    batches.push_back(batch);
    last_deadline = deadline;
    if (batch.starts_with('!')) throw CallError(Code::UNAVAILABLE, "down");
    std::string answers;
    for (std::size_t i = 0; i < batch.size(); i += 2) answers += batch[i];
    return batch.starts_with('?') ? "" : answers;
  }

  std::latch entered_{1}, release{1};
  Words batches;
  Deadline last_deadline;
  Batcher batcher{2, 8, 1, std::bind_front(&Batches::ask, this)};
  std::future<std::string> first_;
};

TEST_F(Batches, GatherWaitingCallsUpToTheirSizeAndShareOutTheAnswers) {
  auto a = queue("a.b."), b = queue("c."), c = queue("d."), d = queue("e.f.g.h.i.");
  release.count_down();
  EXPECT_EQ((Words{a.get(), b.get(), c.get(), d.get()}), (Words{"ab", "c", "d", "efghi"}));
  EXPECT_EQ(batches, (Words{"00", "a.b.c.d.", "e.f.g.h.i."}));
}

TEST_F(Batches, GoByTheLatestDeadlineWhileEachCallKeepsItsOwn) {
  const Deadline late = soon() + 1h;
  auto a = queue("a."), b = queue("b.", late);
  EXPECT_THAT([&] { batcher.submit("c.", service::Clock::now() + 10ms); },
              ThrowsWith<CallError>("deadline"));
  release.count_down();
  EXPECT_EQ(a.get() + b.get(), "ab");
  EXPECT_EQ(last_deadline, late);
}

TEST_F(Batches, FailEveryCallInThemIfTheAnswerIsMissingOrShort) {
  auto a = queue("!.a."), b = queue("b.c."), c = queue("?."), d = queue("d.");
  release.count_down();
  EXPECT_THAT([&] { a.get(); }, ThrowsWith<CallError>("down"));
  EXPECT_THAT([&] { b.get(); }, ThrowsWith<CallError>("down"));
  EXPECT_THAT([&] { c.get(); }, ThrowsWith<CallError>("wrong number"));
  EXPECT_THAT([&] { d.get(); }, ThrowsWith<CallError>("wrong number"));
}

TEST(Certificates, HavePrivateKeysAndAreNeverOverwritten) {
  const Deployment d;
  ASSERT_EQ(d.run({"certs", "new"}).status, 0);
  int keys = 0;
  for (const auto& entry : fs::recursive_directory_iterator(d.dir / "new")) {
    if (entry.path().extension() != ".key") continue;
    EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
    ++keys;
  }
  EXPECT_EQ(keys, 6);

  const std::string key = read_file(d.dir / "new/admin/identity.key");
  EXPECT_THAT(d.run({"certs", "new"}), FailsWith(1, "never overwritten"));
  EXPECT_THAT(d.run({"certs", "new", "--add", "admin", "--role", "verify"}),
              FailsWith(1, "never overwritten"));
  EXPECT_EQ(read_file(d.dir / "new/admin/identity.key"), key);
}

TEST(Certificates, AreNotMadeFromWrongRequests) {
  const Deployment d;
  const auto add = [&](const std::string& folder, const std::string& name, const char* roles) {
    return d.run({"certs", folder, "--add", name, "--role", roles});
  };
  EXPECT_THAT(add("certs", "../door", "verify"), FailsWith(2, "cannot name an identity"));
  EXPECT_THAT(add("certs", "door", "verify,gallery-server"), FailsWith(2, "one server's role"));
  EXPECT_THAT(add("certs/admin", "door", "verify"), FailsWith(1, "holds no authority"));
  EXPECT_THAT(d.run({"certs", "certs", "--revoke", "door"}), FailsWith(1, "no identity 'door'"));

  revoke_identity(d.dir / "certs", "verifier");
  fs::remove_all(d.tls("verifier"));
  EXPECT_THAT(add("certs", "verifier", "verify"), FailsWith(1, "revoked for good"));
}

TEST(RevokedNames, AreReadAsPeopleTypeThem) {
  const TempDir dir;
  write_file(dir / "list",
             "\xEF\xBB\xBF"
             "Door-1 \r\n\r\n  door_2");
  EXPECT_THAT(service::read_revoked(dir / "list"), ::testing::ElementsAre("door-1", "door_2"));
  write_file(dir / "list", "door-1,door-2\n");
  EXPECT_THAT([&] { service::read_revoked(dir / "list"); }, ThrowsWith<Error>("one name a line"));
}

}  // namespace
}  // namespace faceveil::test
