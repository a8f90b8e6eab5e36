// Names what a source has and its recording lacks. It lists what is kept, and what only describes
// the coding; everything else is named, so that no kind needs to be known.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "pipeline/io/extras.hpp"

namespace faceveil {

class Omissions {
 public:
  // Before the first packet is read.
  void add_file(const av::Demuxer& input, const av::Extras& kept);
  // Each as it comes from the video stream, and from its decoder.
  void add(const AVPacket& packet);
  void add(const AVFrame& picture);
  void add(std::string what);

  bool has_captions() const { return has_captions_; }
  // In the order in which they were met.
  const std::vector<std::string>& all() const { return all_; }

 private:
  void add_tags(const AVDictionary* tags, const av::Tags& kept, const std::string& whose);

  std::vector<std::string> all_;
  std::set<int> packet_kinds_, picture_kinds_;
  bool has_captions_ = false;
};

}  // namespace faceveil
