// Rows that do not fit a gallery's calibration, and real ones that do.
#include "faceveil/fit.hpp"

#include <fmt/format.h>

#include <map>

#include "faceveil/key_holder.hpp"
#include "faceveil/setup.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

struct People {
  void add(std::span<const float> row, const std::string& id) {
    values.insert(values.end(), row.begin(), row.end());
    ids.push_back(id);
  }
  Embeddings rows() const { return {values, values.size() / ids.size(), "rows"}; }
  People part(std::size_t first, std::size_t count = 1) const {
    People some;
    for (std::size_t row = first; row < first + count; ++row) some.add(rows().row(row), ids[row]);
    return some;
  }
  // Those of another model, whose value at `column` is `change(row, column)`.
  template <class Change>
  People remade(std::size_t dim, Change change) const {
    People other{{}, ids};
    for (std::size_t at = 0; at < ids.size() * dim; ++at) {
      other.values.push_back(change(rows().row(at / dim), at % dim));
    }
    return other;
  }

  std::vector<float> values;
  std::vector<std::string> ids;
};

People random_numbers(std::size_t dim, float scale) {
  std::mt19937 random(0);
  std::normal_distribution<float> normal(0, scale);
  People all{std::vector<float>(400 * dim)};
  std::ranges::generate(all.values, [&] { return normal(random); });
  while (all.ids.size() < 400) all.ids.push_back(std::to_string(all.ids.size()));
  return all;
}

// Of every `of` people, the one at `turn`: all their photos, or only the first.
People real_people(const std::string& model, std::size_t turn, std::size_t of, bool all_photos) {
  const Embeddings rows = Embeddings::load(data_path("embeddings") / (model + ".npy"));
  const auto labels = load_labels(data_path("embeddings") / (model + ".labels.txt"), rows);
  std::map<std::string, std::size_t> numbers;
  People some;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const auto [person, is_new] = numbers.try_emplace(labels[row], numbers.size());
    if (person->second % of == turn && (is_new || all_photos)) some.add(rows.row(row), labels[row]);
  }
  return some;
}

class Fit : public testing::TestWithParam<GalleryScheme> {
 protected:
  void SetUp() override { REQUIRE_DATA(data_path("embeddings")); }

  GallerySettings calibrated(const People& sample) const {
    return make_settings(key_.public_key(), {}, {}, sample.rows(), sample.ids);
  }

  std::unique_ptr<Gallery> make(const GallerySettings& settings) {
    path_ = folder_ / std::to_string(++made_);
    create_gallery(path_, settings);
    return open_gallery(engine_, path_, key_);
  }

  static auto enrolling(Gallery& gallery, const People& people) {
    return [&gallery, people] { gallery.enroll(people.rows(), people.ids, {}); };
  }
  static auto verifying(Gallery& gallery, const People& probe, const std::string& id) {
    return [&gallery, probe, id] { gallery.verify(probe.rows(), {&id, 1}, {}); };
  }
  static auto identifying(Gallery& gallery, const People& probes) {
    return [&gallery, probes] { gallery.identify(probes.rows(), {}); };
  }

  Engine engine_{{.backend = Backend::Simd}};
  TempDir folder_;
  std::filesystem::path path_;
  int made_ = 0;
  GallerySecretKey key_ = GallerySecretKey::generate(GetParam());
};

TEST_P(Fit, OneRowOfAnotherModelIsRefusedWhereTheCentreTells) {
  const auto gallery = make(calibrated(real_people("dlib128", 0, 6, true)));
  const People own = real_people("dlib128", 1, 6, false).part(0, 20);
  const People reversed = own.remade(128, [](auto row, auto at) { return row[127 - at]; });
  const People truncated =
      real_people("facenet512", 1, 6, false).remade(128, [](auto row, auto at) { return row[at]; });
  enrolling(*gallery, own)();
  for (const People& other : {reversed, truncated, random_numbers(128, 1)}) {
    const auto refusal = Says<Error>("rows, row 0: it does not fit the gallery's calibration");
    for (std::size_t row = 0; row < 20; ++row) {
      EXPECT_THAT(enrolling(*gallery, other.part(row)), refusal);
      EXPECT_THAT(verifying(*gallery, other.part(row), own.ids[0]), refusal);
      EXPECT_THAT(identifying(*gallery, other.part(row)), refusal);
    }
  }
  People mixed = own;
  mixed.add(reversed.rows().row(0), "other");
  EXPECT_THAT(enrolling(*gallery, mixed), Says<Error>("row 20: it does not fit"));
  EXPECT_EQ(gallery->size().templates, 20);
}

TEST_P(Fit, OneFaceIsRefusedAfterACalibrationOnRandomNumbers) {
  for (const char* model : {"dlib128", "facenet512"}) {
    const People face = real_people(model, 0, 6, false).part(0);
    const People sample = random_numbers(face.rows().dim(), 1);
    const auto gallery = make(calibrated(sample));
    EXPECT_THAT(enrolling(*gallery, face), Says<Error>("looks like random numbers"));
    enrolling(*gallery, sample)();
    EXPECT_THAT(identifying(*gallery, face), Says<Error>("looks like random numbers"));
  }
}

// No single row of these shows it.
TEST_P(Fit, FacesThatWouldMatchEachOtherAreRefusedTogetherAndOneAtATime) {
  const People dlib = real_people("dlib128", 1, 3, false).part(0, 140);
  const People facenet = real_people("facenet512", 1, 3, false).part(0, 140);
  const People sample = real_people("facenet512", 0, 3, true);
  const GallerySettings uncalibrated =
      make_settings(key_.public_key(), {.dim = 128},
                    {.threshold = GetParam() == GalleryScheme::IdFace ? 30 : 110});
  const std::pair<GallerySettings, People> cases[] = {
      {calibrated(random_numbers(128, 0.1F)), dlib},
      {calibrated(random_numbers(512, 0.05F)), facenet},
      {calibrated(sample.remade(128, [](auto row, auto at) { return row[at]; })), dlib},
      {calibrated(sample), facenet.remade(512, [](auto row, auto at) { return row[at] + 0.06F; })},
      {uncalibrated, dlib}};
  for (const auto& [settings, people] : cases) {
    SCOPED_TRACE(made_);
    const auto gallery = make(settings);
    EXPECT_THAT(enrolling(*gallery, people), Says<Error>("these faces do not fit"));
    EXPECT_EQ(gallery->size().templates, 0);

    // Where most pairs match, four people show it.
    const std::size_t needed = settings.encoding.sample_length() && people.rows().dim() == 512
                                   ? people.ids.size()
                                   : std::size_t{4};
    for (std::size_t row = 0; row < needed; ++row) enrolling(*gallery, people.part(row))();
    const KeyHolder holder(engine_, key_, settings);
    const auto keyless = open_keyless_gallery(
        engine_, path_, [&](std::string_view question) { return holder.answer(question); });
    for (Gallery* one : {gallery.get(), keyless.get()}) {
      const auto refusal = Says<Error>("the enrolled faces do not fit");
      EXPECT_THAT(verifying(*one, people.part(0), people.ids[0]), refusal);
      EXPECT_THAT(identifying(*one, people.part(0)), refusal);
    }
    EXPECT_EQ(gallery->remove({people.ids.data(), 1}), 1);
  }
}

TEST_P(Fit, FeaturelessRowsAreRefused) {
  for (const char* model : {"dlib128", "facenet512"}) {
    const GallerySettings settings = calibrated(real_people(model, 0, 6, true));
    const auto gallery = make(settings);
    const std::size_t dim = settings.encoding.dim();
    People rows;
    rows.add(std::vector(dim, 0.5F), "constant");
    std::vector<float> odd(dim);
    if (dim == 128) {
      rows.add(settings.encoding.centre(), "the average face");
    } else if (GetParam() != GalleryScheme::IdFace) {
      odd[3] = 1;  // under LSSC all other values then lie mid-way, and so near everyone's
      rows.add(odd, "one value");
    }
    for (std::size_t row = 0; row < rows.ids.size(); ++row) {
      EXPECT_THAT(identifying(*gallery, rows.part(row)), Says<Error>("does not fit")) << row;
    }
  }
}

TEST_P(Fit, OtherPeopleOfTheRightModelAreNeverRefused) {
  for (const char* model : {"dlib128", "facenet512"}) {
    const People others = real_people(model, 1, 2, true);
    const People scaled =
        others.remade(others.rows().dim(), [](auto row, auto at) { return row[at] * 100; });
    for (const std::size_t of : {4, 30, 100}) {  // down to 9 people
      SCOPED_TRACE(fmt::format("{}, one in {}", model, of));
      const GallerySettings settings = calibrated(real_people(model, 0, of, true));
      EXPECT_FALSE(settings.encoding.sample_length());
      const auto expected = strangers_of(settings);
      for (const std::size_t count : {3, 5, 12, 40, 150}) {
        for (std::size_t first = 0; first + count <= others.ids.size(); first += count) {
          const People some = scaled.part(first, count);
          EXPECT_NO_THROW(
              require_enrolment_fit(settings.encoding, expected, some.rows(), some.ids));
        }
      }
      if (!expected) continue;
      enrolling(*make(settings), others)();
      for (std::size_t row = 0; row < others.ids.size(); row += others.ids.size() / 8) {
        EXPECT_NO_THROW(
            verifying(*open_gallery(engine_, path_, key_), others.part(row), others.ids[row])());
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Schemes, Fit,
                         testing::Values(GalleryScheme::Kyber512, GalleryScheme::IdFace),
                         [](const auto& scheme) { return std::string(name(scheme.param)); });

TEST(Strangers, AFewLookAlikesAndCopiesOfOneRowPass) {
  const auto judge = [](const std::vector<double>& distances) {
    require_strangers(Strangers::calibrated(100, 10), distances, "they");
  };
  EXPECT_NO_THROW(judge({20, 30}));
  EXPECT_NO_THROW(judge({20, 30, 40, 100}));
  EXPECT_NO_THROW(judge({20, 20, 20, 20}));
  EXPECT_THAT([&] { judge({20, 30, 40, 50, 100}); }, Says<Error>("in 4 of 5 comparisons"));
}

}  // namespace
}  // namespace faceveil::test
