#include "pipeline/review/picture_seeker.hpp"

namespace faceveil {

PictureSeeker::PictureSeeker(const std::filesystem::path& path, int threads,
                             std::size_t cache_bytes)
    : file_(path, av::Demuxer::Edits::Shift), threads_(threads), cache_bytes_(cache_bytes) {
  for (AVStream* stream : file_.streams()) {
    if (stream != &file_.video()) stream->discard = AVDISCARD_ALL;
  }
}

av::Picture PictureSeeker::between(std::int64_t earliest, std::int64_t latest) {
  const auto cached = [&] {
    const auto found = cache_.lower_bound(earliest);
    return av::Picture(found != cache_.end() && found->first <= latest
                           ? av::allocated(av_frame_clone(found->second.get()))
                           : nullptr);
  };
  if (av::Picture picture = cached()) return picture;
  const std::int64_t second = av_rescale_q(1, {1, 1}, stream().time_base);
  if (!decoder_ || decoder_->has_ended() || reached_ >= earliest || earliest > reached_ + second) {
    file_.seek(latest);
    decoder_.emplace(stream(), threads_, file_.name());
  }
  while (av::Picture picture = decode()) {
    reached_ = picture->pts;
    keep(std::move(picture), latest);
    if (reached_ >= earliest) break;
  }
  return cached();
}

av::Picture PictureSeeker::decode() {
  for (;;) {
    av::Picture picture = decoder_->receive();
    if (picture || decoder_->has_ended()) return picture;
    const av::Packet packet = file_.read();
    if (!packet || packet->stream_index == stream().index) decoder_->send(packet.get());
  }
}

void PictureSeeker::keep(av::Picture picture, std::int64_t wanted) {
  if (picture->sample_aspect_ratio.num == 0)
    picture->sample_aspect_ratio = stream().sample_aspect_ratio;
  const int bytes =
      av_image_get_buffer_size(av::pixel_format(*picture), picture->width, picture->height, 1);
  const std::int64_t time = picture->pts;
  cache_[time] = std::move(picture);
  while (cache_.size() > 2 + cache_bytes_ / std::max(bytes, 1)) {
    const auto first = cache_.begin(), last = std::prev(cache_.end());
    cache_.erase(wanted - first->first > last->first - wanted ? first : last);
  }
}

}  // namespace faceveil
