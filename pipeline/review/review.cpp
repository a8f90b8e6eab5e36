#include "faceveil/review.hpp"

#include <fmt/format.h>

#include "faceveil/models.hpp"
#include "host/base/name_lock.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/io/encoder_settings.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/picture/masks.hpp"
#include "pipeline/picture/transparency.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/review/bystanders.hpp"
#include "pipeline/review/doubt_search.hpp"
#include "pipeline/review/following.hpp"
#include "pipeline/seal/photo.hpp"
#include "pipeline/seal/recorder.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCachedPictureBytes = std::size_t{64} << 20;
constexpr std::uint32_t kThumbnailSide = 160;

std::unique_ptr<Footage> open_footage(Engine& engine, const std::vector<SecretKey>& keys,
                                      const fs::path& input) try {
  if (av::locate(input, "").kind != av::InputKind::File) {
    throw UsageError(
        fmt::format("a review goes to and fro, so save {} as a file first", display_name(input)));
  }
  if (image::kind_of_file(input)) return open_concealed_photo(keys, input);
  return open_recording(engine, keys, input);
} catch (const Refused& refusal) {
  throw Refused(display_name(input) + ": " + refusal.what());
}

// A review downloads nothing.
DetectorChoice detector_at_hand() {
  const bool lacks_model = model_state(kYuNet, model_folder()) == ModelState::Missing;
  return {lacks_model ? Detector::Haar : Detector::YuNet};
}

void set_faces(Frame& frame, const std::vector<Region>& boxes) {
  frame.faces.clear();
  for (const Region& box : boxes) {
    const Rect rect = clipped_to(frame.upright_size(), box);
    if (rect.width > 0 && rect.height > 0) frame.faces.push_back({rect, box.track, box.shape});
  }
}

void mask_boxes(Frame& frame, const std::vector<Region>& boxes, Mask mask) {
  set_faces(frame, boxes);
  apply_mask(*frame.picture, layout_of(frame), mask, nullptr);
}

std::vector<std::uint8_t> as_jpeg(const AVFrame& picture, Orientation orientation,
                                  std::uint32_t side) {
  Converter converter;
  av::Picture shown(av::allocated(av_frame_clone(&picture)));
  if (has_alpha(av::pixel_format(picture))) {
    shown = image::packed(picture);
    show_over(Backdrop::White, *shown);
  }
  const av::Picture small = thumbnail(*shown, orientation, {side, side}, false, converter);
  if (const image::Bytes profile = image::attached_profile(picture);
      image::attached_profile(*small).empty()) {
    image::attach_profile(*small, profile);
  }
  return image::encode(*small, image::Kind::Jpeg, {.level = 85, .halves_colour = true},
                       "a picture");
}

}  // namespace

const SecretKey& key_that_opens(const std::vector<SecretKey>& keys,
                                const std::function<void(const SecretKey&)>& open) {
  for (const SecretKey& key : keys) {
    try {
      open(key);
      return key;
    } catch (const Refused&) {
      if (&key == &keys.back()) throw;
    }
  }
  throw UsageError("a review needs a secret key");
}

void require_original_faces(const std::vector<RecordInfo>& faces, const std::string& name) {
  if (std::ranges::count(faces, FaceState::Original, &RecordInfo::state) == std::ssize(faces))
    return;
  throw Error(name + " was resealed with only some of its faces; review the one that has them all");
}

struct Review::Impl {
  Impl(Engine& given, std::unique_ptr<Footage> opened)
      : engine(given),
        footage(std::move(opened)),
        pictures(footage->cursor(kCachedPictureBytes)),
        thumbnails(footage->cursor(0)),
        search(engine, *footage, detector) {}

  Frame picture(std::uint64_t frame) {
    const std::lock_guard lock(pictures_mutex);
    return pictures->at(frame);
  }

  Frame around(const Region& box) {
    const std::lock_guard lock(thumbnails_mutex);
    return thumbnails->around(box);
  }

  std::vector<Region> follow(const Region& box, std::uint64_t goal, const TrackList* others,
                             const Observer& observer) {
    const DoubtSearch::Pause pause(search);
    footage->outline.tracks.check(box);
    const auto read = [&](std::uint64_t frame) {
      av::throw_if_stopped(observer.stop);
      if (observer.progress)
        observer.progress({std::max(frame, box.frame) - std::min(frame, box.frame)});
      return picture(frame);
    };
    return follow_box(
        {footage->outline, read, *make_search(engine, detector, kDefaultMinFace, {}), others}, box,
        goal);
  }

  void check_frame(std::uint64_t frame) const {
    footage->outline.tracks.check({.frame = frame, .width = 1, .height = 1});
  }

  Engine& engine;
  const DetectorChoice detector = detector_at_hand();
  const std::unique_ptr<const Footage> footage;
  const std::unique_ptr<Cursor> pictures, thumbnails;
  std::mutex pictures_mutex, thumbnails_mutex;
  DoubtSearch search;
  fs::path input;
  std::optional<host::NameLock> draft_lock;
};

Review::Review(Engine& engine, const std::vector<SecretKey>& keys, const fs::path& input)
    : impl_(std::make_unique<Impl>(engine, open_footage(engine, keys, input))) {
  impl_->input = input;
}

Review::~Review() = default;

const Outline& Review::outline() const { return impl_->footage->outline; }

Doubts Review::doubts(const TrackList& tracks) const { return impl_->search.left_by(tracks); }

Snapshot Review::picture(std::uint64_t frame, const std::vector<Region>& masked, Mask mask,
                         int side) {
  const DoubtSearch::Pause pause(impl_->search);
  impl_->check_frame(frame);
  Frame shown = impl_->picture(frame);
  mask_boxes(shown, masked, mask);
  const Size size = shown.upright_size();
  return {as_jpeg(*shown.picture, shown.orientation, std::clamp<int>(side, 16, kMaxPictureSide)),
          size.width, size.height};
}

Snapshot Review::thumbnail(const Region& box) {
  const DoubtSearch::Pause pause(impl_->search);
  outline().tracks.check(box);
  Frame frame = impl_->around(box);
  set_faces(frame, {box});
  if (frame.faces.empty()) throw UsageError("the box lies outside the picture");
  const av::Picture face = cut_out(*frame.picture, layout_of(frame).records.front().rect);
  const Rect& rect = frame.faces.front().rect;
  return {as_jpeg(*face, frame.orientation, kThumbnailSide), rect.width, rect.height};
}

std::vector<Region> Review::follow(const Region& box, const TrackList& tracks,
                                   const Observer& observer) {
  std::vector<Region> boxes = impl_->follow(box, 0, &tracks, observer);
  std::ranges::reverse(boxes);
  if (box.frame + 1 < outline().frames()) {
    const std::vector<Region> later = impl_->follow(box, outline().frames() - 1, &tracks, observer);
    boxes.insert(boxes.end(), later.begin() + (later.empty() ? 0 : 1), later.end());
  }
  return boxes;
}

std::vector<Region> Review::stretch(const Region& box, std::uint64_t frame,
                                    const Observer& observer) {
  impl_->check_frame(frame);
  std::vector<Region> boxes = impl_->follow(box, frame, nullptr, observer);
  std::erase_if(boxes, [&](const Region& own) { return own.frame == box.frame; });
  return boxes;
}

void Review::reserve(const fs::path& draft) { impl_->draft_lock.emplace(draft); }

void Review::check_output(const Output& output, const RewriteOptions& options) const {
  check_recipients(options.recipients);
  if (output.path == "-") throw UsageError("a review saves to a file, and not to -");
  if (outline().is_photo) {
    concealed_kind(output.path, {.encoding = options.encoding});
  } else {
    av::check_encoding(options.encoding, recording_container(output.path));
  }
  const OutputFile trial(output, {impl_->input});
}

VideoSummary Review::save(const TrackList& tracks, const Output& output,
                          const RewriteOptions& options, const Observer& observer) {
  const DoubtSearch::Pause pause(impl_->search);
  check_output(output, options);
  const auto prepare = [&](Frame& frame) { set_faces(frame, tracks.at(frame.index)); };
  return impl_->footage->write({0, outline().frames() - 1, prepare, false, output, options},
                               observer);
}

VideoSummary Review::hand_over(const TrackList& tracks, const AccessRequest& request,
                               const Output& output, const RewriteOptions& options,
                               const Observer& observer) {
  const DoubtSearch::Pause pause(impl_->search);
  impl_->check_frame(request.last_frame);
  if (request.first_frame > request.last_frame) throw UsageError("the range ends before it begins");
  if (!options.recipients.empty()) check_output(output, options);
  bool is_there = false;
  for (const std::uint32_t number : request.tracks) {
    const ReviewedTrack& track = tracks.track(number);
    if (track.state == TrackState::Removed)
      throw UsageError(fmt::format("track {} has been removed as false", number));
    const std::uint64_t seen = track.near(request.last_frame).frame;
    is_there |= seen >= request.first_frame && seen <= request.last_frame;
  }
  if (!is_there) throw UsageError("none of those tracks is in that range");

  const auto bystanders =
      find_bystanders(impl_->engine, *impl_->footage, impl_->detector, tracks, request, observer);
  const auto prepare = [&](Frame& frame) {
    std::vector<Region> own, others;
    if (const auto seen = bystanders.find(frame.index); seen != bystanders.end())
      others = seen->second;
    for (const TrackState state : {TrackState::Concealed, TrackState::Revealed}) {
      for (const Region& box : tracks.at(frame.index, state))
        (request.tracks.contains(box.track) ? own : others).push_back(box);
    }
    // As in resealing, the recipient gets nothing of another's rectangle.
    for (Region& box : others) box.shape = MaskShape::Rectangle;
    mask_boxes(frame, others, Mask::Solid);
    set_faces(frame, own);
  };
  return impl_->footage->write(
      {request.first_frame, request.last_frame, prepare, true, output, options}, observer);
}

}  // namespace faceveil
