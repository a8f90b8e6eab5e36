#include "host/gallery/decryptor.hpp"

#include <algorithm>

namespace faceveil::host {

Decryptor::Decryptor(Engine& engine, const GallerySecretKey& key, const GallerySettings& settings)
    : format_(settings) {
  if (settings.key.scheme() == GalleryScheme::IdFace) {
    columns_.emplace(engine, key, settings.encoding.dim(), settings.encoding.alpha());
  } else {
    matcher_.emplace(engine, key, settings.encoding.bits());
  }
}

std::vector<std::vector<Hit>> Decryptor::best(std::string_view items, std::size_t each,
                                              std::size_t top, int least) const {
  using idface::kN;
  const std::size_t count = items.size() / format_.bytes;
  std::vector<std::vector<Hit>> groups(count / each);
  const auto offer = [&](std::size_t item, int slot, int score) {
    if (score >= least) groups[item / each].push_back({item % each * format_.places + slot, score});
  };
  if (matcher_) {
    for (std::size_t item = 0; const int distance : matcher_->distances(as_bytes(items))) {
      offer(item++, 0, -distance);
    }
  } else {
    std::vector<idface::Ciphertext> sums(count);
    for (std::size_t item = 0; item < count; ++item) {
      std::memcpy(&sums[item], format_.item(items, item).data(), sizeof sums[item]);
    }
    const auto scores = columns_->decrypt(sums);
    // The key holder may learn scores, and ranking them is not constant in time.
    kernels::declassify(scores.data(), std::span(scores).size_bytes());
    for (std::size_t item = 0; item < count; ++item) {
      const idface::Slots wanted = format_.wanted(format_.item(items, item));
      for (int slot = 0; slot < kN; ++slot) {
        if (wanted.has(slot)) offer(item, slot, scores[item * kN + slot]);
      }
    }
  }
  for (std::vector<Hit>& hits : groups) {
    const auto end = hits.begin() + static_cast<std::ptrdiff_t>(std::min(top, hits.size()));
    std::ranges::partial_sort(hits, end, idface::better);
    hits.erase(end, hits.end());
  }
  return groups;
}

void Decryptor::reencrypt(const idface::Slots& kept, std::span<idface::Ciphertext> masked) const {
  idface::reencrypt(*columns_, *columns_, kept, masked);
}

}  // namespace faceveil::host
