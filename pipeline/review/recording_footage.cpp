#include <fmt/format.h>

#include "host/base/sha256.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/restore/restorer.hpp"
#include "pipeline/review/face_index.hpp"
#include "pipeline/review/picture_seeker.hpp"
#include "pipeline/review/rewriting.hpp"

namespace faceveil {
namespace {

class RecordingCursor : public Cursor {
 public:
  RecordingCursor(Engine& engine, const std::vector<SecretKey>& keys,
                  const std::filesystem::path& path, const FaceIndex& index,
                  std::size_t cache_bytes)
      : engine_(engine),
        keys_(keys),
        index_(index),
        pictures_(path, engine.threads(), cache_bytes),
        restorer_(
            all_,
            Orientation::from_matrix(av::side_data(pictures_.stream(), AV_PKT_DATA_DISPLAYMATRIX)),
            refusals_) {
    restore(0);  // which tells the restorer whether a copy has turned the pixels
  }

  Frame at(std::uint64_t frame) override { return restore(frame); }

  // A sealed face needs no decoding of the picture.
  Frame around(const Region& box) override {
    const PlainFrame faces = open(box.frame);
    const FrameInfo& info = faces.info();
    av::Picture picture =
        av::make_picture(av_get_pix_fmt(info.pixel_format.c_str()), static_cast<int>(info.width),
                         static_cast<int>(info.height));
    picture->sample_aspect_ratio = pictures_.stream().sample_aspect_ratio;
    for (std::size_t record = 0; record < info.records.size(); ++record) {
      if (box_of(upright_region(info, info.records[record])) == box_of(box) &&
          write_face(*picture, faces, record)) {
        return {std::move(picture), Orientation::from_exif(info.orientation)};
      }
    }
    return restore(box.frame);
  }

 private:
  // An opener goes only forwards.
  PlainFrame open(std::uint64_t frame) {
    if (!opener_ || frame <= opened_) {
      opener_.emplace(engine_, keys_);
      if (!index_.opens_with(frame)) std::ignore = opener_->open(index_.opening_packet());
    }
    opened_ = frame;
    opener_->resume();
    std::optional<OpeningFrame> opening = opener_->open(index_.packet(frame));
    if (!opening) throw Refused(fmt::format("frame {} cannot be opened", frame));
    check_layout(opening->info());
    return std::move(*opening).wait();
  }

  Frame restore(std::uint64_t frame) {
    const std::int64_t time = index_.time(frame), duration = index_.time(frame + 1) - time,
                       before = frame > 0 ? time - index_.time(frame - 1) : duration;
    av::Picture picture = pictures_.between(time - (before - 1) / 2, time + duration / 2);
    if (!picture) throw Error(fmt::format("the picture of frame {} cannot be decoded", frame));
    PlainFrame faces = open(frame);
    FrameInfo info = faces.info();
    // Saving checks the masks.
    PairedFrame pair{
        std::move(picture), {std::move(info), Salvage{std::move(faces)}, time, duration}, true};
    Frame restored = restorer_.restore(pair);
    restored.index = frame;
    return restored;
  }

  Engine& engine_;
  const std::vector<SecretKey>& keys_;
  const FaceIndex& index_;
  PictureSeeker pictures_;
  std::optional<Opener> opener_;
  std::uint64_t opened_ = 0;
  FaceChoice all_{{}, {}, ""};
  Refusals refusals_{false};
  Restorer restorer_;
};

class RecordingFootage : public Footage {
 public:
  RecordingFootage(Engine& engine, const std::vector<SecretKey>& keys,
                   const std::filesystem::path& path)
      : engine_(engine), path_(path), index_(read_index()), opening_(index_.opening_packet()) {
    keys_ = {key_that_opens(
        keys, [&](const SecretKey& key) { std::ignore = Opener(engine, {key}).open(opening_); })};
    outline.key = keys_.front().public_key();
    outline.recipients = parse_packet(opening_).recipients;
    outline.id = host::sha256(fmt::format("{} {} {}", whole_.first_index, index_.frames(),
                                          std::string(opening_.begin(), opening_.end())));
    for (std::uint64_t frame = 0; frame <= index_.frames(); ++frame)
      outline.times.push_back(index_.time(frame) * av_q2d(index_.time_base()));
  }

  std::unique_ptr<Cursor> cursor(std::size_t cache_bytes) const override {
    return std::make_unique<RecordingCursor>(engine_, keys_, path_, index_, cache_bytes);
  }

  VideoSummary write(const Rewrite& rewrite, const Observer& observer) const override {
    // The tracks would not fit another recording that has taken its name.
    if (FaceIndex(path_, RecordingFile(path_), [](const PacketInfo&) {}).opening_packet() !=
        opening_)
      throw Error(display_name(path_) + " has been replaced since it was opened");
    RewrittenPart part = whole_;
    if (rewrite.first > 0) part.excerpt.start = index_.time(rewrite.first);
    if (rewrite.last + 1 < index_.frames()) {
      part.excerpt.length = index_.time(rewrite.last + 1) - part.excerpt.start;
      part.has_end = true;
    }
    return rewrite_recording(engine_, keys_, path_, part, rewrite, observer);
  }

 private:
  FaceIndex read_index() {
    const RecordingFile recording(path_);
    if (!recording.file().can_seek()) {
      throw Error(recording.file().name() +
                  " is cut short in the middle of its index; 'faceveil reseal' makes a copy that "
                  "can be reviewed");
    }
    std::map<std::uint32_t, std::vector<Region>> boxes;
    std::uint64_t frames = 0;
    FaceIndex index(path_, recording, [&](const PacketInfo& packet) {
      const FrameInfo& frame = packet.frame;
      require_original_faces(frame.records, recording.file().name());
      if (frames == 0) {
        const Size size =
            Orientation::from_exif(frame.orientation).upright({frame.width, frame.height});
        outline.width = size.width;
        outline.height = size.height;
        outline.is_signed = frame.has_commitments;
        whole_.first_index = frame.index;
      }
      whole_.has_end = packet.last;
      for (const RecordInfo& record : frame.records)
        boxes[record.track].emplace_back(upright_region(frame, record)).frame = frames;
      ++frames;
    });
    outline.tracks = {frames, std::move(boxes)};
    return index;
  }

  Engine& engine_;
  std::vector<SecretKey> keys_;
  std::filesystem::path path_;
  RewrittenPart whole_;
  FaceIndex index_;
  std::vector<std::uint8_t> opening_;
};

}  // namespace

std::unique_ptr<Footage> open_recording(Engine& engine, const std::vector<SecretKey>& keys,
                                        const std::filesystem::path& input) {
  return std::make_unique<RecordingFootage>(engine, keys, input);
}

}  // namespace faceveil
