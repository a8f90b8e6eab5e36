#include <fmt/format.h>

#include <algorithm>

#include "pipeline/frames/borrowing.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/restore/restorer.hpp"

namespace faceveil {

struct FrameDecryptor::Impl {
  Impl(Engine& engine, std::vector<SecretKey> keys)
      : opener(engine, std::move(keys)), card(engine, nobody) {}

  // Returns the rectangles that it has changed.
  std::vector<Rect> restore(AVFrame& picture, std::span<const std::uint8_t> packet) {
    std::optional<OpeningFrame> opening = opener.open(packet);
    if (!opening) throw Refused("the first packet has no header");
    const FrameInfo info = opening->info();
    check_layout(info);
    const auto in_any_order = [](AVPixelFormat format) {
      return format == AV_PIX_FMT_BGR24 ? AV_PIX_FMT_RGB24 : format;
    };
    if (in_any_order(av_get_pix_fmt(info.pixel_format.c_str())) !=
            in_any_order(av::pixel_format(picture)) ||
        Size{info.width, info.height} != size_of(picture) ||
        !std::ranges::all_of(info.records, [](const RecordInfo& face) {
          return face.codec == FaceCodec::Raw && face.state == FaceState::Original;
        })) {
      throw Error(fmt::format("frame {} is not the one of its packet, which was {}x{} pixels of {}",
                              info.index, info.width, info.height, info.pixel_format));
    }
    const PlainFrame faces = std::move(*opening).wait();
    std::vector<Rect> rects = rects_of(info);
    AVFrame& parts = parts_of(picture, {});  // each is written whole, so none need be fetched
    for (std::size_t index = 0; index < rects.size(); ++index) {
      for (std::size_t plane = 0; plane < kMaxPlanes; ++plane) {
        if (info.records[index].plane_bytes[plane] == 0) continue;
        write_plane(parts, rects[index], plane, faces.plane(index, plane));
      }
    }
    if (CardPicture* own = CardPicture::of(picture)) own->paste(rects, CardPicture::Change::Any);
    return rects;
  }

  const Observer nobody;
  Opener opener;
  Card card;
};

FrameDecryptor::FrameDecryptor(Engine& engine, std::vector<SecretKey> keys)
    : impl_(std::make_unique<Impl>(engine, std::move(keys))) {}
FrameDecryptor::FrameDecryptor(FrameDecryptor&&) noexcept = default;
FrameDecryptor& FrameDecryptor::operator=(FrameDecryptor&&) noexcept = default;
FrameDecryptor::~FrameDecryptor() = default;

const Extent& FrameDecryptor::extent() const { return impl_->opener.extent(); }

void FrameDecryptor::restore(FrameShape shape, std::span<std::uint8_t> pixels,
                             std::span<const std::uint8_t> packet) {
  const av::Picture picture = to_picture(shape, pixels);
  impl_->restore(*picture, packet);
  read_plane(*picture, {0, 0, shape.width, shape.height}, 0, pixels);
}

void FrameDecryptor::restore(const VideoFrame& frame, std::span<const std::uint8_t> packet) {
  with_frames_at_stake([&] {
    const av::Picture picture = borrow(frame, impl_->card);
    give_back(*picture, impl_->restore(*picture, packet), frame, impl_->card);
  });
}

}  // namespace faceveil
