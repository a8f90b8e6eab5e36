#include "pipeline/io/boxes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace faceveil::av {

std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  if (offset + size > bytes.size()) return 0;
  for (const unsigned char byte : bytes.substr(offset, size)) value = value << 8 | byte;
  return value;
}

std::optional<Element> box_head(std::string_view bytes) {
  const bool is_long = number_at(bytes, 0, 4) == 1;
  const std::uint64_t size = is_long ? number_at(bytes, 8, 8) : number_at(bytes, 0, 4);
  const std::uint64_t head = is_long ? 16 : 8;
  if (bytes.size() < head || size < head) return std::nullopt;
  return Element{number_at(bytes, 4, 4), head, size - head};
}

std::optional<Element> ebml_head(std::string_view bytes) {
  const auto length_at = [&](std::size_t offset) -> std::size_t {
    return std::countl_zero(static_cast<std::uint8_t>(number_at(bytes, offset, 1))) + 1;
  };
  const std::size_t id = length_at(0), size = length_at(id);
  if (id > 4 || size > 8 || id + size > bytes.size()) return std::nullopt;
  return Element{number_at(bytes, 0, id), id + size,
                 number_at(bytes, id, size) & ((std::uint64_t{1} << 7 * size) - 1)};
}

std::vector<Element> elements_in(std::string_view bytes, HeadReader read_head) {
  std::vector<Element> all;
  while (std::optional<Element> element = read_head(bytes)) {
    element->contents = bytes.substr(element->head, element->size);
    bytes.remove_prefix(element->head + element->contents.size());
    all.push_back(*element);
  }
  return all;
}

std::string_view child(std::string_view bytes, std::uint64_t id, HeadReader read_head) {
  const std::vector<Element> all = elements_in(bytes, read_head);
  const auto found = std::ranges::find(all, id, &Element::id);
  return found == all.end() ? std::string_view() : found->contents;
}

std::uint64_t box_id(std::string_view type) { return number_at(type, 0, 4); }

std::string_view box_at(std::string_view bytes, std::string_view path) {
  for (std::size_t at = 0; at < path.size(); at += 5) {
    bytes = child(bytes, box_id(path.substr(at)), box_head);
  }
  return bytes;
}

std::string_view after(std::string_view bytes, std::size_t count) {
  return bytes.substr(std::min(count, bytes.size()));
}

std::optional<Rect> part_within(double width, double height, double left, double top,
                                double shown_width, double shown_height) {
  const double x = std::max(std::round(left), 0.0), y = std::max(std::round(top), 0.0);
  const double w = std::min(std::round(shown_width), width - x);
  const double h = std::min(std::round(shown_height), height - y);
  if (w < 1 || h < 1 || std::max(width, height) > 65535 || (w == width && h == height)) {
    return std::nullopt;
  }
  const auto whole = [](double value) { return static_cast<std::uint32_t>(value); };
  return Rect{whole(x), whole(y), whole(w), whole(h)};
}

std::optional<Rect> clean_aperture(std::string_view clap, double width, double height) {
  const auto fraction = [&](std::size_t index) {
    const double below = number_at(clap, 8 * index + 4, 4);
    return below == 0 ? 0 : static_cast<std::int32_t>(number_at(clap, 8 * index, 4)) / below;
  };
  return part_within(width, height, (width - fraction(0)) / 2 + fraction(2),
                     (height - fraction(1)) / 2 + fraction(3), fraction(0), fraction(1));
}

}  // namespace faceveil::av
