// A recording or a concealed photo that has been opened for review.
#pragma once

#include "faceveil/review.hpp"
#include "pipeline/detect/box.hpp"
#include "pipeline/run/frame.hpp"

namespace faceveil {

inline Box box_of(const Region& region) {
  return cv::Rect(region.x, region.y, region.width, region.height);
}

// The face that a mask of the default margin hides.
inline Box face_in(const Box& mask) { return grown(mask, -0.17F); }

// Reads frames in any order, on one thread at a time.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // On the host, with all its faces restored, and never marked as the last.
  virtual Frame at(std::uint64_t frame) = 0;
  // Of that frame, at least the pixels in the box.
  virtual Frame around(const Region& box) { return at(box.frame); }
};

struct Rewrite {
  std::uint64_t first = 0, last = 0;  // frames
  // Is given each restored frame, and sets the faces that are to be sealed.
  std::function<void(Frame&)> prepare;
  bool changes_pixels = false;
  const Output& output;
  const RewriteOptions& options;  // with no recipients, nothing is sealed
};

class Footage {
 public:
  virtual ~Footage() = default;

  // It keeps so many bytes of decoded pictures, for the way back.
  virtual std::unique_ptr<Cursor> cursor(std::size_t cache_bytes) const = 0;
  virtual VideoSummary write(const Rewrite& rewrite, const Observer& observer) const = 0;

  Outline outline;
};

std::unique_ptr<Footage> open_recording(Engine& engine, const std::vector<SecretKey>& keys,
                                        const std::filesystem::path& input);
std::unique_ptr<Footage> open_concealed_photo(const std::vector<SecretKey>& keys,
                                              const std::filesystem::path& input);

// Calls `open` with one key after another, and returns the first that it does not refuse.
const SecretKey& key_that_opens(const std::vector<SecretKey>& keys,
                                const std::function<void(const SecretKey&)>& open);
// Throws Error if resealing has taken pixels from a face.
void require_original_faces(const std::vector<RecordInfo>& faces, const std::string& name);

}  // namespace faceveil
