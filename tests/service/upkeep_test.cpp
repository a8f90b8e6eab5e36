// What is done to a gallery's file while it is served.
#include <csignal>

#include "faceveil/calibration.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

class Upkeep : public testing::TestWithParam<GalleryScheme> {
 protected:
  Upkeep() {
    d.write("people", Faces::people(0, 3));
    EXPECT_EQ(d.run({"enroll", "faces.db", "people.csv", "--ids", "people.txt"}).status, 0);
    write_file(d.dir / "faces.json", d.run({"settings", "faces.db"}).out);
    d.start_keys({"faces.json", "-i", "main.key"});
    d.start_gallery();
    client = connect_gallery(d.engine, d.gallery_address, {.tls = d.tls("admin")});
  }

  std::string threshold(int distance) const {
    return std::to_string(GetParam() == GalleryScheme::IdFace ? int{kBits} - 2 * distance
                                                              : distance);
  }

  void shell(const std::string& command) const {
    const Outcome outcome = run_process({"sh", "-c", command}, d.dir.path());
    ASSERT_EQ(outcome.status, 0) << outcome;
  }

  Deployment d{GetParam()};
  std::unique_ptr<Gallery> client;
};
INSTANTIATE_TEST_SUITE_P(Schemes, Upkeep, kBothKinds, scheme_name);

TEST_P(Upkeep, TightensTheThresholdsOfRunningServersButDoesNotLoosenThem) {
  const auto embedded = d.embedded();
  const auto set = [&](int verify, int identify) {
    ASSERT_EQ(d.run({"thresholds", "faces.db", "--threshold", threshold(verify),
                     "--identify-threshold", threshold(identify)})
                  .status,
              0);
  };
  const Faces probes = Faces().add(0, 20).add(0, 21).add(0, 30).add(0, 31);
  ASSERT_EQ(verify(*client, probes), "1111");
  set(30, 20);
  for (Gallery* gallery : {client.get(), embedded.get()}) {
    EXPECT_EQ(verify(*gallery, probes), "1110");
    EXPECT_EQ(gallery->identify(probes.rows(), {}),
              (std::vector<Match>{{0, "p0", true}, {1}, {2}, {3}}));
  }
  set(150, 150);
  EXPECT_EQ(verify(*client, Faces().add(0, kThreshold).add(0, kThreshold + 1)), "10");
}

TEST_P(Upkeep, LetsNoBackupReadmitSomeoneWhoWasRemoved) {
  shell("mkdir backup && cp faces.db* backup/");
  const Faces gone = Faces().add(1), kept = Faces().add(2);
  const Words remove = {"remove", "faces.db", "p1", "-i", "main.key"};
  ASSERT_EQ(d.run(remove).status, 0);
  shell("cp backup/* .");
  ASSERT_THAT([&] { verify(*client, gone); }, ThrowsWith<Refused>("was replaced"));
  EXPECT_THROW(client->identify(gone.rows(), {}), Refused);
  EXPECT_TRUE(eventually([&] { return !d.serving(); }));

  shell("mv backup/* .");
  client.reset();
  d.gallery->end(SIGKILL);
  d.start_gallery();
  client = d.client();
  EXPECT_THROW(verify(*client, gone), Refused);
  EXPECT_THAT(d.gallery->err(), HasSubstr(R"(removed since: "p1")"));

  ASSERT_EQ(d.run(remove).status, 0);
  EXPECT_TRUE(eventually([&] { return d.serving(); }));
  EXPECT_THROW(verify(*client, gone), UnknownId);
  EXPECT_EQ(verify(*client, kept), "1");
}

TEST_P(Upkeep, RenamesAnIdWithItsFailuresAndLeavesNoTraceOfTheOld) {
  enroll(*client, Faces().add(5, 0, "maiden name").add(6, 0, "maiden name"));
  const auto door = d.client("verifier");
  for (int i = 0; i < 5; ++i) ASSERT_EQ(verify(*door, Faces().add(9, 0, "maiden name")), "0");
  EXPECT_THAT([&] { client->rename("maiden name", "p0"); }, ThrowsWith<Error>("enrolled already"));
  EXPECT_THROW(client->rename("nobody", "new"), UnknownId);
  const Outcome outcome =
      d.run({"rename", d.gallery_address, "maiden name", "[new]", "--tls", "certs/admin"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(verify(*client, Faces().add(5, 0, "[new]").add(6, 0, "[new]")), "11");
  EXPECT_THROW(verify(*client, Faces().add(5, 0, "maiden name")), UnknownId);
  EXPECT_THROW(verify(*door, Faces().add(5, 0, "[new]")), Locked);
  for (const char* file : {"faces.db", "faces.db-attempts"}) {
    EXPECT_EQ(occurrences(read_file(d.dir / file), "maiden name"), 0) << file;
  }
  EXPECT_EQ(d.run({"check", "faces.db"}).status, 0);
}

TEST_P(Upkeep, RemovesOneTemplateByTheOrderOfEnrolment) {
  enroll(*client, Faces().add(5, 0, "ana"));
  client->remove({{"p0"}});  // which frees a lower slot
  enroll(*client, Faces().add(6, 0, "ana").add(7, 0, "ana"));
  shell("mkdir backup && cp faces.db* backup/");
  EXPECT_THAT([&] { client->remove_template("ana", 4); }, ThrowsWith<UnknownId>("from 1 to 3"));
  client->remove_template("ana", 2);
  const Faces three = Faces().add(5, 0, "ana").add(6, 0, "ana").add(7, 0, "ana");
  EXPECT_EQ(verify(*client, three), "101");
  EXPECT_EQ(client->size(), (GallerySize{3, 4}));

  shell("cp backup/* .");
  EXPECT_THAT(d.run({"list", "faces.db"}), FailsWith(3, R"("ana" (only template 2))"));
  ASSERT_EQ(d.run({"remove", "faces.db", "ana", "--template", "2", "-i", "main.key"}).status, 0);
  EXPECT_EQ(verify(*d.embedded(), three), "101");
}

TEST_P(Upkeep, ReportsAFaceThatIsEnrolledUnderAnotherId) {
  d.write("more", Faces().add(0, 3).add(8).add(1, 3, "alias"));
  d.write("fine", Faces().add(0, 3).add(8));
  const auto enrol = [&](const std::string& name, Words words) {
    words.insert(words.end(), {name + ".csv", "--ids", name + ".txt", "--unique"});
    return d.run(words);
  };
  for (const Words& command : {Words{"enroll", "faces.db", "-i", "main.key"},
                               Words{"enroll", d.gallery_address, "--tls", "certs/admin"}}) {
    EXPECT_THAT(enrol("more", command), FailsWith(1, R"("alias" is enrolled as "p1")"));
    EXPECT_EQ(enrol("fine", command).status, 0);
  }
  EXPECT_EQ(client->size(), (GallerySize{4, 7}));
}

TEST_P(Upkeep, PutsTheAnswerInTheExitCodeIfAskedTo) {
  d.write("mixed", Faces().add(0).add(1, 0, "p0"));
  const auto status = [&](const std::string& name) {
    return d
        .run({"verify", d.gallery_address, name + ".csv", "--ids", name + ".txt", "--tls",
              "certs/verifier", "--exit-code"})
        .status;
  };
  EXPECT_EQ(status("people"), 0);
  EXPECT_EQ(status("mixed"), 5);
}

TEST(UpkeepOfIdFace, LetsNoOtherBetaGetRoundANewThreshold) {
  Deployment d(GalleryScheme::IdFace);
  const Faces sample = Faces::people(100, 80), one = Faces().add(100);
  const Calibration fitted = calibrate_ternary(sample.rows(), sample.ids);
  create_gallery(d.dir / "faces.db", {d.key.public_key(), fitted.encoding, {.curve = fitted.curve}},
                 true);
  enroll(*d.embedded(), one);
  d.start();
  const auto client = connect_gallery(d.engine, d.gallery_address, {.tls = d.tls("admin")});
  ASSERT_TRUE(client->identify(one.rows(), {.beta = 200})[0].match);
  ASSERT_EQ(d.run({"thresholds", "faces.db", "--identify-threshold", "150"}).status, 0);
  EXPECT_THAT([&] { client->identify(one.rows(), {.beta = 200}); },
              ThrowsWith<Error>("no threshold for that `beta`"));
}

}  // namespace
}  // namespace faceveil::test
