#include "pipeline/reseal/grant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <opencv2/core/types.hpp>

#include "pipeline/picture/cv_rect.hpp"
#include "pipeline/picture/face_codec.hpp"
#include "pipeline/picture/face_pixels.hpp"

namespace faceveil {
namespace {

void withhold(RecordInfo& record) {
  record.state = FaceState::Withheld;
  record.codec = FaceCodec::Raw;
  record.plane_bytes = {};
}

// The parts of a face, from its own corner, that lie in the rectangles of those that are withheld.
// JPEG spreads a pixel over all of its block.
std::vector<Rect> foreign_parts(const RecordInfo& face, const FrameInfo& granted) {
  const int block = face.codec == FaceCodec::Jpeg ? 16 : 1;
  const cv::Rect own = as_cv(face.rect);
  std::vector<Rect> parts;
  for (const RecordInfo& other : granted.records) {
    const cv::Rect shared = (as_cv(other.rect) & own) - own.tl();
    if (other.state != FaceState::Withheld || shared.empty()) continue;
    const cv::Point start(shared.x / block * block, shared.y / block * block);
    const cv::Point end((shared.br().x + block - 1) / block * block,
                        (shared.br().y + block - 1) / block * block);
    parts.push_back(from_cv(cv::Rect(start, end) & cv::Rect({}, own.size())));
  }
  return parts;
}

av::Picture blanked_face(const PlainFrame& opened, std::size_t index,
                         const std::vector<Rect>& parts) {
  const RecordInfo& record = opened.info().records[index];
  const Rect whole{0, 0, record.rect.width, record.rect.height};
  av::Picture face =
      av::make_picture(av_get_pix_fmt(opened.info().pixel_format.c_str()),
                       static_cast<int>(whole.width), static_cast<int>(whole.height));
  if (record.codec == FaceCodec::Raw) {
    for (std::size_t plane = 0; plane < kMaxPlanes; ++plane)
      write_plane(*face, whole, plane, opened.plane(index, plane));
  } else if (!decode_face(*face, whole, record.codec, opened.plane(index, 0))) {
    throw Refused(fmt::format("face {} of frame {} cannot be decoded", index, opened.info().index));
  }
  for (const Rect& part : parts) fill_black(*face, part);
  return face;
}

}  // namespace

PlainFrame grant(Sealer& sealer, const PlainFrame& opened, FaceChoice& choice) {
  const FrameInfo& given = opened.info();
  FrameInfo granted = given;
  for (RecordInfo& record : granted.records) {
    if (!choice.takes(given, record)) withhold(record);
  }
  if (granted == given &&
      std::ranges::count(given.records, FaceState::Derived, &RecordInfo::state) == 0) {
    return sealer.prepare_copy(granted, &opened);
  }

  const FaceCodec codec =
      codec_for(FaceCoding::Lossless, av_get_pix_fmt(given.pixel_format.c_str()));
  std::map<std::size_t, std::pair<av::Picture, av::Packet>> blanked;
  for (std::size_t index = 0; index < granted.records.size(); ++index) {
    RecordInfo& record = granted.records[index];
    const std::vector<Rect> parts =
        record.state == FaceState::Withheld ? std::vector<Rect>() : foreign_parts(record, granted);
    if (parts.empty()) continue;
    auto& [face, stream] = blanked[index];
    face = blanked_face(opened, index, parts);
    const Rect whole{0, 0, record.rect.width, record.rect.height};
    record.state = FaceState::Derived;
    record.codec = codec;
    record.plane_bytes = plane_bytes(whole, av::pixel_format(*face));
    if (codec == FaceCodec::Raw) continue;
    stream = encode_face(*face, whole, codec);
    record.plane_bytes = {static_cast<std::uint32_t>(stream->size)};
  }

  PlainFrame plain = sealer.prepare_copy(granted, &opened);
  for (std::size_t index = 0; index < granted.records.size(); ++index) {
    const RecordInfo& record = granted.records[index];
    const auto changed = blanked.find(index);
    for (std::size_t plane = 0;
         record.state == FaceState::Derived && plane < kMaxPlanes && record.plane_bytes[plane] > 0;
         ++plane) {
      const std::span<std::uint8_t> bytes = plain.plane(index, plane);
      if (changed == blanked.end()) {
        std::ranges::copy(opened.plane(index, plane), bytes.begin());
      } else if (const auto& [face, stream] = changed->second; stream) {
        std::ranges::copy(av::bytes_of(*stream), bytes.begin());
      } else {
        read_plane(*face, {0, 0, record.rect.width, record.rect.height}, plane, bytes);
      }
    }
  }
  return plain;
}

PlainFrame grant_nothing(Sealer& sealer, FrameInfo frame) {
  std::ranges::for_each(frame.records, withhold);
  return sealer.prepare_copy(std::move(frame), nullptr);
}

}  // namespace faceveil
