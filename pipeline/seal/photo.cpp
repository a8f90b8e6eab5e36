#include "pipeline/seal/photo.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "faceveil/error.hpp"
#include "faceveil/photo_options.hpp"
#include "host/recording/sealed_photo.hpp"
#include "pipeline/detect/given_regions.hpp"
#include "pipeline/detect/still.hpp"
#include "pipeline/detect/zones.hpp"
#include "pipeline/image/image.hpp"
#include "pipeline/image/jpeg_fit.hpp"
#include "pipeline/image/metadata.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/picture/masks.hpp"
#include "pipeline/picture/transparency.hpp"
#include "pipeline/run/photo_summary.hpp"
#include "pipeline/run/warn.hpp"
#include "pipeline/seal/concealer.hpp"
#include "pipeline/seal/kept_people.hpp"
#include "pipeline/seal/previewer.hpp"
#include "pipeline/sign/photo_signature.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// Of a concealed JPEG file to a JPEG original.
constexpr double kMostGrowth = 2.5;

// However many threads conceal photos, they hold no more pixels together than the largest has.
class PixelLease {
 public:
  explicit PixelLease(Size size) : pixels_(std::uint64_t{size.width} * size.height) {
    std::unique_lock lock(mutex);
    returned.wait(lock, [&] { return lent + pixels_ <= image::kMaxPixels; });
    lent += pixels_;
  }
  PixelLease(const PixelLease&) = delete;
  PixelLease& operator=(const PixelLease&) = delete;
  ~PixelLease() {
    const std::lock_guard lock(mutex);
    lent -= pixels_;
    returned.notify_all();
  }

 private:
  static inline std::mutex mutex;
  static inline std::condition_variable returned;
  static inline std::uint64_t lent = 0;

  std::uint64_t pixels_;
};

// They are no error, since a folder has one set of options for its videos and its photos.
void warn_of_video_options(const EncryptOptions& options, const Observer& observer) {
  const EncoderOptions& encoding = options.encoding;
  if (encoding.encoder.empty() && !encoding.crf && encoding.preset.empty() && !options.faces)
    return;
  warn(observer, "`encoder`, `crf`, `preset` and `faces` change nothing in a photo");
}

[[noreturn]] void refuse_as_photo(const std::string& name, std::string_view what) {
  throw UsageError(fmt::format("{} is {}; for a video, end the output's name in .mp4", name, what));
}

std::string original_extension(const fs::path& input, image::Kind kind) {
  return is_photo_name(input) ? input.extension().string().substr(1) : image::usual_extension(kind);
}

}  // namespace

void refuse_concealed_photo(const std::string& name) {
  throw Error(name +
              " is a concealed photo already; 'faceveil reseal' seals it for other keys; to "
              "conceal more, decrypt it first");
}

image::Kind concealed_kind(const fs::path& output, const EncryptOptions& options) {
  const std::optional<image::Kind> kind = image::kind_named(output);
  if (!kind || (kind != image::Kind::Jpeg && kind != image::Kind::Png)) {
    throw UsageError(display_name(output) +
                     ": only JPEG and PNG can hold a sealed photo; end the name in .jpg or .png");
  }
  image::check_lossless(output, options.encoding.lossless);
  if (options.segment_seconds || options.input.live) {
    throw UsageError("`segment` and `live` are for videos; end the output's name in .mp4");
  }
  return *kind;
}

VideoSummary write_concealed_photo(const std::vector<PublicKey>& recipients,
                                   const OriginalPhoto& photo, const Frame& frame, OutputFile& file,
                                   const EncryptOptions& options, const Observer& observer) {
  const auto& [original, source, name, extension] = photo;
  const image::Kind kind = concealed_kind(file.path(), options);
  const FrameInfo layout = layout_of(frame);
  apply_mask(*frame.picture, layout, options.mask, nullptr);
  Previewer(observer).show(frame);
  const image::Metadata metadata = source.harmless_metadata(options.keep_location);
  std::vector<std::uint8_t> picture;
  if (kind == image::Kind::Jpeg && source.kind() == image::Kind::Jpeg) {
    const std::size_t sealed = image::carried_bytes(
        host::sealed_photo_bytes(recipients, layout.records.size(), original.size(),
                                 options.sign ? photo_signature_bytes(*options.sign) : 0));
    picture = image::encode_jpeg_like(original, *frame.picture, metadata,
                                      kMostGrowth * original.size() - sealed, file.name());
  } else {
    picture = image::with_metadata(image::encode(*frame.picture, kind, {.level = 90}, file.name()),
                                   metadata);
  }
  if (kind == image::Kind::Jpeg && !is_opaque(*frame.picture)) {
    warn(observer, name + ": JPEG shows its transparent parts as white; .png keeps them");
  }

  host::PhotoInfo info{.scheme = recipients.front().scheme(),
                       .width = layout.width,
                       .height = layout.height,
                       .mask = static_cast<std::uint8_t>(options.mask),
                       .extension = extension,
                       .picture = image::digest_of_picture(picture),
                       .faces = layout.records};
  host::SecretDigest salt{};
  if (options.sign) {
    host::fill_random(salt);
    info.commitment = host::commitment_to(salt, info.extension, original);
    info.signature = sign_photo(*options.sign, info, picture);
  }
  const std::vector<std::uint8_t> whole =
      image::with_sealed_photo(picture, host::seal_photo(recipients, info, original, salt));
  file.write(whole);
  file.commit();

  VideoSummary summary = photo_summary(info, whole.size(), observer);
  summary.outputs = {file.path()};
  summary.face_coding = FaceCoding::Lossless;
  return summary;
}

VideoSummary encrypt_photo(Engine& engine, const std::vector<PublicKey>& recipients,
                           const fs::path& input, const Output& output,
                           const EncryptOptions& options, const Observer& observer) {
  concealed_kind(output.path, options);
  const DetectorChoice choice = choose_detector(options.detection, observer);
  const std::string name = display_name(input);
  const std::vector<std::uint8_t> original = image::read_picture_file(input, observer.stop);
  if (!image::kind_of(original) && (!is_photo_name(input) || image::looks_like_video(original))) {
    refuse_as_photo(name, "no photo of a kind that faceveil reads");
  }
  const image::Image source(original, name);
  if (source.is_concealed()) refuse_concealed_photo(name);
  if (source.is_animation()) refuse_as_photo(name, "an animation");
  check_zones(options.detection.keep, source.size(), "`keep`");
  check_zones(options.conceal, source.size(), "`conceal`");
  OutputFile file(output, inputs_of_encryption(input, choice, options), {.warn = observer.warn});
  warn_of_video_options(options, observer);

  const PixelLease lease(source.size());
  Frame frame{.picture = source.decode(image::Image::Depth::Eight), .duration = 1, .last = true};
  GivenRegions regions(options.regions, observer);
  frame.faces = find_faces_in_still(engine, choice, options.detection, source, *frame.picture,
                                    regions.first_free_track(), observer);
  const std::uint64_t kept = keep_people_in_still(frame, options.keep_people, name, observer);
  regions.add_to(frame);
  regions.check_all_used(false);
  for (const Rect& zone : FixedZones(options.conceal).in(frame)) frame.faces.push_back({zone});
  av::throw_if_stopped(observer.stop);

  VideoSummary summary = write_concealed_photo(
      recipients, {original, source, name, original_extension(input, source.kind())}, frame, file,
      options, observer);
  summary.kept_faces = kept;
  summary.detector = choice.detector;
  summary.searched_for = describe_search(choice.detector, options.detection);
  return summary;
}

}  // namespace faceveil
