#include "host/base/sha256.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/review/footage.hpp"
#include "pipeline/run/photo_summary.hpp"
#include "pipeline/seal/photo.hpp"

namespace faceveil {
namespace {

// It shares the picture's memory.
class PhotoCursor : public Cursor {
 public:
  explicit PhotoCursor(const AVFrame& picture) : picture_(picture) {}

  Frame at(std::uint64_t /*frame*/) override {
    return {.picture = av::Picture(av::allocated(av_frame_clone(&picture_))), .duration = 1};
  }

 private:
  const AVFrame& picture_;
};

class PhotoFootage : public Footage {
 public:
  PhotoFootage(const std::vector<SecretKey>& keys, const std::filesystem::path& path)
      : path_(path), photo_(path) {
    const host::PhotoInfo& info = photo_.info;
    require_original_faces(info.faces, photo_.name);
    outline.key = key_that_opens(keys, [&](const SecretKey& key) {
                    secret_ = host::open_photo({&key, 1}, photo_.sealed);
                  }).public_key();
    original_.emplace(secret_.file, "the original in " + photo_.name);
    require_sealed_size(*original_, info);
    picture_ = original_->decode(image::Image::Depth::Eight);

    std::map<std::uint32_t, std::vector<Region>> boxes;
    for (const Region& box : upright_regions(as_frame(info))) boxes[box.track].push_back(box);
    outline.id = host::sha256(photo_.file);
    outline.is_photo = true;
    outline.is_signed = !info.signature.empty();
    outline.recipients = host::recipients_of_photo(photo_.sealed);
    outline.width = info.width;
    outline.height = info.height;
    outline.times = {0, 0};
    outline.mask = static_cast<Mask>(info.mask);
    outline.tracks = {1, std::move(boxes)};
  }

  std::unique_ptr<Cursor> cursor(std::size_t /*cache_bytes*/) const override {
    return std::make_unique<PhotoCursor>(*picture_);
  }

  VideoSummary write(const Rewrite& rewrite, const Observer& observer) const override {
    const std::vector<PublicKey>& recipients = rewrite.options.recipients;
    const EncryptOptions options{.mask = rewrite.options.mask,
                                 .encoding = rewrite.options.encoding};
    if (recipients.empty() && !image::is_writable_name(rewrite.output.path))
      throw UsageError("the input is a photo; end the name in .jpg, .png, .webp or .tif");
    OutputFile file(rewrite.output, {path_},
                    {.is_private = recipients.empty(), .warn = observer.warn});
    Frame frame = PhotoCursor(*picture_).at(0);
    rewrite.prepare(frame);
    if (!rewrite.changes_pixels) {
      return write_concealed_photo(recipients,
                                   {secret_.file, *original_, photo_.name, photo_.info.extension},
                                   frame, file, options, observer);
    }
    // The original may hold the others in its thumbnail too, so only a picture is handed over.
    const image::Metadata metadata = original_->harmless_metadata(false);
    if (recipients.empty()) {
      image::write(*frame.picture, {}, file, false, metadata);
      file.commit();
      return {.extent = {0, 1, true},
              .bytes = std::filesystem::file_size(file.path()),
              .outputs = {file.path()}};
    }
    const std::vector<std::uint8_t> picture = image::with_metadata(
        image::encode(*frame.picture, image::Kind::Png, {}, file.name()), metadata);
    return write_concealed_photo(recipients,
                                 {picture, image::Image(picture, file.name()), photo_.name, "png"},
                                 frame, file, options, observer);
  }

 private:
  std::filesystem::path path_;
  ConcealedPhoto photo_;
  host::PhotoSecret secret_;
  std::optional<image::Image> original_;
  av::Picture picture_;
};

}  // namespace

std::unique_ptr<Footage> open_concealed_photo(const std::vector<SecretKey>& keys,
                                              const std::filesystem::path& input) {
  return std::make_unique<PhotoFootage>(keys, input);
}

}  // namespace faceveil
