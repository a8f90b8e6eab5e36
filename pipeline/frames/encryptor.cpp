#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/frames/borrowing.hpp"
#include "pipeline/frames/intake.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/masks.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/seal/concealer.hpp"

namespace faceveil {

class FrameEncryptor::Impl {
 public:
  Impl(Engine& engine, std::span<const PublicKey> recipients, const FrameOptions& options,
       Observer observer)
      : mask_(options.mask),
        observer_(std::move(observer)),
        sealer_(engine, recipients),
        card_(engine, observer_),
        intake_(engine, card_, options, observer_,
                [this](Frame frame) { seal(std::move(frame)); }) {}

  std::vector<ConcealedFrame> add(FrameShape shape, std::span<const std::uint8_t> pixels,
                                  std::span<const Rect> conceal, bool last) {
    take_frames(Way::Copied);
    intake_.admit({.picture = to_picture(shape, pixels),
                   .conceal = {conceal.begin(), conceal.end()},
                   .may_be_bgr = shape.channels == FrameShape::Channels::RgbOrBgr});
    shapes_.push_back(shape);
    intake_.search(last ? FrameIntake::Newest::IsLast : FrameIntake::Newest::IsNotLast);

    std::vector<ConcealedFrame> ready;
    for (Sealed& one : std::exchange(sealed_, {})) {
      const FrameShape own = shapes_.front();
      shapes_.pop_front();
      ready.push_back({own, std::vector<std::uint8_t>(own.row_bytes() * own.height), one.packet()});
      read_plane(*one.frame.picture, {0, 0, own.width, own.height}, 0, ready.back().pixels);
    }
    return ready;
  }

  std::vector<MaskedFrame> push(VideoFrame frame, std::span<const Rect> conceal) {
    take_frames(Way::InPlace);
    // It would get the masks of the frame that lay there before.
    for (std::size_t back = 1; back <= lent_.size(); ++back) {
      if (lent_[lent_.size() - back].pixels.planes[0] != frame.pixels.planes[0]) continue;
      throw UsageError(
          fmt::format("frame {} lies in the memory of frame {}, which is not masked yet; give each "
                      "frame its own",
                      intake_.count(), intake_.count() - back));
    }
    frame.microseconds =
        intake_.admit({borrow(frame, card_), frame.microseconds, {conceal.begin(), conceal.end()}});
    lent_.push_back(std::move(frame));
    intake_.search(FrameIntake::Newest::Waits);
    return take_masked();
  }

  std::vector<MaskedFrame> finish() {
    take_frames(Way::InPlace);
    intake_.search(FrameIntake::Newest::IsLast);
    return take_masked();
  }

 private:
  enum class Way { Copied, InPlace };

  struct Sealed {
    Frame frame;
    SealedFrame faces;

    std::vector<std::uint8_t> packet() {
      const auto bytes = faces.packet({.key_frame = true, .last = frame.last});
      return {bytes.begin(), bytes.end()};
    }
  };

  void take_frames(Way way) {
    intake_.check_is_open();
    if (way_.value_or(way) != way) throw UsageError("give all frames by `add`, or all by `push`");
    way_ = way;
  }

  void seal(Frame frame) {
    SealedFrame faces = sealer_.seal(copy_faces(sealer_, frame));
    apply_mask(*frame.picture, faces.info(), mask_, &faces);
    // Here a failure still ends the recording, and so cannot part frames from their packets.
    if (way_ == Way::InPlace) {
      give_back(*frame.picture, rects_of(faces.info()), lent_[sealed_.size()], card_);
    }
    faces.wait();
    sealed_.push_back({std::move(frame), std::move(faces)});
  }

  std::vector<MaskedFrame> take_masked() {
    std::vector<MaskedFrame> ready;
    for (Sealed& one : std::exchange(sealed_, {})) {
      ready.push_back({std::move(lent_.front()), upright_regions(one.faces.info()), one.packet()});
      lent_.pop_front();
    }
    return ready;
  }

  Mask mask_;
  Observer observer_;
  std::deque<VideoFrame> lent_;  // before all that may use their memory
  std::deque<FrameShape> shapes_;
  std::optional<Way> way_;
  Sealer sealer_;
  Card card_;
  FrameIntake intake_;
  std::vector<Sealed> sealed_;
};

FrameEncryptor::FrameEncryptor(Engine& engine, std::span<const PublicKey> recipients,
                               const FrameOptions& options, const Observer& observer)
    : impl_(std::make_unique<Impl>(engine, recipients, options, observer)) {}

FrameEncryptor::~FrameEncryptor() = default;

std::vector<ConcealedFrame> FrameEncryptor::add(FrameShape shape,
                                                std::span<const std::uint8_t> pixels,
                                                std::span<const Rect> conceal, bool last) {
  return impl_->add(shape, pixels, conceal, last);
}

std::vector<MaskedFrame> FrameEncryptor::push(VideoFrame frame, std::span<const Rect> conceal) {
  return with_frames_at_stake([&] { return impl_->push(std::move(frame), conceal); });
}

std::vector<MaskedFrame> FrameEncryptor::finish() {
  return with_frames_at_stake([&] { return impl_->finish(); });
}

}  // namespace faceveil
