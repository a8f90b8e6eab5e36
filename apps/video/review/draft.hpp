// Corrections as JSON: the draft that outlasts a review, and the list of changes beside a saved
// recording. Neither holds a pixel.
#pragma once

#include "apps/common/json.hpp"
#include "faceveil/review.hpp"

namespace faceveil::cli {

// Both throw UsageError, or Json::exception for a missing field.
Correction::Kind kind_named(const std::string& name);
Region box_from(const Json& list);
// [frame, x, y, w, h]
Json box_json(const Region& box);

// One entry of the list of changes. `before` are the tracks as the correction found them.
Json change_json(const Correction& correction, const TrackList& before, const Outline& outline);

class Draft {
 public:
  Draft(std::filesystem::path path, std::string recording_id)
      : path_(std::move(path)), id_(std::move(recording_id)) {}

  struct Contents {
    std::vector<Correction> corrections;
    std::string output_stamp;  // of the file that was last saved; empty if none was
    bool is_unsaved = false;
  };

  const std::filesystem::path& path() const { return path_; }
  // Empty if there is no such file. Throws Error if it is damaged, or another recording's.
  Contents read() const;
  void write(const Contents& contents) const;
  void remove() const { std::filesystem::remove(path_); }

 private:
  std::filesystem::path path_;
  std::string id_;
};

}  // namespace faceveil::cli
