#include "pipeline/frames/borrowing.hpp"

#include <fmt/format.h>

#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {
namespace {

// The first of each is what a recording is tagged with.
constexpr std::pair<ColourMatrix, AVColorSpace> kMatrices[] = {
    {ColourMatrix::Bt601, AVCOL_SPC_SMPTE170M},
    {ColourMatrix::Bt601, AVCOL_SPC_BT470BG},
    {ColourMatrix::Bt709, AVCOL_SPC_BT709},
    {ColourMatrix::Bt2020, AVCOL_SPC_BT2020_NCL}};

void check_sides(std::uint32_t width, std::uint32_t height) {
  if (std::min(width, height) > 0 && std::max(width, height) <= kMaxPictureSide) return;
  throw Error(fmt::format("a frame is {}x{}, and its sides must be from 1 to {} pixels", width,
                          height, kMaxPictureSide));
}

void check_surface(const Surface& pixels) {
  constexpr std::size_t kLongestStride = 1 << 24;
  check_sides(pixels.width, pixels.height);
  const std::size_t sample = host::picture::is_deep(pixels.layout) ? 2 : 1;
  for (std::size_t plane = 0; plane < pixels.plane_count(); ++plane) {
    const std::size_t stride = pixels.strides[plane];
    if (pixels.planes[plane] == nullptr) {
      throw UsageError(fmt::format("a frame lacks plane {} of its layout", plane));
    }
    if (stride < pixels.row_bytes(plane) || stride > kLongestStride) {
      throw UsageError(fmt::format("plane {} of a frame has rows of {} bytes, and a stride of {}",
                                   plane, pixels.row_bytes(plane), stride));
    }
    if ((stride | reinterpret_cast<std::uintptr_t>(pixels.planes[plane])) % sample != 0) {
      throw UsageError(fmt::format("the 16-bit samples of plane {} are not aligned", plane));
    }
  }
}

void describe(AVFrame& picture, const VideoFrame& frame) {
  const bool rgb = host::picture::is_rgb(frame.pixels.layout);
  picture.format = format_of(frame.pixels.layout);
  picture.color_range = rgb || frame.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  for (const auto& [matrix, space] : kMatrices) {
    if (matrix != frame.matrix || rgb) continue;
    picture.colorspace = space;
    break;
  }
}

av::Picture host_copy(const VideoFrame& frame, const Card& card) {
  const Surface& pixels = frame.pixels;
  av::Picture picture = av::make_picture(format_of(pixels.layout), static_cast<int>(pixels.width),
                                         static_cast<int>(pixels.height));
  describe(*picture, frame);
  host::picture::convert(card.link().cpu, pixels, surface_of(*picture));
  return picture;
}

av::Picture wrap_on_card(const VideoFrame& frame, const Card& card, const Surface& surface,
                         host::Timeline::Block memory) {
  const av::Picture model = av::make_frame();
  describe(*model, frame);
  return CardPicture::wrap(card.link(), *model, surface, std::move(memory));
}

}  // namespace

ColourMatrix matrix_of(const AVFrame& picture) {
  for (const auto& [matrix, space] : kMatrices) {
    if (space == picture.colorspace) return matrix;
  }
  return ColourMatrix::Unspecified;
}

av::Picture to_picture(FrameShape shape, std::span<const std::uint8_t> pixels) {
  // In the order of FrameShape::Channels.
  constexpr AVPixelFormat kFormats[] = {AV_PIX_FMT_GRAY8, AV_PIX_FMT_RGB24, AV_PIX_FMT_BGR24,
                                        AV_PIX_FMT_RGB24};
  check_sides(shape.width, shape.height);
  if (pixels.size() != shape.row_bytes() * shape.height) {
    throw UsageError("a frame's bytes do not fit its shape");
  }
  av::Picture picture =
      av::make_picture(kFormats[static_cast<int>(shape.channels)], static_cast<int>(shape.width),
                       static_cast<int>(shape.height));
  picture->color_range = AVCOL_RANGE_JPEG;
  write_plane(*picture, {0, 0, shape.width, shape.height}, 0, pixels);
  return picture;
}

av::Picture copy_of(const VideoFrame& frame, Card& card) {
  const Surface& pixels = frame.pixels;
  check_surface(pixels);
  if (!frame.gpu) return host_copy(frame, card);
  card.open_device(frame.gpu->device);
  host::Timeline& timeline = *card.link().timeline;
  av::Picture copy;
  timeline.insist([&] {
    const host::picture::OwnSurface own(timeline,
                                        host::picture::is_rgb(pixels.layout)
                                            ? pixels.layout
                                            : host::picture::semi_planar(pixels.layout),
                                        pixels.width, pixels.height);
    timeline.follow(frame.gpu->stream);
    host::picture::convert(timeline, pixels, own);
    timeline.precede(frame.gpu->stream);
    // An owner that is let go may hand the memory to any stream.
    if (frame.owner) timeline.wait(timeline.now());
    copy = wrap_on_card(frame, card, own, own.memory);
  });
  return copy;
}

av::Picture borrow(const VideoFrame& frame, Card& card) {
  check_surface(frame.pixels);
  if (!frame.gpu) return host_copy(frame, card);
  card.open_device(frame.gpu->device);
  card.link().timeline->insist([&] { card.link().timeline->follow(frame.gpu->stream); });
  return wrap_on_card(frame, card, frame.pixels, nullptr);
}

void give_back(const AVFrame& picture, std::span<const Rect> changed, const VideoFrame& frame,
               Card& card) {
  if (CardPicture* on_card = CardPicture::of(picture)) return on_card->wait();
  for (const Rect& rect : changed) {
    host::picture::convert(card.link().cpu, host::picture::part(surface_of(picture), rect),
                           host::picture::part(frame.pixels, rect));
  }
}

}  // namespace faceveil
