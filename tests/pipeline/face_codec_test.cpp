#include "pipeline/picture/face_codec.hpp"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

#include "pipeline/io/still.hpp"
#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {
namespace {

constexpr Rect kWhole = {0, 0, 61, 47};

av::Picture noise(AVPixelFormat format, int seed) {
  av::Picture picture = av::make_picture(format, kWhole.width, kWhole.height);
  fill_black(*picture, kWhole);
  std::vector<cv::Mat> components = read_components(*picture, kWhole);
  cv::RNG random(seed);
  for (cv::Mat& samples : components) {
    random.fill(samples, cv::RNG::UNIFORM, 0, 1 << av_pix_fmt_desc_get(format)->comp[0].depth);
  }
  write_components(*picture, kWhole, components);
  return picture;
}

std::vector<AVPixelFormat> sealable_formats() {
  std::vector<AVPixelFormat> formats;
  for (const AVPixFmtDescriptor* each = nullptr; (each = av_pix_fmt_desc_next(each)) != nullptr;) {
    if (is_sealable(av_pix_fmt_desc_get_id(each))) formats.push_back(av_pix_fmt_desc_get_id(each));
  }
  return formats;
}

TEST(FaceCodec, ComponentsAreThoseThatFfmpegReads) {
  for (const AVPixelFormat format : sealable_formats()) {
    const av::Picture picture = noise(format, 1);
    const std::vector<cv::Mat> components = read_components(*picture, kWhole);
    for (std::size_t index = 0; index < components.size(); ++index) {
      const cv::Mat ours = components[index].row(5), theirs(ours.size(), CV_16U);
      av_read_image_line2(theirs.data, const_cast<const std::uint8_t**>(picture->data),
                          picture->linesize, av_pix_fmt_desc_get(format), 0, 5,
                          static_cast<int>(index), ours.cols, 0, 2);
      EXPECT_EQ(cv::norm(ours, theirs), 0) << av_get_pix_fmt_name(format);
    }
  }
}

TEST(FaceCodec, OurFfv1IsFfmpegsToTheByte) {
  cv::RNG random(1);
  for (const Rect rect : {Rect{0, 0, 1, 1}, {0, 0, 2, 3}, {0, 0, 61, 47}, {0, 0, 1100, 6}}) {
    // From flat, where all is runs, to noise, where codes escape.
    for (const int spread : {1, 2, 9, 256}) {
      for (const int blots : {0, 12}) {
        const av::Picture face = av::make_picture(AV_PIX_FMT_YUV420P, static_cast<int>(rect.width),
                                                  static_cast<int>(rect.height));
        fill_black(*face, rect);
        std::vector<cv::Mat> components = read_components(*face, rect);
        for (cv::Mat& samples : components) {
          random.fill(samples, cv::RNG::UNIFORM, 0, spread);
          for (int blot = 0; blot < blots; ++blot) {
            samples(cv::Rect(random(samples.cols), random(samples.rows), 40, 3) &
                    cv::Rect({}, samples.size())) = random(256);
          }
        }
        write_components(*face, rect, components);
        const av::Codec codec = av::still_context(av::still_encoder(AV_CODEC_ID_FFV1), *face);
        codec->level = 1;
        const av::Packet theirs = av::encode_still(*codec, *face, "FFV1");
        const av::Packet ours = encode_face(*face, rect, FaceCodec::Ffv1);
        EXPECT_TRUE(std::equal(ours->data, ours->data + ours->size, theirs->data,
                               theirs->data + theirs->size))
            << rect.width << " wide, with a spread of " << spread << " and " << blots << " blots";
      }
    }
  }
}

TEST(FaceCodec, EveryFormatComesBackExactlyOrAbove40Decibels) {
  int coded = 0;
  for (const AVPixelFormat format : sealable_formats()) {
    for (const FaceCoding coding : {FaceCoding::Lossless, FaceCoding::Lossy}) {
      const FaceCodec codec = codec_for(coding, format);
      if (codec == FaceCodec::Raw) continue;
      ++coded;
      for (const Rect rect : {Rect{4, 4, 57, 43}, Rect{60, 44, 1, 3}}) {
        SCOPED_TRACE(testing::Message() << av_get_pix_fmt_name(format) << " " << name(coding));
        const av::Picture original = noise(format, 1), back = noise(format, 2);
        const av::Packet stream = encode_face(*original, rect, codec);
        ASSERT_TRUE(decode_face(*back, rect, codec, {stream->data, std::size_t(stream->size)}));
        const auto before = read_components(*original, rect), after = read_components(*back, rect);
        for (std::size_t index = 0; index < before.size(); ++index) {
          if (codec == FaceCodec::Ffv1) {
            EXPECT_EQ(cv::norm(before[index], after[index]), 0);
          } else if (rect.width > 1) {
            EXPECT_GT(cv::PSNR(before[index], after[index]), 40);
          }
        }
      }
    }
  }
  EXPECT_GT(coded, 150);
}

TEST(FaceCodec, AStreamOfAnotherSizeOrFormatIsRefused) {
  const av::Picture yuv420 = noise(AV_PIX_FMT_YUV420P, 1), yuv444 = noise(AV_PIX_FMT_YUV444P, 1);
  for (const FaceCodec codec : {FaceCodec::Ffv1, FaceCodec::Jpeg}) {
    const av::Packet stream = encode_face(*yuv420, kWhole, codec);
    const std::span bytes(stream->data, stream->size);
    EXPECT_FALSE(decode_face(*yuv444, kWhole, codec, bytes));
    if (codec == FaceCodec::Jpeg) {
      EXPECT_FALSE(decode_face(*yuv420, {0, 0, 16, 16}, codec, bytes));
    }
  }
}

}  // namespace
}  // namespace faceveil
