#include "pipeline/image/metadata.hpp"

#include <fmt/format.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <cstdlib>

#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::image {
namespace {

constexpr std::string_view kExifPrefix("Exif\0\0", 6);
constexpr unsigned kLongestValue = 32;  // three fractions, or a date; never a picture

bool is_harmless(ExifIfd directory, const ExifEntry& entry, bool keep_location) {
  constexpr ExifTag kKept[] = {EXIF_TAG_DATE_TIME_ORIGINAL, EXIF_TAG_DATE_TIME_DIGITIZED,
                               EXIF_TAG_OFFSET_TIME_ORIGINAL, EXIF_TAG_SUB_SEC_TIME_ORIGINAL,
                               EXIF_TAG_COLOR_SPACE};
  if (entry.size > kLongestValue) return false;
  if (directory == EXIF_IFD_GPS) return keep_location && entry.tag < 32;
  // This is how a camera says Adobe RGB.
  if (directory == EXIF_IFD_INTEROPERABILITY) return entry.tag == EXIF_TAG_INTEROPERABILITY_INDEX;
  return directory == EXIF_IFD_EXIF && std::ranges::count(kKept, entry.tag) > 0;
}

}  // namespace

std::vector<std::uint8_t> harmless_exif(Bytes block, bool keep_location) {
  using Data = av::Owner<ExifData, exif_data_unref>;
  const Data given(av::allocated(exif_data_new())), kept(av::allocated(exif_data_new()));
  std::string text(as_text(block));
  if (!text.starts_with(kExifPrefix)) text.insert(0, kExifPrefix);
  exif_data_unset_option(given.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(given.get(), as_bytes(text).data(), text.size());
  exif_data_set_byte_order(kept.get(), exif_data_get_byte_order(given.get()));

  bool any = false;
  for (const ExifIfd directory : {EXIF_IFD_EXIF, EXIF_IFD_GPS, EXIF_IFD_INTEROPERABILITY}) {
    ExifContent* from = given->ifd[directory];
    for (ExifEntry* entry : std::vector(from->entries, from->entries + from->count)) {
      if (!is_harmless(directory, *entry, keep_location)) continue;
      exif_entry_ref(entry);
      exif_content_remove_entry(from, entry);
      exif_content_add_entry(kept->ifd[directory], entry);
      exif_entry_unref(entry);
      any = true;
    }
  }
  if (!any) return {};
  unsigned char* saved = nullptr;
  unsigned size = 0;
  exif_data_save_data(kept.get(), &saved, &size);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(av::allocated(saved), std::free);
  return {saved + kExifPrefix.size(), saved + size};
}

std::string harmless_xmp(Bytes packet) {
  const std::string_view text = as_text(packet);
  std::string properties;
  for (const char* name :
       {"ProjectionType", "UsePanoramaViewer", "FullPanoWidthPixels", "FullPanoHeightPixels",
        "CroppedAreaImageWidthPixels", "CroppedAreaImageHeightPixels", "CroppedAreaLeftPixels",
        "CroppedAreaTopPixels", "PosePitchDegrees", "PoseRollDegrees", "InitialViewHeadingDegrees",
        "InitialViewPitchDegrees"}) {
    // As an attribute or as an element.
    const std::string key = fmt::format("GPano:{}", name);
    const std::size_t at = text.find(key);
    if (at == std::string_view::npos) continue;
    std::string value(text.substr(at + key.size(), kLongestValue));
    value.erase(0, value.find_first_not_of("=\"'> "));
    value.erase(std::ranges::find_if_not(value,
                                         [](unsigned char letter) {
                                           return std::isalnum(letter) != 0 || letter == '.' ||
                                                  letter == '-';
                                         }),
                value.end());
    properties += fmt::format(" {}='{}'", key, value);
  }
  if (!properties.starts_with(" GPano:ProjectionType")) return {};
  return fmt::format(
      "<x:xmpmeta xmlns:x='adobe:ns:meta/'>"
      "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
      "<rdf:Description rdf:about='' xmlns:GPano='http://ns.google.com/photos/1.0/panorama/'{}/>"
      "</rdf:RDF></x:xmpmeta>",
      properties);
}

}  // namespace faceveil::image
