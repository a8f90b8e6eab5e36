// What the servers answer when all is well.
#include <csignal>
#include <future>
#include <latch>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "host/service/protocol.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

using Json = nlohmann::json;

// The log's lines of one event, without their time and event.
std::vector<Json> events(const std::string& log, const std::string& event) {
  std::vector<Json> found;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    Json json = Json::parse(line);
    if (json["event"] != event) continue;
    EXPECT_EQ(json.erase("time") + json.erase("event"), 2);
    found.push_back(json);
  }
  return found;
}

using AnswersUnder = testing::TestWithParam<GalleryScheme>;
INSTANTIATE_TEST_SUITE_P(Schemes, AnswersUnder, kBothKinds, scheme_name);

TEST_P(AnswersUnder, AreTheEmbeddedOnesForEveryCommand) {
  Deployment d(GetParam());
  d.start();
  d.write("people", Faces::people(0, 4).add(4, 0, "Zoë, \"Z\"").add(5, 0, "p0").add(1, 9, "twin"));
  d.write("probes", Faces()
                        .add(0, kThreshold)
                        .add(0, kThreshold + 1)
                        .add(5, kSearchThreshold, "p0")
                        .add(1, 8, "p2")
                        .add(4, kSearchThreshold + 1, "Zoë, \"Z\""));
  const auto served = [&](Words words) {
    words.insert(words.begin() + 1, {d.gallery_address, "--tls", "certs/admin", "-r", "main.pub"});
    const Outcome outcome = d.run(words);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  };
  const auto both = [&](Words words, const std::string& expected) {
    EXPECT_EQ(served(words), expected);
    words.insert(words.begin() + 1, "faces.db");
    if (words[0] != "list") words.insert(words.end(), {"-i", "main.key"});
    EXPECT_EQ(d.run(words).out, expected);
  };

  served({"enroll", "people.csv", "--ids", "people.txt"});
  both({"verify", "probes.csv", "--ids", "probes.txt"},
       "probe,id,match\n0,p0,1\n1,p0,0\n2,p0,1\n3,p2,0\n4,\"Zoë, \"\"Z\"\"\",1\n");
  both({"identify", "probes.csv", "--top", "3"},
       "probe,id,match\n0,,0\n1,,0\n2,p0,1\n3,twin,1\n3,p1,1\n4,,0\n");
  EXPECT_THAT(served({"remove", "p0", "twin"}), HasSubstr("3 templates of 2 ids"));
  both({"list"}, "id,templates\n\"Zoë, \"\"Z\"\"\",1\np1,1\np2,1\np3,1\n");
  EXPECT_THAT(served({"info"}), HasSubstr("4 templates of 4 ids"));

  EXPECT_THAT(d.run({"verify", d.gallery_address, "probes.csv", "--ids", "probes.txt", "--tls",
                     "certs/verifier"}),
              FailsWith(1, "probes.csv, row 0"));
  EXPECT_THAT([&] { d.client()->remove(Words{"p1", "p0"}); }, ThrowsWith<UnknownId>("p0"));
  EXPECT_EQ(d.gallery->end(SIGTERM).status, 0);
  EXPECT_EQ(d.keys->end(SIGINT).status, 0);
}

// FireSaber fills a batch with 356 templates.
TEST(Answers, AreTheEmbeddedOnesAcrossBatchesWithTiesAndManyTemplatesToAnId) {
  Deployment d(GalleryScheme::FireSaber);
  d.start();
  Faces people;
  for (std::size_t i = 0; i < 400; ++i) {
    people.add(1000 + i, 0, "crowd").add(i % 2, i % 7 * 20, "like-" + std::to_string(i * 37 % 90));
  }
  const auto client = d.client();
  enroll(*client, people);
  EXPECT_EQ(client->list(), d.embedded()->list());

  const Faces probes = Faces().add(0, 30).add(1, 120).add(1399, 3).add(7);
  for (std::size_t top : {1, 10}) {
    const std::vector<Match> found = client->identify(probes.rows(), {.top = top});
    EXPECT_EQ(found, d.embedded()->identify(probes.rows(), {.top = top}));
    EXPECT_EQ(found.size(), 2 * top + 2);
  }
  EXPECT_EQ(verify(*client, Faces().add(1000, 0, "crowd").add(7, 0, "crowd").add(1399, 0, "crowd")),
            "101");
}

TEST(Answers, KeepTheirRowsAcrossRequests) {
  Deployment d;
  d.start();
  const auto client = d.client();
  enroll(*client, Faces::people(0, 3));
  Faces probes;
  std::string expected;
  for (std::size_t i = 0; i < 700; ++i) {
    probes.add(i % 3, kThreshold + (i % 5 == 0));
    expected += i % 5 == 0 ? '0' : '1';
  }
  EXPECT_EQ(verify(*client, probes), expected);
  EXPECT_THAT([&] { verify(*client, probes.add(3)); }, ThrowsWith<UnknownId>("row 700"));
}

TEST(Answers, AreRightFor64ClientsAtOnce) {
  constexpr std::size_t kClients = 64, kRounds = 4, kProbes = 3;
  Deployment d;
  d.start();
  std::latch ready(kClients);
  std::vector<std::future<void>> clients(kClients);
  for (std::size_t me = 0; me < kClients; ++me) {
    clients[me] = std::async(std::launch::async, [&, me] {
      ready.arrive_and_wait();
      const auto client = d.client();
      enroll(*client, Faces().add(me));
      std::mt19937 random(me);
      for (std::size_t round = 0; round < kRounds; ++round) {
        Faces probes;
        std::string expected;
        for (std::size_t i = 0; i < kProbes; ++i) {
          expected += random() % 2 == 0 ? '0' : '1';
          probes.add(me, kThreshold + (expected.back() == '0'));
        }
        EXPECT_EQ(verify(*client, probes), expected) << "client " << me;
      }
      EXPECT_EQ(client->identify(Faces().add(me, 5).rows(), {}),
                (std::vector<Match>{{0, "p" + std::to_string(me), true}}));
    });
  }
  for (auto& client : clients) client.get();
  EXPECT_EQ(events(d.gallery->out(), "verify").size(), kClients * kRounds * kProbes);
}

TEST(Answers, FollowTheKeyServersThresholdAndNotTheGallerys) {
  Deployment d;
  d.key.save(d.dir / "locked.key", d.dir / "locked.pub", Passphrase("open sesame"));
  write_file(d.dir / "phrase", "open sesame\n");
  write_file(d.dir / "faces.json", d.run({"settings", "faces.db"}).out);
  d.start_keys(
      {"faces.json", "-i", "locked.key", "--passphrase-file", "phrase", "--threshold", "20"});
  d.start_gallery();
  const auto client = d.client();
  enroll(*client, Faces().add(0));
  EXPECT_EQ(verify(*client, Faces().add(0, 20).add(0, 21)), "10");
  EXPECT_EQ(client->settings().thresholds, Thresholds());

  const Faces probe = Faces().add(0);
  EXPECT_THROW(client->verify(probe.rows(), probe.ids, {.threshold = 5}), UsageError);
  EXPECT_THROW(client->identify(probe.rows(), {.scores = true}), UsageError);
  for (const char* option : {"-imain.key", "--threshold=5", "--scores"}) {
    EXPECT_THAT(d.run({"identify", d.gallery_address, "x.csv", "--tls", "certs/admin", option}),
                FailsWith(2, "do not go with a server"));
  }
}

TEST(Log, HoldsDecisionsAndNothingOfAFace) {
  Deployment d;
  d.start();
  const std::string id = "A \"b\" \\ é";
  const auto client = d.client();
  enroll(*client, Faces().add(0, 0, id));
  verify(*d.client("verifier"), Faces().add(0, 7, id).add(1, 0, id));
  client->identify(Faces().add(0).add(1).rows(), {});
  client->remove(Words{id});
  EXPECT_THROW(d.client("verifier")->list(), Refused);

  const std::string log = d.gallery->out();
  using Lines = std::vector<Json>;
  const Json change = {{"client", "admin"}, {"id", id}};
  EXPECT_EQ(events(log, "enroll"), Lines(1, change));
  EXPECT_EQ(events(log, "remove"), Lines(1, change));
  EXPECT_EQ(events(log, "verify"), (Lines{{{"client", "verifier"}, {"id", id}, {"match", true}},
                                          {{"client", "verifier"}, {"id", id}, {"match", false}}}));
  EXPECT_EQ(events(log, "identify"), (Lines{{{"client", "admin"}, {"id", id}, {"match", true}},
                                            {{"client", "admin"}, {"match", false}}}));
  EXPECT_EQ(events(log, "error").at(0)["reason"], "'verifier' lacks the role 'manage'");
  EXPECT_EQ(events(d.keys->out(), "decide"),
            Lines(2, {{"client", "gallery-server"}, {"comparisons", 2}, {"matches", 1}}));
}

TEST(Protocol, HasEveryCallThatItsFileDeclares) {
  Deployment d;
  d.start();
  const auto gallery = d.channel("admin"), keys = d.channel("gallery-server", Role::KeyServer);
  std::istringstream words(read_file(source_path("host/service/matching.proto")));
  std::string service, last;
  int calls = 0;
  for (std::string word; words >> word; last = word) {
    if (last == "service") service = word;
    if (last != "rpc") continue;
    const std::string method = "/faceveil.v1." + service + "/" + word.substr(0, word.find('('));
    EXPECT_NE(failure_of(service == "Keys" ? *keys : *gallery, method.c_str(), v1::ListRequest()),
              Code::UNIMPLEMENTED)
        << method;
    ++calls;
  }
  EXPECT_EQ(calls, 16);
  EXPECT_EQ(failure_of(*gallery, service::kDecide, v1::DecideRequest()), Code::UNIMPLEMENTED);
}

TEST(ServeLocal, StartsBothServersAndStopsThem) {
  Deployment d;
  enroll(*d.embedded(), Faces().add(0));
  d.write("probes", Faces().add(0).add(1, 0, "p0"));
  const auto command = [](const char* key) {
    return Words{"env",
                 std::string("FACEVEIL_MATCH=") + FACEVEIL_MATCH_PROGRAM,
                 "KEY_PORT=0",
                 "GALLERY_PORT=0",
                 source_path("scripts/serve-local"),
                 "faces.db",
                 key};
  };
  Background script(command("main.key"), d.dir / "script");
  const std::string address = script.await("listening on ");
  // Nothing listens on the proxy's port, which is the reserved 0.
  const Outcome outcome = run_process(
      {"env", "FACEVEIL_TLS=faces.db.servers/verifier", "grpc_proxy=http://127.0.0.1:0",
       FACEVEIL_MATCH_PROGRAM, "verify", "grpcs://" + address, "probes.csv", "--ids", "probes.txt"},
      d.dir.path());
  EXPECT_EQ(outcome.out, "probe,id,match\n0,p0,1\n1,p0,0\n") << outcome;
  EXPECT_EQ(script.end(SIGTERM).status, 0);
  for (const char* log : {"gallery-server.log", "key-server.log"}) {
    EXPECT_EQ(events(read_file(d.dir / "faces.db.servers" / log), "stop").size(), 1);
  }
  EXPECT_THAT(Background(command("missing.key"), d.dir / "script").wait(),
              FailsWith(1, "missing.key"));
}

}  // namespace
}  // namespace faceveil::test
