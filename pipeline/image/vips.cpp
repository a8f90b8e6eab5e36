#include "pipeline/image/vips.hpp"

#include <algorithm>
#include <mutex>
#include <sstream>

#include "faceveil/printable.hpp"

namespace faceveil::image {

using vips::VImage;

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

std::shared_mutex& complaint_mutex() {
  static std::shared_mutex mutex;
  return mutex;
}

std::string complaint_in(const vips::VError& error) {
  std::istringstream lines(error.what());
  std::string line;
  while (std::getline(lines, line) && line.starts_with("source: ")) continue;
  return line.empty() ? "it ends too early" : printable(line);
}

VImage load(Kind kind, Bytes file, vips::VOption* options, VipsFailOn fail_on) {
  const char* loader = "heifload_source";
  if (kind == Kind::Jpeg) loader = "jpegload_source";
  if (kind == Kind::Png) loader = "pngload_source";
  if (kind == Kind::Webp) loader = "webpload_source";
  if (kind == Kind::Gif) loader = "gifload_source";
  if (kind == Kind::Tiff) loader = "tiffload_source";
  // Its own limit is 16,384 pixels a side, which panoramas pass.
  if (kind == Kind::Heic || kind == Kind::Avif) options->set("unlimited", true);
  // This loader reads in no sequence, whatever it is asked.
  if (kind == Kind::Webp) options->set("memory", true);
  VImage loaded;
  // In sequence, or a large picture would go to a temporary file, faces and all.
  VImage::call(loader,
               options->set("source", vips::VSource::new_from_memory(file.data(), file.size()))
                   ->set("access", VIPS_ACCESS_SEQUENTIAL)
                   ->set("fail_on", fail_on)
                   ->set("out", &loaded));
  return loaded;
}

int number_in(const VImage& header, const char* field, int otherwise) {
  return header.get_typeof(field) != 0 ? header.get_int(field) : otherwise;
}

Bytes blob_in(const VImage& header, const char* field) {
  if (header.get_typeof(field) == 0) return {};
  std::size_t size = 0;
  const void* data = header.get_blob(field, &size);
  return {static_cast<const std::uint8_t*>(data), size};
}

VImage view_of(const AVFrame& picture) {
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(av::pixel_format(picture));
  const bool deep = format.comp[0].depth > 8, grey = format.nb_components == 1;
  const int samples = picture.linesize[0] / (deep ? 2 : 1);
  const auto meaning = grey ? (deep ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_B_W)
                            : (deep ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB);
  // As one band, since a row's padding need not be whole pixels.
  return VImage::new_from_memory(
             picture.data[0], static_cast<std::size_t>(picture.linesize[0]) * picture.height,
             samples, picture.height, 1, deep ? VIPS_FORMAT_USHORT : VIPS_FORMAT_UCHAR)
      .crop(0, 0, picture.width * format.nb_components, picture.height)
      .bandfold(VImage::option()->set("factor", int{format.nb_components}))
      .copy(VImage::option()->set("interpretation", meaning));
}

av::Picture render(const VImage& source) {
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
