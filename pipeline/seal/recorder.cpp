#include "pipeline/seal/recorder.hpp"

#include <utility>

#include "faceveil/error.hpp"

namespace faceveil {

const AVOutputFormat& recording_container(const std::filesystem::path& path) {
  const AVOutputFormat* mp4 = av_guess_format("mp4", nullptr, nullptr);
  if (mp4 == nullptr) throw Error("this FFmpeg cannot write MP4");
  // By the extension alone, or a % in the name would make it a series of pictures.
  const std::string name = "name" + path.extension().string();
  const AVOutputFormat* named = av_guess_format(nullptr, name.c_str(), nullptr);
  if (named != nullptr && named != mp4) {
    throw UsageError(
        display_name(path) +
        ": only MP4 can hold sealed faces; end the name in .mp4, or for a photo in .jpg or .png");
  }
  return *mp4;
}

void Recorder::add(Item item) {
  if (item.segment) {
    segment_ = std::move(item.segment);
    segment_->muxer.take_over_sound();
  } else if (item.end) {
    end_segment(*item.end);
  } else {
    add_chunk(std::move(item.chunk));
  }
}

void Recorder::add_chunk(Chunk chunk) {
  waiting_.emplace_back(std::move(chunk.picture));
  for (FrameFaces& faces : chunk.faces) {
    while (frames_in_flight_ >= kFramesInFlight ||
           (frames_in_flight_ > 0 && bytes_in_flight_ + faces.sealed_bytes > kBytesInFlight)) {
      write_oldest();
    }
    if (auto* plain = std::get_if<PlainFrame>(&faces.pixels)) {
      faces.pixels =
          card_.log().time(Stage::Seal, [&] { return segment_->sealer.seal(std::move(*plain)); });
    }
    ++frames_in_flight_;
    bytes_in_flight_ += faces.sealed_bytes;
    waiting_.emplace_back(std::move(faces));
  }
  while (promptly_ && !waiting_.empty() && !oldest_awaits_end()) write_oldest();
}

// A file's last statement covers all its sound.
bool Recorder::oldest_awaits_end() const {
  const auto* faces = std::get_if<FrameFaces>(&waiting_.front());
  return notary_ && faces != nullptr && faces->closes_file;
}

void Recorder::write_oldest(const End* end) {
  av::Muxer& muxer = segment_->muxer;
  if (auto* picture = std::get_if<av::Packet>(&waiting_.front())) {
    muxer.write_picture(std::move(*picture));
  } else {
    FrameFaces& faces = std::get<FrameFaces>(waiting_.front());
    SealedFrame& sealed = std::get<SealedFrame>(faces.pixels);
    card_.log().time(Stage::Seal, [&] { sealed.wait(); });
    card_.note_cipher(Stage::Seal, segment_->scheme);
    std::vector<std::uint8_t> statement;
    if (notary_) {
      const bool closes = faces.closes_file && end != nullptr;
      if (closes) muxer.finish_extras(end->time);
      statement =
          notary_->witness({sealed.info(), faces.time - segment_->start, time_base_,
                            faces.marks.key_frame, faces.marks.last, closes, closes && end->last},
                           muxer, segment_->samples, *segment_->file, segment_->has_timecode);
      faces.marks.statement = statement;
    }
    muxer.write_faces(sealed.packet(faces.marks), faces.time, faces.duration);
    progress_.count(sealed.info(), faces.marks.last, faces.duration * av_q2d(time_base_),
                    bytes_ + muxer.bytes());
    --frames_in_flight_;
    bytes_in_flight_ -= faces.sealed_bytes;
  }
  waiting_.pop_front();
}

void Recorder::end_segment(End end) {
  while (!waiting_.empty()) write_oldest(&end);
  segment_->muxer.finish(end.time);
  bytes_ += segment_->muxer.bytes();
  if (progress_.keeps_lists()) files_.push_back(segment_->file->path());
  if (end.last) return;
  if (auto older = segment_->file->commit_in_series()) replaced_.push_back(std::move(older));
  segment_.reset();
}

VideoSummary Recorder::summary() const {
  VideoSummary summary = progress_.summary();
  summary.scheme = segment_->scheme;
  summary.bytes = bytes_;
  summary.outputs = files_;
  summary.stages = card_.log().report();
  return summary;
}

void Recorder::commit(Completion completion) {
  segment_->file->commit(completion);
  if (completion == Completion::Whole) {
    for (const std::unique_ptr<OlderFile>& older : replaced_) older->remove();
  }
  replaced_.clear();
}

}  // namespace faceveil
