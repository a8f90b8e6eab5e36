#include "pipeline/source/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "faceveil/error.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/source/live_feed.hpp"

extern "C" {
#include <libavutil/spherical.h>
}

namespace faceveil {
namespace {

constexpr double kSoundLeadSeconds = 10;

// FFmpeg's MP4 muxer doubles a video's time scale until it reaches 10,000, and leaves that of a
// data track alone. Doing so first keeps the two equal.
AVRational mp4_time_base(AVRational source) {
  int scale = source.den > 0 && source.den <= 1'000'000 ? source.den : 90'000;
  while (scale < 10'000) scale *= 2;
  return {1, scale};
}

// Some decoders deliver a picture bottom-up, with a negative stride.
av::Picture top_down_copy(const AVFrame& picture) {
  av::Picture copy = av::make_picture(av::pixel_format(picture), picture.width, picture.height);
  constexpr std::string_view kFailure = "cannot copy a picture";
  av::check(av_frame_copy(copy.get(), &picture), kFailure);
  av::check(av_frame_copy_props(copy.get(), &picture), kFailure);
  return copy;
}

}  // namespace

SourceReader::SourceReader(const std::filesystem::path& path, SourceSetup setup)
    : setup_(std::move(setup)) {
  setup_.stop = [asked = setup_.stop, closing = closing_.get_token()] {
    return closing.stop_requested() || (asked && asked());
  };
  auto file =
      std::make_unique<av::Demuxer>(path, av::Demuxer::Edits::Apply, setup_.options, setup_.stop);
  file_ = file.get();
  name_ = file->name();
  const AVStream& video = file->video();
  stream_ = video.index;
  stream_time_base_ = video.time_base;
  time_base_ = mp4_time_base(video.time_base);
  frame_rate_ = file->frame_rate();
  pixel_aspect_ = video.sample_aspect_ratio;
  const std::int64_t start = file->context().start_time;
  origin_ = file->is_live() || start == AV_NOPTS_VALUE ? 0 : start;
  av::inherit_descriptions(*descriptions_, video);
  orientation_ = Orientation::from_matrix(av::side_data(video, AV_PKT_DATA_DISPLAYMATRIX));
  if (const auto tag = av::side_data(video, AV_PKT_DATA_SPHERICAL);
      tag.size() >= sizeof(AVSphericalProjection)) {
    is_spherical_ = reinterpret_cast<const AVSphericalMapping*>(tag.data())->projection ==
                    AV_SPHERICAL_EQUIRECTANGULAR;
  }
  retimer_.emplace(time_base_);
  visible_.emplace(*file);
  has_unread_exif_ = av_match_name(file->context().iformat->name, "png_pipe,webp_pipe") != 0;
  codec_ = video.codecpar->codec_id;
  if (!file->is_live())
    lost_start_.emplace(av_match_name("matroska", file->context().iformat->name) != 0);
  const double lead = setup_.sound_first && file->is_repeatable() ? kSoundLeadSeconds : 0;

  if (setup_.card != nullptr) setup_.card->open_for(*file);

  static const Observer nobody;
  feed_ = file->is_live()
              ? make_live_feed(std::move(file),
                               {path, setup_.options, setup_.threads, setup_.stop, closing_,
                                setup_.observer != nullptr ? *setup_.observer : nobody})
              : make_file_feed(std::move(file), setup_.threads, lead);
}

std::optional<Frame> SourceReader::read() {
  if (frames_ == 0) {
    const std::string hint(file_->hint_if_empty());
    ahead_ = next_frame();
    if (ending_ == Ending::Stopped) throw Error(std::string(av::kInterrupted));
    if (!ahead_) throw Error(name_ + " has no frame that can be decoded" + hint);
  }
  if (!ahead_) return std::nullopt;
  std::optional<Frame> frame = std::exchange(ahead_, next_frame());
  if (ahead_) frame->duration = ahead_->time - frame->time;
  if (ahead_ && setup_.duration_seconds &&
      ahead_->time >= std::round(*setup_.duration_seconds * time_base_.den)) {
    ending_ = Ending::Duration;
    ahead_.reset();
  }
  frame->last = !ahead_;
  return frame;
}

av::Picture SourceReader::decode() {
  while (!setup_.stop()) {
    if (av::Picture picture = decoder_ ? decoder_->receive() : nullptr) {
      if ((!lost_start_ || lost_start_->admit(*picture, codec_)) && feed_->admit()) return picture;
      continue;
    }
    if (drained_) return nullptr;
    Feed::Delivery next = pending_.packet ? std::move(pending_) : feed_->read();
    if (next.packet && next.packet->stream_index != stream_) {
      if (sink_) sink_(std::move(next.packet));
      continue;
    }
    const bool ends_decoder = !next.packet || next.decoder;
    if (decoder_ && ends_decoder && !decoder_->has_ended()) {
      decoder_->send(nullptr);
      drained_ = !next.packet;
      pending_ = std::move(next);
      continue;
    }
    if (!next.packet) return nullptr;
    if (next.decoder) {
      damaged_pictures_ |= decoder_ && decoder_->met_damage();
      decoder_ = std::make_unique<PictureDecoder>(std::move(next.decoder), setup_.card);
    }
    if (next.follows_gap) gaps_.push_back(next.packet->pts);
    if (next.capture) captures_.add(*next.packet, *next.capture);
    note_packet(*next.packet);
    decoder_->send(next.packet.get());
  }
  return nullptr;
}

void SourceReader::note_packet(const AVPacket& packet) {
  if (setup_.omissions != nullptr) setup_.omissions->add(packet);
  if (lost_start_) lost_start_->add(packet);
  if (std::exchange(has_unread_exif_, false))
    orientation_ = image::Image(av::bytes_of(packet), name_).orientation();
}

std::optional<Frame> SourceReader::next_frame() {
  av::Picture picture = decode();
  if (!picture) {
    if (setup_.stop()) ending_ = Ending::Stopped;
    return std::nullopt;
  }
  av::check_picture_size(name_, picture->width, picture->height);
  // A JPEG's orientation is on its frame, and a video's can change with any frame.
  if (const AVFrameSideData* own =
          av_frame_get_side_data(picture.get(), AV_FRAME_DATA_DISPLAYMATRIX)) {
    orientation_ = Orientation::from_matrix({own->data, own->size});
  }
  // Any frame may start a segment, and only some carry these.
  av::inherit_descriptions(*descriptions_, *picture);
  av::inherit_descriptions(*picture, *descriptions_);
  if (pixel_aspect_.num > 0) picture->sample_aspect_ratio = pixel_aspect_;

  std::int64_t time = picture->best_effort_timestamp;
  const bool follows_gap = passes_gap(time);
  const std::optional<Capture> capture = captures_.take(time, feed_->dropped_frames());
  if (time != AV_NOPTS_VALUE) {
    time = av_sat_sub64(time, av_rescale_q(origin_, av::kMicroseconds, stream_time_base_));
    time = av_rescale_q(std::max<std::int64_t>(time, 0), stream_time_base_, time_base_);
  }
  std::int64_t duration = av_rescale_q(av::duration(*picture), stream_time_base_, time_base_);
  if (duration <= 0) duration = av_rescale_q(1, av_inv_q(frame_rate_), time_base_);
  duration = std::clamp<std::int64_t>(duration, 1, std::int64_t{1} << 30);

  picture =
      converter_.convert(*picture, sealable_format(av::pixel_format(*picture)), size_of(*picture));
  if (picture->linesize[0] < 0) picture = top_down_copy(*picture);
  picture = visible_->of(std::move(picture));
  if (setup_.omissions != nullptr) {
    setup_.omissions->add(*picture);
    if (!visible_->loss().empty()) setup_.omissions->add(std::string(visible_->loss()));
  }
  if (setup_.card != nullptr) {
    picture = setup_.card->receive(std::move(picture), setup_.searched_on_card);
  }
  return Frame{.picture = std::move(picture),
               .orientation = orientation_,
               .index = frames_++,
               .time = retimer_->next(time, duration),
               .duration = duration,
               .follows_gap = follows_gap,
               .is_spherical = is_spherical_,
               .capture = capture};
}

// Frames from before a gap still come out of the decoder after the packet that follows it went in.
bool SourceReader::passes_gap(std::int64_t time) {
  return std::erase_if(gaps_,
                       [&](std::int64_t gap) { return time == AV_NOPTS_VALUE || time >= gap; }) > 0;
}

Losses SourceReader::close() {
  Losses losses = feed_->close(damaged_pictures_ || (decoder_ && decoder_->met_damage()));
  if (const std::size_t lost = lost_start_ ? lost_start_->frames() : 0; lost > 0) {
    losses.damage = fmt::format(
        "it starts in the middle of a group of pictures, so its first {} cannot be decoded{}{}",
        lost == 1 ? "frame" : fmt::format("{} frames", lost), losses.damage.empty() ? "" : "; ",
        losses.damage);
  }
  if (ending_ == Ending::Stopped) losses.damage.clear();  // stopping cuts a packet short
  return losses;
}

}  // namespace faceveil
