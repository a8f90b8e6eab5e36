// A flipped bit in a gallery: what goes on, and what says so.
#include <fstream>

#include "faceveil/gallery_store.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

class Damage : public testing::TestWithParam<GalleryScheme> {
 protected:
  // Under idface p0 is in the first block, and the last of them alone in the second.
  Damage() { enroll(*d.embedded(), Faces::people(0, 2049)); }

  void flip_at(const std::string& file, std::size_t offset) const {
    std::fstream bytes(d.dir / file, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = bytes.seekg(static_cast<std::streamoff>(offset)).get();
    bytes.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ 4));
  }

  void damage_the_last() const {
    if (GetParam() == GalleryScheme::IdFace) {
      return flip_at("faces.db-columns", file_size(d.dir / "faces.db-columns") - 100);
    }
    const auto stored = GalleryStore(d.dir / "faces.db").fetch({{"p2048"}}).ciphertexts;
    flip_at("faces.db",
            read_file(d.dir / "faces.db").find(std::string(stored.begin(), stored.begin() + 32)));
  }

  Deployment d{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Schemes, Damage, kBothKinds, scheme_name);

TEST_P(Damage, IsNamedAndSetAsideWhileTheRestGoOn) {
  d.start();
  const auto client = d.client();
  const auto file = open_gallery(d.engine, d.dir / "faces.db", d.key, [](const std::string&) {});
  damage_the_last();
  const Faces probes = Faces().add(0).add(2048);
  EXPECT_EQ(client->identify(Faces().add(0).rows(), {}), (std::vector<Match>{{0, "p0", true}}));
  EXPECT_THAT([&] { client->identify(probes.rows(), {}); }, ThrowsWith<Refused>("may be enrolled"));
  EXPECT_EQ(verify(*client, Faces().add(0)), "1");
  EXPECT_THAT([&] { verify(*client, Faces().add(2048)); },
              ThrowsWith<Refused>(R"("p2048" are damaged)"));
  EXPECT_TRUE(d.serving());
  EXPECT_THAT(d.gallery->err(), HasSubstr("p2048"));
  EXPECT_EQ(occurrences(d.gallery->out(), R"("event":"damage")"), 1);

  bool incomplete = false;
  EXPECT_EQ(client->identify(probes.rows(), {.on_incomplete = [&] { incomplete = true; }}),
            (std::vector<Match>{{0, "p0", true}, {1}}));
  EXPECT_TRUE(incomplete);
  for (Gallery* gallery : {client.get(), file.get()}) {
    EXPECT_THAT([&] { find_duplicates(*gallery, probes.rows(), probes.ids); },
                ThrowsWith<Refused>("cannot tell"));
  }

  for (const std::size_t person : {2048, 2049}) {
    enroll(*client, Faces().add(person));
    EXPECT_EQ(verify(*client, Faces().add(person)), "1");
  }
}

TEST_P(Damage, ToEveryTemplateFailsTheHealthCheck) {
  d.embedded()->remove(Faces::people(0, 2048).ids);
  d.start();
  damage_the_last();
  EXPECT_THROW(verify(*d.client(), Faces().add(2048)), Refused);
  EXPECT_TRUE(eventually([&] { return !d.serving(); }));
}

TEST_P(Damage, FailsACheckAndABackupUntilItIsRemoved) {
  EXPECT_THAT(d.run({"check", "faces.db", "-i", "main.key"}).out, HasSubstr("all are intact"));
  ASSERT_EQ(d.run({"backup", "faces.db", "-o", "copy.db"}).status, 0);
  EXPECT_THAT(d.run({"backup", "faces.db", "-o", "copy.db"}), FailsWith(1, "--force"));
  EXPECT_THAT(d.run({"backup", "faces.db", "-o", "faces.db", "-f"}), FailsWith(1, "an input"));
  damage_the_last();

  const Outcome checked = d.run({"check", "faces.db", "--json"});
  EXPECT_EQ(checked.status, 3);
  EXPECT_THAT(checked.out, HasSubstr(R"("damaged":[{"id":"p2048","template":1}])"));
  EXPECT_THAT(d.run({"backup", "faces.db", "-o", "copy.db", "-f"}), FailsWith(3, "is damaged"));
  EXPECT_EQ(d.run({"check", "copy.db"}).status, 0);

  d.write("probes", Faces().add(0));
  const Outcome searched = d.run({"identify", "faces.db", "probes.csv", "-i", "main.key"});
  EXPECT_EQ(searched.status, 3);
  EXPECT_EQ(searched.out, "probe,id,match\n0,p0,1\n");
  EXPECT_THAT(searched.err, HasSubstr("p2048"));

  ASSERT_EQ(d.run({"remove", "faces.db", "p2048", "--template", "1", "-i", "main.key"}).status, 0);
  EXPECT_EQ(d.run({"check", "faces.db"}).status, 0);
}

TEST(DamageToAPage, FailsTheHealthCheckUntilABackupIsRestored) {
  Deployment d;
  enroll(*d.embedded(), Faces::people(0, 300));
  d.start();
  const std::string intact = read_file(d.dir / "faces.db");
  std::string damaged = intact;
  const auto stored = GalleryStore(d.dir / "faces.db").fetch({{"p150"}}).ciphertexts;
  damaged[intact.find(std::string(stored.begin(), stored.begin() + 32)) / 16384 * 16384] = 77;
  std::fstream(d.dir / "faces.db") << damaged;
  EXPECT_THROW(d.client()->identify(Faces().add(0).rows(), {}), Refused);
  EXPECT_TRUE(eventually([&] { return !d.serving(); }));
  EXPECT_THAT(d.run({"check", "faces.db"}), FailsWith(3, "is damaged"));
  std::fstream(d.dir / "faces.db") << intact;
  EXPECT_TRUE(eventually([&] { return d.serving(); }));
}

TEST(CheckWithTheKey, FindsATemplateThatIsForAnotherKey) {
  Deployment d;
  const std::vector<float> cuts = {-0.1F, 0, 0.1F};
  create_gallery(d.dir / "faces.db", {d.key.public_key(), Encoding::lssc(128, cuts)}, true);
  const auto other = GallerySecretKey::generate(GalleryScheme::Kyber512).public_key();
  GalleryStore store(d.dir / "faces.db");
  for (const GalleryPublicKey& key : {d.key.public_key(), other}) {
    store.add({{"ana"}},
              TemplateEncryptor(d.engine, key, kBits).encrypt(std::vector<std::uint8_t>(48)));
  }
  EXPECT_THAT(check_gallery(d.engine, d.dir / "faces.db").damaged, testing::IsEmpty());
  EXPECT_EQ(check_gallery(d.engine, d.dir / "faces.db", d.key).damaged,
            (std::vector<GalleryCheck::Damaged>{{"ana", 2}}));
}

}  // namespace
}  // namespace faceveil::test
