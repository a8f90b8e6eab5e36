#include "pipeline/restore/photo.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/base/csv.hpp"
#include "pipeline/image/image.hpp"
#include "pipeline/image/metadata.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/segments.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/person/search.hpp"
#include "pipeline/picture/masks.hpp"
#include "pipeline/picture/upright_region.hpp"
#include "pipeline/restore/choice.hpp"
#include "pipeline/restore/sheet.hpp"
#include "pipeline/run/photo_summary.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

struct ConcealedPhoto {
  explicit ConcealedPhoto(const fs::path& path) {
    const std::string file = read_input(path);
    sealed = image::sealed_photo_in(image::as_bytes(file), display_name(path));
    info = host::parse_sealed_photo(sealed);
    bytes = file.size();
    is_edited = image::digest_of_picture(image::as_bytes(file)) != info.picture;
  }

  std::vector<std::uint8_t> sealed;
  host::PhotoInfo info;
  std::uint64_t bytes = 0;
  bool is_edited = false;
};

// By the original's extension, or by another for the same kind, such as .jpeg for .jpg.
bool asks_for_original(const fs::path& output, const host::PhotoInfo& info, image::Bytes original) {
  const std::optional<image::Kind> kind = image::kind_named(output);
  return output == "-" || (kind && kind == image::kind_of(original)) ||
         host::lower_case(output.extension().native()) == host::lower_case('.' + info.extension);
}

void check_picture_name(const fs::path& output, const host::PhotoInfo& info,
                        const DecryptOptions& options) {
  if (image::is_writable_name(output))
    return image::check_lossless(output, options.encoding.lossless);
  const std::string whole = options.tracks.empty() && options.person == nullptr
                                ? fmt::format(".{} for the original file, or in ", info.extension)
                                : "";
  throw UsageError(
      fmt::format("{}: the input is a photo; end the output's name in {}.jpg, .png, "
                  ".webp or .tif for the picture",
                  output == "-" ? "the standard output" : output.string(), whole));
}

// Moves out of `info` the faces that are to stay concealed, and returns them.
FrameInfo withhold(host::PhotoInfo& info, FaceChoice& choice) {
  const FrameInfo all = as_frame(info);
  FrameInfo withheld = all;
  std::erase_if(withheld.records, [&](const RecordInfo& face) { return choice.takes(all, face); });
  std::erase_if(info.faces, [&](const RecordInfo& face) { return !choice.takes(all, face); });
  return withheld;
}

}  // namespace

VideoSummary decrypt_photo(const std::vector<SecretKey>& keys, const fs::path& input,
                           const Output& output, const DecryptOptions& options,
                           const Observer& observer) {
  const std::string name = display_name(input);
  ConcealedPhoto photo(input);
  host::PhotoInfo& info = photo.info;
  const auto original = host::open_photo(keys, photo.sealed);
  if (photo.is_edited) {
    warn(observer, name + ": its visible picture has been changed or damaged since it was " +
                       "concealed; the sealed original is intact");
  }
  const bool writes = !output.path.empty();
  const bool as_original = options.tracks.empty() && options.person == nullptr &&
                           asks_for_original(output.path, info, original);
  if (writes && !as_original) check_picture_name(output.path, info, options);
  const OutputSetup setup{.is_private = true, .warn = observer.warn};
  std::optional<OutputFile> file, sheet_file;
  if (options.sheet) sheet_file.emplace(*options.sheet, inputs_of(input, options), setup);
  if (writes) file.emplace(output, inputs_of(input, options), setup);

  std::optional<PersonReport> report;
  if (options.sheet || (writes && !as_original)) {
    const image::Image source(original, "the original in " + name);
    // Anyone with the public key can seal a photo, and the masks must fall on this picture.
    if (source.size() != Size{info.width, info.height}) {
      throw Refused("its rectangles are not those of the picture that is sealed in it");
    }
    const av::Picture picture = source.decode(image::Image::Depth::Own);
    FaceChoice choice(options.tracks);
    if (options.person != nullptr) {
      PersonSearch search(*options.person);
      search.add({.picture = image::in_srgb(*picture)}, as_frame(info));
      PersonSearch::Result found = std::move(search).finish();
      require_person(found, *options.person, name, photo_summary(info, photo.bytes, {}));
      choice.restrict_to(std::move(found.faces));
      report = std::move(found.report);
    }
    const FrameInfo withheld = withhold(info, choice);
    choice.warn_of_absent_tracks(name, observer);
    apply_mask(*picture, withheld, static_cast<Mask>(info.mask), nullptr);
    if (sheet_file) {
      Sheet sheet(0);
      sheet.add({.picture = image::in_srgb(*picture)}, as_frame(info));
      sheet.write(*sheet_file, observer);
    }
    if (file && !as_original) {
      image::write(*picture, {}, *file, options.encoding.lossless, source.harmless_metadata(false));
    }
  }
  if (file && as_original) file->write(original);
  if (file) photo.bytes = as_original ? original.size() : fs::file_size(file->working_path());

  VideoSummary summary = photo_summary(info, photo.bytes, observer);
  summary.person = std::move(report);
  if (file) {
    file->commit();
    summary.outputs = {file->path()};
  }
  if (sheet_file) sheet_file->commit();
  return summary;
}

VideoSummary inspect_photo(const fs::path& input,
                           const std::function<void(const Region&)>& each_face) {
  const ConcealedPhoto photo(input);
  if (each_face) std::ranges::for_each(upright_regions(as_frame(photo.info)), each_face);
  return photo_summary(photo.info, photo.bytes, {});
}

bool is_concealed_photo(const fs::path& path) {
  return image::kind_of_file(path) &&
         image::carries_sealed_photo(image::as_bytes(read_input(path)));
}

std::optional<std::vector<std::uint8_t>> sealed_part_of(const fs::path& input) try {
  if (!image::kind_of_file(input)) return std::nullopt;
  return ConcealedPhoto(input).sealed;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace faceveil
