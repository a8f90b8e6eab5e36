// Decodes a video's pictures by NVDEC for as long as all is well, and otherwise on the CPU.
//
// It keeps the packets of every picture that is still on the card. If NVDEC gives up, or the card
// fails, the CPU decodes those again and carries on. So no picture is lost, and it is always the
// CPU that says whether the input is damaged.
#pragma once

#include <memory>

#include "pipeline/card/card.hpp"
#include "pipeline/io/decoder.hpp"

namespace faceveil {

class PictureDecoder {
 public:
  // `on_cpu` has had no packet. With no card, or one that is not open, it does all the work.
  PictureDecoder(std::unique_ptr<av::Decoder> on_cpu, Card* card);
  PictureDecoder(const PictureDecoder&) = delete;
  PictureDecoder& operator=(const PictureDecoder&) = delete;
  ~PictureDecoder();

  // As av::Decoder's.
  void send(const AVPacket* packet);
  av::Picture receive();
  bool has_ended() const { return ended_; }
  bool met_damage() const;

 private:
  class State;  // which the pictures share, and may ask on any thread

  std::shared_ptr<State> state_;
  Card* card_;
  bool ended_ = false;
};

}  // namespace faceveil
