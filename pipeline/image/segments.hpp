// The segments of a JPEG file and the chunks of a PNG file, among which a sealed photo is carried.
#pragma once

#include <optional>
#include <vector>

#include "host/base/hashing.hpp"
#include "pipeline/image/metadata.hpp"

namespace faceveil::image {

// The contents of the first segment of a type: a marker's second byte, or a chunk's four letters.
std::optional<Bytes> find_segment(Bytes file, std::string_view type);

// How much follows the end of the picture, as a motion photo's video does. 0 for other kinds.
std::size_t trailing_bytes(Bytes file);

// Of the coded picture alone, so that it outlasts a change of metadata.
host::Digest digest_of_picture(Bytes file);

// A JPEG or PNG file as libvips wrote it, with this metadata in place of all its own but the colour
// profile.
std::vector<std::uint8_t> with_metadata(Bytes file, const Metadata& metadata);
// Any such file, with this sealed photo in place of its own; or, if that is empty, with none.
std::vector<std::uint8_t> with_sealed_photo(Bytes file, Bytes sealed);
// What a sealed photo of that size adds to a JPEG file.
std::size_t carried_bytes(std::size_t sealed_bytes);

bool carries_sealed_photo(Bytes file);
// Throws Refused if it is damaged, and Error, which begins with `name`, if there is no trace of
// one.
std::vector<std::uint8_t> sealed_photo_in(Bytes file, const std::string& name);

}  // namespace faceveil::image
