// Our cascades against cv::CascadeClassifier, on real cascades and real faces.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <opencv2/imgproc.hpp>
#include <opencv2/objdetect.hpp>
#include <random>

#include "kernels/newhope/routines.hpp"
#include "pipeline/detect/cascade_file.hpp"
#include "tests/haar/scenes.hpp"
#include "tests/support/files.hpp"

namespace faceveil::host::haar {
namespace {

std::string cascade_path(std::string_view name) {
  return fmt::format("{}/haarcascade_{}.xml", FACEVEIL_CASCADE_DIR, name);
}

Picture view(const cv::Mat& grey) {
  return {grey.data, static_cast<std::ptrdiff_t>(grey.step), grey.cols, grey.rows};
}

cv::Rect to_cv(const Box& box) { return {box.x, box.y, box.width, box.height}; }

// Every `every`th frame of a clip, or of the photos that a pattern matches.
void decode(const std::string& input, cv::Size size, int every, std::vector<cv::Mat>& frames) {
  const std::string command = fmt::format(
      "ffmpeg -v error -nostdin {} -i '{}' -vf framestep={} -pix_fmt gray -f rawvideo -",
      input.ends_with(".jpg") ? "-pattern_type glob" : "", test::data_path(input).string(), every);
  // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  ASSERT_TRUE(pipe);
  const std::size_t before = frames.size();
  for (cv::Mat grey(size, CV_8U); std::fread(grey.data, grey.total(), 1, pipe.get()) == 1;) {
    frames.push_back(grey.clone());
  }
  ASSERT_GT(frames.size(), before) << command;
}

// OpenCV takes minutes over all frames, so they are used only if FACEVEIL_ALL_FRAMES is set.
std::vector<cv::Mat> test_frames(int thinning) {
  const auto every = [&](int n) { return std::getenv("FACEVEIL_ALL_FRAMES") ? 1 : n * thinning; };
  std::vector<cv::Mat> frames;
  decode("clips/frontal_signer.mkv", {640, 480}, every(22), frames);
  decode("clips/pair_tilting.mp4", {480, 270}, every(8), frames);
  decode("clips/trio_walking.mp4", {480, 270}, every(6), frames);
  decode("clips/classroom_small.mp4", {480, 270}, every(15), frames);
  decode("clips/overhead_profile.mp4", {768, 432}, every(20), frames);
  decode("photos/*/*.jpg", {320, 320}, every(2), frames);
  return frames;
}

// Our boxes and OpenCV's, and how many of each have a partner among the others.
struct Agreement {
  void add(const std::vector<cv::Rect>& ours, const std::vector<cv::Rect>& theirs, double least) {
    const auto partnered = [&](const auto& some, const auto& others) {
      return std::ranges::count_if(some, [&](const cv::Rect& a) {
        return std::ranges::any_of(others, [&](const cv::Rect& b) {
          return (a & b).area() >= least * (a.area() + b.area() - (a & b).area());
        });
      });
    };
    boxes += ours.size() + theirs.size();
    matched += partnered(ours, theirs) + partnered(theirs, ours);
  }

  std::size_t boxes = 0, matched = 0;
};

class HaarOracle : public testing::TestWithParam<std::string> {};

TEST_P(HaarOracle, FindsTheSameWindowsAndFaces) {
  REQUIRE_DATA(test::data_path("clips"));
  cv::setNumThreads(0);
  cv::CascadeClassifier oracle(cascade_path(GetParam()));
  Engine engine({.backend = Backend::Simd});
  const Detector detector(engine, {read_cascade(cascade_path(GetParam()))});

  Agreement windows, faces;
  int index = 0;
  for (const cv::Mat& frame : test_frames(GetParam() == "frontalface_alt2" ? 1 : 3)) {
    const Search search = {view(frame), {0}};
    const std::vector<Box> hits = detector.find({&search, 1})[0][0];
    for (const int neighbours : {0, 3}) {
      if (neighbours == 0 && index++ % 3 != 0) continue;  // each asks OpenCV for a whole search
      // OpenCV crops its boxes after grouping them.
      std::vector<cv::Rect> ours, theirs;
      for (const Group& each : group(hits, neighbours)) {
        ours.push_back(to_cv(each.box) & cv::Rect({}, frame.size()));
      }
      oracle.detectMultiScale(frame, theirs, 1.1, neighbours);
      neighbours == 0 ? windows.add(ours, theirs, 1) : faces.add(ours, theirs, 0.9);
    }
  }
  fmt::print("of both sides' boxes, {} of {} windows and {} of {} faces agree\n", windows.matched,
             windows.boxes, faces.matched, faces.boxes);
  EXPECT_GT(faces.boxes, 4U);
  EXPECT_GE(windows.matched, 0.99 * windows.boxes);
  EXPECT_GE(faces.matched, 0.99 * faces.boxes);
}

TEST_P(HaarOracle, AllBackEndsAgreeOnRealFaces) {
  REQUIRE_DATA(test::data_path("clips"));
  std::vector<cv::Mat> frames;
  decode("photos/s01/*.jpg", {320, 320}, 1, frames);
  const Cascade cascade = read_cascade(cascade_path(GetParam()));
  const std::vector<Cascade> cascades = {cascade, mirrored(cascade)};
  std::vector<Search> searches = {{view(frames.at(0)), {0, 1}, 1.15, 70}};
  // The stand-in takes seconds over a whole search.
  if (std::getenv("FACEVEIL_ALL_FRAMES") != nullptr) {
    std::ranges::move(test_frames(1), std::back_inserter(frames));
    for (std::size_t i = 0; i < frames.size(); i += 20) searches.push_back({view(frames[i]), {0}});
  }
  const auto want = find_on(Backend::Reference, cascades, searches);
  EXPECT_GT(count(want), 0U);
  for (const auto& kernels : kernels::vector_instruction_sets()) {
    setenv("FACEVEIL_SIMD", std::string(kernels.name).c_str(), 1);
    EXPECT_EQ(find_on(Backend::Simd, cascades, searches), want) << kernels.name;
  }
  unsetenv("FACEVEIL_SIMD");
#ifdef FACEVEIL_HAS_SIMT
  EXPECT_EQ(find_on(Backend::Cuda, cascades, searches), want);
#endif
}

INSTANTIATE_TEST_SUITE_P(Each, HaarOracle,
                         testing::Values("frontalface_alt2", "frontalface_default",
                                         "frontalface_alt", "profileface"),
                         [](const auto& each) { return each.param; });

TEST(HaarPyramid, IsOpenCvsExactLinearResize) {
  Image image(211, 97);
  const cv::Mat source(image.height, image.width, CV_8U, image.pixels.data());
  for (int width = 3; width <= image.width; width += 4) {
    const int height = std::max(width * image.height / image.width, 1);
    cv::Mat want;
    cv::resize(source, want, {width, height}, 0, 0, cv::INTER_LINEAR_EXACT);
    for (int i = 0; i < width * height; ++i) {
      using kernels::haar::tap;
      ASSERT_EQ(sample(image.view(), tap(i % width, image.width, width),
                       tap(i / width, image.height, height)),
                want.data[i])
          << "pixel " << i << " at width " << width;
    }
  }
}

TEST(HaarGrouping, IsOpenCvsWithItsCountsAndOrder) {
  std::mt19937 random(1);
  const auto below = [&](int n) { return static_cast<int>(random() % n); };
  std::size_t groups = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<Box> hits;
    for (int cluster = below(8); cluster > 0; --cluster) {
      const int x = below(100), y = below(100), size = 15 + below(90), blur = 1 + below(12);
      for (int n = 1 + below(7); n > 0; --n) {
        hits.push_back({x + below(blur), y + below(blur), size + below(blur), size + below(blur)});
      }
    }
    std::ranges::shuffle(hits, random);
    const int least = below(5);
    const double tolerance = trial % 2 == 0 ? 0.2 : 0.35;

    std::vector<cv::Rect> boxes(hits.size());
    std::ranges::transform(hits, boxes.begin(), to_cv);
    std::vector<int> counts;
    cv::groupRectangles(boxes, counts, least, tolerance);
    std::vector<Group> want;
    want.reserve(boxes.size());
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      want.push_back({{boxes[i].x, boxes[i].y, boxes[i].width, boxes[i].height}, counts[i]});
    }
    ASSERT_EQ(group(hits, least, tolerance), want) << "trial " << trial;
    groups += want.size();
  }
  EXPECT_GT(groups, 2000U);
}

}  // namespace
}  // namespace faceveil::host::haar
