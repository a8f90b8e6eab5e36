// Encodes on a card, and holds each picture until its packet is safe, so that another encoder can
// take over.
#pragma once

#include <deque>
#include <map>

#include "pipeline/card/card_picture.hpp"
#include "pipeline/card/driver.hpp"

namespace faceveil {

// Calls throw CodecFailure or DeviceError.
class Nvenc {
 public:
  // Opens a context that is set up as for pictures on the host, of an even size.
  Nvenc(CardLink link, av::Codec codec, av::Options& settings);
  Nvenc(const Nvenc&) = delete;
  Nvenc& operator=(const Nvenc&) = delete;
  ~Nvenc();

  const AVCodecContext& codec() const { return *codec_; }
  host::Timeline& timeline() const { return *link_.timeline; }

  // Takes a picture of the host or of the card, which has its time. It cannot fail.
  void add(av::Picture picture, std::int64_t duration);
  // Encodes what was added, and with `last` all that the encoder holds. Appends packets that make
  // up whole runs of pictures from the start.
  void run(bool last, std::vector<av::Packet>& packets);
  // The pictures that have no packet yet, in order.
  std::vector<av::Picture> unfinished() &&;

 private:
  struct Entry {
    av::Picture picture;
    host::Timeline::Point ready = 0;
  };

  av::Picture to_cuda(const AVFrame& picture);
  void collect(std::vector<av::Packet>& packets);
  std::int64_t time_of(std::int64_t index) const;

  CardLink link_;
  PixelLayout layout_;
  host::Timeline::Block anchor_;  // NVENC knows surfaces by address, so their pool must not go
  host::cuda::OwnedStream stream_;
  av::Codec codec_;

  // NVENC is given the pictures' numbers, since FFmpeg 5 takes a tick for a frame when it reorders.
  std::map<std::int64_t, std::int64_t> times_;
  std::int64_t first_duration_ = 1, added_ = 0, sent_ = 0, released_ = 0;
  std::deque<Entry> entries_;  // from number released_ on
  std::vector<av::Packet> held_;
};

}  // namespace faceveil
