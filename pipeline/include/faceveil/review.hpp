// What `faceveil review` does with a recording or a concealed photo. See docs/review.md.
#pragma once

#include <set>

#include "faceveil/corrections.hpp"
#include "faceveil/video.hpp"

namespace faceveil {

// What is known of a recording without decoding it. A photo has one frame.
struct Outline {
  std::string id;  // a hash that tells it from other recordings
  bool is_photo = false, is_signed = false;
  std::size_t recipients = 1;
  std::optional<PublicKey> key;         // of the secret key that opens it
  std::uint32_t width = 0, height = 0;  // of the first frame, upright
  std::vector<double> times;  // in seconds: when each frame begins, and then when the last ends
  Mask mask = Mask::Solid;    // that of a photo; a recording does not tell
  TrackList tracks;

  std::uint64_t frames() const { return times.size() - 1; }
};

// A place that is not concealed, and may show a face.
struct Doubt {
  Region place;                     // with the number of a track that was lost there, or else 0
  std::optional<float> confidence;  // of a sighting: from 1 it is a clear face
  std::uint64_t first_frame = place.frame, last_frame = place.frame;  // in which it was seen

  bool is_likely() const { return confidence >= 0.5F; }
};

struct Doubts {
  std::vector<Doubt> queue;  // the likeliest faces first
  std::uint64_t searched_frames = 0;
  Detector detector = Detector::YuNet;  // Haar on a machine that lacks the model
  std::string failure;                  // what has ended the search early, if anything has
};

struct Snapshot {
  std::vector<std::uint8_t> jpeg;
  std::uint32_t width = 0, height = 0;  // of the upright picture, in which the boxes lie
};

struct RewriteOptions {
  std::vector<PublicKey> recipients;
  Mask mask = Mask::Solid;
  EncoderOptions encoding;
  FaceCoding faces = FaceCoding::Lossless;
};

// One person's own footage.
struct AccessRequest {
  std::set<std::uint32_t> tracks;
  std::uint64_t first_frame = 0, last_frame = 0;
};

// Clear faces stay in memory. Any thread may call it. An Observer gets progress, and may stop a
// call, which then throws Error.
class Review {
 public:
  // Starts searching for doubts. Throws Refused for a wrong key, and Error for an input that is no
  // file, or that lacks some of its faces.
  Review(Engine& engine, const std::vector<SecretKey>& keys, const std::filesystem::path& input);
  ~Review();

  const Outline& outline() const;
  // Those that `tracks` leaves open, as far as the search has come.
  Doubts doubts(const TrackList& tracks) const;

  // The frame with all its faces restored, and then `masked` concealed. It fits into `side` pixels.
  Snapshot picture(std::uint64_t frame, const std::vector<Region>& masked, Mask mask, int side);
  // What lies in a box.
  Snapshot thumbnail(const Region& box);

  // Boxes for what lies in `box`, both ways in time: until a cut, until it is lost or another track
  // has it, or for kFollowedSeconds.
  static constexpr int kFollowedSeconds = 60;
  std::vector<Region> follow(const Region& box, const TrackList& tracks, const Observer& observer);
  // Likewise, from the frame after or before the box's up to `frame`, whatever happens on the way.
  std::vector<Region> stretch(const Region& box, std::uint64_t frame, const Observer& observer);

  // Holds the name of a draft until the review ends. Throws Error if another process holds it.
  void reserve(const std::filesystem::path& draft);
  // Throws what `save` would for that output and those options, and writes nothing.
  void check_output(const Output& output, const RewriteOptions& options) const;
  // Writes a new recording or concealed photo, unsigned, with the concealed tracks sealed.
  VideoSummary save(const TrackList& tracks, const Output& output, const RewriteOptions& options,
                    const Observer& observer);
  // Writes only those frames, with all other people's faces blacked out for good. With recipients
  // it is a recording for them; with none it is a plain video or picture.
  VideoSummary hand_over(const TrackList& tracks, const AccessRequest& request,
                         const Output& output, const RewriteOptions& options,
                         const Observer& observer);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faceveil
