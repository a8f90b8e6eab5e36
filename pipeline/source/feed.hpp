// Where a source's packets come from. Their clock has no jumps, and their streams and time bases
// are those of the input as it was first opened.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "faceveil/video.hpp"
#include "pipeline/io/decoder.hpp"
#include "pipeline/io/demuxer.hpp"

namespace faceveil {

// What a source lacks, once it has been read.
struct Losses {
  std::string damage;  // as a clause; empty if nothing was wrong
  bool clock_jumped = false;
  bool hid_frames = false;  // behind an edit list
  std::uint64_t dropped_frames = 0;
};

class Feed {
 public:
  struct Delivery {
    av::Packet packet;                     // null at the end
    std::unique_ptr<av::Decoder> decoder;  // takes over the pictures from this packet on
    bool follows_gap = false;
    std::optional<Capture> capture;  // of a live input's picture; it counts no dropped frames
  };

  virtual ~Feed() = default;

  // The first packet of the video stream brings a decoder.
  virtual Delivery read() = 0;
  // Whether there is time to process the picture that was just decoded.
  virtual bool admit() { return true; }
  virtual std::uint64_t dropped_frames() const { return 0; }
  // Ends the reading. `damaged_pictures` is what the decoders have met.
  virtual Losses close(bool damaged_pictures) = 0;
};

// Reads at the pace of its caller. The other streams are read `lead_seconds` ahead of the pictures.
std::unique_ptr<Feed> make_file_feed(std::unique_ptr<av::Demuxer> file, int threads,
                                     double lead_seconds);

}  // namespace faceveil
