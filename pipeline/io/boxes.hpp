// The nested boxes of MP4 and HEIF, and the elements of Matroska. What is malformed looks absent.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "faceveil/packet.hpp"

namespace faceveil::av {

// Big-endian; 0 where the bytes have ended.
std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t size);
std::string_view after(std::string_view bytes, std::size_t count);

struct Element {
  std::uint64_t id = 0, head = 0, size = 0;  // the size is that of its contents
  std::string_view contents;
};

// These leave the contents empty.
using HeadReader = std::optional<Element> (*)(std::string_view);
std::optional<Element> box_head(std::string_view bytes);
std::optional<Element> ebml_head(std::string_view bytes);

std::vector<Element> elements_in(std::string_view bytes, HeadReader read_head);
// The contents of the first with that id; empty if there is none.
std::string_view child(std::string_view bytes, std::uint64_t id, HeadReader read_head);

std::uint64_t box_id(std::string_view type);
// Follows a path such as "mdia/hdlr".
std::string_view box_at(std::string_view bytes, std::string_view path);

// The nearest whole pixels of a picture of that size. Nothing if that is none of it, or all.
std::optional<Rect> part_within(double width, double height, double left, double top,
                                double shown_width, double shown_height);
// The same for the contents of a clap box.
std::optional<Rect> clean_aperture(std::string_view clap, double width, double height);

}  // namespace faceveil::av
