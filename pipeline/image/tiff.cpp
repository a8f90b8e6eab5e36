#include "pipeline/image/tiff.hpp"

#include <tiffio.h>

#include <algorithm>
#include <bit>
#include <opencv2/core.hpp>

#include "pipeline/io/boxes.hpp"

namespace faceveil::image {
namespace {

using vips::VImage;

// A file in memory, for libtiff's callbacks.
struct TiffBytes {
  Bytes all;
  toff_t position = 0;

  static TiffBytes& of(thandle_t handle) { return *static_cast<TiffBytes*>(handle); }

  TIFF* open() {
    const auto read = [](thandle_t handle, void* to, tmsize_t count) -> tmsize_t {
      auto& [bytes, at] = of(handle);
      const std::size_t got = av::after(as_text(bytes), at).copy(static_cast<char*>(to), count);
      at += got;
      return static_cast<tmsize_t>(got);
    };
    const auto seek = [](thandle_t handle, toff_t offset, int from) {
      auto& [bytes, at] = of(handle);
      if (from != SEEK_CUR) at = from == SEEK_END ? bytes.size() : 0;
      return at += offset;
    };
    return TIFFClientOpen(
        "TIFF", "rm", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
        [](thandle_t) { return 0; }, [](thandle_t handle) { return toff_t{of(handle).all.size()}; },
        nullptr, nullptr);
  }
};

class Page {
 public:
  // libvips has set libtiff's handlers, and so hears its complaints.
  explicit Page(Bytes file) : bytes_{file}, tiff_(bytes_.open()) {
    if (!tiff_) throw vips::VError();
    width_ = field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
    height_ = field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    bits_ = field(TIFFTAG_BITSPERSAMPLE);
    samples_ = field(TIFFTAG_SAMPLESPERPIXEL);
    photometric_ = field(TIFFTAG_PHOTOMETRIC);
    is_planar_ = samples_ > 1 && field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    is_float_ = field(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP;
    std::uint16_t count = 0, *kinds = nullptr;
    TIFFGetField(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    extras_.assign(kinds, kinds + std::min<int>(count, samples_ - 1));
  }

  bool is_raw() const {
    constexpr int kLinearRaw = 34892;
    const void* version = nullptr;
    return (is_reduced() && TIFFLastDirectory(tiff_.get()) == 0) ||
           photometric_ == PHOTOMETRIC_CFA || photometric_ == kLinearRaw ||
           TIFFGetField(tiff_.get(), TIFFTAG_DNGVERSION, &version) != 0;
  }

  // Reduced copies do not count. It leaves the first page.
  int count_pages() && {
    int pages = 1;
    while (TIFFReadDirectory(tiff_.get()) != 0) pages += is_reduced() ? 0 : 1;
    return pages;
  }

  bool is_plain_ycbcr() const {
    const int compression = field(TIFFTAG_COMPRESSION);
    return photometric_ == PHOTOMETRIC_YCBCR && compression != COMPRESSION_JPEG &&
           compression != COMPRESSION_OJPEG;
  }

  bool has_odd_samples() const {
    const bool is_odd = is_float_ ? bits_ == 16
                                  : bits_ < 16 && bits_ != 8 &&
                                        (bits_ > 8 || samples_ > 1 || !std::has_single_bit(bits_));
    return (photometric_ == PHOTOMETRIC_RGB || photometric_ == PHOTOMETRIC_MINISBLACK) &&
           bits_ > 0 && bits_ <= 16 && samples_ <= 8 &&
           (is_odd || (is_planar_ && TIFFIsTiled(tiff_.get()) != 0));
  }

  VImage ycbcr_pixels(bool only_header) const {
    if (only_header)
      return described(VImage::black(width_, height_, VImage::option()->set("bands", 3)));
    VImage rgba = in_memory(4, VIPS_FORMAT_UCHAR);
    auto* pixels = reinterpret_cast<std::uint32_t*>(rgba.get_image()->data);
    if (TIFFReadRGBAImageOriented(tiff_.get(), width_, height_, pixels, field(TIFFTAG_ORIENTATION),
                                  1) == 0) {
      throw vips::VError();
    }
    return described(rgba.extract_band(0, VImage::option()->set("n", 3)));
  }

  VImage odd_pixels(bool only_header) const {
    if (only_header)
      return described(VImage::black(width_, height_, VImage::option()->set("bands", samples_)));
    VImage wide = in_memory(samples_, VIPS_FORMAT_USHORT);
    const bool tiled = TIFFIsTiled(tiff_.get()) != 0;
    const std::uint32_t across = tiled ? field<std::uint32_t>(TIFFTAG_TILEWIDTH) : width_;
    const std::uint32_t down = tiled ? field<std::uint32_t>(TIFFTAG_TILELENGTH) : 1;
    const std::size_t row_bytes =
        tiled ? TIFFTileRowSize(tiff_.get()) : TIFFScanlineSize(tiff_.get());
    if (row_bytes * down == 0 || row_bytes * down > kMostTileBytes)
      throw vips::VError("its tiles have an impossible size");
    std::vector<std::uint8_t> block(row_bytes * down + 2);
    for (int plane = 0; plane < (is_planar_ ? samples_ : 1); ++plane) {
      for (std::uint32_t y = 0; y < height_; y += down) {
        for (std::uint32_t x = 0; x < width_; x += across) {
          const tmsize_t got = tiled ? TIFFReadTile(tiff_.get(), block.data(), x, y, 0, plane)
                                     : TIFFReadScanline(tiff_.get(), block.data(), y, plane);
          if (got < 0) throw vips::VError();
          for (std::uint32_t row = 0; row < std::min(down, height_ - y); ++row) {
            auto* to =
                reinterpret_cast<std::uint16_t*>(VIPS_IMAGE_ADDR(wide.get_image(), x, y + row));
            widen(&block[row * row_bytes], std::min(across, width_ - x), to + plane);
          }
        }
      }
    }
    const int colours = samples_ - static_cast<int>(extras_.size());
    const bool premultiplied = extras_ == std::vector<std::uint16_t>{EXTRASAMPLE_ASSOCALPHA};
    wide = wide.copy(VImage::option()->set(
        "interpretation", colours < 3 ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_RGB16));
    return described(premultiplied ? wide.unpremultiply().cast(VIPS_FORMAT_USHORT) : wide);
  }

  // Viewers ignore the extra samples that are not called alpha.
  VImage without_spare_bands(const VImage& all) const {
    const int colours = all.bands() - static_cast<int>(extras_.size());
    if (extras_.empty() || colours < 1 || photometric_ == PHOTOMETRIC_PALETTE) return all;
    VImage kept = all.extract_band(0, VImage::option()->set("n", colours));
    const auto alpha =
        std::ranges::find_if(extras_, [](int kind) { return kind != EXTRASAMPLE_UNSPECIFIED; });
    if (alpha != extras_.end())
      kept = kept.bandjoin(all[colours + static_cast<int>(alpha - extras_.begin())]);
    return colours > 1
               ? kept
               : kept.copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_B_W));
  }

 private:
  static constexpr std::size_t kMostTileBytes = 256 << 20;

  template <class Value = std::uint16_t>
  Value field(ttag_t tag) const {
    Value value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  bool is_reduced() const {
    return (field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
  }

  VImage in_memory(int bands, VipsBandFormat format) const {
    VImage picture = VImage::new_memory();
    vips_image_init_fields(picture.get_image(), static_cast<int>(width_), static_cast<int>(height_),
                           bands, format, VIPS_CODING_NONE, VIPS_INTERPRETATION_sRGB, 1, 1);
    if (vips_image_write_prepare(picture.get_image()) != 0) throw vips::VError();
    return picture;
  }

  // One row of samples, to 16 bits each.
  void widen(const std::uint8_t* from, std::size_t pixels, std::uint16_t* to) const {
    const std::size_t count = is_planar_ ? pixels : pixels * samples_,
                      step = is_planar_ ? samples_ : 1;
    const std::uint32_t highest = (1U << bits_) - 1;
    for (std::size_t index = 0; index < count; ++index) {
      const std::uint8_t* at = from + index * bits_ / 8;
      const std::uint32_t value =
          bits_ == 16
              ? at[0] | at[1] << 8
              : (at[0] << 16 | at[1] << 8 | at[2]) >> (24 - bits_ - index * bits_ % 8) & highest;
      to[index * step] = is_float_ ? cv::saturate_cast<std::uint16_t>(
                                         65535 * static_cast<float>(cv::float16_t::fromBits(value)))
                                   : value * 65535 / highest;
    }
  }

  VImage described(const VImage& pixels) const {
    VImage picture = pixels.copy();
    picture.set(VIPS_META_ORIENTATION, int{field(TIFFTAG_ORIENTATION)});
    std::uint32_t size = 0;
    if (void* icc = nullptr; TIFFGetField(tiff_.get(), TIFFTAG_ICCPROFILE, &size, &icc) != 0) {
      vips_image_set_blob_copy(picture.get_image(), VIPS_META_ICC_NAME, icc, size);
    }
    return picture;
  }

  TiffBytes bytes_;
  av::Owner<TIFF, TIFFClose> tiff_;
  std::uint32_t width_ = 0, height_ = 0;
  std::uint16_t bits_ = 0, samples_ = 0, photometric_ = 0;
  bool is_planar_ = false, is_float_ = false;
  std::vector<std::uint16_t> extras_;
};

// A preview, and below it a picture that is larger, or no picture.
bool has_raw_picture(Bytes file, const VImage& first) try {
  for (int index = 0; index < number_in(first, VIPS_META_N_SUBIFDS, 0); ++index) {
    const VImage below = load(Kind::Tiff, file, VImage::option()->set("subifd", index));
    if (below.width() > first.width()) return true;
  }
  return false;
} catch (const vips::VError&) {
  return true;
}

}  // namespace

int count_tiff_pages(Bytes file) { return Page(file).count_pages(); }

VImage load_tiff(Bytes file, bool only_header, const std::string& name) {
  const Page page(file);
  if (page.is_raw()) refuse_raw_file(name);
  if (page.is_plain_ycbcr()) return page.ycbcr_pixels(only_header);
  if (page.has_odd_samples()) return page.without_spare_bands(page.odd_pixels(only_header));
  const VImage first = load(Kind::Tiff, file);
  if (has_raw_picture(file, first)) refuse_raw_file(name);
  return page.without_spare_bands(first);
}

}  // namespace faceveil::image
