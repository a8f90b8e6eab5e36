// Real embeddings, of Labeled Faces in the Wild.
#include <fmt/format.h>

#include <map>

#include "faceveil/calibration.hpp"
#include "faceveil/evaluation.hpp"
#include "faceveil/gallery.hpp"
#include "host/gallery/plain.hpp"
#include "tests/gallery/faces.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

struct Model {
  std::string name;
  // The accuracy that each should reach, in per cent. The last has a beta of an eighth.
  double cosine, paper_cuts, quartiles, ternary, sparse_ternary;
};

void PrintTo(const Model& model, std::ostream* stream) { *stream << model.name; }

struct Subset {
  void add(const Embeddings& from, std::size_t row, const std::string& label) {
    values.insert(values.end(), from.row(row).begin(), from.row(row).end());
    labels.push_back(label);
  }
  Embeddings rows() const { return {values, values.size() / labels.size()}; }

  std::vector<float> values;
  std::vector<std::string> labels;
};

class Lfw : public testing::TestWithParam<Model> {
 protected:
  void SetUp() override {
    REQUIRE_DATA(file(".npy"));
    rows_ = Embeddings::load(file(".npy"));
    labels_ = load_ids(file(".labels.txt"), *rows_);
    pairs_ = load_pairs(file(".pairs.csv"), *rows_);
  }

  static std::filesystem::path file(const std::string& ending) {
    return data_path("embeddings") / (GetParam().name + ending);
  }

  // Deals the people out in turn, and returns the rows of those whose turn it is.
  Subset people(std::size_t turn, std::size_t of) const {
    std::map<std::string, std::size_t> numbers;
    Subset subset;
    for (std::size_t row = 0; row < labels_.size(); ++row) {
      const std::size_t number = numbers.try_emplace(labels_[row], numbers.size()).first->second;
      if (number % of == turn) subset.add(*rows_, row, labels_[row]);
    }
    return subset;
  }

  Evaluation run(GalleryScheme scheme, const Encoding& encoding) {
    return evaluate(engine_, GallerySecretKey::generate(scheme), encoding, *rows_, pairs_, {});
  }

  Engine engine_;
  std::optional<Embeddings> rows_;
  std::vector<std::string> labels_;
  std::vector<Pair> pairs_;
};

TEST_P(Lfw, EveryProtectedDistanceIsThePlainOneAndAccuracyHolds) {
  const Encoding encoding = calibrate(*rows_, labels_).encoding;
  for (GalleryScheme scheme : kTemplateSchemes) {
    const Evaluation result = run(scheme, encoding);
    EXPECT_EQ(result.disagreements, 0) << name(scheme);
    EXPECT_TRUE(result.encrypted == result.plain) << name(scheme);
    EXPECT_NEAR(100 * result.encrypted.best.accuracy, GetParam().quartiles, 0.3) << name(scheme);
  }
}

TEST_P(Lfw, EveryIdFaceScoreIsThePlainOneAndAccuracyHolds) {
  const Encoding encoding = calibrate_ternary(*rows_, labels_).encoding;
  const std::span centre = encoding.centre();
  const Evaluation usual = run(GalleryScheme::IdFace, encoding);
  const Evaluation sparse =
      run(GalleryScheme::IdFace,
          Encoding::ternary({centre.begin(), centre.end()}, {}, centre.size() / 8));
  EXPECT_EQ(usual.disagreements + sparse.disagreements, 0);
  EXPECT_NEAR(100 * usual.encrypted.best.accuracy, GetParam().ternary, 0.3);
  EXPECT_NEAR(100 * sparse.encrypted.best.accuracy, GetParam().sparse_ternary, 0.3);
}

TEST_P(Lfw, ThePapersCutsAndTheCosineGiveTheirKnownAccuracy) {
  const std::vector<float> cuts = {-0.1F, 0, 0.1F};
  const Evaluation result = run(GalleryScheme::Kyber512, Encoding::lssc(rows_->dim(), cuts));
  EXPECT_NEAR(100 * result.encrypted.best.accuracy, GetParam().paper_cuts, 0.1);
  EXPECT_NEAR(100 * result.cosine.best.accuracy, GetParam().cosine, 0.1);
}

// From a third of the people, and from some thirty.
TEST_P(Lfw, OtherPeopleMatchNoMoreOftenThanPromised) {
  const Subset others = people(1, 3);
  for (std::size_t share : {std::size_t{3}, labels_.size() / 165 * 3}) {
    const Subset sample = people(0, share);
    const Calibration calibration = calibrate(sample.rows(), sample.labels);
    const Threshold threshold = *Thresholds{.curve = calibration.curve}.verify();
    const std::vector<std::uint8_t> bits = calibration.encoding.encode(others.rows());
    const auto face = [&, bytes = calibration.encoding.bytes()](std::size_t row) {
      return std::span(bits).subspan(row * bytes, bytes);
    };
    double pairs = 0, matches = 0;
    for (std::size_t a = 0; a < others.labels.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (others.labels[a] == others.labels[b]) continue;
        ++pairs;
        matches += std::cmp_less_equal(host::hamming_distance(face(a), face(b)), threshold.value);
      }
    }
    fmt::print("{} people: threshold {}, FMR {:.4f}% on others\n", calibration.curve->people,
               threshold.value, 100 * matches / pairs);
    EXPECT_EQ(threshold.origin == Threshold::Origin::Measured, calibration.curve->pairs >= 300'000);
    EXPECT_LT(matches / pairs, 0.0003);
    EXPECT_GE(matches / pairs, share == 3 ? 0.00003 : 0);
  }
}

TEST_P(Lfw, FewStrangersAreIdentified) {
  const Subset sample = people(0, 3), strangers = people(1, 3), members = people(2, 3);
  Subset enrolled, returning;
  for (std::size_t row = 0; row < members.labels.size(); ++row) {
    const bool known = std::ranges::count(enrolled.labels, members.labels[row]) > 0;
    (known ? returning : enrolled).add(members.rows(), row, members.labels[row]);
  }
  const TempDir folder;
  std::unique_ptr<Gallery> gallery;
  const auto fill = [&](GalleryScheme scheme, const Calibration& calibration) {
    const auto key = GallerySecretKey::generate(scheme);
    const auto path = folder / name(scheme);
    create_gallery(path, {key.public_key(), calibration.encoding, {.curve = calibration.curve}});
    gallery = open_gallery(engine_, path, key);
    gallery->enroll(enrolled.rows(), enrolled.labels, {});
  };
  const auto share_named = [&](const Subset& probes, const MatchOptions& options, bool rightly) {
    return std::ranges::count_if(gallery->identify(probes.rows(), options),
                                 [&](const Match& one) {
                                   return one.match &&
                                          (one.id == probes.labels[one.probe]) == rightly;
                                 }) /
           static_cast<double>(probes.labels.size());
  };
  const auto check = [&](std::optional<std::size_t> beta) {
    const GallerySettings& settings = gallery->settings();
    const double named = share_named(strangers, {.beta = beta}, false);
    const double found = share_named(returning, {.beta = beta}, true);
    fmt::print("{}, beta {}, {} enrolled: {:.1f}% of strangers named, {:.1f}% of members\n",
               name(settings.key.scheme()), beta.value_or(settings.encoding.beta()),
               enrolled.labels.size(), 100 * named, 100 * found);
    EXPECT_LE(named, 0.025);
    EXPECT_NEAR(found, 1 - *settings.identify_threshold(enrolled.labels.size(), beta)->miss_rate,
                0.15);
    if (beta) return;
    EXPECT_GT(found, settings.key.scheme() == GalleryScheme::IdFace ? 0.15 : 0.3);
    const double naive =
        share_named(strangers, {.threshold = settings.thresholds.verify()->value}, false);
    fmt::print("  {:.1f}% of strangers by the 1:1 threshold\n", 100 * naive);
    EXPECT_GT(naive, 2 * named);
  };
  fill(GalleryScheme::Kyber512, calibrate(sample.rows(), sample.labels));
  check({});
  fill(GalleryScheme::IdFace, calibrate_ternary(sample.rows(), sample.labels));
  check({});
  check(rows_->dim() / 8 - 1);
}

INSTANTIATE_TEST_SUITE_P(Models, Lfw,
                         testing::Values(Model{"dlib128", 99.00, 95.77, 98.23, 97.93, 96.80},
                                         Model{"facenet512", 98.83, 98.50, 99.00, 99.00, 99.08}),
                         [](const auto& model) { return model.param.name; });

}  // namespace
}  // namespace faceveil::test
