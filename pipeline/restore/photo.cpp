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
  const std::string whole = !chooses_faces(options)
                                ? fmt::format(".{} for the original file, or in ", info.extension)
                                : "";
  throw UsageError(
      fmt::format("{}: the input is a photo; end the output's name in {}.jpg, .png, "
                  ".webp or .tif for the picture",
                  output == "-" ? "the standard output" : output.string(), whole));
}

}  // namespace

ConcealedPhoto::ConcealedPhoto(const fs::path& path)
    : name(display_name(path)),
      file(read_input(path)),
      sealed(image::sealed_photo_in(image::as_bytes(file), name)),
      info(host::parse_sealed_photo(sealed)) {}

void require_sealed_size(const image::Image& original, const host::PhotoInfo& info) {
  if (original.size() == Size{info.width, info.height}) return;
  throw Refused("its rectangles are not those of the picture that is sealed in it");
}

ChosenFaces choose_faces(const ConcealedPhoto& photo, host::Bytes original,
                         const ResealOptions& options, std::optional<Mask> mask,
                         const Observer& observer) {
  const host::PhotoInfo& info = photo.info;
  const image::Image source(original, "the original in " + photo.name);
  require_sealed_size(source, info);
  ChosenFaces chosen{source.decode(image::Image::Depth::Own), source.harmless_metadata(false)};
  FrameInfo frame = as_frame(info);
  FaceChoice choice(options.tracks, options.range, photo.name);
  if (options.person != nullptr) {
    PersonSearch search(*options.person);
    search.add({.picture = image::in_srgb(*chosen.picture)}, frame);
    PersonSearch::Result found = std::move(search).finish();
    require_person(found, *options.person, photo.name, photo_summary(info, photo.file.size(), {}));
    choice.restrict_to(std::move(found.faces));
    chosen.person = std::move(found.report);
  }
  choice.enter(frame, 0);
  frame.records.clear();
  for (const RecordInfo& face : info.faces) {
    chosen.is_chosen.push_back(choice.takes(frame, face));
    if (!chosen.is_chosen.back()) frame.records.push_back(face);
  }
  choice.warn_of_absences(observer);
  // Whoever is handed the picture gets nothing of a rectangle but its place.
  for (RecordInfo& face : frame.records) {
    if (mask) face.shape = MaskShape::Rectangle;
  }
  apply_mask(*chosen.picture, frame, mask.value_or(static_cast<Mask>(info.mask)), nullptr);
  return chosen;
}

VideoSummary decrypt_photo(const std::vector<SecretKey>& keys, const fs::path& input,
                           const Output& output, const DecryptOptions& options,
                           const Observer& observer) {
  const ConcealedPhoto photo(input);
  host::PhotoInfo restored = photo.info;
  const auto original = host::open_photo(keys, photo.sealed).file;
  if (image::digest_of_picture(image::as_bytes(photo.file)) != restored.picture) {
    warn(observer, photo.name +
                       ": its visible picture has been changed or damaged since it was concealed; "
                       "the sealed original is intact");
  }
  const bool writes = !output.path.empty();
  const bool as_original =
      !chooses_faces(options) && asks_for_original(output.path, restored, original);
  if (writes && !as_original) check_picture_name(output.path, restored, options);
  const OutputSetup setup{.is_private = true, .warn = observer.warn};
  std::optional<OutputFile> file, sheet_file;
  if (options.sheet) sheet_file.emplace(*options.sheet, inputs_of(input, options.person), setup);
  if (writes) file.emplace(output, inputs_of(input, options.person), setup);

  ChosenFaces chosen;
  if (options.sheet || (writes && !as_original)) {
    chosen = choose_faces(photo, original, {options.tracks, options.person, options.range},
                          std::nullopt, observer);
  }
  restored.faces.clear();
  for (std::size_t index = 0; const RecordInfo& face : photo.info.faces) {
    if (chosen.picture ? chosen.is_chosen[index++] : face.state != FaceState::Withheld)
      restored.faces.push_back(face);
  }
  if (sheet_file) {
    Sheet sheet(0);
    sheet.add({.picture = image::in_srgb(*chosen.picture)}, as_frame(restored));
    sheet.write(*sheet_file, observer);
  }
  std::uint64_t bytes = photo.file.size();
  if (file && as_original) {
    file->write(original);
    bytes = original.size();
  } else if (file) {
    image::write(*chosen.picture, {}, *file, options.encoding.lossless, chosen.metadata);
    bytes = fs::file_size(file->working_path());
  }

  VideoSummary summary = photo_summary(restored, bytes, observer);
  summary.withheld_faces =
      std::ranges::count(photo.info.faces, FaceState::Withheld, &RecordInfo::state);
  summary.person = std::move(chosen.person);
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
  return photo_summary(photo.info, photo.file.size(), {});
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
