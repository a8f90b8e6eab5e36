#include "pipeline/picture/face_pixels.hpp"

#include <gmock/gmock.h>

#include <random>
#include <vector>

#include "pipeline/picture/converter.hpp"

namespace faceveil {
namespace {

using testing::ElementsAre;

constexpr Size kSize = {37, 29};

av::Picture random_picture(AVPixelFormat format, unsigned seed) {
  av::Picture picture = av::make_picture(format, kSize.width, kSize.height);
  std::minstd_rand random(seed);
  std::generate_n(picture->buf[0]->data, picture->buf[0]->size, [&] { return random() >> 8; });
  return picture;
}

// One component of one pixel, as FFmpeg itself locates it.
std::uint32_t sample(const AVFrame& picture, int x, int y, int component) {
  const AVPixFmtDescriptor* format = av_pix_fmt_desc_get(av::pixel_format(picture));
  if (component == 1 || component == 2) {
    x >>= format->log2_chroma_w;
    y >>= format->log2_chroma_h;
  }
  std::uint32_t value = 0;
  const std::uint8_t* planes[] = {picture.data[0], picture.data[1], picture.data[2],
                                  picture.data[3]};
  av_read_image_line2(&value, planes, picture.linesize, format, x, y, component, 1, 0,
                      sizeof value);
  return value;
}

// Whether `picture` equals `inside` in the rectangle, and `outside` everywhere else.
bool is_composed_of(const AVFrame& picture, Rect rect, const AVFrame& inside,
                    const AVFrame& outside) {
  const int components = av_pix_fmt_desc_get(av::pixel_format(picture))->nb_components;
  for (std::uint32_t y = 0; y < kSize.height; ++y) {
    for (std::uint32_t x = 0; x < kSize.width; ++x) {
      const AVFrame& model = x - rect.x < rect.width && y - rect.y < rect.height ? inside : outside;
      for (int component = 0; component < components; ++component) {
        if (sample(picture, x, y, component) != sample(model, x, y, component)) return false;
      }
    }
  }
  return true;
}

TEST(FacePixels, EverySealableFormatIsCopiedAndMaskedExactly) {
  int formats = 0;
  for (const AVPixFmtDescriptor* entry = nullptr;
       (entry = av_pix_fmt_desc_next(entry)) != nullptr;) {
    const AVPixelFormat format = av_pix_fmt_desc_get_id(entry);
    ASSERT_TRUE(is_sealable(sealable_format(format))) << entry->name;
    if (!is_sealable(format)) continue;
    ++formats;
    for (Rect given : {Rect{5, 3, 9, 11}, Rect{21, 15, 16, 14}}) {
      const Rect rect = round_outward(given, format, kSize);
      const av::Picture face = random_picture(format, 1), other = random_picture(format, 2);
      const av::Picture target = random_picture(format, 2);
      for (std::size_t plane = 0; plane < kMaxPlanes; ++plane) {
        std::vector<std::uint8_t> bytes(plane_bytes(rect, format)[plane]);
        read_plane(*face, rect, plane, bytes);
        write_plane(*target, rect, plane, bytes);
      }
      EXPECT_TRUE(is_composed_of(*target, rect, *face, *other)) << entry->name;

      const av::Picture masked = random_picture(format, 3);
      fill_black(*masked, rect);
      fill_black(*target, rect);
      EXPECT_TRUE(is_composed_of(*target, rect, *masked, *other)) << entry->name;
    }
  }
  EXPECT_GT(formats, 80);
}

TEST(FacePixels, RectanglesGrowToWholeChromaSamples) {
  EXPECT_EQ(round_outward({5, 3, 10, 2}, AV_PIX_FMT_YUV420P, kSize), (Rect{4, 2, 12, 4}));
  EXPECT_EQ(round_outward({5, 3, 10, 2}, AV_PIX_FMT_YUV422P, kSize), (Rect{4, 3, 12, 2}));
  EXPECT_EQ(round_outward({5, 3, 10, 2}, AV_PIX_FMT_RGB24, kSize), (Rect{5, 3, 10, 2}));
  EXPECT_EQ(round_outward({35, 27, 2, 2}, AV_PIX_FMT_YUV420P, kSize), (Rect{34, 26, 3, 3}));
}

// The table of docs/formats/container.md.
TEST(FacePixels, PlanesHaveTheDocumentedSizes) {
  const Rect rect = {0, 0, 7, 5};
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_YUV420P), ElementsAre(35, 12, 12, 0));
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_YUV422P10LE), ElementsAre(70, 40, 40, 0));
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_YUVA444P), ElementsAre(35, 35, 35, 35));
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_GBRP), ElementsAre(35, 35, 35, 0));
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_GRAY8), ElementsAre(35, 0, 0, 0));
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_NV12), ElementsAre(35, 24, 0, 0));
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_YUYV422), ElementsAre(80, 0, 0, 0));
  EXPECT_THAT(plane_bytes(rect, AV_PIX_FMT_RGB24), ElementsAre(105, 0, 0, 0));
}

TEST(FacePixels, NoiseStaysWithinTheDepth) {
  std::uint8_t bytes[] = {255, 255, 255, 255};
  limit_to_depth(bytes, AV_PIX_FMT_YUV420P);
  EXPECT_THAT(bytes, ElementsAre(255, 255, 255, 255));
  limit_to_depth(bytes, AV_PIX_FMT_YUV420P10LE);
  EXPECT_THAT(bytes, ElementsAre(255, 3, 255, 3));
}

}  // namespace
}  // namespace faceveil
