#include "pipeline/image/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "faceveil/printable.hpp"
#include "faceveil/video.hpp"
#include "host/recording/sealed_photo.hpp"
#include "pipeline/image/gif.hpp"
#include "pipeline/image/heif.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/image/tiff.hpp"
#include "pipeline/image/vips.hpp"
#include "pipeline/io/still.hpp"
#include "pipeline/picture/converter.hpp"
#include "pipeline/picture/transparency.hpp"

namespace faceveil::image {
namespace {

using vips::VImage;

void check_file_size(std::uint64_t bytes, const std::string& name) {
  if (bytes <= host::kMaxPhotoBytes) return;
  throw Error(fmt::format("{} is larger than a photo may be, which is {} GiB", name,
                          host::kMaxPhotoBytes >> 30));
}

Kind require_kind(Bytes file, const std::string& name) {
  if (const std::optional<Kind> kind = kind_of(file)) return *kind;
  throw Error(name + " is not a JPEG, PNG, HEIC, AVIF, WebP, GIF or TIFF picture");
}

// For the kinds whose loaders libvips lacks or does not trust.
AVCodecID ffmpeg_codec(Kind kind) {
  if (kind == Kind::Bmp) return AV_CODEC_ID_BMP;
  if (kind == Kind::Pnm) return AV_CODEC_ID_PPM;
  if (kind == Kind::Jpeg2000) return AV_CODEC_ID_JPEG2000;
  return kind == Kind::JpegXl ? AV_CODEC_ID_JPEGXL : AV_CODEC_ID_NONE;
}

// Grey, RGB or RGBA, of 8 or 16 bits.
VImage in_plain_layout(VImage picture) {
  const VipsInterpretation meaning = picture.guess_interpretation();
  if (meaning == VIPS_INTERPRETATION_CMYK) {
    picture = picture.icc_transform(
        "srgb", VImage::option()->set("embedded", true)->set("input_profile", "cmyk"));
  } else if (meaning == VIPS_INTERPRETATION_LAB || meaning == VIPS_INTERPRETATION_LABS ||
             meaning == VIPS_INTERPRETATION_LABQ || meaning == VIPS_INTERPRETATION_XYZ ||
             meaning == VIPS_INTERPRETATION_scRGB) {
    picture = picture.colourspace(VIPS_INTERPRETATION_sRGB);
  } else if (vips_band_format_isfloat(picture.format()) != 0) {
    picture = (picture * 65535).cast(VIPS_FORMAT_USHORT);
  } else if (picture.format() != VIPS_FORMAT_UCHAR && picture.format() != VIPS_FORMAT_USHORT) {
    picture = picture.msb();
  }
  if (picture.bands() == 2) return VImage::bandjoin({picture[0], picture[0], picture});
  return picture.bands() > 4 ? picture.extract_band(0, VImage::option()->set("n", 4)) : picture;
}

Size sides_of(const VImage& picture) {
  return {static_cast<std::uint32_t>(picture.width()),
          static_cast<std::uint32_t>(picture.height())};
}

VImage cropped(const VImage& whole, const HeifProperties& heif) {
  const std::optional<Rect> part = heif.crop(sides_of(whole));
  return part ? whole.crop(part->x, part->y, part->width, part->height) : whole;
}

AVPixelFormat packed_format(AVPixelFormat model, bool deep) {
  if (faceveil::has_alpha(model)) return deep ? AV_PIX_FMT_RGBA64 : AV_PIX_FMT_RGBA;
  if (is_grey(model)) return deep ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8;
  return deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24;
}

}  // namespace

std::string unreadable(const std::string& name) {
  return name + " is cut short or damaged, or has a layout that cannot be read";
}

av::Picture packed(const AVFrame& picture) {
  const AVPixelFormat format = av::pixel_format(picture);
  return Converter().convert(picture,
                             packed_format(format, av_pix_fmt_desc_get(format)->comp[0].depth > 8),
                             size_of(picture));
}

std::vector<std::uint8_t> read_picture_stream(AVIOContext& source, const std::string& name) {
  constexpr int kBlock = 1 << 18;
  std::vector<std::uint8_t> file;
  if (source.seekable != 0) {
    const std::int64_t size = std::max<std::int64_t>(avio_size(&source), 0);
    check_file_size(size, name);
    file.reserve(size + kBlock);
  }
  for (int count = kBlock; count == kBlock;) {
    const std::size_t start = file.size();
    file.resize(start + kBlock);
    count = std::max(avio_read(&source, &file[start], kBlock), 0);
    file.resize(start + count);
    check_file_size(file.size(), name);
  }
  if (source.error != AVERROR_EOF) av::check(source.error, "cannot read " + name);
  return file;
}

std::vector<std::uint8_t> read_picture_file(const std::filesystem::path& path,
                                            const av::Stop& stop) {
  const std::string name = display_name(path);
  const av::Input input = av::locate(path, "");
  av::Io file;
  std::optional<av::Pipe> pipe;
  AVIOContext* source = nullptr;
  if (input.kind == av::InputKind::File) {
    av::check(avio_open(&source, input.address.c_str(), AVIO_FLAG_READ), "cannot read " + name);
    file.reset(source);
  } else if (input.kind == av::InputKind::Pipe) {
    source = pipe.emplace(input, name, [&] { return stop && stop(); }).context();
  } else {
    throw UsageError(name + " cannot be a photo; name a file, or end the output's name in .mp4");
  }
  const std::string start = av::peek(*source, kSignatureBytes);
  refuse_unreadable_kind(path, as_bytes(start));
  std::vector<std::uint8_t> bytes(start.begin(), start.end());
  if (kind_of(bytes)) bytes = read_picture_stream(*source, name);
  av::throw_if_stopped(stop);
  if (bytes.empty()) throw Error(name + " is empty");
  return bytes;
}

struct Image::State {
  explicit State(Bytes file) : heif(file), untransformed(heif.untransformed_file()) {}

  HeifProperties heif;
  std::vector<std::uint8_t> untransformed;
  av::Picture decoded;  // by FFmpeg, which has no way to read only a header
  VImage header;

  // Cropped, and not yet turned.
  VImage open(const Image& image, bool only_header) const {
    if (decoded) return view_of(*decoded);
    if (image.kind_ == Kind::Tiff) return load_tiff(image.file_, only_header, image.name_);
    VImage whole = load(image.kind_, untransformed.empty() ? image.file_ : untransformed);
    if (heif.is_premultiplied() && whole.has_alpha())
      whole = whole.unpremultiply().cast(whole.format());
    return cropped(whole, heif);
  }
};

Image::Image(Bytes file, std::string name)
    : file_(file),
      name_(std::move(name)),
      kind_(require_kind(file, name_)),
      state_(std::make_unique<State>(file)) {
  if (kind_ == Kind::Gif && !count_gif_frames(file)) throw Error(unreadable(name_));
  if (const AVCodecID codec = ffmpeg_codec(kind_); codec != AV_CODEC_ID_NONE) {
    state_->decoded = packed(*av::decode_picture_file(codec, file, kMaxPixels, unreadable(name_)));
  }
  state_->header = with_vips(unreadable(name_), [&] { return state_->open(*this, true); });
  const auto [width, height] = size();
  if (std::max(width, height) > kMaxSide || std::uint64_t{width} * height > kMaxPixels) {
    throw Error(fmt::format("{} measures {}x{}; the limit is {} megapixels, and {} pixels a side",
                            name_, width, height, kMaxPixels / 1'000'000, kMaxSide));
  }
}

Image::~Image() = default;

Orientation Image::orientation() const {
  if (kind_ == Kind::Heic || kind_ == Kind::Avif) return state_->heif.orientation();
  const int code = number_in(state_->header, VIPS_META_ORIENTATION, 1);
  return Orientation::from_exif(code >= 1 && code <= 8 ? code : 1);
}

Size Image::size() const { return orientation().upright(sides_of(state_->header)); }

bool Image::has_alpha() const { return state_->header.has_alpha(); }

int Image::pages() const {
  return kind_ == Kind::Tiff ? count_tiff_pages(file_)
                             : number_in(state_->header, VIPS_META_N_PAGES, 1);
}

bool Image::is_animation() const {
  if (kind_ == Kind::Png) return find_segment(file_, "fdAT").has_value();
  return (kind_ == Kind::Gif || kind_ == Kind::Webp) && pages() > 1;
}

Bytes Image::xmp() const { return blob_in(state_->header, VIPS_META_XMP_NAME); }

Metadata Image::harmless_metadata(bool keep_location) const {
  // libvips does not see a block that follows a PNG file's picture.
  const Bytes exif =
      find_segment(file_, "eXIf").value_or(blob_in(state_->header, VIPS_META_EXIF_NAME));
  return {harmless_exif(exif, keep_location), harmless_xmp(xmp())};
}

bool Image::is_concealed() const { return carries_sealed_photo(file_); }

std::vector<std::string> Image::other_contents() const {
  std::vector<std::string> found;
  const std::unique_ptr<char*, decltype(&g_strfreev)> fields(
      vips_image_get_fields(state_->header.get_image()), g_strfreev);
  for (char** field = fields.get(); *field != nullptr; ++field) {
    const std::string_view name = *field;
    if ((state_->header.get_typeof(*field) == VIPS_TYPE_BLOB && name != VIPS_META_ICC_NAME) ||
        name.find("comment") != std::string_view::npos || name == "image-description") {
      found.push_back(printable(name));
    }
  }
  if (const std::size_t more = trailing_bytes(file_); more > 0) {
    found.push_back(fmt::format("{} bytes after the picture, such as a video or a preview", more));
  }
  return found;
}

av::Picture Image::decode(Depth depth) const {
  const Profile profile = profile_of(file_, blob_in(state_->header, VIPS_META_ICC_NAME));
  const auto pixels = [&](const VImage& loaded) {
    const VImage plain = in_plain_layout(loaded);
    return render(depth == Depth::Eight && !profile.is_hdr ? plain.msb() : plain);
  };
  av::Picture picture = with_vips(unreadable(name_), [&] {
    try {
      return pixels(state_->open(*this, false));
    } catch (const vips::VError&) {
      if (kind_ != Kind::Jpeg) throw;
    }
    // Some cameras leave out the marker at the end, and nothing else.
    std::vector<std::uint8_t> ended(file_.begin(), file_.end());
    ended.insert(ended.end(), {0xFF, 0xD9});
    return pixels(load(kind_, ended, VImage::option(), VIPS_FAIL_ON_WARNING));
  });
  if (orientation() != Orientation()) picture = turn_upright(*picture, orientation());
  attach_profile(*picture, profile.icc);
  if (profile.is_hdr) {
    picture = in_srgb(*picture);
    if (depth == Depth::Eight) picture = render(view_of(*picture).msb());
  }
  forget_hidden_colours(*picture);
  return picture;
}

}  // namespace faceveil::image
