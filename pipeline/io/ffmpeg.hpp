// FFmpeg for C++: owners for its objects, exceptions for its errors, and one spelling for what
// differs between its versions.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
}

#include <cstdint>
#include <filesystem>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "pipeline/io/log.hpp"

namespace faceveil::av {

// Frees with a function that takes either the pointer or its address.
template <auto Free>
struct Deleter {
  template <class T>
  void operator()(T* object) const {
    if constexpr (requires { Free(object); }) {
      Free(object);
    } else {
      Free(&object);
    }
  }
};

template <class T, auto Free>
using Owner = std::unique_ptr<T, Deleter<Free>>;

using Picture = Owner<AVFrame, av_frame_free>;
using Samples = Owner<AVFrame, av_frame_free>;
using Packet = Owner<AVPacket, av_packet_free>;
using Codec = Owner<AVCodecContext, avcodec_free_context>;
using Parameters = Owner<AVCodecParameters, avcodec_parameters_free>;
using Reference = Owner<AVBufferRef, av_buffer_unref>;
using Io = Owner<AVIOContext, avio_closep>;

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

inline Picture make_frame() { return Picture(allocated(av_frame_alloc())); }
inline Packet make_packet() { return Packet(allocated(av_packet_alloc())); }

inline std::span<const std::uint8_t> bytes_of(const AVPacket& packet) {
  return {packet.data, static_cast<std::size_t>(packet.size)};
}

// A buffer of no bytes, whose opaque pointer is `object`, which it deletes.
template <class T>
AVBufferRef* buffer_owning(std::unique_ptr<T> object) {
  const auto free = [](void* opaque, std::uint8_t* /*data*/) { delete static_cast<T*>(opaque); };
  AVBufferRef* buffer = allocated(av_buffer_create(nullptr, 0, free, object.get(), 0));
  std::ignore = object.release();
  return buffer;
}

// With room for its pixels.
Picture make_picture(AVPixelFormat format, int width, int height);

// Bytes that come from `read`, and cannot be sought in.
AVIOContext* reading_context(void* self, int (*read)(void* self, std::uint8_t* buffer, int size));
void free_reading_context(AVIOContext* context);

// Both return fewer only at the end. The second is for a few first bytes, which stay to be read.
std::string take(AVIOContext& source, int count);
std::string peek(AVIOContext& source, int count);

// Options for a call that takes a dictionary.
class Options {
 public:
  Options() = default;
  Options(const Options&) = delete;
  Options& operator=(const Options&) = delete;
  ~Options() { av_dict_free(&dictionary_); }

  void set(const char* key, const std::string& value);
  AVDictionary** address() { return &dictionary_; }

 private:
  AVDictionary* dictionary_ = nullptr;
};

// FFmpeg's words for an error code, with what it last complained of on this thread.
std::string describe(int code);
// Returns `code` unless it is negative, and otherwise throws Error: "`what`: the cause".
int check(int code, std::string_view what);

// The name under which FFmpeg takes a path for a file, whatever it looks like.
inline std::string file_url(const std::filesystem::path& path) { return "file:" + path.string(); }

inline constexpr AVRational kMicroseconds = {1, AV_TIME_BASE};

inline bool is_matroska(const AVOutputFormat& container) {
  return std::string_view(container.name) == "matroska";
}

inline AVPixelFormat pixel_format(const AVFrame& picture) {
  return static_cast<AVPixelFormat>(picture.format);
}

std::int64_t duration(const AVFrame& frame);
bool is_key_frame(const AVFrame& picture);
AVFieldOrder field_order(const AVFrame& picture);
// Ends with AV_PIX_FMT_NONE. Null if the encoder takes any.
const AVPixelFormat* pixel_formats(const AVCodec& encoder);
// Empty if the stream has none of that type.
std::span<const std::uint8_t> side_data(const AVStream& stream, AVPacketSideDataType type);
void add_side_data(AVStream& stream, AVPacketSideDataType type, std::span<const std::uint8_t> data);

std::span<const AVPacketSideData> all_side_data(const AVStream& stream);

// The side data that says how a picture is shown, by its names on a frame and on a stream.
struct SideDataType {
  AVFrameSideDataType of_frame;
  AVPacketSideDataType of_stream;
};
inline constexpr SideDataType kDescriptions[] = {
    {AV_FRAME_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_MASTERING_DISPLAY_METADATA},
    {AV_FRAME_DATA_CONTENT_LIGHT_LEVEL, AV_PKT_DATA_CONTENT_LIGHT_LEVEL},
    {AV_FRAME_DATA_ICC_PROFILE, AV_PKT_DATA_ICC_PROFILE},
    {AV_FRAME_DATA_SPHERICAL, AV_PKT_DATA_SPHERICAL},
    {AV_FRAME_DATA_STEREO3D, AV_PKT_DATA_STEREO3D}};

// Give a picture those descriptions that it lacks.
void inherit_descriptions(AVFrame& picture, const AVStream& stream);
void inherit_descriptions(AVFrame& picture, const AVFrame& other);
void add_if_absent(AVFrame& picture, AVFrameSideDataType type, std::span<const std::uint8_t> data);

}  // namespace faceveil::av
