// The masked protocol's two parties in one process.
#pragma once

#include "host/gallery/comparisons.hpp"
#include "host/gallery/hamming/masked_protocol.hpp"

namespace faceveil::test {

struct MaskedParties {
  MaskedParties(Engine& on, const GallerySecretKey& key, std::size_t bits)
      : engine(on),
        matcher(on, key, bits),
        holder(on, key, matcher),
        unmasker(on, bits, holder.public_key()) {}

  // As TemplateMatcher's.
  std::vector<std::uint32_t> compare(std::span<const std::uint8_t> probes,
                                     std::span<const std::uint8_t> references) const {
    const TemplateFormat& format = matcher.format();
    std::vector<std::uint8_t> differences = subtract_templates(engine, format, probes, references);
    const host::Masks masks(format.bits(), differences.size() / format.encrypted_bytes());
    masks.flip(format, differences);
    const auto [encrypted, places] =
        unmasker.distances(masks, holder.reencrypt(host::as_text(differences)));
    const std::vector<std::uint32_t> shuffled = holder.distances(encrypted);
    std::vector<std::uint32_t> distances(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) distances[i] = shuffled[places[i]];
    return distances;
  }

  Engine& engine;
  TemplateMatcher matcher;
  host::MaskedKeyHolder holder;
  host::Unmasker unmasker;
};

}  // namespace faceveil::test
