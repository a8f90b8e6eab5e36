#include <deque>
#include <utility>

#include "pipeline/io/splicer.hpp"
#include "pipeline/source/feed.hpp"

namespace faceveil {
namespace {

constexpr std::size_t kMaxHeldBytes = 64 << 20;

// A JPEG that is cut short would be filled up with grey, without a word.
av::Decoder::Damage damage_policy(const av::Demuxer& file) {
  const std::string_view format = file.context().iformat->name;
  const bool still = format == "image2" || format == "jpeg_pipe";
  return still ? av::Decoder::Damage::Reject : av::Decoder::Damage::Patch;
}

class FileFeed : public Feed {
 public:
  FileFeed(std::unique_ptr<av::Demuxer> file, int threads, double lead_seconds)
      : file_(std::move(file)),
        decoder_(std::make_unique<av::Decoder>(file_->video(), file_->decoder_threads(threads),
                                               file_->name(), damage_policy(*file_))),
        lead_(static_cast<std::size_t>(lead_seconds * av_q2d(file_->frame_rate()))) {}

  Delivery read() override {
    while (held_.size() <= lead_ && held_bytes_ <= kMaxHeldBytes) {
      av::Packet packet = file_->read();
      if (!packet) break;
      const AVStream& stream = *file_->streams()[packet->stream_index];
      const bool is_picture = &stream == &file_->video();
      if (is_picture || stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
        splicer_.shift(*packet, stream.time_base);
      } else {
        splicer_.follow(*packet, stream.time_base);
      }
      if (!is_picture) return {std::move(packet)};
      hid_frames_ |= (packet->flags & AV_PKT_FLAG_DISCARD) != 0;
      held_bytes_ += packet->size;
      held_.push_back(std::move(packet));
    }
    if (held_.empty()) return {};
    Delivery delivery{std::move(held_.front()), std::move(decoder_)};
    held_.pop_front();
    held_bytes_ -= delivery.packet->size;
    return delivery;
  }

  Losses close(bool damaged_pictures) override {
    Losses losses{file_->damage(), splicer_.met_jump(), hid_frames_};
    if (losses.damage.empty() && damaged_pictures) losses.damage = "some of its frames are damaged";
    return losses;
  }

 private:
  std::unique_ptr<av::Demuxer> file_;
  std::unique_ptr<av::Decoder> decoder_;
  const std::size_t lead_;  // in pictures
  std::deque<av::Packet> held_;
  std::size_t held_bytes_ = 0;
  av::Splicer splicer_;
  bool hid_frames_ = false;
};

}  // namespace

std::unique_ptr<Feed> make_file_feed(std::unique_ptr<av::Demuxer> file, int threads,
                                     double lead_seconds) {
  return std::make_unique<FileFeed>(std::move(file), threads, lead_seconds);
}

}  // namespace faceveil
