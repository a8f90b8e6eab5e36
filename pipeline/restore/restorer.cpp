#include "pipeline/restore/restorer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/card/card_picture.hpp"
#include "pipeline/picture/face_codec.hpp"
#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {

void check_layout(const FrameInfo& frame) {
  const AVPixelFormat format = av_get_pix_fmt(frame.pixel_format.c_str());
  if (!is_sealable(format)) {
    throw Refused(
        fmt::format("frame {} has a pixel format that this build does not know", frame.index));
  }
  for (const RecordInfo& record : frame.records) {
    if (record.rect != round_outward(record.rect, format, {frame.width, frame.height}) ||
        (record.codec == FaceCodec::Raw && record.state != FaceState::Withheld &&
         record.plane_bytes != plane_bytes(record.rect, format))) {
      throw Refused(fmt::format("a face of frame {} does not fit its rectangle", frame.index));
    }
  }
  try {
    check_face_limits(frame, format);  // a few coded bytes can claim a whole picture
  } catch (const Error& error) {
    throw Refused(error.what());
  }
}

av::Picture Restorer::to_source_format(av::Picture visible, const FrameInfo& info) {
  const Size size{info.width, info.height};
  if (info.index == 0 && tagged_ == Orientation()) {
    const Orientation sealed = Orientation::from_exif(info.orientation);
    // A copy may also have lost the tag and kept the pixels.
    if (sealed.upright(size) == size || size_of(*visible) != even(size)) turned_ = sealed;
  }
  if (turned_ != Orientation()) {
    if (transposed(av::pixel_format(*visible)) == AV_PIX_FMT_NONE) {
      visible = turner_.convert(*visible, AV_PIX_FMT_YUV444P16, size_of(*visible));
    }
    visible = turn_upright(*visible, turned_.inverse());
  }
  if (info.index == 0) masks_.check_size(*visible, size);
  if (size_of(*visible) == even(size) && size != even(size)) {
    visible = on_host(*visible);
    visible->width = static_cast<int>(size.width);
    visible->height = static_cast<int>(size.height);
  }
  return converter_.convert(*visible, av_get_pix_fmt(info.pixel_format.c_str()), size);
}

Frame Restorer::restore(PairedFrame& pair) {
  FrameInfo& info = pair.faces.info;
  const Size visible = size_of(*pair.picture);
  av::Picture whole = to_source_format(std::move(pair.picture), info);
  if (!pair.faces.pixels) ++damaged_frames_;
  if (!info.records.empty()) {
    const std::vector<Rect> rects = rects_of(info);
    // A picture that is still on a card has not been resized.
    write_faces(parts_of(*whole, MaskCheck::surroundings(info)), pair, turned_.upright(visible));
    if (CardPicture* card = CardPicture::of(*whole)) card->paste(rects, CardPicture::Change::Any);
  }
  return {.picture = std::move(whole),
          .orientation = Orientation::from_exif(info.orientation),
          .index = info.index,
          .time = std::max<std::int64_t>(pair.faces.time, 0),
          .duration = pair.faces.duration,
          .capture = info.capture};
}

void Restorer::write_faces(AVFrame& picture, PairedFrame& pair, Size visible) {
  FrameInfo& info = pair.faces.info;
  av::check(av_frame_make_writable(&picture), "cannot copy a picture");
  if (!pair.may_be_damaged) masks_.before(picture, info, visible);

  // A rectangle holds whatever lay in it, a neighbour's face too. So the masks of all others are
  // put back on top.
  const auto is_wanted = [&](const RecordInfo& record) { return choice_.takes(info, record); };
  std::vector<std::pair<Rect, av::Picture>> masks;
  const auto is_damaged = [&](std::size_t index) {
    return std::ranges::binary_search(pair.faces.pixels->damaged, index);
  };
  for (std::size_t index = 0; index < info.records.size(); ++index) {
    const RecordInfo& record = info.records[index];
    if (!is_wanted(record) || is_damaged(index))
      masks.emplace_back(record.rect, cut_out(picture, record.rect));
  }
  std::vector<RecordInfo> restored;
  for (std::size_t index = 0; index < info.records.size(); ++index) {
    const RecordInfo& record = info.records[index];
    const Salvage& opened = *pair.faces.pixels;
    if (is_damaged(index)) {
      ++damaged_faces_;
    } else if (is_wanted(record) && !write_face(picture, opened.frame, index)) {
      refusals_.refuse(fmt::format("face {} of frame {} cannot be decoded", index, info.index));
      ++damaged_faces_;
    } else if (is_wanted(record)) {
      restored.push_back(record);
    }
  }
  info.records = std::move(restored);
  masks_.after(picture, info);
  for (const auto& [rect, mask] : masks) paste(picture, rect, *mask);
}

bool write_face(AVFrame& picture, const PlainFrame& opened, std::size_t index) {
  const RecordInfo& record = opened.info().records[index];
  if (record.codec != FaceCodec::Raw) {
    return decode_face(picture, record.rect, record.codec, opened.plane(index, 0));
  }
  for (std::size_t plane = 0; plane < kMaxPlanes && record.plane_bytes[plane] > 0; ++plane) {
    write_plane(picture, record.rect, plane, opened.plane(index, plane));
  }
  return true;
}

}  // namespace faceveil
