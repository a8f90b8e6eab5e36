// A cascade's tables: checking, mirroring, and a flat file that needs no OpenCV to read.
#pragma once

#include <cstddef>
#include <filesystem>

#include "kernels/haar/cascade.hpp"

namespace faceveil::host::haar {

using kernels::haar::Cascade;

// Thirty times the largest cascade that OpenCV ships.
inline constexpr std::size_t kMaxNodes = 1 << 18;

// Throws Error, with the fault, unless the kernels can safely run these tables.
void validate(const Cascade& cascade);

// The cascade for the mirror image of its object, such as the other profile.
[[nodiscard]] Cascade mirrored(Cascade cascade);

// Both throw Error. The file is in the machine's byte order.
void save_flat(const Cascade& cascade, const std::filesystem::path& path);
[[nodiscard]] Cascade load_flat(const std::filesystem::path& path);

}  // namespace faceveil::host::haar
