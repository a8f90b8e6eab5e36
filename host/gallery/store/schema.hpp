// The tables of a gallery's file, and what guards their rows. See docs/formats/gallery.md.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "faceveil/gallery.hpp"
#include "host/base/sqlite.hpp"

namespace faceveil::host {

// Finds damage. It proves nothing, for whoever can write the file can compute it.
using Checksum = std::array<std::uint8_t, 8>;
Checksum checksum(std::string_view text, std::span<const std::uint8_t> bytes);

// Checks the application id and the version first. Messages call the file `name`.
GallerySettings read_settings(Database& database, const std::string& name);
void write_settings(Database& database, const GallerySettings& settings);

// Throws UsageError unless the key's scheme takes the encoding's templates.
void require_consistent(const GallerySettings& settings);

}  // namespace faceveil::host
