#include "pipeline/source/live_feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <map>
#include <thread>
#include <tuple>
#include <utility>

#include "faceveil/error.hpp"
#include "pipeline/io/splicer.hpp"
#include "pipeline/run/stages.hpp"
#include "pipeline/run/warn.hpp"
#include "pipeline/source/pacer.hpp"

namespace faceveil {
namespace {

constexpr std::size_t kMaxWaitingPackets = 10'000;
constexpr double kFirstRetrySeconds = 0.25, kLongestRetrySeconds = 2;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// A stream of the first connection, which those of later ones must match to carry it on.
struct Slot {
  int index;
  AVRational time_base;
  std::tuple<AVMediaType, AVCodecID, int, int> coding;
};

Slot slot_of(const AVStream& stream) {
  const AVCodecParameters& given = *stream.codecpar;
  return {stream.index,
          stream.time_base,
          {given.codec_type, given.codec_id, given.sample_rate, given.ch_layout.nb_channels}};
}

// The pictures that came while a connection was examined are read in a burst, as if they were new.
class Backlog {
 public:
  explicit Backlog(const av::Demuxer& input) : input_(input) {}

  // In seconds. To be asked of each picture, as soon as it is read.
  double age_of(const AVPacket& picture) {
    constexpr double kLongestBurst = 0.5;
    if (now() - began_ >= kLongestBurst) return 0;
    if (first_ == AV_NOPTS_VALUE) first_ = picture.dts;
    if (first_ != AV_NOPTS_VALUE && picture.dts == AV_NOPTS_VALUE) return 0;
    const double later = av_sat_sub64(picture.dts, first_) * av_q2d(input_.video().time_base);
    return std::max(input_.seconds_open() - std::abs(later), 0.0);
  }

 private:
  const av::Demuxer& input_;
  double began_ = now();
  std::int64_t first_ = AV_NOPTS_VALUE;
};

class LiveFeed : public Feed {
 public:
  LiveFeed(std::unique_ptr<av::Demuxer> first, LiveSetup setup)
      : setup_(std::move(setup)),
        name_(first->name()),
        can_reconnect_(first->kind() == av::InputKind::Url ||
                       first->kind() == av::InputKind::Device),
        may_be_download_(first->may_be_download()),
        video_(slot_of(first->video())),
        connection_(std::move(first)),
        waiting_(setup_.closing.get_token(), kMaxWaitingPackets) {
    // However briefly it comes back, it is the same camera.
    setup_.options.live |= may_be_download_;
    for (const AVStream* stream : connection_->streams()) {
      first_types_.push_back(stream->codecpar->codec_type);
      if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO) others_.push_back(slot_of(*stream));
    }
  }

  ~LiveFeed() override { setup_.closing.request_stop(); }

  Delivery read() override {
    if (!thread_.joinable()) thread_ = std::jthread([this] { capture(); });
    while (std::optional<Arrival> arrival = waiting_.pop()) {
      Delivery& delivery = arrival->delivery;
      if (delivery.packet->stream_index != video_.index) return std::move(delivery);
      if (delivery.decoder) pending_decoder_ = std::move(delivery.decoder);
      gap_ |= delivery.follows_gap;
      const Capture capture = delivery.capture.value_or(Capture());
      away_milliseconds_ += capture.away_milliseconds;
      if (pacer_.should_decode(now() - arrival->due, is_key(*delivery.packet))) {
        return {std::move(delivery.packet), std::move(pending_decoder_), std::exchange(gap_, false),
                Capture{capture.clock, std::exchange(away_milliseconds_, 0)}};
      }
      gap_ = true;
      count_drop();
    }
    if (failure_) std::rethrow_exception(failure_);
    return {};
  }

  bool admit() override {
    if (pacer_.should_keep(now())) return true;
    count_drop();
    return false;
  }

  std::uint64_t dropped_frames() const override { return dropped_; }

  // Damaged pictures are the lot of a network, and leave nothing that another run could recover.
  Losses close(bool damaged_pictures) override {
    setup_.closing.request_stop();
    if (thread_.joinable()) thread_.join();
    if (damaged_pictures) warn(setup_.observer, name_ + ": some of its frames came damaged");
    losses_.clock_jumped = splicer_.met_jump();
    losses_.dropped_frames = dropped_;
    if (was_download_ && dropped_ > 0 && losses_.damage.empty()) {
      losses_.damage =
          "it came as slowly as a camera, so frames were dropped; save it as a file first";
    }
    return losses_;
  }

 private:
  struct Arrival {
    Delivery delivery;
    double due;
  };

  static bool is_key(const AVPacket& packet) { return (packet.flags & AV_PKT_FLAG_KEY) != 0; }

  void count_drop() {
    if (dropped_++ > 0) return;
    warn(setup_.observer, name_ +
                              " comes faster than it can be processed, so whole frames are "
                              "dropped; `preset` ultrafast or a larger `min_face` may keep up");
  }

  void capture() {
    try {
      do {
        relay();
      } while (!setup_.stop() && !was_download_ && reconnect());
    } catch (const Stages::Stopped&) {  // NOLINT(bugprone-empty-catch): nobody reads any more
    } catch (...) {
      failure_ = std::current_exception();
    }
    waiting_.close();
  }

  // Passes on one connection's packets, from its first key frame to its end.
  void relay() {
    av::Demuxer& input = *connection_;
    std::map<int, Slot> slots;
    PlayoutClock clock;
    stalled_ = false;
    double last_picture = now();
    Backlog backlog(input);
    while (av::Packet packet = input.read()) {
      const AVStream& stream = *input.streams()[packet->stream_index];
      const bool is_picture = &stream == &input.video();
      if (is_picture) last_picture = now();
      const double age = is_picture ? backlog.age_of(*packet) : 0;
      if (can_reconnect_ && now() - last_picture > setup_.options.timeout_seconds) {
        stalled_ = true;
        return;
      }
      const bool starts = slots.empty();
      if (starts && !(is_picture && is_key(*packet))) continue;
      if (starts && repeats_download(*packet)) return;
      if (starts) slots = match_streams();
      const auto found = slots.find(stream.index);
      if (found == slots.end()) {
        note_left_out(stream);
        continue;
      }
      const Slot& slot = found->second;
      packet->stream_index = slot.index;
      av_packet_rescale_ts(packet.get(), stream.time_base, slot.time_base);
      if (is_picture && packet->duration <= 0) {
        packet->duration = av_rescale_q(1, av_inv_q(input.frame_rate()), slot.time_base);
      }

      Arrival arrival{{.follows_gap = starts}, now()};
      if (is_picture) {
        arrival.delivery.capture =
            Capture{wall_clock() - std::chrono::microseconds(std::llround(1e6 * age)),
                    starts ? note_return(age) : 0};
      }
      if (starts) {
        splicer_.restart(*packet, slot.time_base);
        arrival.delivery.decoder =
            std::make_unique<av::Decoder>(stream, input.decoder_threads(setup_.threads), name_);
      }
      if (is_picture || stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
        splicer_.shift(*packet, slot.time_base);
      } else {
        splicer_.follow(*packet, slot.time_base);
      }
      if (is_picture) {
        last_heard_ = arrival.due;
        arrival.due = clock.due(splicer_.end() * av_q2d(av::kMicroseconds), arrival.due);
      }
      const std::size_t bytes = packet->size;
      arrival.delivery.packet = std::move(packet);
      const double before = now();
      waiting_.push(std::move(arrival), bytes);
      last_picture += now() - before;  // a full queue is no fault of the input
    }
  }

  // A slow download passes for a camera until it ends, and then starts anew with the same picture.
  bool repeats_download(const AVPacket& first_picture) {
    if (!may_be_download_) return false;
    const std::span<const std::uint8_t> bytes = av::bytes_of(first_picture);
    was_download_ = ended_as_download_ && std::ranges::equal(bytes, first_picture_);
    first_picture_.assign(bytes.begin(), bytes.end());
    if (was_download_) losses_.damage = *ended_as_download_;
    return was_download_;
  }

  // By the connection's stream numbers.
  std::map<int, Slot> match_streams() const {
    std::map<int, Slot> slots{{connection_->video().index, video_}};
    for (const Slot& slot : others_) {
      const auto streams = connection_->streams();
      const auto same = std::ranges::find_if(streams, [&](const AVStream* stream) {
        return !slots.contains(stream->index) && slot_of(*stream).coding == slot.coding;
      });
      if (same != streams.end()) {
        slots.emplace((*same)->index, slot);
      } else if (std::get<AVMediaType>(slot.coding) == AVMEDIA_TYPE_AUDIO) {
        warn(setup_.observer,
             fmt::format("{}: sound stream {} has changed or gone, and is left out from here on",
                         name_, slot.index));
      }
    }
    return slots;
  }

  // The recording's tracks were settled when the first connection opened, and what they lack of its
  // streams has been reported.
  void note_left_out(const AVStream& stream) {
    const AVMediaType type = stream.codecpar->codec_type;
    if (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO) return;
    const bool known =
        std::cmp_less(stream.index, first_types_.size()) && first_types_[stream.index] == type;
    if (known || std::exchange(met_late_stream_, true)) return;
    warn(setup_.observer, name_ + ": a stream of pictures or sound began late, and is left out");
  }

  // Returns for how many milliseconds it was away.
  std::uint32_t note_return(double since) {
    if (!std::exchange(dropped_at_, std::nullopt)) return 0;
    const double seconds = now() - since - last_heard_;
    warn(setup_.observer, fmt::format("{} is back after {:.1f} s", name_, seconds));
    return static_cast<std::uint32_t>(std::clamp<double>(1000 * seconds, 1, UINT32_MAX));
  }

  // Returns false if the input has ended for good.
  bool reconnect() {
    const std::optional<double> patience = setup_.options.reconnect_seconds;
    std::string cause =
        stalled_ ? fmt::format("no picture came for {} s", setup_.options.timeout_seconds)
                 : connection_->damage();
    ended_as_download_.reset();
    if (may_be_download_ && connection_->ended_as_download()) ended_as_download_ = cause;
    if (!can_reconnect_ || patience == 0.0) {
      was_download_ = ended_as_download_.has_value();
      losses_.damage = cause;
      return false;
    }
    connection_.reset();  // a camera may take only one reader
    // A connection that brings no picture does not end the outage.
    if (!dropped_at_) {
      dropped_at_ = now();
      warn(setup_.observer, fmt::format("{} has dropped ({}); reconnecting", name_,
                                        cause.empty() ? "the stream ended" : cause));
    }
    for (double pause = kFirstRetrySeconds;; pause = std::min(2 * pause, kLongestRetrySeconds)) {
      for (const double start = now(); now() - start < pause;) {
        if (setup_.stop()) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
      if (patience && now() - *dropped_at_ > *patience) break;
      try {
        connection_ = std::make_unique<av::Demuxer>(setup_.input, av::Demuxer::Edits::Apply,
                                                    setup_.options, setup_.stop);
        // A playlist that has ended would be played again from its start, for ever.
        if (!connection_->is_live()) warn(setup_.observer, name_ + " has ended");
        return connection_->is_live();
      } catch (const Error& error) {
        cause = error.what();
      }
    }
    losses_.damage = fmt::format("it did not come back within {} s{}{}", *patience,
                                 cause.empty() ? "" : ": ", cause);
    return false;
  }

  LiveSetup setup_;
  const std::string name_;
  const bool can_reconnect_, may_be_download_;
  const Slot video_;
  std::vector<Slot> others_;
  std::vector<AVMediaType> first_types_;  // by stream number

  // The capturing thread's own, until it has ended.
  std::unique_ptr<av::Demuxer> connection_;
  av::Splicer splicer_;
  double last_heard_ = now();
  std::optional<double> dropped_at_;
  bool stalled_ = false;  // the pictures have stopped, though other packets come
  bool met_late_stream_ = false;
  std::vector<std::uint8_t> first_picture_;  // of the latest connection, if it may be a download
  std::optional<std::string> ended_as_download_;  // what it lacked, if it did
  bool was_download_ = false;
  Losses losses_;
  std::exception_ptr failure_;

  // The reader's own.
  Pacer pacer_;
  std::unique_ptr<av::Decoder> pending_decoder_;
  bool gap_ = false;
  std::uint32_t away_milliseconds_ = 0;
  std::uint64_t dropped_ = 0;

  Queue<Arrival> waiting_;
  std::jthread thread_;  // last, so that it ends before the rest goes
};

}  // namespace

std::unique_ptr<Feed> make_live_feed(std::unique_ptr<av::Demuxer> first, LiveSetup setup) {
  return std::make_unique<LiveFeed>(std::move(first), std::move(setup));
}

}  // namespace faceveil
