// Every back end against the reference, on networks of random weights.
#include "tests/support/backends.hpp"

#include "tests/yunet/pictures.hpp"

namespace faceveil::test {
namespace {

using host::yunet::synthetic_network;

class YuNetKernels : public EveryBackend {
 protected:
  void expect_the_references(const std::vector<View>& views, bool small = true,
                             float score = kAnyScore) {
    const auto network = synthetic_network(2, small);
    const auto found = host::yunet::Detector(engine(), network).find(views, score);
    ASSERT_EQ(found.size(), views.size());
    for (std::size_t i = 0; i < views.size(); ++i) {
      const auto wanted = host::yunet::find_on_cpu(kernels::kReference, network, views[i], score);
      EXPECT_FALSE(wanted.empty());
      EXPECT_TRUE(are_alike(found[i], wanted)) << "view " << i;
    }
  }

  const Picture picture{130, 70};
};
INSTANTIATE_TEST_SUITE_P(On, YuNetKernels, testing::ValuesIn(fast_backend_names()),
                         [](const auto& backend) { return backend.param; });

// The coarsest map has an odd and an even number of rows, and a large view leaves its memory to a
// small one. So many anchors also overflow a launch's list.
TEST_P(YuNetKernels, ViewsOfSeveralSizesAndPicturesShareABatch) {
  const Picture other(40, 100, 2);
  expect_the_references(
      {picture.view(128, 64), other.view(32, 96), picture.view(32, 32), other.view(32, 32, 4, 50)});
  expect_the_references({});
}

TEST_P(YuNetKernels, TheLargerNetworkToo) { expect_the_references({picture.view(64, 32)}, false); }

TEST_P(YuNetKernels, ViewsAreScaledTurnedMirroredAndReachPastEveryEdge) {
  expect_the_references(
      {picture.view(32, 32, 129, 38, -1, 0, -1), picture.view(32, 32, 129, 0, 0, 1),
       picture.view(32, 32, -9.3, -20.6, 4.4, 1.2), picture.view(32, 32, 120.5, 62.25, 0.3, 0),
       picture.view(32, 32, 98.5, 38), picture.view(32, 32, 500, -500)});
}

TEST_P(YuNetKernels, EveryKindOfColourAndASphere) {
  View full = picture.view(32, 32), sphere = picture.view(32, 32, 114.5, 3);
  full.colours = kernels::yunet::Colours::FullYuv;
  for (auto& plane : sphere.planes) plane.wraps = true;
  expect_the_references(
      {full, sphere, host::yunet::bgr_view(picture.planes[0].data() + 1, 130, 32, 32)});
}

TEST_P(YuNetKernels, OnlyAnchorsThatScoreEnoughComeBack) {
  const View view = picture.view(64, 64);
  auto all = host::yunet::find_on_cpu(kernels::kReference, synthetic_network(2), view, kAnyScore);
  std::ranges::sort(all, std::greater(), &Face::score);
  expect_the_references({view}, true, (all.at(4).score + all.at(5).score) / 2);
}

TEST_P(YuNetKernels, ResultsThatAreNoNumbersDoNotPassForAPictureWithoutFaces) {
  auto network = synthetic_network(2);
  const View view = picture.view(32, 32);
  std::ranges::fill(std::span(network.weights).last(kernels::yunet::kChannelGroup), NAN);
  EXPECT_THROW((void)host::yunet::Detector(engine(), network).find({&view, 1}, 0.5F),
               host::yunet::DamagedWeights);
}

}  // namespace
}  // namespace faceveil::test
