#include "pipeline/io/still.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"

namespace faceveil::av {
namespace {

Codec still_decoder(AVCodecID id) {
  const AVCodec* decoder = avcodec_find_decoder(id);
  if (decoder != nullptr) return Codec(allocated(avcodec_alloc_context3(decoder)));
  throw Error(fmt::format("this FFmpeg has no {} decoder", avcodec_get_name(id)));
}

// Returns FFmpeg's code.
int decode_into(AVFrame& picture, AVCodecContext& codec, std::span<const std::uint8_t> bytes) {
  const Packet packet = make_packet();
  check(av_new_packet(packet.get(), static_cast<int>(bytes.size())), "cannot decode a picture");
  std::ranges::copy(bytes, packet->data);
  int code = avcodec_open2(&codec, nullptr, nullptr);
  if (code >= 0) code = avcodec_send_packet(&codec, packet.get());
  return code < 0 ? code : avcodec_receive_frame(&codec, &picture);
}

}  // namespace

const AVCodec& still_encoder(AVCodecID codec) {
  const AVCodec* encoder = avcodec_find_encoder(codec);
  if (encoder != nullptr) return *encoder;
  throw Error(fmt::format("this FFmpeg has no {} encoder", avcodec_get_name(codec)));
}

Codec still_context(const AVCodec& encoder, const AVFrame& picture) {
  Codec codec(allocated(avcodec_alloc_context3(&encoder)));
  codec->width = picture.width;
  codec->height = picture.height;
  codec->pix_fmt = pixel_format(picture);
  codec->color_range = picture.color_range;
  codec->sample_aspect_ratio = picture.sample_aspect_ratio;
  codec->time_base = {1, 1};
  codec->flags |= AV_CODEC_FLAG_BITEXACT;  // leaves out the encoder's name
  return codec;
}

Packet encode_still(AVCodecContext& codec, const AVFrame& picture, std::string_view failure) {
  Packet packet = make_packet();
  check(avcodec_open2(&codec, nullptr, nullptr), failure);
  check(avcodec_send_frame(&codec, &picture), failure);
  check(avcodec_send_frame(&codec, nullptr), failure);
  check(avcodec_receive_packet(&codec, packet.get()), failure);
  return packet;
}

Picture decode_still(AVCodecID id, std::span<const std::uint8_t> bytes, int width, int height) {
  const Codec codec = still_decoder(id);
  codec->width = width;
  codec->height = height;
  codec->max_pixels = std::int64_t{width + 128} * (height + 128);  // FFmpeg counts its padding
  codec->err_recognition |= AV_EF_EXPLODE;
  Picture picture = make_frame();
  const bool decoded = decode_into(*picture, *codec, bytes) >= 0;
  forget_complaint();
  if (!decoded || picture->width != width || picture->height != height) return nullptr;
  return picture;
}

Picture decode_picture_file(AVCodecID id, std::span<const std::uint8_t> bytes,
                            std::int64_t max_pixels, std::string_view failure) {
  const Codec codec = still_decoder(id);
  codec->max_pixels = max_pixels;
  Picture picture = make_frame();
  check(decode_into(*picture, *codec, bytes), failure);
  return picture;
}

}  // namespace faceveil::av
