#include "pipeline/io/ffmpeg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "faceveil/error.hpp"

namespace faceveil::av {

Picture make_picture(AVPixelFormat format, int width, int height) {
  Picture picture = make_frame();
  picture->format = format;
  picture->width = width;
  picture->height = height;
  check(av_frame_get_buffer(picture.get(), 0), "cannot make room for a picture");
  return picture;
}

AVIOContext* reading_context(void* self, int (*read)(void*, std::uint8_t*, int)) {
  constexpr int kBufferBytes = 1 << 16;
  auto* buffer = static_cast<std::uint8_t*>(allocated(av_malloc(kBufferBytes)));
  return allocated(avio_alloc_context(buffer, kBufferBytes, 0, self, read, nullptr, nullptr));
}

void free_reading_context(AVIOContext* context) {
  av_free(context->buffer);
  avio_context_free(&context);
}

std::string take(AVIOContext& source, int count) {
  std::string bytes(count, '\0');
  bytes.resize(
      std::max(avio_read(&source, reinterpret_cast<std::uint8_t*>(bytes.data()), count), 0));
  return bytes;
}

std::string peek(AVIOContext& source, int count) {
  std::string first = take(source, count);
  if (!first.empty()) check(static_cast<int>(avio_seek(&source, 0, SEEK_SET)), "cannot read ahead");
  return first;
}

void Options::set(const char* key, const std::string& value) {
  check(av_dict_set(&dictionary_, key, value.c_str(), 0), "cannot set an option");
}

std::string describe(int code) {
  char words[AV_ERROR_MAX_STRING_SIZE];
  av_strerror(code, words, sizeof words);
  std::string detail(complaint());
  forget_complaint();
  // It may quote the file, which must not get to steer the terminal.
  std::erase_if(detail, [](unsigned char letter) { return letter < ' ' || letter > '~'; });
  return detail.empty() ? words : fmt::format("{} ({})", words, detail);
}

int check(int code, std::string_view what) {
  if (code < 0) throw Error(fmt::format("{}: {}", what, describe(code)));
  forget_complaint();
  return code;
}

std::int64_t duration(const AVFrame& frame) {
#if LIBAVUTIL_VERSION_MAJOR >= 58
  return frame.duration;
#else
  return frame.pkt_duration;
#endif
}

bool is_key_frame(const AVFrame& picture) {
#ifdef AV_FRAME_FLAG_KEY
  return (picture.flags & AV_FRAME_FLAG_KEY) != 0;
#else
  return picture.key_frame != 0;
#endif
}

AVFieldOrder field_order(const AVFrame& picture) {
#ifdef AV_FRAME_FLAG_INTERLACED
  const bool interlaced = (picture.flags & AV_FRAME_FLAG_INTERLACED) != 0;
  const bool top_first = (picture.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0;
#else
  const bool interlaced = picture.interlaced_frame != 0;
  const bool top_first = picture.top_field_first != 0;
#endif
  if (!interlaced) return AV_FIELD_PROGRESSIVE;
  return top_first ? AV_FIELD_TT : AV_FIELD_BB;
}

const AVPixelFormat* pixel_formats(const AVCodec& encoder) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
  const void* formats = nullptr;
  check(avcodec_get_supported_config(nullptr, &encoder, AV_CODEC_CONFIG_PIX_FORMAT, 0, &formats,
                                     nullptr),
        "cannot list the encoder's pixel formats");
  return static_cast<const AVPixelFormat*>(formats);
#else
  return encoder.pix_fmts;
#endif
}

#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)

std::span<const AVPacketSideData> all_side_data(const AVStream& stream) {
  return std::span(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data);
}

void add_side_data(AVStream& stream, AVPacketSideDataType type,
                   std::span<const std::uint8_t> data) {
  AVPacketSideData* added = allocated(av_packet_side_data_new(&stream.codecpar->coded_side_data,
                                                              &stream.codecpar->nb_coded_side_data,
                                                              type, data.size(), 0));
  std::ranges::copy(data, added->data);
}

#else

std::span<const AVPacketSideData> all_side_data(const AVStream& stream) {
  return std::span(stream.side_data, stream.nb_side_data);
}

void add_side_data(AVStream& stream, AVPacketSideDataType type,
                   std::span<const std::uint8_t> data) {
  std::ranges::copy(data, allocated(av_stream_new_side_data(&stream, type, data.size())));
}

#endif

std::span<const std::uint8_t> side_data(const AVStream& stream, AVPacketSideDataType type) {
  const auto all = all_side_data(stream);
  const auto found = std::ranges::find(all, type, &AVPacketSideData::type);
  if (found == all.end()) return {};
  return {found->data, found->size};
}

void add_if_absent(AVFrame& picture, AVFrameSideDataType type, std::span<const std::uint8_t> data) {
  if (data.empty() || av_frame_get_side_data(&picture, type) != nullptr) return;
  std::ranges::copy(data, allocated(av_frame_new_side_data(&picture, type, data.size()))->data);
}

void inherit_descriptions(AVFrame& picture, const AVStream& stream) {
  for (const SideDataType& type : kDescriptions) {
    add_if_absent(picture, type.of_frame, side_data(stream, type.of_stream));
  }
}

void inherit_descriptions(AVFrame& picture, const AVFrame& other) {
  for (const SideDataType& type : kDescriptions) {
    if (const AVFrameSideData* found = av_frame_get_side_data(&other, type.of_frame)) {
      add_if_absent(picture, type.of_frame, {found->data, found->size});
    }
  }
}

}  // namespace faceveil::av
