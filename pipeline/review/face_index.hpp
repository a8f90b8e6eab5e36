// Finds the sealed faces of any frame of a local recording, by its index.
#pragma once

#include "faceveil/recording.hpp"
#include "pipeline/restore/recording_file.hpp"

namespace faceveil {

class FaceIndex {
 public:
  // Reads only the clear fields of each packet, which may be a thousandth of it, and shows `each`
  // those of every frame. Throws Refused at a gap.
  FaceIndex(const std::filesystem::path& path, const RecordingFile& recording,
            const std::function<void(const PacketInfo&)>& each);

  std::uint64_t frames() const { return samples_.size(); }
  // In the video's time base. The end has one too.
  std::int64_t time(std::uint64_t frame) const {
    return frame < frames() ? samples_[frame].time : end_;
  }
  AVRational time_base() const { return time_base_; }

  // The first that has the header, which a trim may hide.
  std::vector<std::uint8_t> opening_packet() const { return read(opening_); }
  bool opens_with(std::uint64_t frame) const { return samples_.at(frame).place == opening_.place; }
  std::vector<std::uint8_t> packet(std::uint64_t frame) const { return read(samples_.at(frame)); }

 private:
  struct Sample {
    std::int64_t place = -1, time = 0;
    std::size_t size = 0;
  };

  void read(const Sample& sample, std::span<std::uint8_t> start) const;
  std::vector<std::uint8_t> read(const Sample& sample) const;

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  AVRational time_base_;
  Sample opening_;
  std::vector<Sample> samples_;
  std::int64_t end_ = 0;
};

}  // namespace faceveil
