#include "pipeline/image/heif.hpp"

#include <algorithm>

#include "pipeline/io/boxes.hpp"

namespace faceveil::image {
namespace {

using av::box_id;
using av::number_at;

struct Association {
  std::uint64_t item;
  av::Element property;
  std::string_view place;  // the bytes that name the property
};

std::vector<Association> associations(std::string_view meta) {
  const std::vector<av::Element> properties =
      av::elements_in(av::box_at(meta, "iprp/ipco"), av::box_head);
  const std::string_view ipma = av::box_at(meta, "iprp/ipma");
  const std::size_t id_bytes = number_at(ipma, 0, 1) == 0 ? 2 : 4;
  const std::size_t place_bytes = 1 + (number_at(ipma, 3, 1) & 1);
  std::vector<Association> all;
  for (std::size_t at = 8; at < ipma.size();) {
    const std::uint64_t item = number_at(ipma, at, id_bytes);
    std::size_t count = number_at(ipma, at + id_bytes, 1);
    for (at += id_bytes + 1; count-- > 0; at += place_bytes) {
      const std::size_t place =
          number_at(ipma, at, place_bytes) & (place_bytes == 1 ? 0x7F : 0x7FFF);
      if (place == 0 || place > properties.size()) continue;
      all.push_back({item, properties[place - 1], ipma.substr(at, place_bytes)});
    }
  }
  return all;
}

}  // namespace

HeifProperties::HeifProperties(Bytes file) : file_(file) {
  if (!av::after(as_text(file), 4).starts_with("ftyp")) return;
  const std::string_view meta = av::after(av::box_at(as_text(file), "meta"), 4);
  const std::string_view primary = av::after(av::box_at(meta, "pitm"), 4);
  const std::uint64_t item = number_at(primary, 0, primary.size() < 4 ? 2 : 4);
  for (const auto& [owner, box, place] : associations(meta)) {
    if (box.id == box_id("clap") || box.id == box_id("irot") || box.id == box_id("imir"))
      transforms_.push_back(place);
    if (owner != item) continue;
    if (box.id == box_id("clap")) clap_ = box.contents;
    if (box.id == box_id("irot")) irot_ = box.contents;
    if (box.id == box_id("imir")) imir_ = box.contents;
    if (box.id == box_id("colr") && box.contents.starts_with("nclx")) nclx_ = box.contents;
  }
  is_premultiplied_ = !av::box_at(av::after(av::box_at(meta, "iref"), 4), "prem").empty();
}

std::optional<Rect> HeifProperties::crop(Size coded) const {
  return av::clean_aperture(clap_, coded.width, coded.height);
}

Orientation HeifProperties::orientation() const {
  // By quarter turns to the left; and then no mirror, top for bottom, or left for right.
  constexpr std::uint8_t kCodes[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};
  const std::size_t mirror = imir_.empty() ? 0 : 1 + (imir_[0] & 1);
  return Orientation::from_exif(kCodes[number_at(irot_, 0, 1) & 3][mirror]);
}

std::optional<std::pair<int, int>> HeifProperties::colour_codes() const {
  if (nclx_.empty()) return std::nullopt;
  return std::pair<int, int>(number_at(nclx_, 4, 2), number_at(nclx_, 6, 2));
}

// Property 0 is none, so that no offset moves.
std::vector<std::uint8_t> HeifProperties::untransformed_file() const {
  if (transforms_.empty()) return {};
  std::vector<std::uint8_t> copy(file_.begin(), file_.end());
  for (const std::string_view place : transforms_) {
    std::fill_n(copy.begin() + (place.data() - as_text(file_).data()), place.size(), 0);
  }
  return copy;
}

}  // namespace faceveil::image
