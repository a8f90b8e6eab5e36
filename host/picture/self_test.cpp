#include <algorithm>
#include <cstring>
#include <random>

#include "host/picture/pyramid.hpp"

namespace faceveil::host::picture {
namespace {

constexpr std::uint32_t kTestWidth = 70, kTestHeight = 10;
constexpr Rect kMasked = {2, 2, 66, 4};

struct HostSurface : Surface {
  explicit HostSurface(PixelLayout pixel_layout)
      : bytes(packed(pixel_layout, kTestWidth, kTestHeight, nullptr).bytes()) {
    Surface::operator=(packed(pixel_layout, kTestWidth, kTestHeight, bytes.data()));
  }

  std::vector<std::uint8_t> bytes;
};

// Level 1 and the survey, of a picture that is given an enhancement which inverts it.
bool makes_the_pyramid(Timeline& timeline, const Surface& on_card, const Surface& on_host) {
  HostSurface narrow(PixelLayout::I420);
  convert(kernels::kReference, on_host, narrow);
  for (std::uint8_t& byte : narrow.bytes) byte = ~byte;
  std::vector<std::uint8_t> expected(SurveyPoint::kCount * sizeof(SurveyPoint));
  for (int i = 0; i < SurveyPoint::kCount; ++i) {
    const auto point = SurveyPoint::of(narrow.planes[0], kTestWidth, kTestWidth, kTestHeight, i);
    std::memcpy(&expected[i * sizeof point], &point, sizeof point);
  }
  const Pyramid::Window half = {0, 1, {0, 0, kTestWidth / 2, kTestHeight / 2}};
  const kernels::picture::Copy halving = {{0, kTestWidth}};
  for (int i = 0; i < int{kTestWidth * kTestHeight / 4}; ++i) {
    expected.push_back(
        halving.halved_at(narrow.planes[0], i % int{kTestWidth / 2}, i / int{kTestWidth / 2}));
  }

  Enhancement inversion{};
  for (int i = 0; i < 256; ++i) inversion.tones[0][i] = inversion.tones[1][i] = ~i;
  const Download made = Pyramid(timeline, on_card).enhanced(inversion).fetch({&half, 1}, true);
  return std::ranges::equal(made.wait().span(), expected);
}

bool masks_as_the_reference(Timeline& timeline, PixelLayout layout) {
  HostSurface source(planar(layout)), result(planar(layout));
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test is the same each time
  std::ranges::generate(source.bytes, std::mt19937(1));
  for (std::size_t i = 1; is_deep(layout) && i < source.bytes.size(); i += 2) source.bytes[i] &= 3;
  const OwnSurface on_card(timeline, layout, kTestWidth, kTestHeight);
  const Rect all = whole(source);
  paste(timeline, kernels::kReference, source, on_card, {&all, 1});
  blacken(timeline, on_card, {&kMasked, 1}, false);
  Gathering(timeline, on_card, {all}).deliver(kernels::kReference, result);
  blacken(kernels::kReference, source, kMasked, false);
  return result.bytes == source.bytes && makes_the_pyramid(timeline, on_card, source);
}

}  // namespace

SelfTest self_test(Scheduler& scheduler) {
  return {"frames", [&scheduler](Device& device) {
            const auto timeline = std::make_shared<Timeline>(scheduler, device);
            return masks_as_the_reference(*timeline, PixelLayout::Nv12) &&
                   masks_as_the_reference(*timeline, PixelLayout::P010);
          }};
}

}  // namespace faceveil::host::picture
