// What both ends of matching.proto agree on, besides its messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "faceveil/service.hpp"
#include "host/gallery/comparisons.hpp"

namespace faceveil::service {

// As health checks name them.
inline constexpr char kGalleryService[] = "faceveil.v1.Gallery";
inline constexpr char kKeysService[] = "faceveil.v1.Keys";

// The size that senders aim for. Larger messages fall out of the cache, and gain nothing.
inline constexpr std::size_t kBatchBytes = 1 << 20;
// The highest that a server's limit on `top` may be.
inline constexpr std::size_t kMaxTop = 100;

struct Order {
  std::vector<std::uint32_t> order;  // of places
  std::vector<bool> tied;            // under idface: whether each has the score of the one before
};

// What a row counts towards --max-enrolment: the memory that it takes until it is stored.
std::size_t enrolment_row_bytes(const GallerySettings& settings);

// Picks one of the key server's thresholds. All zeros is that for 1:1.
struct Search {
  std::uint64_t templates = 0;
  std::uint32_t beta = 0;                         // 0 is the gallery's own
  std::optional<std::int32_t> gallery_threshold;  // holds instead if it is stricter
  bool trial = false;                             // it is the health check's

  std::optional<std::size_t> other_beta() const {
    return beta == 0 ? std::nullopt : std::optional<std::size_t>(beta);
  }
};

// Of the key server's settings, or the gallery's. Empty if they have none for that search.
std::optional<std::int32_t> threshold_for(const GallerySettings& settings, const Search& search);

// A hash of the key and the encoding.
std::string settings_tag(const GallerySettings& settings);

// Throws CallError unless `ciphertexts` is a whole number of them.
std::size_t count_ciphertexts(std::string_view ciphertexts, std::size_t bytes_each);

using host::as_bytes;
using host::as_text;

}  // namespace faceveil::service
