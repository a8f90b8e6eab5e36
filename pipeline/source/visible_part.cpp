#include "pipeline/source/visible_part.hpp"

#include "pipeline/card/card_picture.hpp"
#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {
namespace {

bool is_format(const av::Demuxer& file, const char* names) {
  return av_match_name(file.context().iformat->name, names) != 0;
}

// An edge that would split a sample of colour moves inwards, as long as that leaves a pixel.
av::Picture cropped(const AVFrame& picture, Rect shown) {
  const Size block = chroma_block(av::pixel_format(picture));
  const std::uint32_t left = -shown.x % block.width, top = -shown.y % block.height;
  if (left < shown.width) shown.x += left, shown.width -= left;
  if (top < shown.height) shown.y += top, shown.height -= top;
  shown = {shown.x / block.width * block.width, shown.y / block.height * block.height, shown.width,
           shown.height};
  const av::Picture whole = on_host(picture);
  av::Picture part = cut_out(*whole, shown);
  av::check(av_frame_copy_props(part.get(), whole.get()), "cannot crop a picture");
  return part;
}

}  // namespace

VisiblePart::VisiblePart(const av::Demuxer& file)
    : crop_(file.crop()),
      backdrop_(file.picture_file() != nullptr ||
                        is_format(file, "gif,apng,png_pipe,webp_pipe,image2")
                    ? Backdrop::White
                    : Backdrop::Black),
      // Screen recorders and cameras fill a pixel's fourth byte with 0.
      may_have_filler_(file.picture_file() == nullptr &&
                       av_match_name(avcodec_get_name(file.video().codecpar->codec_id),
                                     "rawvideo,huffyuv,lagarith") != 0) {}

av::Picture VisiblePart::of(av::Picture picture) {
  // A stream that has been cropped by itself, or has changed its size, is past the container's.
  if (crop_ && picture->width == crop_->width && picture->height == crop_->height) {
    picture = cropped(*picture, crop_->shown);
    if (crop_->pixel_aspect) picture->sample_aspect_ratio = *crop_->pixel_aspect;
  }
  if (is_opaque(*picture)) return picture;
  if (may_have_filler_ && is_invisible(*picture)) {
    make_opaque(*picture);
    loss_ = "its alpha, which hides whole frames and so is taken for a filler";
  } else {
    show_over(backdrop_, *picture);
    may_have_filler_ = false;
    loss_ = "its transparency";
  }
  return picture;
}

}  // namespace faceveil
