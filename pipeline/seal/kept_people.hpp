// Leaves the people of EncryptOptions::keep_people visible. A face that is not surely one of theirs
// stays concealed.
#pragma once

#include "pipeline/detect/face_finder.hpp"

namespace faceveil {

// The files that the run reads, and so must not replace.
std::vector<std::filesystem::path> inputs_of_encryption(const std::filesystem::path& input,
                                                        const DetectorChoice& choice,
                                                        const EncryptOptions& options);

// Takes their faces out of the frame's, and returns how many those are.
std::uint64_t keep_people_in_still(Frame& frame, const std::vector<Person*>& people,
                                   const std::string& name, const Observer& observer);

// Whose a face is may be known only from later frames. So the first reading searches all of the
// input, and this gives each frame of the second the faces that are left.
class FirstReading : public FaceFinder {
 public:
  FirstReading(Engine& engine, const std::filesystem::path& input, const DetectorChoice& choice,
               const EncryptOptions& options, std::uint32_t first_number, const Observer& observer);

  // Throws Error for a frame that the first reading did not have.
  void add(Frame frame, const Emit& emit) override;
  std::vector<LostTrack> lost_tracks() const override { return lost_; }
  std::uint64_t kept_faces() const override { return kept_; }

  std::uint64_t frames() const { return times_.size(); }

 private:
  std::string name_;
  std::vector<std::int64_t> times_;
  std::vector<std::vector<Face>> faces_;
  std::vector<LostTrack> lost_;
  std::uint64_t kept_ = 0;
};

}  // namespace faceveil
