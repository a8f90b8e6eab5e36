#include "faceveil/calibration.hpp"

#include <cmath>

#include "faceveil/error.hpp"
#include "host/gallery/calibration/error_rates.hpp"
#include "tests/gallery/faces.hpp"

namespace faceveil::test {
namespace {

using testing::ElementsAre;
using Floats = std::vector<float>;
using Origin = Threshold::Origin;

constexpr float kPaperCuts[] = {-0.1F, 0, 0.1F};

TEST(Encoding, LsscScalesTheRowAndCountsTheCutsReached) {
  // 000, 100, 110 (a value on a cut reaches it) and 111, lowest bit first.
  const Floats rows = {-6, -0.5, 0, 8, -6e30F, -0.5e30F, 0, 8e30F};
  EXPECT_THAT(Encoding::lssc(4, kPaperCuts).encode({rows, 4}),
              ElementsAre(0b11'001'000, 0b111'0, 0b11'001'000, 0b111'0));
  EXPECT_THAT(Encoding::lssc({0.7F, 0.7F}, {0, 0}).encode({Floats{3, 4}, 2}), ElementsAre(0b10));
}

TEST(Encoding, ReadyBitsArePacked) {
  EXPECT_THAT(Encoding::ready_bits(9).encode({Floats{1, 0, 1, 0, 0, 0, 0, 0, 1}, 9}),
              ElementsAre(5, 1));
  EXPECT_THAT([] { Encoding::ready_bits(2).encode({Floats{1, 0, 0, 0}, 2}); },
              Says<Error>("row 1: it is a zero vector"));
}

TEST(Encoding, ABadRowIsNamed) {
  const auto encoding = [](const Encoding& code, const Floats& values, std::size_t dim = 2) {
    return [=] { code.encode({values, dim, "a.npy"}); };
  };
  const Encoding lssc = Encoding::lssc(2, kPaperCuts);
  EXPECT_THAT(encoding(lssc, {1, 2, 3, NAN}), Says<Error>("a.npy, row 1: value 1 is NaN"));
  EXPECT_THAT(encoding(lssc, {-INFINITY, 2}), Says<Error>("row 0: value 0 is infinite"));
  EXPECT_THAT(encoding(lssc, {1, 2, 0, -0.0F}), Says<Error>("row 1: it is a zero vector"));
  EXPECT_THAT(encoding(lssc, {1, 2, 3}, 3), Says<Error>("has 3 values, but the gallery takes 2"));
  for (float bad : {2.0F, -1.0F, 0.5F, NAN}) {
    EXPECT_THAT(encoding(Encoding::ready_bits(2), {0, 1, 1, bad}), Says<Error>("row 1: value 1"));
  }
}

TEST(Encoding, NonsenseIsRefused) {
  EXPECT_THROW(Encoding::lssc(8, Floats{0.1F, 0}), UsageError);
  EXPECT_THROW(Encoding::lssc(8, Floats{0, 5}), UsageError);
  EXPECT_THROW(Encoding::lssc(8, Floats{NAN}), UsageError);
  EXPECT_THROW(Encoding::lssc(8, Floats{}), UsageError);
  EXPECT_THROW(Encoding::lssc(20'000, kPaperCuts), UsageError);
  EXPECT_THROW(Encoding::ready_bits(0), UsageError);
}

TEST(Calibration, EachCutIsAQuartile) {
  const Faces faces(0, 200, 2, 0);
  const Encoding encoding = calibrate(faces.rows(), faces.ids).encoding;
  const std::vector<std::uint8_t> templates = encoding.encode(faces.rows());
  ASSERT_EQ(encoding.bits(), 192);
  for (std::size_t bit = 0; bit < encoding.bits(); ++bit) {
    std::size_t ones = 0;
    for (std::size_t row = 0; row < 400; ++row)
      ones += templates[row * 24 + bit / 8] >> bit % 8 & 1;
    ASSERT_EQ(ones, 300 - 100 * (bit % 3)) << bit;
  }
}

TEST(Calibration, SaysWhatItCouldNotMeasure) {
  const Faces many(0, 600, 1, 0), few(0, 40, 2, 0), handful(0, 4, 3, 0);
  Thresholds thresholds{.curve = calibrate(many.rows(), many.ids).curve};
  EXPECT_EQ(thresholds.curve->pairs, 2 * (300 * 299 / 2));
  EXPECT_EQ(thresholds.verify()->origin, Origin::Extrapolated);
  EXPECT_THAT(*thresholds.verify()->rate, testing::AllOf(testing::Gt(1e-5), testing::Le(1e-4)));
  thresholds.fmr = 0.001;
  EXPECT_EQ(thresholds.verify()->origin, Origin::Measured);
  EXPECT_EQ(thresholds.identify(1000)->origin, Origin::Extrapolated);

  thresholds.curve = calibrate(few.rows(), few.ids).curve;
  EXPECT_EQ(thresholds.curve->people, 40);
  EXPECT_EQ(thresholds.curve->pairs, 2 * (40 * 38 / 2));
  EXPECT_EQ(thresholds.verify()->origin, Origin::Extrapolated);

  EXPECT_FALSE(calibrate(handful.rows(), handful.ids).curve);
  EXPECT_THAT([] { calibrate(Faces(0, 3, 1, 0).rows(), {}); }, Says<Error>("too few"));
  EXPECT_THAT([&] { calibrate(few.rows(), many.ids); }, Says<Error>("600 labels"));
}

TEST(Calibration, WithoutLabelsItErrsOnTheStrictSide) {
  const Faces faces(0, 100, 4, 0);
  const Thresholds labelled{.curve = calibrate(faces.rows(), faces.ids).curve};
  const Thresholds unlabelled{.curve = calibrate(faces.rows(), {}).curve};
  EXPECT_LT(unlabelled.verify()->value, labelled.verify()->value);
  EXPECT_FALSE(unlabelled.verify()->miss_rate);
  EXPECT_EQ(labelled.verify()->miss_rate, 0);
  EXPECT_EQ(labelled.curve->points[0].miss_rate, 1);
}

TEST(Thresholds, FollowTheRatesAndTheGallerysSize) {
  Thresholds thresholds;
  EXPECT_FALSE(thresholds.verify());
  EXPECT_FALSE(thresholds.identify(5));
  thresholds.given_verify = 1;
  EXPECT_EQ(thresholds.identify(5)->origin, Origin::Borrowed);

  thresholds.curve = {.points = {{0, 9e-7}, {1, 9e-6}, {2, 9e-5}, {3, 9e-4}, {4, 9e-3}}};
  EXPECT_EQ(thresholds.identify(1)->value, 1);
  thresholds.given_verify.reset();
  EXPECT_EQ(thresholds.verify()->value, 2) << "one stranger in 10,000 by default";
  thresholds.fmr = 0.001;
  EXPECT_EQ(thresholds.verify()->value, 3);
  for (const auto& [templates, value] :
       {std::pair{0, 3}, {1, 3}, {11, 3}, {12, 2}, {1000, 1}, {10'000, 0}, {1'000'000, 0}}) {
    EXPECT_EQ(thresholds.identify(templates)->value, value) << templates;
  }
  EXPECT_NEAR(*thresholds.identify(1'000'000)->rate, 1 - std::exp(-0.9), 1e-6);
  thresholds.curve->measured_to = 9.5e-4;
  EXPECT_EQ(thresholds.verify()->origin, Origin::Measured) << "though the point itself is not";
  EXPECT_EQ(thresholds.identify(12)->origin, Origin::Extrapolated);
  thresholds.given_identify = 4;
  EXPECT_EQ(thresholds.identify(1000)->value, 4);
}

TEST(ErrorRates, OfAnExampleWorkedByHand) {
  const std::vector<double> distances = {1, 2, 3, 6, 3, 5, 7, 8};
  std::vector<Pair> pairs(8);
  for (std::size_t index = 0; index < 4; ++index) pairs[index].same = true;
  const ErrorRates rates = host::error_rates(distances, pairs, 5.5);
  EXPECT_EQ(rates.curve.size(), 8);
  EXPECT_EQ(rates.eer, 0.25);
  EXPECT_EQ(rates.best, (OperatingPoint{2, 0.75, 0, 0.5}));
  EXPECT_EQ(rates.used, (OperatingPoint{5.5, 0.625, 0.5, 0.25}));
  EXPECT_EQ(host::error_rates(distances, pairs, 0).used, (OperatingPoint{0, 0.5, 0, 1}));
  EXPECT_EQ(host::error_rates(std::vector<double>(8, 4), pairs, 4).eer, 0.5);
}

}  // namespace
}  // namespace faceveil::test
