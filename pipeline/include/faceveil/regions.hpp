// Rectangles to conceal, as people list them in a CSV file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/packet.hpp"

namespace faceveil {

// In pixels of the upright picture. It may reach past the picture's edges.
struct Region {
  std::uint64_t frame = 0;  // in display order, from 0
  std::int32_t x = 0, y = 0, width = 0, height = 0;
  std::uint32_t track = 0;
  std::size_t line = 0;                    // in its file, for messages
  MaskShape shape = MaskShape::Rectangle;  // of a concealed one
  bool operator==(const Region&) const = default;
};

struct RegionList {
  std::string source;  // the file's name, for messages
  std::vector<Region> regions;
};

// A rectangle for each frame between two key frames, moving evenly and rounded outwards. They have
// the track and the line of the later one.
std::vector<Region> interpolate(const Region& earlier, const Region& later);

// Reads a table with the columns frame, x, y, w, h and perhaps track and keyframe, and fills in the
// frames between key frames. Both throw Error, naming the line and the cause, rather than pass over
// a row.
RegionList parse_regions(std::string_view text, std::string source);
RegionList load_regions(const std::filesystem::path& path);

// The labelled faces of a folder of photos: the columns file, x, y, w, h and perhaps clear.
struct LabelledPhoto {
  std::filesystem::path file;  // within the folder
  RegionList faces, clear_faces;
};
std::vector<LabelledPhoto> load_photo_labels(const std::filesystem::path& path);

}  // namespace faceveil
