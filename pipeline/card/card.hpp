// One run's use of a GPU for its frames: whether it has one, and which of its parts may serve.
#pragma once

#include <string>

#include "faceveil/video.hpp"
#include "pipeline/card/card_picture.hpp"
#include "pipeline/io/demuxer.hpp"
#include "pipeline/run/stage_log.hpp"

namespace faceveil {

// Once it is open, threads may share it.
class Card {
 public:
  Card(Engine& engine, const Observer& observer);

  // Takes the engine's next GPU, if it has one with room, and the work repays opening it.
  void open_for(const av::Demuxer& input);
  static constexpr std::uint64_t kGuessedFrames = 1000;
  void open(int width, int height, std::uint64_t frames = kGuessedFrames);
  // For frames that lie there. Throws UsageError unless the engine uses that GPU.
  void open_device(int number);

  bool is_open() const { return link_.timeline != nullptr; }
  bool is_for_live_input() const { return is_live_; }
  const CardLink& link() const { return link_; }
  StageLog& log() { return log_; }
  // These two go to the engine's GPUs wherever the frames lie.
  void note_detection(Detector detector);
  void note_cipher(Stage stage, Scheme scheme);
  bool insists() const;

  // Why that part is not to be used; empty if it has passed its self-test.
  std::string nvdec_obstacle();
  std::string nvenc_obstacle(const AVCodec& encoder, AVPixelFormat format);
  bool may_decode() { return nvdec_obstacle().empty(); }

  // Moves a picture of the host to the card, if that can work on it. With `searched`, starts what a
  // Scene will need.
  av::Picture receive(av::Picture picture, bool searched);

 private:
  bool runs_kernels() const;
  void attach(int number);
  std::string obstacle(const std::string& part, const std::string& variant,
                       const std::function<std::string()>& find_fault);

  Engine& engine_;
  const Observer& observer_;
  CardLink link_;
  StageLog log_;
  bool is_live_ = false;
};

}  // namespace faceveil
