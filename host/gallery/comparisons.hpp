// Comparisons of probes with templates, still encrypted, and whoever reads them with the key.
#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "faceveil/gallery.hpp"
#include "host/base/hashing.hpp"
#include "host/gallery/idface/masking.hpp"

namespace faceveil::host {

// A place, and its score. Under every scheme the higher is the nearer, so a Hamming distance is
// negated.
using idface::Hit;
inline constexpr int kAnyScore = -(1 << 30);

// Turns a score or threshold as users see it into one as above, and back.
inline int oriented(const Encoding& encoding, std::int32_t score) {
  return encoding.kind() == EncodingKind::Ternary ? score : -std::max(score, kAnyScore);
}

// An item is a difference under Kyber and Saber, with one place. Under idface it is a Sum, with a
// place for each slot, of which only some are wanted.
struct ItemFormat {
  // Under the masked protocol it is an encrypted distance, with one place.
  explicit ItemFormat(const GallerySettings& settings, bool masked = false)
      : places(settings.key.scheme() == GalleryScheme::IdFace ? idface::kN : 1),
        bytes(places > 1 ? sizeof(idface::Sum)
              : masked   ? sizeof(kernels::idface::Extract)
                         : settings.ciphertext_bytes()) {}

  std::string_view item(std::string_view items, std::size_t index) const {
    return items.substr(index * bytes, bytes);
  }
  idface::Slots wanted(std::string_view item) const {
    idface::Slots slots;
    std::memcpy(slots.words, &item[offsetof(idface::Sum, wanted)], sizeof slots.words);
    return slots;
  }
  bool wants(std::string_view items, std::uint64_t place) const {
    return place / places < items.size() / bytes &&
           (places == 1 || wanted(item(items, place / places)).has(place % places));
  }
  // The item of that place, which wants no other.
  std::string narrowed(std::string_view items, std::uint64_t place) const {
    std::string one(item(items, place / places));
    idface::Slots only;
    only.set(place % places);
    if (places > 1) std::memcpy(&one[offsetof(idface::Sum, wanted)], only.words, sizeof only.words);
    return one;
  }

  std::size_t places, bytes;
};

struct Comparisons {
  std::string items;  // in groups of `each`
  std::size_t each = 1;
  std::vector<std::size_t> probes;  // of each group
  // In a search: whose template lies at that place of any group.
  std::function<std::string(std::uint64_t place)> id_at;
};

// A key holder that gives scores. The servers' gives only decisions, and is no Scorer.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // For each group of `each` items, up to `top` wanted places that score at least `least`: the
  // highest first, and among equals the earlier.
  virtual std::vector<std::vector<Hit>> best(std::string_view items, std::size_t each,
                                             std::size_t top, int least) const = 0;
  // Its part of idface/masking.hpp.
  virtual void reencrypt(const idface::Slots& kept, std::span<idface::Ciphertext> masked) const = 0;
};

template <class Range>
std::string_view as_text(const Range& items) {
  return {reinterpret_cast<const char*>(std::data(items)), std::span(items).size_bytes()};
}

}  // namespace faceveil::host
