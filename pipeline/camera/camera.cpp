#include "faceveil/camera.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <set>
#include <thread>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "pipeline/camera/segment_index.hpp"
#include "pipeline/seal/supervisor.hpp"

namespace faceveil {

class Camera::Impl final : public Supervisor {
 public:
  Impl(Engine& engine, CameraSetup setup, std::function<void(const std::string&)> log)
      : engine_(engine),
        setup_(std::move(setup)),
        log_(std::move(log)),
        index_(setup_.folder),
        expires_(setup_.expires) {
    EncryptOptions& options = setup_.options;
    options.segment_seconds = options.segment_seconds.value_or(kSegmentSeconds);
    // Or a segment would stay open, and could not expire, for as long as its camera is away.
    options.input.reconnect_seconds = options.input.reconnect_seconds.value_or(kReconnectSeconds);
    if (!options.publish.empty()) status_.publishing = false;
    thread_ = std::jthread([this](const std::stop_token& stop) { supervise(stop); });
  }

  void stop() { thread_.request_stop(); }
  void set_expires(bool expires) { expires_ = expires; }

  CameraStatus status() const {
    const std::lock_guard lock(mutex_);
    CameraStatus status = status_;
    const Seconds silence = Clock::now() - written_;
    if (status.problem.empty() && silence > longest_silence_)
      status.problem = fmt::format("no frame for {:.0f} s", silence.count());
    if (status.publishing && !status.problem.empty()) status.publishing = false;
    return status;
  }

  av::Playlist& playlist() override { return playlist_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  static constexpr double kSegmentSeconds = 600, kReconnectSeconds = 60;
  static constexpr Seconds kFirstPause{0.25}, kLongestPause{4}, kRemindAfter{60}, kSilence{4};
  // With less, each new attempt would only leave a stump of a segment.
  static constexpr std::uintmax_t kLeastFreeBytes = 4'000'000;

  void supervise(const std::stop_token& stop) {
    for (Seconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
      const Clock::time_point began = Clock::now();
      std::string cause;
      try {
        cause = record(stop);
      } catch (const std::exception& error) {
        cause = is_full() ? "the disk of " + setup_.folder.string() + " is full" : error.what();
      }
      if (stop.stop_requested()) return;
      std::unique_lock lock(mutex_);
      if (Clock::now() - began > kRemindAfter) pause = kFirstPause;
      if (std::exchange(status_.problem, cause) != cause || Clock::now() - told_ > kRemindAfter) {
        told_ = Clock::now();
        lock.unlock();
        log_("NOT RECORDING: " + cause + "; trying again");
        lock.lock();
      }
      std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
    }
  }

  bool is_full() const {
    std::error_code unknown;
    return std::filesystem::space(setup_.folder, unknown).available < kLeastFreeBytes;
  }

  // Returns why the run has ended.
  std::string record(const std::stop_token& stop) {
    make_folders(index_.path(), false);
    if (is_full()) throw Error("no room");
    const host::NameLock alone(index_.path());
    run_bytes_ = 0;
    std::error_code absent;
    setup_.options.input.live |= std::filesystem::is_fifo(setup_.input, absent);
    const Observer observer{.warn = [this](const std::string& text) { warn(text); },
                            .stop = [&] { return stop.stop_requested(); }};
    const VideoSummary summary = encrypt_supervised(
        engine_, setup_.recipients, setup_.input,
        {setup_.folder / (setup_.name + "-%Y-%m-%dT%H%M%SZ.mp4")}, setup_.options, observer, *this);
    return fmt::format("{}: {}", display_name(setup_.input),
                       summary.shortfall.empty() ? "the stream ended" : summary.shortfall);
  }

  // Attempts that fail in a row would all say the same.
  void warn(const std::string& text) {
    constexpr std::size_t kMostRemembered = 64;
    {
      const std::lock_guard lock(mutex_);
      if (warnings_.size() > kMostRemembered) warnings_.clear();
      if (!status_.problem.empty() && !warnings_.insert(text).second) return;
    }
    log_(text);
  }

  std::optional<WallTime> recorded_until() const override {
    const std::optional<WallTime> known = status().last_frame;
    return known ? known : index_.last_frame();
  }

  bool expires() const override { return expires_; }

  void note_segment(const std::filesystem::path& path) override {
    index_.add(path);
    const std::lock_guard lock(mutex_);
    segment_ = path;
  }

  void note_frame(const Written& written) override {
    const Capture capture = written.frame.capture.value_or(Capture{wall_clock()});
    std::unique_lock lock(mutex_);
    ++status_.frames;
    status_.faces += written.frame.records.size();
    status_.dropped_frames += capture.dropped_frames;
    status_.outages += capture.away_milliseconds > 0 ? 1 : 0;
    status_.outage_seconds += capture.away_milliseconds / 1000.0;
    if (written.bytes > run_bytes_)
      status_.bytes += written.bytes - std::exchange(run_bytes_, written.bytes);
    status_.last_frame = capture.clock;
    status_.delay_seconds = Seconds(wall_clock() - capture.clock).count();
    status_.stages = written.stages.report();
    if (status_.publishing) status_.publishing = written.is_publishing;
    written_ = Clock::now();
    longest_silence_ = kSilence + Seconds(2 * written.seconds);
    const bool resumes = !std::exchange(status_.problem, {}).empty();
    const std::filesystem::path segment = segment_;
    lock.unlock();
    index_.stamp(segment, capture.clock);
    if (resumes) log_("recording to " + segment.string());
  }

  Engine& engine_;
  CameraSetup setup_;
  const std::function<void(const std::string&)> log_;
  const SegmentIndex index_;
  std::atomic<bool> expires_;
  av::Playlist playlist_;
  std::uint64_t run_bytes_ = 0;

  mutable std::mutex mutex_;
  CameraStatus status_{.problem = "it is connecting"};
  std::filesystem::path segment_;
  Clock::time_point written_, told_;
  Seconds longest_silence_ = kSilence;
  std::set<std::string> warnings_;

  std::jthread thread_;  // last, so that it ends before the rest goes
};

Camera::Camera(Engine& engine, CameraSetup setup, std::function<void(const std::string&)> log)
    : impl_(std::make_unique<Impl>(engine, std::move(setup), std::move(log))) {}

Camera::~Camera() = default;

void Camera::stop() { impl_->stop(); }
void Camera::set_expires(bool expires) { impl_->set_expires(expires); }
CameraStatus Camera::status() const { return impl_->status(); }

std::optional<std::string> Camera::live_file(const std::string& name) const {
  return impl_->playlist().file(name);
}

}  // namespace faceveil
