// A scene on a card gives the bytes that one on the host does.
#include "pipeline/detect/scene.hpp"

#include <opencv2/imgproc.hpp>

#include "host/detect/yunet/detector.hpp"
#include "host/detect/yunet/network_builder.hpp"
#include "pipeline/card/card.hpp"
#include "tests/device-frames/card_workspace.hpp"

namespace faceveil::test {
namespace {

struct Look {
  const char* name;
  int width, height, level, noise;
  std::uint8_t exif = 1;
  bool deep = false, spherical = false;
};

Frame frame_of(const Look& look) {
  av::Picture picture = av::make_picture(AV_PIX_FMT_YUV420P, look.width, look.height);
  cv::RNG random(1);
  for (int plane = 0; plane < 3; ++plane) {
    cv::Mat coarse(12, 16, CV_8U), grain, samples = plane_view(*picture, plane);
    random.fill(coarse, cv::RNG::UNIFORM, plane == 0 ? 16 : 110, plane == 0 ? look.level : 140);
    cv::resize(coarse, samples, samples.size());
    grain.create(samples.size(), CV_8U);
    random.fill(grain, cv::RNG::UNIFORM, 0, look.noise + 1);
    samples += grain;
  }
  if (look.deep) {
    picture = Converter().convert(*picture, AV_PIX_FMT_YUV420P10, size_of(*picture));
    cv::Mat words(look.height, look.width, CV_16U, picture->data[0], picture->linesize[0]);
    words *= 0.99;
  }
  return {.picture = std::move(picture),
          .orientation = Orientation::from_exif(look.exif),
          .is_spherical = look.spherical};
}

using SceneOnCard = OnCard;

TEST_F(SceneOnCard, ShowsWhatTheHostsDoes) {
  simt::reset();
  const std::unique_ptr<Engine> engine = engine_on(On::Card);
  const host::yunet::Detector network(*engine, host::yunet::synthetic_network(1));
  Card card(*engine, observer);
  card.open_device(0);
  Converter converter;
  for (const Look& look : {Look{"plain", 640, 360, 230, 1},
                           {"odd and turned", 451, 333, 230, 1, 6},
                           {"dark", 320, 240, 40, 0},
                           {"dark and noisy", 321, 241, 30, 6},
                           {"noisy", 320, 240, 180, 19},
                           {"very noisy", 64, 16, 150, 90},
                           {"deep", 320, 240, 230, 2, 1, true},
                           {"spherical", 512, 256, 230, 1, 1, false, true}}) {
    SCOPED_TRACE(look.name);
    const Scene expected(frame_of(look), converter);
    Frame frame = frame_of(look);
    frame.picture = card.receive(std::move(frame.picture), true);
    const Scene scene(frame, converter);
    cv::RNG random(2);
    for (int i = 0; i < 24; ++i) {
      const View view = {{random.uniform(-0.2F, 1.2F) * scene.bounds().width,
                          random.uniform(-0.2F, 1.2F) * scene.bounds().height},
                         {32, 32},
                         std::exp2(random.uniform(-5.0F, 1.0F)),
                         {i % 2 == 0 ? 0 : random.uniform(-180.0F, 180.0F)}};
      if (i % 3 == 0) scene.expect({&view, 1});
      for (const Scene::Beyond beyond : {Scene::Beyond::Blank, Scene::Beyond::Smear}) {
        EXPECT_EQ(cv::norm(scene.grey(view, beyond), expected.grey(view, beyond)), 0) << i;
      }
      EXPECT_EQ(cv::norm(scene.chroma(view), expected.chroma(view)), 0) << i;
      if (i % 4 != 1) continue;

      // The same kernels run on both, so equal views give equal scores.
      const auto [views, pyramid] = scene.for_network({&view, 1});
      ASSERT_NE(pyramid, nullptr);
      const auto found = network.find(pyramid->timeline(), pyramid->memory(), views, 1e-4F).value();
      const auto wanted = network.find(expected.for_network({&view, 1}).views, 1e-4F);
      ASSERT_FALSE(wanted[0].empty());
      EXPECT_TRUE(std::ranges::equal(found[0], wanted[0], {}, &host::yunet::Face::score,
                                     &host::yunet::Face::score))
          << i;
    }
  }
}

}  // namespace
}  // namespace faceveil::test
