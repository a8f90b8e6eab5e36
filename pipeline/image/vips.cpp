#include "pipeline/image/vips.hpp"

#include <algorithm>
#include <mutex>

#include "faceveil/printable.hpp"

namespace faceveil::image {

void start_vips() {
  static std::once_flag started;
  std::call_once(started, [] {
    const auto ignore = [](const char*, GLogLevelFlags, const char*, void*) {};
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, ignore, nullptr);
    if (VIPS_INIT("faceveil") != 0) throw Error("cannot start libvips");
    // Its cache would keep clear pictures, and pointers to files that are gone.
    vips_cache_set_max(0);
    // Its codecs use one thread each, and photos are worked on side by side.
    vips_concurrency_set(1);
  });
}

std::string take_complaint(const vips::VError& error) {
  const std::string all = error.what();
  vips_error_clear();
  return printable(all.substr(0, all.find('\n')));
}

vips::VImage view_of(const AVFrame& picture) {
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(av::pixel_format(picture));
  const bool deep = format.comp[0].depth > 8, grey = format.nb_components == 1;
  const int samples = picture.linesize[0] / (deep ? 2 : 1);
  const auto meaning = grey ? (deep ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_B_W)
                            : (deep ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB);
  // As one band, since a row's padding need not be whole pixels.
  return vips::VImage::new_from_memory(
             picture.data[0], static_cast<std::size_t>(picture.linesize[0]) * picture.height,
             samples, picture.height, 1, deep ? VIPS_FORMAT_USHORT : VIPS_FORMAT_UCHAR)
      .crop(0, 0, picture.width * format.nb_components, picture.height)
      .bandfold(vips::VImage::option()->set("factor", int{format.nb_components}))
      .copy(vips::VImage::option()->set("interpretation", meaning));
}

av::Picture render(const vips::VImage& source) {
  constexpr AVPixelFormat kFormats[][2] = {{AV_PIX_FMT_GRAY8, AV_PIX_FMT_GRAY16},
                                           {AV_PIX_FMT_RGB24, AV_PIX_FMT_RGB48},
                                           {AV_PIX_FMT_RGBA, AV_PIX_FMT_RGBA64}};
  av::Picture picture = av::make_picture(
      kFormats[std::max(source.bands() - 2, 0)][source.format() == VIPS_FORMAT_USHORT ? 1 : 0],
      source.width(), source.height());
  picture->color_range = AVCOL_RANGE_JPEG;
  if (source.bands() > 1) picture->colorspace = AVCOL_SPC_RGB;
  const auto take_rows = [](VipsRegion* region, VipsRect* area, void* target) {
    const AVFrame& to = *static_cast<AVFrame*>(target);
    for (int y = area->top; y < area->top + area->height; ++y) {
      std::copy_n(VIPS_REGION_ADDR(region, 0, y), VIPS_IMAGE_SIZEOF_LINE(region->im),
                  to.data[0] + std::ptrdiff_t{y} * to.linesize[0]);
    }
    return 0;
  };
  if (vips_sink_disc(source.get_image(), take_rows, picture.get()) != 0) throw vips::VError();
  return picture;
}

}  // namespace faceveil::image
