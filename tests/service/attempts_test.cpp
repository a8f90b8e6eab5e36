// Guessing at a gallery, and the honest use that its budgets must leave alone.
#include <atomic>
#include <csignal>
#include <future>
#include <numeric>
#include <random>

#include "host/service/attempt_limiter.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

using namespace std::chrono_literals;
using host::Budget;
using service::AttemptLimiter;
using Bits = std::vector<float>;

// Strangers pass it about once in 300 times.
constexpr int kLooseThreshold = 165;

Faces strangers(const std::string& claim, std::size_t count) {
  Faces faces;
  for (std::size_t i = 0; i < count; ++i) faces.add(10'000 + i, 0, claim);
  return faces;
}

// From a probe that passes, walks to the edge of what passes. There it takes back each flip in
// turn: that still passes unless the bit was wrong to begin with, so only wrong bits cost a
// failure. `known` gets the template once all of it is learnt.
void climb(const std::function<bool(const Bits&)>& passes, Bits probe, Bits& known) {
  const auto flipped = [](Bits bits, std::size_t bit) {
    bits[bit] = 1 - bits[bit];
    return bits;
  };
  std::vector<std::size_t> order(kBits);  // the bits that are still open come first
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(1));
  for (std::size_t open = kBits; open > 0;) {
    Bits edge = probe;
    std::size_t walked = 0;
    while (passes(flipped(edge, order[walked]))) edge = flipped(edge, order[walked++]);
    // The bit that failed was right.
    const std::size_t settled = std::min(walked + 1, open);
    for (const std::size_t bit : std::span(order).first(std::min(walked, open))) {
      // A replayed success ends any run of failures.
      if (passes(edge) && !passes(flipped(edge, bit))) probe = flipped(probe, bit);
    }
    std::ranges::rotate(order, order.begin() + settled);
    open -= settled;
  }
  known = probe;
}

class Attack : public testing::TestWithParam<GalleryScheme> {
 protected:
  Attack() {
    const int threshold =
        GetParam() == GalleryScheme::IdFace ? kBits - 2 * kLooseThreshold : kLooseThreshold;
    d.settings.thresholds = {.given_verify = threshold, .given_identify = threshold};
    create_gallery(d.dir / "faces.db", d.settings, true);
    enroll(*d.embedded(), victim);
    issue_identity(d.dir / "certs", "audit", {Role::Verify, Role::Identify, Role::Bulk});
    issue_identity(d.dir / "certs", "finder", {Role::Identify});
    d.start();
  }

  std::unique_ptr<Gallery> client(const std::string& name) {
    return connect_gallery(d.engine, d.gallery_address, {.tls = d.tls(name)});
  }

  static void climb_by_verify(Gallery& gallery, const Bits& start, Bits& known) {
    climb([&](const Bits& probe) { return verify(gallery, {probe, {"p0"}}) == "1"; }, start, known);
  }

  static void guess_and_climb(Gallery& gallery, Bits& known) {
    const Faces guesses = strangers("p0", 2000);
    const std::size_t lucky = verify(gallery, guesses).find('1');
    ASSERT_NE(lucky, std::string::npos);
    const auto row = guesses.rows().row(lucky);
    climb_by_verify(gallery, {row.begin(), row.end()}, known);
  }

  std::size_t failures_logged() const { return occurrences(d.gallery->out(), R"("match":false)"); }

  Deployment d{GetParam()};
  const Faces victim = Faces().add(0);
  // As near as a photo of the victim would be.
  const Bits replayed = Faces().add(0, kBits / 8).values;
};
INSTANTIATE_TEST_SUITE_P(Schemes, Attack, kBothKinds, scheme_name);

TEST_P(Attack, OfGuessingAndClimbingWorksOnlyForAClientWithNoBudget) {
  Bits known;
  EXPECT_THAT([&] { guess_and_climb(*client("verifier"), known); },
              ThrowsWith<Error>("'p0' has failed 5 times in a row"));
  EXPECT_EQ(failures_logged(), 5);
  ASSERT_EQ(known.size(), 0);
  guess_and_climb(*client("audit"), known);
  EXPECT_EQ(known, victim.values);
}

TEST_P(Attack, FromAReplayedSuccessEndsWithTheIdsBudgetForEveryClientAndAcrossARestart) {
  Bits known;
  EXPECT_THAT([&] { climb_by_verify(*client("verifier"), replayed, known); },
              ThrowsWith<Error>("'p0' has spent its budget of 30"));
  EXPECT_EQ(failures_logged(), 30);
  EXPECT_LT(known.size(), kBits);

  d.gallery->end(SIGKILL);
  d.start_gallery();
  enroll(*client("admin"), Faces().add(0, 1).add(1));
  issue_identity(d.dir / "certs", "door", {Role::Verify});
  const auto door = client("door");
  EXPECT_THAT([&] { verify(*door, victim); }, ThrowsWith<Error>("`id_failures`"));
  EXPECT_EQ(verify(*door, Faces().add(1)), "1");
}

TEST_P(Attack, ThroughIdentifyEndsWithTheClientsBudget) {
  const auto finder = client("finder");
  const auto found = [&](const Bits& probe) {
    return finder->identify({probe, kBits}, {})[0].match;
  };
  Bits known;
  const Bits lookalike = Faces().add(0, kLooseThreshold - 20).values;
  EXPECT_THAT([&] { climb(found, lookalike, known); }, ThrowsWith<Error>("`client_misses`"));
  EXPECT_EQ(failures_logged(), 100);
  EXPECT_LT(known.size(), kBits);
  EXPECT_TRUE(client("audit")->identify(victim.rows(), {})[0].match);
}

class Attempts : public testing::Test {
 protected:
  Attempts() { enroll(*d.embedded(), Faces::people(0, 100).add(0, 1).add(0, 2)); }

  // Leaves the id waiting.
  void fail_five_times(Gallery& gallery, const std::string& id) {
    ASSERT_EQ(verify(gallery, strangers(id, 5)), "00000");
    ASSERT_THAT([&] { verify(gallery, strangers(id, 1)); }, ThrowsWith<Error>("try again in"));
  }

  Deployment d;
};

TEST_F(Attempts, OfConcurrentCallsAreCountedOneByOne) {
  d.start();
  const auto door = d.client("verifier");
  const Faces guess = strangers("p0", 1);
  std::atomic<int> answered = 0;
  std::vector<std::future<void>> calls(40);
  for (auto& call : calls) {
    call = std::async(std::launch::async, [&] { answered += verify(*door, guess) == "0"; });
  }
  calls.clear();
  EXPECT_EQ(answered, 5);
}

TEST_F(Attempts, SpreadOverIdsOrOnUnknownOnesSpendTheClientsBudgetAlone) {
  d.start();
  const auto rogue = d.client("verifier");
  EXPECT_THROW(verify(*rogue, strangers("nobody", 1)), UnknownId);
  Faces spray;
  for (std::size_t i = 0; i < 400; ++i) spray.add(10'000 + i, 0, "p" + std::to_string(i % 100));
  EXPECT_THAT([&] { verify(*rogue, spray); }, ThrowsWith<Error>("`client_failures`"));
  EXPECT_EQ(occurrences(d.gallery->out(), R"("match":false)"), 299);
  EXPECT_EQ(read_file(d.dir / "faces.db-attempts").find("nobody"), std::string::npos);
  EXPECT_THAT([&] { verify(*rogue, Faces().add(0)); }, ThrowsWith<Error>("'verifier' has spent"));

  ASSERT_EQ(d.run({"certs", "certs", "--add", "door", "--role", "verify"}).status, 0);
  EXPECT_EQ(verify(*d.client("door"), Faces::people(0, 100)), std::string(100, '1'));
  EXPECT_EQ(d.run({"unlock", "faces.db", "--client", "verifier"}).out,
            "Unlocked 0 ids and 1 client\n");
  EXPECT_EQ(verify(*rogue, Faces().add(0)), "1");
}

TEST_F(Attempts, ThatMatchTwoIdsAreMisses) {
  enroll(*d.embedded(), Faces().add(1, 10, "decoy"));
  issue_identity(d.dir / "certs", "finder", {Role::Identify});
  d.start({"--client-misses", "2"});
  const auto finder = d.client("finder");
  EXPECT_EQ(finder->identify(Faces().add(0).add(0).add(0).add(1).add(1, 9).rows(), {}).size(), 5);
  EXPECT_THAT([&] { finder->identify(Faces().add(0).rows(), {}); },
              ThrowsWith<Error>("budget of 2"));
}

TEST_F(Attempts, InBulkNeedTheRoleAndLockNobody) {
  d.start();
  d.write("many", strangers("p0", 1000));
  const auto check = [&](const std::string& name) {
    return d.run({"verify", d.gallery_address, "many.csv", "--id", "p0", "--tls", "certs/" + name});
  };
  EXPECT_THAT(d.run({"certs", "certs", "--add", "x", "--role", "bulk"}), FailsWith(2, "goes with"));
  ASSERT_EQ(d.run({"certs", "certs", "--add", "audit", "--role", "verify,bulk"}).status, 0);
  EXPECT_EQ(occurrences(check("audit").out, ",p0,0\n"), 1000);
  EXPECT_EQ(occurrences(check("admin").out, ",p0,0\n"), 1000);
  EXPECT_EQ(verify(*d.client("verifier"), Faces().add(0)), "1");
  EXPECT_THAT(check("verifier"), FailsWith(1, "in a row"));
}

TEST_F(Attempts, AreForgottenByAManagerOrOnTheFile) {
  enroll(*d.embedded(), Faces().add(200, 0, "[ana]"));
  d.start();
  const auto door = d.client("verifier");
  const auto unlock = [&](Words words, const std::string& as) {
    words.insert(words.begin(), {"unlock", d.gallery_address, "--tls", "certs/" + as});
    return d.run(words);
  };
  const Faces ana = Faces().add(200, 0, "[ana]");
  fail_five_times(*door, "[ana]");
  EXPECT_THAT(unlock({"[ana]"}, "verifier"), FailsWith(3, "lacks the role 'manage'"));
  EXPECT_THAT(unlock({"[ana]", "nobody"}, "admin"), FailsWith(1, "nothing was unlocked"));
  EXPECT_THAT(unlock({"[ana]", "--client", "dor"}, "admin"), FailsWith(1, "nothing was unlocked"));
  EXPECT_THAT(unlock({}, "admin"), FailsWith(2, "name an id"));
  EXPECT_THROW(verify(*door, ana), Error);
  EXPECT_EQ(unlock({"[ana]", "--client", "verifier"}, "admin").status, 0);
  EXPECT_EQ(verify(*door, ana), "1");
  EXPECT_THAT(d.gallery->out(), HasSubstr(R"("event":"unlock","client":"admin","id":"[ana]")"));

  fail_five_times(*door, "[ana]");
  EXPECT_EQ(d.run({"unlock", "faces.db", "[ana]"}).status, 0);
  EXPECT_EQ(verify(*door, ana), "1");
}

TEST_F(Attempts, AreErasedWithTheirId) {
  const Faces ana = Faces().add(200, 0, "Ana Ruiz");
  d.start();
  const auto door = d.client("verifier");
  for (const auto& manager : {d.client(), d.embedded()}) {
    enroll(*manager, ana);
    fail_five_times(*door, "Ana Ruiz");
    ASSERT_THAT(read_file(d.dir / "faces.db-attempts"), HasSubstr("Ana Ruiz"));
    manager->remove(ana.ids);
    EXPECT_EQ(read_file(d.dir / "faces.db-attempts").find("Ana Ruiz"), std::string::npos);
  }
}

TEST_F(Attempts, ThatCannotBeCountedGetNoAnswer) {
  d.start();
  const auto door = d.client("verifier");
  write_file(d.dir / "faces.db-attempts", std::string(5000, 'x'));
  EXPECT_THAT([&] { verify(*door, Faces().add(0)); }, ThrowsWith<Error>("the server failed"));
  EXPECT_TRUE(eventually([&] { return !d.serving(); }));
  std::filesystem::remove(d.dir / "faces.db-attempts");
  EXPECT_TRUE(eventually([&] { return d.serving(); }));
  EXPECT_EQ(verify(*door, Faces().add(0)), "1");
}

// With the default limits, and a clock of its own.
class AttemptsOverTime : public Attempts {
 protected:
  // Whether they were all allowed.
  bool allows(const std::vector<AttemptLimiter::Attempt>& attempts,
              Budget budget = Budget::ClientFailures) {
    return !limiter.count({"door", {Role::Verify}}, budget, attempts).refusal;
  }

  service::Clock::time_point now{std::chrono::years(60)};
  host::GalleryFile file{d.dir / "faces.db"};
  AttemptLimiter limiter{file, {}, [this] { return now; }};
};

TEST_F(AttemptsOverTime, WaitAfterFiveFailuresInARowAndAreLockedAfterFifty) {
  for (int run = 0; run < 50; ++run) {
    if (run == 25) {
      now += std::chrono::days(30);  // for the id's budget
    } else if (run >= 5) {
      now += 29s;
      ASSERT_FALSE(allows({{"p0", false}})) << run;
      now += 1s;
    }
    ASSERT_TRUE(allows({{"p0", true}})) << run;
  }
  now += std::chrono::years(1);
  EXPECT_FALSE(allows({{"p0", false}}));
  d.embedded()->unlock(Words{"p0"}, {});
  EXPECT_TRUE(allows({{"p0", false}}));
}

TEST_F(AttemptsOverTime, ComeBackOneADayToAnIdWhateverItsSuccessesOrTheClock) {
  const auto failures_allowed = [&] {
    int count = 0;
    while (count < 1000 && allows({{"p0", false}, {"p0", true}})) ++count;
    return count;
  };
  EXPECT_EQ(failures_allowed(), 30);
  now += 25h;
  EXPECT_EQ(failures_allowed(), 1);
  now -= std::chrono::years(1);
  EXPECT_EQ(failures_allowed(), 0);
}

// Twenty people pass four times a day, and one try in ten fails. Each day 20 strangers claim a
// wrong badge or one of the ids, and 60 pass the camera.
TEST_F(AttemptsOverTime, LetADoorWorkForYears) {
  const Words ids = Faces::people(0, 20).ids;
  std::mt19937 random(1);
  for (int day = 0; day < 3 * 365; ++day, now += 24h) {
    std::vector<AttemptLimiter::Attempt> attempts(18, {.failed = true});
    attempts.insert(attempts.end(), 2, {ids[random() % ids.size()], true});
    for (std::size_t pass = 0; pass < 4 * ids.size(); ++pass) {
      if (random() % 10 == 0) attempts.push_back({ids[pass / 4], true});
      attempts.push_back({ids[pass / 4], false});
    }
    ASSERT_TRUE(allows(attempts)) << day;
    ASSERT_TRUE(allows({60, {.failed = true}}, Budget::ClientMisses)) << day;
  }
}

}  // namespace
}  // namespace faceveil::test
