#include "pipeline/restore/pairing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <opencv2/core.hpp>
#include <utility>

#include "pipeline/picture/converter.hpp"

namespace faceveil {
namespace {

// With this much of one track waiting, the other is taken to have ended.
constexpr std::size_t kMaxWaitingBytes = std::size_t{256} << 20;
constexpr std::size_t kOverheadBytes = 1024;  // of anything that waits

std::size_t weight(const AVPacket& packet) { return packet.size + kOverheadBytes; }

std::size_t weight(const OpenedFaces& faces) {
  std::size_t bytes = kOverheadBytes;
  for (const RecordInfo& record : faces.info.records) {
    for (std::uint32_t plane : record.plane_bytes) bytes += plane;
  }
  return bytes;
}

OpenedFaces outline(const OpenedFaces& faces) {
  OpenedFaces copy{faces.info, std::nullopt, faces.time, faces.duration, faces.last};
  copy.info.records.clear();
  return copy;
}

bool has_sound(const av::Demuxer& file) {
  return std::ranges::any_of(file.streams(), [](const AVStream* stream) {
    return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
  });
}

bool is_between_ticks(const OpenedFaces& faces, std::int64_t tolerance) {
  const std::int64_t past = faces.time % std::max<std::int64_t>(faces.duration, 1);
  return past > tolerance && past < faces.duration - tolerance;
}

// But for what a codec does to a repeated picture.
bool looks_the_same(const AVFrame& one, const AVFrame& other) {
  if (size_of(one) != size_of(other) || one.format != other.format) return false;
  const bool wide = av_pix_fmt_desc_get(av::pixel_format(one))->comp[0].depth > 8;
  const auto samples = [&](const AVFrame& picture) {
    return cv::Mat(picture.height, picture.width, wide ? CV_16U : CV_8U, picture.data[0],
                   picture.linesize[0]);
  };
  return cv::norm(samples(one), samples(other), cv::NORM_L1) <
         (wide ? 12.0 : 3.0) * one.width * one.height;
}

}  // namespace

Pairing::Pairing(const av::Demuxer& file, int threads, Card& card, Refusals& refusals, Emit emit)
    : decoder_(
          std::make_unique<av::Decoder>(file.video(), file.decoder_threads(threads), file.name()),
          &card),
      pixel_aspect_(file.video().sample_aspect_ratio),
      tolerance_(av_rescale_q(1, kPairingTolerance, file.video().time_base)),
      after_sound_(has_sound(file)),
      refusals_(refusals),
      emit_(std::move(emit)) {}

void Pairing::add_picture(av::Packet packet) {
  coded_bytes_ += weight(*packet);
  coded_.push_back(std::move(packet));
  advance();
  while (coded_bytes_ > kMaxWaitingBytes && decode()) skip_picture();
}

void Pairing::add_faces(OpenedFaces faces) {
  face_bytes_ += weight(faces);
  faces_.push_back(std::move(faces));
  advance();
  while (face_bytes_ > kMaxWaitingBytes) skip_faces();
}

void Pairing::refuse(const std::string& reason) {
  refusals_.refuse(reason);
  if (!ahead_of_refusal_) ahead_of_refusal_ = faces_.size();
}

void Pairing::refuse_now(const std::string& reason) {
  refusals_.refuse(reason);
  ahead_of_refusal_ = 0;
}

void Pairing::finish() {
  file_ended_ = true;
  advance();
  if (decode()) skip_picture();
  while (ahead_of_refusal_ && decode()) skip_picture();
}

void Pairing::advance() {
  while (!faces_.empty() && decode()) {
    OpenedFaces& first = faces_.front();
    const std::int64_t lead = av_sat_sub64(picture_->pts, first.time);
    const bool starts = first.info.index == 0;
    // A transcoder moves each picture to the nearest tick of its own clock. The delay of the sound
    // shows in the first packet's time even after the sound is dropped.
    if (starts) after_sound_ |= is_between_ticks(first, tolerance_);
    const bool may_have_moved = retimed_ || (starts && after_sound_);
    // It may also cut the last packet's duration short.
    const std::int64_t tick =
        std::max(first.duration, first.last && emitted_ ? emitted_->duration : 0);
    const std::int64_t tolerance =
        may_have_moved ? std::max(tolerance_, (tick + 1) / 2) : tolerance_;
    if (starts && lead >= -tolerance)
      retimed_ = after_sound_ && (lead < -tolerance_ || lead > tolerance_);
    if (starts && filler_ && !looks_the_same(*on_host(*filler_), *on_host(*picture_)))
      skipped_picture_ = true;
    filler_.reset();

    if (lead < -tolerance && starts && after_sound_ && !is_past_refusal()) {
      // It also fills the time in which there is only sound with copies of the first picture.
      filler_ = std::move(picture_);
    } else if (lead < -tolerance) {
      skip_picture();
    } else if (starts && lead > tolerance && lead < first.duration - tolerance_) {
      // A remux without edit lists delays a track by stretching its first packet.
      first.time += lead;
      first.duration -= lead;
    } else if (lead > tolerance) {
      skip_faces();
    } else {
      pair();
    }
  }
}

// Whether picture_ holds the next picture.
bool Pairing::decode() {
  while (!picture_) {
    picture_ = decoder_.receive();
    if (picture_) {
      if (picture_->sample_aspect_ratio.num == 0) picture_->sample_aspect_ratio = pixel_aspect_;
      if (picture_->pts < -tolerance_) picture_.reset();  // an edit list hides it
    } else if (!coded_.empty()) {
      decoder_.send(coded_.front().get());
      coded_bytes_ -= weight(*coded_.front());
      coded_.pop_front();
    } else if (file_ended_ && !std::exchange(drained_, true)) {
      decoder_.send(nullptr);
    } else {
      return false;
    }
  }
  return true;
}

void Pairing::pair() {
  const std::uint64_t index = faces_.front().info.index;
  if (skipped_faces_ && emitted_) {
    refuse_now(fmt::format("the picture of frame {} is missing or out of place",
                           emitted_->info.index + 1));
  }
  if (skipped_picture_ && (emitted_ || index == 0)) {
    refuse_now(fmt::format("a picture before frame {} has no packet of sealed faces", index));
  }
  skipped_picture_ = skipped_faces_ = false;
  emitted_ = outline(faces_.front());
  emit_({std::move(picture_), take_faces(), met_damage()});
}

void Pairing::skip_picture() {
  if (emitted_ && emitted_->last) {
    refuse_now("there are pictures after the recording's last frame");
  } else if (is_past_refusal() && (emitted_ || !faces_.empty())) {
    emit_without_faces();
  }
  picture_.reset();
  skipped_picture_ = true;
}

// Its size and format are taken to be those of a neighbour.
void Pairing::emit_without_faces() {
  if (emitted_) {
    ++emitted_->info.index;
  } else {
    emitted_ = outline(faces_.front());
    const auto frames_between = static_cast<std::uint64_t>(
        std::max<std::int64_t>(av_rescale(av_sat_sub64(emitted_->time, picture_->pts), 1,
                                          std::max<std::int64_t>(emitted_->duration, 1)),
                               0));
    emitted_->info.index -= std::min(frames_between, emitted_->info.index);
    emitted_->last = false;
  }
  emitted_->time = picture_->pts;
  emit_({std::move(picture_), outline(*emitted_)});
}

void Pairing::skip_faces() {
  take_faces();
  skipped_faces_ = true;
}

OpenedFaces Pairing::take_faces() {
  OpenedFaces faces = std::move(faces_.front());
  faces_.pop_front();
  if (ahead_of_refusal_ && *ahead_of_refusal_ > 0) --*ahead_of_refusal_;
  face_bytes_ -= weight(faces);
  return faces;
}

}  // namespace faceveil
