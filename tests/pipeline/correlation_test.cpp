#include "pipeline/track/correlation.hpp"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

namespace faceveil {
namespace {

TEST(Correlations, AreOpenCvs) {
  cv::RNG random(1);
  for (const int side : {20, 21, 34, 60}) {
    cv::Mat_<uchar> area(side, side);
    random.fill(area, cv::RNG::UNIFORM, 0, 256);
    const cv::Mat patch = area(cv::Rect(side - 20, 0, 20, 20)).clone();
    cv::Mat theirs;
    cv::matchTemplate(area, patch, theirs, cv::TM_CCOEFF_NORMED);
    const cv::Mat_<float> ours = correlations(area, patch);
    EXPECT_LT(cv::norm(ours, theirs, cv::NORM_INF), 1e-4);
    EXPECT_NEAR(ours(0, side - 20), 1, 1e-6);
  }
}

TEST(Correlations, OfSomethingFlatAreZero) {
  const cv::Mat_<uchar> flat(30, 30, 255);
  cv::Mat_<uchar> noise(30, 30);
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 256);
  const cv::Rect part(0, 0, 20, 20);
  EXPECT_EQ(cv::norm(correlations(flat, noise(part).clone())), 0);
  EXPECT_EQ(cv::norm(correlations(noise, flat(part).clone())), 0);
}

}  // namespace
}  // namespace faceveil
