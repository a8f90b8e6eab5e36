// Decodes on a card, and gives up at the first thing that is not as it should be.
#pragma once

#include "pipeline/card/card_picture.hpp"
#include "pipeline/card/driver.hpp"

namespace faceveil {

// Calls throw CodecFailure, for damaged input too, or DeviceError.
class Nvdec {
 public:
  // H.264 and HEVC: the CPU gives the same pixels for them, and NVDEC reports their damage.
  static bool may_take(const AVCodecParameters& parameters);

  Nvdec(CardLink link, const AVCodecParameters& parameters, AVRational time_base);
  Nvdec(const Nvdec&) = delete;
  Nvdec& operator=(const Nvdec&) = delete;
  ~Nvdec();

  // As av::Decoder's. The pictures are CardPictures, and any number may be held.
  void send(const AVPacket* packet);
  av::Picture receive();

 private:
  CardLink link_;
  av::Codec codec_;
  av::Picture latest_;  // which the card may still be copying
};

}  // namespace faceveil
