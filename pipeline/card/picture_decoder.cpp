#include "pipeline/card/picture_decoder.hpp"

#include <deque>
#include <map>
#include <mutex>

#include "pipeline/card/codec_self_test.hpp"
#include "pipeline/card/nvdec.hpp"

namespace faceveil {

class PictureDecoder::State : public std::enable_shared_from_this<State> {
 public:
  State(std::unique_ptr<av::Decoder> on_cpu, Card* card) : cpu_(std::move(on_cpu)) {
    if (card == nullptr || !Nvdec::may_take(cpu_->parameters()) || !card->may_decode()) return;
    link_ = card->link();
    is_live_ = card->is_for_live_input();
    on_nvdec(
        [&] { nvdec_ = std::make_unique<Nvdec>(link_, cpu_->parameters(), cpu_->time_base()); });
  }

  void send(const AVPacket* packet) {
    const std::lock_guard lock(mutex_);
    if (packet != nullptr && packet->size == 0) return;
    if (!nvdec_ && kept_.empty()) return cpu_->send(packet);
    input_ended_ = packet == nullptr;
    if (input_ended_) return;
    kept_.push_back(labelled(*packet, next_label_++));
    kept_bytes_ += packet->size;
    if (nvdec_) forget_old_packets();
    if (kept_bytes_ > kMostKeptBytes || (is_live_ && kept_.size() > kMostKeptLive)) leave_nvdec();
  }

  av::Picture receive() {
    const std::lock_guard lock(mutex_);
    if (av::Picture picture; nvdec_ && on_nvdec([&] { picture = next_from_nvdec(); }))
      return picture;
    while (ready_.empty() && decode_one()) continue;
    if (ready_.empty()) return nullptr;
    av::Picture picture = std::move(ready_.front());
    ready_.pop_front();
    return picture;
  }

  bool met_damage() {
    const std::lock_guard lock(mutex_);
    return !nvdec_ && cpu_->met_damage();
  }

 private:
  // Of a stream with hardly any key frames. Past these, the CPU decodes it, and a live input waits
  // while that catches up.
  static constexpr std::size_t kMostKeptBytes = 256 << 20, kMostKeptLive = 1500;
  // A decoder holds at most 16 pictures back, and each may be two fields.
  static constexpr std::int64_t kMostReordered = 34;

  static av::Packet labelled(const AVPacket& packet, std::int64_t label) {
    av::Packet copy(av::allocated(av_packet_clone(&packet)));
    av::set_label(*copy, label);
    return copy;
  }

  std::int64_t first_label() const { return next_label_ - std::ssize(kept_); }

  template <class Work>
  bool on_nvdec(Work work) {
    try {
      if (link_.timeline->attempt(work)) return true;
    } catch (const CodecFailure&) {
      av::forget_complaint();
    }
    leave_nvdec();
    return false;
  }

  void leave_nvdec() {
    if (!nvdec_) return;
    nvdec_.reset();
    cpu_->restart();
  }

  // NVDEC stays as far behind the input as the CPU's threads would, or they could not redo the
  // picture that it has just given. Returns false if it must wait for more.
  bool feed_nvdec() {
    if (input_ended_ && fed_ == next_label_) {
      ++fed_;
      nvdec_->send(nullptr);
      return true;
    }
    if (fed_ + (input_ended_ ? 0 : cpu_->lag()) >= next_label_) return false;
    // A picture that an edit list hides may be damaged too, and FFmpeg would drop it unseen.
    const av::Packet shown = labelled(*kept_[fed_ - first_label()], fed_);
    ++fed_;
    shown->flags &= ~AV_PKT_FLAG_DISCARD;
    nvdec_->send(shown.get());
    return true;
  }

  av::Picture next_from_nvdec() {
    for (av::Picture picture; (picture = nvdec_->receive()) || feed_nvdec();) {
      if (!picture) continue;
      const std::int64_t label = av::label_of(*picture);
      if (label < first_label() || label >= next_label_ || delivered_.contains(label)) {
        throw CodecFailure("NVDEC gave a picture of no packet");
      }
      if ((kept_[label - first_label()]->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
      if (!is_checked_) check_against_cpu(*picture, label);
      const auto redone = std::make_shared<av::Picture>();
      delivered_[label] = redone;
      CardPicture::of(*picture)->set_origin(
          [self = shared_from_this(), redone] { return self->decode_again(*redone); });
      return picture;
    }
    return nullptr;
  }

  // The self-test has not seen this stream's codec, depth or cropping.
  void check_against_cpu(const AVFrame& picture, std::int64_t label) {
    av::Decoder judge(cpu_->parameters(), cpu_->time_base(), 1, "NVDEC");
    for (std::size_t next = 0; next <= kept_.size(); ++next) {
      judge.send(next < kept_.size() ? kept_[next].get() : nullptr);
      while (const av::Picture expected = judge.receive()) {
        if (av::label_of(*expected) != label) continue;
        is_checked_ = mean_difference(*on_host(picture), *expected) == 0;
        if (is_checked_) return;
      }
    }
    throw CodecFailure("NVDEC's picture differs from the CPU's");
  }

  // A picture may refer to those before its key frame, so one more key frame is kept.
  void forget_old_packets() {
    std::int64_t needed = fed_ - kMostReordered;
    const auto alive =
        std::ranges::find_if(delivered_, [](const auto& entry) { return !entry.second.expired(); });
    if (alive != delivered_.end()) needed = std::min(needed, alive->first);
    if ((kept_.back()->flags & AV_PKT_FLAG_KEY) != 0) keys_.push_back(next_label_ - 1);
    while (keys_.size() > 2 && keys_[2] <= needed) {
      keys_.pop_front();
      while (first_label() < keys_.front()) {
        cpu_->skim(*kept_.front());
        delivered_.erase(first_label());
        drop_oldest_packet();
      }
    }
  }

  void drop_oldest_packet() {
    kept_bytes_ -= kept_.front()->size;
    kept_.pop_front();
  }

  // Returns false if the CPU needs more input.
  bool decode_one() {
    if (av::Picture picture = cpu_->receive()) {
      const auto old = delivered_.find(av::label_of(*picture));
      if (old == delivered_.end()) {
        ready_.push_back(std::move(picture));
        return true;
      }
      if (const auto wanted = old->second.lock()) *wanted = std::move(picture);
      delivered_.erase(old);
    } else if (!kept_.empty()) {
      cpu_->send(kept_.front().get());
      drop_oldest_packet();
    } else if (input_ended_ && !cpu_->has_ended()) {
      cpu_->send(nullptr);
    } else {
      return false;
    }
    return true;
  }

  av::Picture decode_again(av::Picture& redone) {
    const std::lock_guard lock(mutex_);
    leave_nvdec();
    while (!redone && decode_one()) continue;
    if (!redone) throw Error("the GPU failed, and the CPU cannot decode one of its frames again");
    return std::move(redone);
  }

  std::mutex mutex_;
  std::unique_ptr<av::Decoder> cpu_;
  CardLink link_;
  std::unique_ptr<Nvdec> nvdec_;
  bool is_live_ = false, is_checked_ = false, input_ended_ = false;

  std::deque<av::Packet> kept_;  // which the CPU has not had; their labels count up
  std::size_t kept_bytes_ = 0;
  std::int64_t next_label_ = 1, fed_ = 1;
  std::deque<std::int64_t> keys_;
  std::map<std::int64_t, std::weak_ptr<av::Picture>> delivered_;  // by NVDEC, of those packets
  std::deque<av::Picture> ready_;
};

PictureDecoder::PictureDecoder(std::unique_ptr<av::Decoder> on_cpu, Card* card)
    : state_(std::make_shared<State>(std::move(on_cpu), card)), card_(card) {}

PictureDecoder::~PictureDecoder() = default;

void PictureDecoder::send(const AVPacket* packet) {
  ended_ = packet == nullptr;
  if (card_ == nullptr) return state_->send(packet);
  card_->log().time(Stage::Decode, [&] { state_->send(packet); });
}

av::Picture PictureDecoder::receive() {
  if (card_ == nullptr) return state_->receive();
  av::Picture picture = card_->log().time(Stage::Decode, [&] { return state_->receive(); });
  if (picture) card_->log().note(Stage::Decode, CardPicture::of(*picture) != nullptr);
  return picture;
}

bool PictureDecoder::met_damage() const { return state_->met_damage(); }

}  // namespace faceveil
