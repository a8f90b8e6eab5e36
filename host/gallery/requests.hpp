// The checks on a request that every kind of Gallery makes.
#pragma once

#include "faceveil/gallery.hpp"

namespace faceveil::host {

// Throws Refused unless it is the gallery's.
void require_key(const std::filesystem::path& path, const GallerySettings& settings,
                 const GallerySecretKey& key);

[[noreturn]] void ask_for_key(std::string_view doing);

// Through canonical_id. Throws Error, naming the row, unless each row has a sound one.
std::vector<std::string> ids_for(const Embeddings& rows, std::span<const std::string> ids,
                                 IdUse use);

// The options' threshold, or else the stored one. With neither, nobody matches if scores were asked
// for, and otherwise it throws UsageError.
std::optional<std::int32_t> threshold_of(const MatchOptions& options,
                                         const std::optional<Threshold>& stored);

[[noreturn]] void unknown_claim(const Embeddings& probes, std::size_t row, std::string_view id);

inline void report(const GalleryProgress& progress, std::uint64_t done, std::uint64_t total) {
  if (progress) progress(done, total);
}

}  // namespace faceveil::host
