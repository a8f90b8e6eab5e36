// Codes the visible picture. Whatever it is given is fitted to the first frame's size and format.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/card/card.hpp"
#include "pipeline/card/nvenc.hpp"
#include "pipeline/io/encoder_settings.hpp"
#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/picture/converter.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil::av {

struct EncoderSetup {
  EncoderOptions options;
  const AVOutputFormat* container = nullptr;
  AVRational time_base{};
  AVRational frame_rate{};
  int threads = 1;
  bool keep_odd_size = false;       // by giving up chroma subsampling, rather than by padding
  bool fragmented = false;          // each packet then lasts exactly until the next is decoded
  bool low_delay = false;           // no look-ahead, where the encoder has such a mode
  bool regular_key_frames = false;  // none at cuts
  Card* card = nullptr;             // whose NVENC serves if it can, and whose log is kept
};

class Encoder {
 public:
  Encoder(const EncoderSetup& setup, const Frame& first, const Observer& observer);

  // Gives a new stream its codec, colours, orientation and other descriptions.
  void describe(AVStream& stream) const;
  AVRational time_base() const { return setup_.time_base; }

  // Both return the packets that are ready, in decoding order, each with its frame's time.
  std::vector<Packet> encode(const Frame& frame);
  std::vector<Packet> finish();

 private:
  Codec context_for(const AVCodec& encoder, Options& settings);
  void open(Codec codec, Options& settings);
  bool open_on_card(const AVCodec& encoder);
  void leave_card(const std::string& cause);

  Picture fit(const AVFrame& picture);
  // Null ends the stream.
  std::vector<Packet> send(Picture picture, std::int64_t duration);
  void send_to_cpu(const AVFrame* picture, std::vector<Packet>& coded);
  std::vector<Packet> timed(std::vector<Packet> coded);

  const Observer& observer_;
  EncoderSetup setup_;
  std::string failure_;
  std::unique_ptr<Nvenc> nvenc_;  // or else the codec
  Codec codec_;
  Parameters parameters_;  // as the stream began
  Picture model_;          // the first picture, fitted, without its pixels
  bool took_over_ = false;
  Converter converter_;
  Orientation tagged_;  // left for the player to apply
  Orientation turned_;  // applied to the pixels, for a container that has no such tag
  AVPixelFormat format_ = AV_PIX_FMT_NONE;  // before turning
  Size size_;                               // before turning
  Picture first_properties_;
  bool warned_of_scaling_ = false, warned_of_turning_ = false;
  bool holds_captions_ = false, warned_of_captions_ = false;
  std::map<std::int64_t, std::int64_t> durations_;  // of the frames inside the codec, by time
  bool reorders_ = true;                            // or else a packet is decoded when it is shown
  Packet latest_;                 // waits for the next, which may settle its duration
  std::int64_t first_delay_ = 0;  // from decoding the first packet to showing it
  std::int64_t end_time_ = 0, last_dts_ = INT64_MIN;
};

}  // namespace faceveil::av
