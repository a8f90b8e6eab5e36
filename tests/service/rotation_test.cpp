// Changing the key of a served gallery, and copying it.
#include <csignal>
#include <future>

#include "faceveil/gallery_store.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

namespace fs = std::filesystem;

class Rotation : public testing::TestWithParam<GalleryScheme> {
 protected:
  static constexpr std::size_t kPeople = 6000;  // more than one batch, or one block

  Rotation() {
    enroll(*d.embedded(), Faces::people(0, kPeople));
    next.save(d.dir / "next.key", d.dir / "next.pub");
    d.start_keys(keys);
    d.start_gallery({"--rate", "0"});
  }

  std::unique_ptr<Gallery> pinned_to_both() {
    return connect_gallery(
        d.engine, d.gallery_address,
        {.tls = d.tls("admin"), .expected_key = d.key.public_key(), .next_key = next.public_key()});
  }

  // Runs `work` while clients verify, search and enrol. Returns how many were enrolled.
  std::size_t under_load(const std::function<void()>& work) {
    const auto client = pinned_to_both();
    std::atomic<std::size_t> verified = 0, searched = 0, enrolled = 0;
    const auto repeat = [](std::atomic<std::size_t>& count, auto call) {
      return std::jthread([&count, call](const std::stop_token& stop) {
        for (; !stop.stop_requested(); ++count) {
          try {
            call(count.load());
          } catch (const Error& error) {
            ADD_FAILURE() << error.what();
          }
        }
      });
    };
    const auto each_makes_calls = [&] {
      const std::array before = {verified.load(), searched.load(), enrolled.load()};
      EXPECT_TRUE(eventually([&] {
        return verified > before[0] + 1 && searched > before[1] + 1 && enrolled > before[2] + 1;
      }));
    };
    {
      const std::array load = {
          repeat(verified,
                 [&](std::size_t i) {
                   const std::size_t person = i * 37 % kPeople;
                   EXPECT_EQ(
                       verify(*client, Faces().add(person, kThreshold).add(person, kThreshold + 1)),
                       "10");
                 }),
          repeat(searched,
                 [&](std::size_t i) {
                   const Faces probe = Faces().add(kPeople - 1 - i % kPeople, 5);
                   EXPECT_EQ(client->identify(probe.rows(), {})[0].id, probe.ids[0]);
                 }),
          repeat(enrolled, [&](std::size_t i) { enroll(*client, Faces().add(kPeople + i)); })};
      each_makes_calls();
      work();
      each_makes_calls();
    }
    return enrolled;
  }

  // Calls `meanwhile` once, when some templates have been converted and others not.
  void rotate(std::function<void()> meanwhile = {}) {
    rekey_with_key_server(d.engine, d.dir / "faces.db", d.keys_address, next.public_key(),
                          {.tls = d.tls("gallery-server")},
                          [&](std::uint64_t done, std::uint64_t total) {
                            if (done > 0 && done < total && meanwhile)
                              std::exchange(meanwhile, {})();
                          });
  }

  static void expect_everyone_in(Gallery& gallery, std::size_t people) {
    EXPECT_EQ(verify(gallery, Faces::people(0, people)), std::string(people, '1'));
  }
  void expect_everyone_under(const GallerySecretKey& key, const fs::path& file,
                             std::size_t people) {
    expect_everyone_in(*open_gallery(d.engine, d.dir.path() / file, key), people);
  }

  Deployment d{GetParam()};
  // Under Kyber, to a Saber with other sizes.
  const GallerySecretKey next = GallerySecretKey::generate(
      GetParam() == GalleryScheme::IdFace ? GalleryScheme::IdFace : GalleryScheme::FireSaber);
  const Words keys = {"faces.db", "-i", "main.key", "--next-key", "next.key"};
};
INSTANTIATE_TEST_SUITE_P(Schemes, Rotation, kBothKinds, scheme_name);

TEST_P(Rotation, AndABackupUnderLoadFailNoCall) {
  const auto pinned_to_old = d.client();
  const std::size_t enrolled = under_load([&] {
    const Outcome copied = d.run({"backup", "faces.db", "-o", "copy.db"});
    EXPECT_EQ(copied.status, 0) << copied;
    rotate();
  });
  expect_everyone_under(next, "faces.db", kPeople + enrolled);
  EXPECT_THAT([&] { verify(*pinned_to_old, Faces().add(0)); },
              ThrowsWith<Refused>("not the expected"));
  EXPECT_THROW(pinned_to_old->size(), Refused);
  EXPECT_TRUE(d.serving());

  expect_everyone_under(d.key, "copy.db", GalleryStore(d.dir / "copy.db").size().ids);
  EXPECT_GT(GalleryStore(d.dir / "copy.db").size().ids, kPeople);
  for (const auto& file : fs::directory_iterator(d.dir.path())) {
    EXPECT_THAT(file.path().filename().string(), testing::Not(HasSubstr("faceveil-")));
    if (!file.path().filename().string().starts_with("copy.db")) continue;
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }

  // The old key is retired with no restart.
  const auto client = pinned_to_both();
  fs::rename(d.dir / "next.key", d.dir / "main.key");
  GallerySecretKey::generate(GetParam()).save(d.dir / "next.key", d.dir / "third.pub");
  d.keys->signal(SIGHUP);
  d.keys->await("opened its files again");
  EXPECT_EQ(verify(*client, Faces().add(0)), "1");
  v1::DecideRequest old;
  old.set_tag(d.tag);
  old.set_masked(GetParam() != GalleryScheme::IdFace);
  EXPECT_EQ(failure_of(*d.channel("gallery-server", Role::KeyServer), service::kDecide, old),
            Code::FAILED_PRECONDITION);
}

TEST_P(Rotation, LosesNobodyIfEitherServerIsKilled) {
  EXPECT_THROW(rotate([&] { d.keys->end(SIGKILL); }), Unreachable);
  expect_everyone_under(d.key, "faces.db", kPeople);
  d.start_keys(keys);
  rotate([&] { d.gallery->end(SIGKILL); });
  // With the same commands as before.
  d.keys->end(SIGKILL);
  d.start_keys(keys);
  d.start_gallery();
  expect_everyone_under(next, "faces.db", kPeople);
  expect_everyone_in(*pinned_to_both(), 100);
}

TEST(RotationUnderKyber, TakesInWhatChangesMeanwhile) {
  Deployment d;
  enroll(*d.embedded(), Faces::people(0, 3));
  const GallerySecretKey next = GallerySecretKey::generate(GalleryScheme::Saber);
  bool is_first = true;
  rekey_gallery(d.engine, d.dir / "faces.db", d.key, next.public_key(), [&](auto, auto) {
    if (!std::exchange(is_first, false)) return;
    const auto other = d.embedded();
    other->remove({{"p1"}});
    enroll(*other, Faces().add(7).add(8));  // the first into the slot of p1
    other->rename("p2", "two");
  });
  const auto gallery = open_gallery(d.engine, d.dir / "faces.db", next);
  EXPECT_EQ(gallery->size(), (GallerySize{4, 4}));
  EXPECT_EQ(verify(*gallery, Faces().add(0).add(7).add(8).add(2, 0, "two").add(1, 0, "p7")),
            "11110");
}

}  // namespace
}  // namespace faceveil::test
