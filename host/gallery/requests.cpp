#include "host/gallery/requests.hpp"

#include <fmt/format.h>

namespace faceveil::host {

void require_key(const std::filesystem::path& path, const GallerySettings& settings,
                 const GallerySecretKey& key) {
  if (key.public_key() == settings.key) return;
  throw Refused(fmt::format("{} is encrypted for the {} key {}, and this is the {} key {}",
                            path.string(), name(settings.key.scheme()), settings.key.fingerprint(),
                            name(key.public_key().scheme()), key.public_key().fingerprint()));
}

void ask_for_key(std::string_view doing) {
  throw UsageError(fmt::format("{} needs the secret key: give `key`", doing));
}

std::vector<std::string> ids_for(const Embeddings& rows, std::span<const std::string> ids,
                                 IdUse use) {
  if (ids.size() != rows.rows()) {
    throw Error(fmt::format("{} has {} rows, but there are {} ids", rows.source(), rows.rows(),
                            ids.size()));
  }
  std::vector<std::string> result;
  result.reserve(ids.size());
  try {
    for (const std::string& id : ids) result.push_back(canonical_id(id, use));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", rows.where(result.size()), error.what()));
  }
  return result;
}

std::optional<std::int32_t> threshold_of(const MatchOptions& options,
                                         const std::optional<Threshold>& stored) {
  if (options.threshold) return options.threshold;
  if (stored) return stored->value;
  if (options.scores) return std::nullopt;
  if (options.beta) {
    throw UsageError(fmt::format(
        "the gallery has no threshold for `beta` {}, since only a calibration gives one for every "
        "beta: give `threshold`, or see the scores with `scores`",
        *options.beta));
  }
  throw UsageError(
      "the gallery has no threshold, so nothing can be decided: give `threshold`, store one with "
      "'faceveil-match thresholds', or see the scores with `scores`");
}

void unknown_claim(const Embeddings& probes, std::size_t row, std::string_view id) {
  throw UnknownId(fmt::format("{}: its id, {:?}, is not enrolled", probes.where(row), id));
}

}  // namespace faceveil::host
