#include "pipeline/image/animation.hpp"

#include <avif/avif.h>

#include <algorithm>
#include <cmath>

#include "pipeline/image/heif.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/vips.hpp"
#include "pipeline/picture/face_pixels.hpp"

namespace faceveil::image {
namespace {

av::Picture as_shown(av::Picture picture, Orientation orientation, Bytes icc) {
  attach_profile(*picture, icc);
  return orientation == Orientation() ? std::move(picture) : turn_upright(*picture, orientation);
}

// libvips gives the frames as one tall picture, and decodes it from the top.
class TallAnimation : public Animation {
 public:
  TallAnimation(const Image& first, Bytes file, const std::string& name)
      : failure_(unreadable(name)), orientation_(first.orientation()) {
    constexpr int kTooShort = 10, kInstead = 100;  // as browsers have it
    frames_ = with_vips(
        failure_, [&] { return load(first.kind(), file, vips::VImage::option()->set("n", -1)); });
    // A WebP file is decoded whole.
    constexpr std::int64_t kMostWebpPixels = 2'000'000'000;
    if (first.kind() == Kind::Webp &&
        std::int64_t{frames_.width()} * frames_.height() > kMostWebpPixels) {
      throw Error(name + " has over 2,000 megapixels in its frames; convert it to a video first");
    }
    if (frames_.get_typeof("delay") != 0) delays_ = frames_.get_array_int("delay");
    delays_.resize(first.pages());
    std::ranges::replace_if(delays_, [](int delay) { return delay <= kTooShort; }, kInstead);
  }

  av::Picture next() override {
    const int height = frames_.height() / static_cast<int>(delays_.size()), top = height * done_++;
    return as_shown(
        with_vips(failure_, [&] { return render(frames_.crop(0, top, frames_.width(), height)); }),
        orientation_, blob_in(frames_, VIPS_META_ICC_NAME));
  }

 private:
  std::string failure_;
  Orientation orientation_;
  vips::VImage frames_;
  int done_ = 0;
};

class AvifAnimation : public Animation {
 public:
  AvifAnimation(Bytes file, const std::string& name)
      : failure_(unreadable(name)), heif_(file), decoder_(av::allocated(avifDecoderCreate())) {
    decoder_->strictFlags = AVIF_STRICT_DISABLED;
    decoder_->imageSizeLimit = kMaxPictureSide * kMaxPictureSide;
    check(avifDecoderSetIOMemory(decoder_.get(), file.data(), file.size()));
    check(avifDecoderParse(decoder_.get()));
    icc_ = profile_of(file, {decoder_->image->icc.data, decoder_->image->icc.size}).icc;
    // Rounding must not add up.
    for (int index = 0, start = 0; index < decoder_->imageCount; start += delays_[index++]) {
      avifImageTiming timing{};
      check(avifDecoderNthImageTiming(decoder_.get(), index, &timing));
      const double end = std::min(1000 * (timing.pts + timing.duration), 1e9);
      delays_.push_back(std::max<int>(std::lround(end) - start, 1));
    }
  }

  av::Picture next() override {
    check(avifDecoderNextImage(decoder_.get()));
    avifRGBImage rgb{};
    avifRGBImageSetDefaults(&rgb, decoder_->image);
    av::Picture picture = av::make_picture(AV_PIX_FMT_RGBA, static_cast<int>(rgb.width),
                                           static_cast<int>(rgb.height));
    rgb.depth = 8;
    rgb.pixels = picture->data[0];
    rgb.rowBytes = picture->linesize[0];
    check(avifImageYUVToRGB(decoder_->image, &rgb));
    if (const std::optional<Rect> part = heif_.crop(size_of(*picture)))
      picture = cut_out(*picture, *part);
    return as_shown(std::move(picture), heif_.orientation(), icc_);
  }

 private:
  void check(avifResult result) const {
    if (result != AVIF_RESULT_OK) throw Error(failure_ + ": " + avifResultToString(result));
  }

  std::string failure_;
  HeifProperties heif_;
  av::Owner<avifDecoder, avifDecoderDestroy> decoder_;
  std::vector<std::uint8_t> icc_;
};

}  // namespace

std::unique_ptr<Animation> Animation::of(const Image& first, Bytes file, const std::string& name) {
  return std::make_unique<TallAnimation>(first, file, name);
}

std::unique_ptr<Animation> Animation::of_avif(Bytes file, const std::string& name) {
  return std::make_unique<AvifAnimation>(file, name);
}

}  // namespace faceveil::image
