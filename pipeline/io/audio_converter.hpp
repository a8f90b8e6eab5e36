// Turns a sound stream that the output cannot hold into AAC.
#pragma once

extern "C" {
#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>
}

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/io/decoder.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

class AudioConverter {
 public:
  AudioConverter(const AVStream& stream, const std::string& file);

  const AVCodecContext& encoder() const { return *encoder_; }

  // Null ends the stream. The packets that come back are timed in samples of the encoder.
  std::vector<Packet> convert(const AVPacket* packet);

  bool met_damage() const { return met_nonsense_ || decoder_.met_damage(); }

 private:
  Samples make_samples() const;
  void follow_clock(const AVFrame& decoded);
  void resample(AVFrame* decoded);
  void encode(const AVFrame* samples, std::vector<Packet>& packets);

  std::string failure_;
  AVRational source_time_base_;
  Decoder decoder_;
  Codec encoder_;
  Owner<SwrContext, swr_free> resampler_;
  Owner<AVAudioFifo, av_audio_fifo_free> waiting_;
  std::optional<std::int64_t> time_;  // of the first sample that waits
  bool met_nonsense_ = false;
};

}  // namespace faceveil::av
