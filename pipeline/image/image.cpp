#include "pipeline/image/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "faceveil/printable.hpp"
#include "faceveil/video.hpp"
#include "host/recording/sealed_photo.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/segments.hpp"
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

// Reads only the header. Warnings pass, since cameras cause many that viewers ignore.
VImage load(Kind kind, Bytes file, vips::VOption* options = VImage::option(),
            VipsFailOn fail_on = VIPS_FAIL_ON_TRUNCATED) {
  const char* loader = "heifload_source";
  if (kind == Kind::Jpeg) loader = "jpegload_source";
  if (kind == Kind::Png) loader = "pngload_source";
  if (kind == Kind::Webp) loader = "webpload_source";
  if (kind == Kind::Gif) loader = "gifload_source";
  if (kind == Kind::Tiff) loader = "tiffload_source";
  // Its own limit is 16,384 pixels a side, which panoramas pass.
  if (kind == Kind::Heic || kind == Kind::Avif) options->set("unlimited", true);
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

// A raw file under another name: a preview, and below it a picture that is larger, or no picture.
bool has_raw_picture(Bytes file, const VImage& first) try {
  for (int index = 0; index < number_in(first, VIPS_META_N_SUBIFDS, 0); ++index) {
    const VImage below = load(Kind::Tiff, file, VImage::option()->set("subifd", index));
    if (below.width() > first.width()) return true;
  }
  return false;
} catch (const vips::VError& error) {
  take_complaint(error);
  return true;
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

AVPixelFormat packed_format(AVPixelFormat model, bool deep) {
  if (faceveil::has_alpha(model)) return deep ? AV_PIX_FMT_RGBA64 : AV_PIX_FMT_RGBA;
  if (is_grey(model)) return deep ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8;
  return deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24;
}

}  // namespace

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
  if (stop && stop()) throw Error(std::string(av::kInterrupted));
  if (bytes.empty()) throw Error(name + " is empty");
  return bytes;
}

struct Image::State {
  av::Picture decoded;  // by FFmpeg, which has no way to read only a header
  VImage header, frames;
};

Image::Image(Bytes file, std::string name)
    : file_(file),
      name_(std::move(name)),
      kind_(require_kind(file, name_)),
      state_(std::make_unique<State>()) {
  const std::string failure = name_ + " is damaged, or has a layout that cannot be read";
  with_vips(failure, [&] {
    if (const AVCodecID codec = ffmpeg_codec(kind_); codec != AV_CODEC_ID_NONE) {
      state_->decoded = packed(*av::decode_picture_file(codec, file, kMaxPixels, failure));
      state_->header = view_of(*state_->decoded);
      return;
    }
    state_->header = load(kind_, file);
    if (kind_ == Kind::Tiff && has_raw_picture(file, state_->header)) refuse_raw_file(name_);
  });
  const auto [width, height] = size();
  if (std::max(width, height) > kMaxSide || std::uint64_t{width} * height > kMaxPixels) {
    throw Error(fmt::format("{} measures {}x{}; the limit is {} megapixels, and {} pixels a side",
                            name_, width, height, kMaxPixels / 1'000'000, kMaxSide));
  }
}

Image::~Image() = default;

Orientation Image::orientation() const {
  const int code = number_in(state_->header, VIPS_META_ORIENTATION, 1);
  // HEIF has boxes of its own for it, which have been applied.
  const bool counts = code >= 1 && code <= 8 && kind_ != Kind::Heic && kind_ != Kind::Avif;
  return Orientation::from_exif(counts ? code : 1);
}

Size Image::size() const {
  return orientation().upright({static_cast<std::uint32_t>(state_->header.width()),
                                static_cast<std::uint32_t>(state_->header.height())});
}

bool Image::has_alpha() const { return state_->header.has_alpha(); }

int Image::pages() const { return number_in(state_->header, VIPS_META_N_PAGES, 1); }

bool Image::is_animation() const {
  if (kind_ == Kind::Png) return find_segment(file_, "fdAT").has_value();
  return (kind_ == Kind::Gif || kind_ == Kind::Webp) && pages() > 1;
}

Bytes Image::xmp() const { return blob_in(state_->header, VIPS_META_XMP_NAME); }

Metadata Image::harmless_metadata(bool keep_location) const {
  return {harmless_exif(blob_in(state_->header, VIPS_META_EXIF_NAME), keep_location),
          harmless_xmp(xmp())};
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
  av::Picture picture = with_vips(name_ + " is cut short or damaged", [&] {
    try {
      return pixels(state_->decoded ? state_->header : load(kind_, file_));
    } catch (const vips::VError& error) {
      if (kind_ != Kind::Jpeg) throw;
      take_complaint(error);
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

std::vector<int> Image::delays() const {
  constexpr int kTooShort = 10, kInstead = 100;  // as browsers have it
  std::vector<int> delays;
  if (state_->header.get_typeof("delay") != 0) delays = state_->header.get_array_int("delay");
  delays.resize(pages());
  std::ranges::replace_if(delays, [](int delay) { return delay <= kTooShort; }, kInstead);
  return delays;
}

av::Picture Image::decode_frame(int index) {
  av::Picture picture = with_vips(name_ + " is cut short or damaged", [&] {
    if (index == 0) state_->frames = load(kind_, file_, VImage::option()->set("n", -1));
    const int width = state_->header.width(), height = state_->header.height();
    return render(state_->frames.crop(0, index * height, width, height));
  });
  attach_profile(*picture, blob_in(state_->header, VIPS_META_ICC_NAME));
  return orientation() == Orientation() ? std::move(picture)
                                        : turn_upright(*picture, orientation());
}

}  // namespace faceveil::image
