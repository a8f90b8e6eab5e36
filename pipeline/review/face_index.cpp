#include "pipeline/review/face_index.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "faceveil/files.hpp"
#include "host/recording/layout.hpp"
#include "host/recording/sequence.hpp"
#include "pipeline/restore/pairing.hpp"

namespace faceveil {

FaceIndex::FaceIndex(const std::filesystem::path& path, const RecordingFile& recording,
                     const std::function<void(const PacketInfo&)>& each)
    : name_(display_name(path)),
      file_(std::fopen(path.c_str(), "rbe"), std::fclose),
      time_base_(recording.file().video().time_base) {
  constexpr std::size_t kUsualFields = 1024;
  constexpr int kReadAhead = 256;  // packets, which the disk then fetches side by side
  if (!file_) throw read_error(name_);
  AVStream* track = recording.file().streams()[recording.face_track().index];
  const int entries = avformat_index_get_entries_count(track);
  const std::uint64_t file_bytes = recording.file().bytes();
  host::Sequence sequence;
  std::vector<std::uint8_t> packet;
  for (int entry = 0, hinted = 0; entry < entries; ++entry) {
    for (; hinted < std::min(entry + kReadAhead, entries); ++hinted) {
      posix_fadvise(fileno(file_.get()), avformat_index_get_entry(track, hinted)->pos, kUsualFields,
                    POSIX_FADV_WILLNEED);
    }
    const AVIndexEntry& indexed = *avformat_index_get_entry(track, entry);
    const Sample sample{indexed.pos, av_rescale_q(indexed.timestamp, track->time_base, time_base_),
                        static_cast<std::size_t>(av::sample_size(indexed))};
    if (sample.place + sample.size > file_bytes) break;
    packet.resize(std::max(packet.size(), sample.size));
    const std::span whole(packet.data(), sample.size);
    const std::span start = whole.first(std::min(sample.size, kUsualFields));
    read(sample, start);
    if (const std::size_t needed = std::min(host::parsed_bytes(start), sample.size);
        needed > start.size()) {
      read(sample, whole.first(needed));
    }
    const PacketInfo info = parse_packet(whole);
    if (!sequence.add(info)) continue;
    if (opening_.place < 0) opening_ = sample;
    if (is_cut_off(sample.time, time_base_)) continue;
    samples_.push_back(sample);
    each(info);
  }
  if (samples_.empty()) throw Error(name_ + " has no frame that can be opened");
  const std::int64_t last = samples_.back().time;
  end_ = last + std::max<std::int64_t>(
                    frames() > 1
                        ? last - time(frames() - 2)
                        : av_rescale_q(1, av_inv_q(recording.file().frame_rate()), time_base_),
                    1);
}

void FaceIndex::read(const Sample& sample, std::span<std::uint8_t> start) const {
  const ssize_t count = pread(fileno(file_.get()), start.data(), start.size(), sample.place);
  if (count == std::ssize(start)) return;
  throw Error(fmt::format("cannot read {}: {}", name_, count < 0 ? last_error() : "it has shrunk"));
}

std::vector<std::uint8_t> FaceIndex::read(const Sample& sample) const {
  std::vector<std::uint8_t> packet(sample.size);
  read(sample, packet);
  return packet;
}

}  // namespace faceveil
