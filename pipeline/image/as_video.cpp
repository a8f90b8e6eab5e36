#include "pipeline/image/as_video.hpp"

#include <fmt/format.h>

#include <numeric>

#include "faceveil/error.hpp"
#include "faceveil/photo_options.hpp"
#include "pipeline/image/gif.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/io/demuxer.hpp"

namespace faceveil::image {
namespace {

constexpr AVRational kMilliseconds = {1, 1000};
constexpr int kStillMilliseconds = 40;

void check_fits_a_video(const Image& picture, const std::string& name) {
  const auto [width, height] = picture.size();
  try {
    av::check_picture_size(name, static_cast<int>(width), static_cast<int>(height));
  } catch (const Error& error) {
    if (picture.is_animation()) throw;
    throw Error(fmt::format("{} for a video, and an output named .jpg takes more", error.what()));
  }
  if (picture.kind() == Kind::Tiff && picture.pages() > 1) {
    throw Error(name + " has several pages, and a video would keep only the first; an output " +
                "named .jpg keeps them all");
  }
}

}  // namespace

std::unique_ptr<AsVideo> AsVideo::open(AVIOContext& source, const std::string& name, bool is_file) {
  const std::string start = av::peek(source, kSignatureBytes);
  refuse_unreadable_kind(name, as_bytes(start));
  const std::optional<Kind> kind = kind_of(as_bytes(start));
  const bool is_animated_webp =
      kind == Kind::Webp && start.size() > 20 && start[15] == 'X' && (start[20] & 2) != 0;
  const bool stands_alone = kind == Kind::Heic || kind == Kind::Avif || kind == Kind::Tiff ||
                            is_animated_webp || is_avif_sequence(as_bytes(start)) ||
                            kind == Kind::Gif;
  const bool is_named = is_file && is_photo_name(name) &&
                        (kind == Kind::Jpeg || kind == Kind::Png || kind == Kind::Webp);
  if (!stands_alone && !is_named) return nullptr;
  std::vector<std::uint8_t> file = read_picture_stream(source, name);
  if (kind == Kind::Gif && !count_gif_frames(file)) throw Error(unreadable(name));
  // FFmpeg's reader of GIF needs to seek.
  if ((kind == Kind::Gif && source.seekable != 0) ||
      (kind == Kind::Png && Image(file, name).is_animation())) {
    avio_seek(&source, 0, SEEK_SET);
    return nullptr;
  }
  return std::make_unique<AsVideo>(std::move(file), name);
}

AsVideo::AsVideo(std::vector<std::uint8_t> file, const std::string& name) : file_(std::move(file)) {
  if (is_avif_sequence(file_)) {
    animation_ = Animation::of_avif(file_, name);
  } else {
    check_fits_a_video(image_.emplace(file_, name), name);
    if (image_->kind() == Kind::Gif && count_gif_frames(file_) > image_->pages()) {
      throw Error(
          fmt::format("{} has over {} frames; save it as a file first", name, image_->pages()));
    }
    if (image_->is_animation()) animation_ = Animation::of(*image_, file_, name);
  }
  delays_ = animation_ ? animation_->delays() : std::vector{kStillMilliseconds};
  first_ = decode();
}

// Few players heed a video's profile.
av::Picture AsVideo::decode() {
  return in_srgb(animation_ ? *animation_->next() : *image_.value().decode(Image::Depth::Own));
}

std::vector<std::string> AsVideo::other_contents() const {
  if (!image_) return {};
  std::vector<std::string> found = image_->other_contents();
  if (!animation_ && image_->pages() > 1) found.emplace_back("its further pictures");
  return found;
}

void AsVideo::describe(AVFormatContext& context) const {
  context.iformat = av_find_input_format("rawvideo");
  AVStream& stream = *av::allocated(avformat_new_stream(&context, nullptr));
  AVCodecParameters& codec = *stream.codecpar;
  codec.codec_type = AVMEDIA_TYPE_VIDEO;
  codec.codec_id = AV_CODEC_ID_RAWVIDEO;
  codec.format = first_->format;
  codec.width = first_->width;
  codec.height = first_->height;
  codec.color_range = first_->color_range;
  codec.color_space = first_->colorspace;
  stream.time_base = kMilliseconds;
  stream.nb_frames = std::ssize(delays_);
  const std::int64_t length = std::reduce(delays_.begin(), delays_.end(), std::int64_t{0});
  av_reduce(&stream.r_frame_rate.num, &stream.r_frame_rate.den,
            stream.nb_frames * kMilliseconds.den, length, 100'000);
  stream.avg_frame_rate = stream.r_frame_rate;
}

av::Packet AsVideo::read() {
  if (next_ == delays_.size()) return nullptr;
  const av::Picture picture = next_ == 0 ? std::move(first_) : decode();
  const AVPixelFormat format = av::pixel_format(*picture);
  av::Packet packet = av::make_packet();
  av::check(av_new_packet(packet.get(),
                          av_image_get_buffer_size(format, picture->width, picture->height, 1)),
            "cannot copy a picture");
  av_image_copy_to_buffer(packet->data, packet->size, picture->data, picture->linesize, format,
                          picture->width, picture->height, 1);
  packet->pts = packet->dts = time_;
  packet->duration = delays_[next_++];
  packet->flags = AV_PKT_FLAG_KEY;
  time_ += packet->duration;
  return packet;
}

}  // namespace faceveil::image
