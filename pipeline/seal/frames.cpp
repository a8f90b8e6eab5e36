#include "faceveil/frames.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/warnings.hpp"
#include "pipeline/detect/face_finder.hpp"
#include "pipeline/detect/zones.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/masks.hpp"
#include "pipeline/restore/restorer.hpp"
#include "pipeline/run/warn.hpp"
#include "pipeline/seal/concealer.hpp"

namespace faceveil {
namespace {

using Channels = FrameShape::Channels;

// In the order of Channels.
constexpr AVPixelFormat kFormats[] = {AV_PIX_FMT_GRAY8, AV_PIX_FMT_RGB24, AV_PIX_FMT_BGR24,
                                      AV_PIX_FMT_RGB24};

av::Picture to_picture(FrameShape shape, std::span<const std::uint8_t> pixels) {
  if (std::min(shape.width, shape.height) == 0 ||
      std::max(shape.width, shape.height) > kMaxPictureSide) {
    throw Error(fmt::format("a frame is {}x{}, and its sides must be from 1 to {} pixels",
                            shape.width, shape.height, kMaxPictureSide));
  }
  if (pixels.size() != shape.row_bytes() * shape.height) {
    throw UsageError("a frame's bytes do not fit its shape");
  }
  av::Picture picture =
      av::make_picture(kFormats[static_cast<int>(shape.channels)], static_cast<int>(shape.width),
                       static_cast<int>(shape.height));
  picture->color_range = AVCOL_RANGE_JPEG;
  write_plane(*picture, {0, 0, shape.width, shape.height}, 0, pixels);
  return picture;
}

}  // namespace

class FrameEncryptor::Impl {
 public:
  Impl(Engine& engine, std::span<const PublicKey> recipients, const FrameOptions& options,
       const Observer& observer)
      : options_(options),
        observer_(observer),
        sealer_(engine, recipients),
        finder_(make_face_finder(engine, choose_detector(options.detection, observer),
                                 options.detection, {.tick = 1 / options.frames_per_second},
                                 observer)) {}

  std::vector<ConcealedFrame> add(FrameShape shape, std::span<const std::uint8_t> pixels,
                                  std::span<const Rect> conceal, bool last) {
    if (ended_) throw UsageError("no frame may follow the last, or a failure");
    Frame frame{.picture = to_picture(shape, pixels),
                .index = count_,
                .time = static_cast<std::int64_t>(count_),
                .duration = 1,
                .last = last,
                .may_be_bgr = shape.channels == Channels::RgbOrBgr};
    check_zones(options_.detection.keep, frame.upright_size(), "keep");
    waiting_.push_back({shape, FixedZones({conceal.begin(), conceal.end()}).in(frame)});
    if (waiting_.back().conceal.size() < conceal.size() && !std::exchange(told_of_box_, true)) {
      warn(
          observer_,
          fmt::format("a box of frame {} lies wholly outside it; check the boxes' format and scale",
                      count_));
    }
    ++count_;
    ended_ = true;
    std::vector<ConcealedFrame> ready;
    finder_->add(std::move(frame), [&](Frame found) { ready.push_back(seal(std::move(found))); });
    ended_ = last;
    for (const std::vector<LostTrack> lost = finder_->lost_tracks(); losses_told_ < lost.size();) {
      warn(observer_,
           fmt::format(
               "a face was lost in mid-picture; check that it does not show from frame {} on",
               lost[losses_told_++].frame));
    }
    return ready;
  }

 private:
  struct Given {
    FrameShape shape;
    std::vector<Rect> conceal;
  };

  ConcealedFrame seal(Frame frame) {
    const auto [shape, conceal] = std::move(waiting_.front());
    waiting_.pop_front();
    for (const Rect& rect : conceal) frame.faces.push_back({rect});
    SealedFrame sealed = sealer_.seal(copy_faces(sealer_, frame));
    apply_mask(*frame.picture, sealed.info(), options_.mask, &sealed);
    const auto packet = sealed.packet({.key_frame = true, .last = frame.last});
    ConcealedFrame result{shape,
                          std::vector<std::uint8_t>(shape.row_bytes() * shape.height),
                          {packet.begin(), packet.end()}};
    read_plane(*frame.picture, {0, 0, shape.width, shape.height}, 0, result.pixels);
    return result;
  }

  FrameOptions options_;
  Observer observer_;
  Sealer sealer_;
  std::unique_ptr<FaceFinder> finder_;
  std::deque<Given> waiting_;  // for the frames that the detector holds
  std::uint64_t count_ = 0;
  std::size_t losses_told_ = 0;
  bool ended_ = false, told_of_box_ = false;
};

FrameEncryptor::FrameEncryptor(Engine& engine, std::span<const PublicKey> recipients,
                               const FrameOptions& options, const Observer& observer) {
  const bool sensible = options.frames_per_second >= 0.001 && options.frames_per_second <= 10'000;
  if (!sensible) throw UsageError("the frames a second must be from 0.001 to 10000");
  if (observer.warn) warn_of_mask(options.mask, observer.warn);
  impl_ = std::make_unique<Impl>(engine, recipients, options, observer);
}

FrameEncryptor::~FrameEncryptor() = default;

std::vector<ConcealedFrame> FrameEncryptor::add(FrameShape shape,
                                                std::span<const std::uint8_t> pixels,
                                                std::span<const Rect> conceal, bool last) {
  return impl_->add(shape, pixels, conceal, last);
}

void FrameDecryptor::restore(FrameShape shape, std::span<std::uint8_t> pixels,
                             std::span<const std::uint8_t> packet) {
  const av::Picture picture = to_picture(shape, pixels);
  std::optional<OpeningFrame> opening = opener_.open(packet);
  if (!opening) throw Refused("the first packet has no header");
  const FrameInfo info = opening->info();
  check_layout(info);
  const AVPixelFormat format = av_get_pix_fmt(info.pixel_format.c_str());
  const bool fits = shape.channels == Channels::Grey
                        ? format == AV_PIX_FMT_GRAY8
                        : format == AV_PIX_FMT_RGB24 || format == AV_PIX_FMT_BGR24;
  if (!fits || info.width != shape.width || info.height != shape.height ||
      !std::ranges::all_of(info.records,
                           [](const RecordInfo& face) { return face.codec == FaceCodec::Raw; })) {
    throw Error(fmt::format("frame {} is not the one of its packet, which was {}x{} pixels of {}",
                            info.index, info.width, info.height, info.pixel_format));
  }
  const PlainFrame faces = std::move(*opening).wait();
  for (std::size_t index = 0; index < info.records.size(); ++index) {
    write_plane(*picture, info.records[index].rect, 0, faces.plane(index, 0));
  }
  read_plane(*picture, {0, 0, shape.width, shape.height}, 0, pixels);
}

}  // namespace faceveil
