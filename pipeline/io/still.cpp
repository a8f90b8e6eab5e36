#include "pipeline/io/still.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"

namespace faceveil::av {

const AVCodec& still_encoder(AVCodecID codec) {
  // The first WebP encoder writes animations.
  const AVCodec* encoder = codec == AV_CODEC_ID_WEBP ? avcodec_find_encoder_by_name("libwebp")
                                                     : avcodec_find_encoder(codec);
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
  const AVCodec* decoder = avcodec_find_decoder(id);
  if (decoder == nullptr) {
    throw Error(fmt::format("this FFmpeg has no {} decoder", avcodec_get_name(id)));
  }
  const Codec codec(allocated(avcodec_alloc_context3(decoder)));
  codec->width = width;
  codec->height = height;
  codec->max_pixels = std::int64_t{width + 128} * (height + 128);  // FFmpeg counts its padding
  codec->err_recognition |= AV_EF_EXPLODE;
  const Packet packet = make_packet();
  check(av_new_packet(packet.get(), static_cast<int>(bytes.size())), "cannot decode a picture");
  std::ranges::copy(bytes, packet->data);

  Picture picture = make_frame();
  const bool decoded = avcodec_open2(codec.get(), nullptr, nullptr) >= 0 &&
                       avcodec_send_packet(codec.get(), packet.get()) >= 0 &&
                       avcodec_receive_frame(codec.get(), picture.get()) >= 0;
  forget_complaint();
  if (!decoded || picture->width != width || picture->height != height) return nullptr;
  return picture;
}

}  // namespace faceveil::av
