// A contact sheet: one face of each track, with its number and its times.
#pragma once

#include <cstdint>
#include <map>

#include "pipeline/io/output_file.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

class Sheet {
 public:
  static constexpr std::size_t kMaxTracks = 2000;

  // `tick` is the unit of the frames' times, in seconds; 0 for a photo, which has none.
  explicit Sheet(double tick) : tick_(tick) {}

  // `info` lists the faces that are restored in `frame`.
  void add(const Frame& frame, const FrameInfo& info);

  // Does not commit the file.
  void write(const OutputFile& file, const Observer& observer) const;

 private:
  // A track's first and last rectangles are often empty, so a face from its middle is shown.
  // Keeping the pictures of its latest two powers of two gives one from its second quarter.
  struct Track {
    std::uint64_t sightings = 0;
    double start = 0, end = 0;
    av::Picture shown, next;
  };

  double tick_;
  std::map<std::uint32_t, Track> tracks_;
  bool overflowed_ = false;
  Converter converter_;
};

}  // namespace faceveil
