#include "pipeline/seal/concealer.hpp"

#include <algorithm>
#include <utility>

#include "pipeline/card/card_picture.hpp"
#include "pipeline/picture/face_codec.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/masks.hpp"

namespace faceveil {

FrameInfo layout_of(const Frame& frame) {
  const AVFrame& picture = *frame.picture;
  const AVPixelFormat format = av::pixel_format(picture);
  const Size size = size_of(picture);
  FrameInfo info{.width = size.width,
                 .height = size.height,
                 .pixel_format = av_get_pix_fmt_name(format),
                 .orientation = frame.orientation.exif(),
                 .capture = frame.capture};
  for (const Face& face : frame.faces) {
    const Rect rect = round_outward(frame.orientation.to_coded(face.rect, size), format, size);
    info.records.push_back({.track = face.track,
                            .rect = rect,
                            .plane_bytes = plane_bytes(rect, format),
                            .shape = face.shape});
  }
  return info;
}

void request_faces(const Frame& frame) {
  CardPicture* card = CardPicture::of(*frame.picture);
  if (card == nullptr) return;
  const FrameInfo info = layout_of(frame);
  check_face_limits(info, av::pixel_format(*frame.picture));
  card->request(rects_of(info));
}

PlainFrame copy_faces(Sealer& sealer, const Frame& frame, FaceCoding coding,
                      bool with_commitments) {
  const AVPixelFormat format = av::pixel_format(*frame.picture);
  FrameInfo info = layout_of(frame);
  info.has_commitments = with_commitments;
  check_face_limits(info, format);
  if (info.records.empty()) return sealer.prepare(info);
  const AVFrame& picture = parts_of(*frame.picture, rects_of(info));

  const FaceCodec codec = codec_for(coding, format);
  std::vector<av::Packet> streams(info.records.size());
  for (std::size_t index = 0; codec != FaceCodec::Raw && index < streams.size(); ++index) {
    RecordInfo& record = info.records[index];
    av::Packet stream = encode_face(picture, record.rect, codec);
    // A tiny face is smaller without a codec's tables.
    if (std::cmp_greater_equal(stream->size, raw_bytes(record.rect, format))) continue;
    record.codec = codec;
    record.plane_bytes = {static_cast<std::uint32_t>(stream->size)};
    streams[index] = std::move(stream);
  }

  PlainFrame plain = sealer.prepare(info);
  for (std::size_t index = 0; index < info.records.size(); ++index) {
    const RecordInfo& record = info.records[index];
    if (const av::Packet& stream = streams[index]) {
      std::copy_n(stream->data, stream->size, plain.plane(index, 0).begin());
      continue;
    }
    for (std::size_t plane = 0; plane < kMaxPlanes && record.plane_bytes[plane] > 0; ++plane) {
      read_plane(picture, record.rect, plane, plain.plane(index, plane));
    }
  }
  return plain;
}

std::size_t Chunk::sealed_bytes() const {
  std::size_t bytes = 0;
  for (const FrameFaces& frame : faces) bytes += frame.sealed_bytes;
  return bytes;
}

Concealer::Concealer(Sealer& sealer, av::Encoder& encoder, Setup setup, Emit emit)
    : sealer_(sealer), encoder_(encoder), setup_(std::move(setup)), emit_(std::move(emit)) {}

void Concealer::add(Frame frame) {
  // All rectangles are copied before any is masked, since they may overlap.
  PlainFrame plain = setup_.log.time(
      Stage::Seal, [&] { return copy_faces(sealer_, frame, setup_.coding, setup_.is_signed); });
  const std::size_t sealed_bytes = packet_bytes(setup_.scheme, plain.info());
  FrameFaces faces{std::move(plain), sealed_bytes,         frame.time,
                   frame.duration,   {.last = frame.last}, frame.closes_file};
  if (setup_.mask == Mask::Noise)
    faces.pixels = sealer_.seal(std::get<PlainFrame>(std::move(faces.pixels)));
  unmasked_.push_back({std::move(frame), std::move(faces)});
  while (!unmasked_.empty() && must_mask_oldest()) mask_oldest();
}

void Concealer::finish() {
  while (!unmasked_.empty()) mask_oldest();
  for (av::Packet& packet : encoder_.finish()) emit_chunk(std::move(packet));
}

bool Concealer::must_mask_oldest() const {
  std::size_t bytes = 0;
  for (const Unmasked& waiting : unmasked_) bytes += waiting.faces.sealed_bytes;
  return setup_.mask != Mask::Noise || unmasked_.size() >= kFramesInFlight ||
         bytes > kBytesInFlight;
}

void Concealer::mask_oldest() {
  auto [frame, faces] = std::move(unmasked_.front());
  unmasked_.pop_front();
  const FrameInfo info = std::visit([](const auto& pixels) { return pixels.info(); }, faces.pixels);
  setup_.log.time(Stage::Mask, [&] {
    apply_mask(*frame.picture, info, setup_.mask, std::get_if<SealedFrame>(&faces.pixels));
  });
  setup_.log.note(Stage::Mask, is_on_card(*frame.picture));
  if (setup_.show) setup_.show(frame);
  masked_.push_back({std::move(faces)});
  for (av::Packet& packet : encoder_.encode(frame)) emit_chunk(std::move(packet));
}

void Concealer::emit_chunk(av::Packet packet) {
  Chunk chunk{std::move(packet)};
  for (Masked& frame : masked_) {
    if (frame.faces.time != chunk.picture->pts) continue;
    frame.coded = true;
    frame.faces.marks.key_frame = (chunk.picture->flags & AV_PKT_FLAG_KEY) != 0;
  }
  for (; !masked_.empty() && masked_.front().coded; masked_.pop_front()) {
    chunk.faces.push_back(std::move(masked_.front().faces));
  }
  emit_(std::move(chunk));
}

}  // namespace faceveil
