#include "pipeline/detect/scene.hpp"

#include <gtest/gtest.h>

#include <opencv2/imgproc.hpp>

namespace faceveil {
namespace {

constexpr Size kCoded = {400, 240};
constexpr Rect kSpot = {240, 48, 32, 32};

// Black, with a white spot.
Frame spotted(Orientation orientation, AVRational aspect) {
  av::Picture picture = av::make_picture(AV_PIX_FMT_YUV420P, kCoded.width, kCoded.height);
  picture->sample_aspect_ratio = aspect;
  for (int plane = 0; plane < 3; ++plane) plane_view(*picture, plane).setTo(plane == 0 ? 0 : 128);
  plane_view(*picture, 0)(cv::Rect(kSpot.x, kSpot.y, kSpot.width, kSpot.height)).setTo(255);
  return {.picture = std::move(picture), .orientation = orientation};
}

TEST(Scene, WhatAViewShowsMapsBackToItsPlaceInTheUprightPicture) {
  Converter converter;
  for (std::uint8_t exif = 1; exif <= 8; ++exif) {
    const Orientation orientation = Orientation::from_exif(exif);
    const Rect expected = orientation.to_upright(kSpot, kCoded);
    for (const AVRational aspect : {AVRational{0, 1}, {2, 1}, {3, 4}}) {
      const Scene scene(spotted(orientation, aspect), converter);
      for (const auto& [zoom, angle] : {std::pair(1.0F, 0.0F), {0.3F, 25.0F}, {1.5F, -90.0F}}) {
        const View view = View::of(scene.bounds(), zoom, {angle});
        const cv::Moments spot = cv::moments(scene.grey(view, Scene::Beyond::Blank) > 160, true);
        const cv::Point2f middle(spot.m10 / spot.m00 + 0.5, spot.m01 / spot.m00 + 0.5);
        const Rect found = scene.to_picture(box_around(view.to_scene(middle), {0.1F, 0.1F}));
        EXPECT_NEAR(found.x, expected.x + 16, 2) << "EXIF " << +exif << ", angle " << angle;
        EXPECT_NEAR(found.y, expected.y + 16, 2) << "EXIF " << +exif << ", angle " << angle;
      }
    }
  }
}

TEST(Scene, HasSquarePixels) {
  Converter converter;
  EXPECT_EQ(Scene(spotted({}, {2, 1}), converter).bounds(), Box(0, 0, 800, 240));
  EXPECT_EQ(Scene(spotted(Orientation::from_exif(6), {2, 1}), converter).bounds(),
            Box(0, 0, 240, 800));
}

}  // namespace
}  // namespace faceveil
