#include "pipeline/image/writer.hpp"

#include <fmt/format.h>

#include "pipeline/image/image.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/image/vips.hpp"
#include "pipeline/io/still.hpp"
#include "pipeline/picture/converter.hpp"
#include "pipeline/picture/transparency.hpp"

namespace faceveil::image {
namespace {

namespace fs = std::filesystem;

std::vector<std::uint8_t> encode_bmp(const AVFrame& picture, const std::string& failure) {
  const av::Picture bgr = Converter().convert(picture, AV_PIX_FMT_BGR24, size_of(picture));
  const av::Codec codec = av::still_context(av::still_encoder(AV_CODEC_ID_BMP), *bgr);
  const av::Packet packet = av::encode_still(*codec, *bgr, failure);
  return {packet->data, packet->data + packet->size};
}

VipsBlob* save(const vips::VImage& picture, Kind kind, Quality quality) {
  if (kind == Kind::Gif) return picture.gifsave_buffer();
  vips::VOption* options = vips::VImage::option();
  if (kind == Kind::Png)
    return picture.pngsave_buffer(options->set("filter", VIPS_FOREIGN_PNG_FILTER_UP));
  if (kind == Kind::Tiff) {
    return picture.tiffsave_buffer(options->set("compression", VIPS_FOREIGN_TIFF_COMPRESSION_LZW));
  }
  options->set("Q", quality.level);
  if (kind == Kind::Webp)
    return picture.webpsave_buffer(options->set("lossless", quality.lossless));
  options->set("subsample_mode", quality.halves_colour || kind == Kind::Heic
                                     ? VIPS_FOREIGN_SUBSAMPLE_ON
                                     : VIPS_FOREIGN_SUBSAMPLE_OFF);
  if (kind == Kind::Jpeg)
    return picture.jpegsave_buffer(
        options->set("optimize_coding", true)->set("interlace", quality.progressive));
  return picture.heifsave_buffer(
      options->set("bitdepth", 8)
          ->set("compression", kind == Kind::Avif ? VIPS_FOREIGN_HEIF_COMPRESSION_AV1
                                                  : VIPS_FOREIGN_HEIF_COMPRESSION_HEVC));
}

}  // namespace

bool is_lossless_name(const fs::path& path) {
  const std::optional<Kind> kind = kind_named(path);
  return kind == Kind::Png || kind == Kind::Webp || kind == Kind::Tiff || kind == Kind::Bmp;
}

bool is_writable_name(const fs::path& path) {
  const std::optional<Kind> kind = kind_named(path);
  return is_lossless_name(path) || kind == Kind::Jpeg || kind == Kind::Heic || kind == Kind::Avif ||
         kind == Kind::Gif;
}

void require_png_name(const fs::path& path, std::string_view what) {
  if (kind_named(path) == Kind::Png) return;
  throw UsageError(
      fmt::format("{}: the {} is a PNG picture; end its name in .png", display_name(path), what));
}

void check_lossless(const fs::path& path, bool lossless) {
  if (!lossless || is_lossless_name(path)) return;
  throw UsageError(fmt::format("{}: {} is never lossless; end the name in .png", display_name(path),
                               kind_named(path) == Kind::Jpeg ? "JPEG" : "this kind of picture"));
}

std::vector<std::uint8_t> encode(const AVFrame& upright, Kind kind, Quality quality,
                                 const std::string& name) {
  const std::string failure = "cannot write " + name;
  av::Picture picture = packed(upright);
  if (kind == Kind::Jpeg || kind == Kind::Bmp) show_over(Backdrop::White, *picture);
  if (kind == Kind::Bmp || kind == Kind::Gif) picture = in_srgb(*picture);  // they take no profile
  if (kind == Kind::Bmp) return encode_bmp(*picture, failure);
  return with_vips(failure, [&] {
    vips::VImage view = view_of(*picture);
    if (const Bytes icc = attached_profile(*picture); !icc.empty()) {
      vips_image_set_blob_copy(view.get_image(), VIPS_META_ICC_NAME, icc.data(), icc.size());
    }
    const av::Owner<VipsArea, vips_area_unref> coded(&save(view, kind, quality)->area);
    const auto* bytes = static_cast<const std::uint8_t*>(coded->data);
    return std::vector<std::uint8_t>(bytes, bytes + coded->length);
  });
}

void write(const AVFrame& picture, Orientation orientation, const OutputFile& file, bool lossless,
           const Metadata& metadata) {
  const Kind kind = kind_named(file.path()).value();
  av::Picture upright = packed(picture);
  if (orientation != Orientation()) upright = turn_upright(*upright, orientation);
  const std::vector<std::uint8_t> coded =
      encode(*upright, kind, {.lossless = lossless}, file.name());
  file.write(kind == Kind::Jpeg || kind == Kind::Png ? with_metadata(coded, metadata) : coded);
}

}  // namespace faceveil::image
