// A cascade file is the user's: each is read, or called unsupported, or called broken.
#include "pipeline/detect/cascade_file.hpp"

#include <gmock/gmock.h>

#include <opencv2/objdetect.hpp>
#include <string>

#include "tests/haar/scenes.hpp"
#include "tests/haar/small_cascade.hpp"
#include "tests/support/files.hpp"

namespace faceveil::host::haar {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string outcome(const std::filesystem::path& path) {
  try {
    validate(read_cascade(path));
    return "read";
  } catch (const UnsupportedCascade& error) {
    return std::string("unsupported: ") + error.what();
  } catch (const Error& error) {
    return std::string("broken: ") + error.what();
  }
}

class CascadeFile : public testing::Test {
 protected:
  std::string outcome_of(std::string_view text) {
    std::filesystem::remove(path_);  // some file systems flush a file that is overwritten
    test::write_file(path_, text);
    return outcome(path_);
  }

  static std::string edit(std::string_view from, std::string_view to,
                          std::string_view text = test::kSmallCascade) {
    return std::string(text).replace(text.find(from), from.size(), to);
  }

  test::TempDir folder_;
  std::filesystem::path path_ = folder_ / "cascade.xml";
};

TEST_F(CascadeFile, ChainsOfEitherHandAndTiesRunAsInOpenCv) {
  ASSERT_EQ(outcome_of(test::kSmallCascade), "read");
  Image image(120, 90);
  std::vector<cv::Rect> rects;
  cv::CascadeClassifier(path_.string())
      .detectMultiScale(cv::Mat(90, 120, CV_8U, image.pixels.data()), rects, 1.1, 0, 0, {}, {8, 6});
  const auto found =
      find_on(Backend::Simd, {read_cascade(path_)}, {{image.view(), {0}, 1.1, 0, 8}});
  std::vector<Box> want;
  want.reserve(rects.size());
  for (const cv::Rect& rect : rects) want.push_back({rect.x, rect.y, rect.width, rect.height});
  std::vector<Box> got = found[0][0];
  std::ranges::sort(got);
  std::ranges::sort(want);
  EXPECT_GT(want.size(), 100U);
  EXPECT_EQ(got, want);
}

TEST_F(CascadeFile, WhatOnlyOpenCvRunsIsUnsupported) {
  const std::pair<std::string, const char*> cases[] = {
      {edit("<tilted>0", "<tilted>1"), "tilted"},
      {edit("HAAR", "LBP"), "LBP"},
      {edit("4 6 2.", "4 6 2.5"), "weights"},
      {edit("4 6 2.", "4 6 128."), "weights"},
      {edit("<width>8", "<width>33"), "large window"},
      {edit("1 0 1 0. -1 2 0", "1 2 1 0. 0 -1 0"), "both sides"},
      {edit("<stageType>BOOST</stageType>", "<size>8 6</size>"), "OpenCV 1"}};
  for (const auto& [text, reason] : cases) {
    EXPECT_THAT(outcome_of(text), AllOf(StartsWith("unsupported"), HasSubstr(reason)));
  }
}

TEST_F(CascadeFile, FaultsAreNamedWithTheFile) {
  std::string nested;
  for (int i = 0; i < 100'000; ++i) nested += "<a>";
  const std::pair<std::string, const char*> cases[] = {
      {"", "not XML"},
      {"frame,x,y,w,h\n", "not a cascade"},
      {"<?xml version=\"1.0\"?>\n<opencv_storage></opencv_storage>\n", "<stageType> is missing"},
      {edit("<stages>", nested + "<stages>"), "nested"},
      {edit("<cascade>", std::string("<cascade a=\0>", 13)), "not XML"},
      {edit("BOOST", "OTHER"), "BOOST"},
      {edit("HAAR", "OTHER"), "neither HAAR nor LBP"},
      {edit("<maxCatCount>0", "<maxCatCount>9"), "categories"},
      {edit("<height>6</height>", ""), "<height> is missing"},
      {edit("<height>6", "<height>-6"), "window"},
      {edit("<width>8", "<width>wide"), "whole number"},
      {edit("4 0 4 6", "5 0 4 6"), "outside the window"},
      {edit("4 0 4 6", "4 -1 4 6"), "outside the window"},
      {edit("4 0 4 6", "260 0 4 6"), "outside the window"},
      {edit("4 0 4 6", "2147483647 0 4 6"), "outside the window"},
      {edit("4 0 4 6", "4 0 4"), "five numbers"},
      {edit("<_>4 4", "<_>0 0 1 1 1.</_><_>4 4"), "three rectangles"},
      {edit("0 -1 0 0.25", "0 -1 3 0.25"), "feature"},
      {edit("0 -1 0 0.25", "0 -1 -1 0.25"), "feature"},
      {edit("0 -1 0 0.25", "0 -2 0 0.25"), "child"},
      {edit("0 -1 0 0.25", "1 -1 0 0.25"), "child"},
      {edit("-1 2 0", "-1 1 0"), "child"},
      {edit("0 -1 0 0.25", "0 -1 0 .NaN"), "out of range"},
      {edit("0.5 -1.", "1.e300 -1."), "out of range"},
      {edit("0.5 -1.", "0.5 -1. 2."), "do not match"},
      {edit("0 -1 0 0.25", ""), "list is empty"},
      {edit("<tilted>0", "<tilted>1", edit("0 -1 0 0.25", "0 -1 3 0.25")), "feature"}};
  for (const auto& [text, reason] : cases) {
    EXPECT_THAT(outcome_of(text),
                AllOf(StartsWith("broken"), HasSubstr(path_.string()), HasSubstr(reason)));
  }
  EXPECT_THAT(outcome(folder_ / "missing.xml"), StartsWith("broken: there is no cascade file"));
  EXPECT_THAT(outcome(folder_.path()), StartsWith("broken: there is no cascade file"));
}

TEST_F(CascadeFile, EveryTruncationIsBroken) {
  for (std::size_t size = 0; size < test::kSmallCascade.size() - 1; ++size) {
    EXPECT_THAT(outcome_of(test::kSmallCascade.substr(0, size)), StartsWith("broken")) << size;
  }
}

TEST_F(CascadeFile, NoneThatOpenCvShipsIsCalledBroken) {
  int read = 0, unsupported = 0;
  for (const auto& file : std::filesystem::directory_iterator(FACEVEIL_CASCADE_DIR)) {
    const std::string result = outcome(file.path());
    EXPECT_THAT(result, testing::Not(StartsWith("broken")));
    ++(result == "read" ? read : unsupported);
  }
  EXPECT_GE(read, 5);
  EXPECT_GE(unsupported, 5);
}

}  // namespace
}  // namespace faceveil::host::haar
