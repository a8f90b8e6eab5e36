// What a gallery's file refuses, its servers refuse too; and what it has stored, they can erase.
#include <cmath>
#include <random>

#include "faceveil/gallery_store.hpp"
#include "faceveil/setup.hpp"
#include "tests/service/expectations.hpp"

namespace faceveil::test {
namespace {

constexpr std::size_t kValues = 64;

// Rows of about one length. With a `bias` they lie to one side, as the rows of most models do.
Faces gaussian(std::size_t count, float bias, float scale = 1) {
  std::mt19937 random(count);
  std::normal_distribution<float> noise(0, 1);
  Faces faces;
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t at = 0; at < kValues; ++at) {
      const float centre = bias * std::sin(static_cast<float>(at * at));
      faces.values.push_back(scale * (centre + noise(random)) / std::sqrt(1 + bias * bias / 2));
    }
    faces.ids.push_back("p" + std::to_string(row));
  }
  return faces;
}

Embeddings rows_of(const Faces& faces) { return {faces.values, kValues}; }

class ServedFit : public testing::TestWithParam<GalleryScheme> {
 protected:
  ServedFit() {
    const Faces sample = gaussian(400, 0);
    d.settings = make_settings(d.key.public_key(), {}, {}, rows_of(sample), sample.ids);
    create_gallery(d.dir / "faces.db", d.settings, true);
    d.start();
  }

  Deployment d{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Schemes, ServedFit, kBothKinds, scheme_name);

TEST_P(ServedFit, NoStrangerPassesUnderTheCalibrationOfAnotherModel) {
  const auto admin = d.client();
  const Faces staff = gaussian(20, 6), stranger = gaussian(1, 6), tiny = gaussian(1, 6, 0.1F);
  const auto refusal = ThrowsWith<Error>("fit the gallery's calibration");
  EXPECT_THAT([&] { admin->enroll(rows_of(tiny), tiny.ids, {}); }, refusal);
  admin->enroll(rows_of(staff), staff.ids, {});
  EXPECT_THAT([&] { admin->verify(rows_of(stranger), stranger.ids, {}); }, refusal);
  EXPECT_THAT([&] { admin->identify(rows_of(stranger), {}); }, refusal);
}

TEST_P(ServedFit, RowsThatFitAreAcceptedAtNoCostToTheirDoor) {
  const Faces staff = gaussian(20, 0);
  d.client()->enroll(rows_of(staff), staff.ids, {});
  const auto results = d.client("verifier")->verify(rows_of(staff), staff.ids, {});
  EXPECT_EQ(std::ranges::count(results, true, &Match::match), 20);
  EXPECT_EQ(occurrences(d.gallery->out(), R"("match":false)"), 0);
}

TEST(ServedTwins, AreErasedAndLoggedWithTheIdThatTheyLookLike) {
  Deployment d;
  const std::filesystem::path frozen = source_path("tests/gallery/frozen");
  write_file(d.dir / "faces.db", read_file(frozen / "twins1.gallery"));
  write_file(d.dir / "old.key", read_file(frozen / "keys/kyber512.secret"));
  d.key = GallerySecretKey::load(d.dir / "old.key");
  d.start_keys({"faces.db", "-i", "old.key"});
  d.start_gallery();
  const auto admin = d.client();
  const std::vector<float> row = {0, 1};
  EXPECT_TRUE(admin->verify({row, 2}, Words{"Ana\u200B"}, {})[0].match);
  EXPECT_THAT([&] { admin->enroll({row, 2}, Words{"Ana\u200B"}, {}); },
              ThrowsWith<Error>("invisible"));
  EXPECT_EQ(admin->remove(Words{"Ana", "Bo"}), 4);
  EXPECT_EQ(occurrences(d.gallery->out(), R"("event":"remove")"), 4);
}

}  // namespace
}  // namespace faceveil::test
