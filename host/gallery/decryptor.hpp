// The secret key's part in every search, wherever that key is. Threads may share it.
#pragma once

#include <optional>

#include "host/gallery/comparisons.hpp"

namespace faceveil::host {

class Decryptor final : public Scorer {
 public:
  Decryptor(Engine& engine, const GallerySecretKey& key, const GallerySettings& settings);

  std::vector<std::vector<Hit>> best(std::string_view items, std::size_t each, std::size_t top,
                                     int least) const override;
  void reencrypt(const idface::Slots& kept, std::span<idface::Ciphertext> masked) const override;

  // One of these is null: the second unless the scheme is idface.
  const TemplateMatcher* matcher() const { return matcher_ ? &*matcher_ : nullptr; }
  const idface::ColumnCipher* columns() const { return columns_ ? &*columns_ : nullptr; }

 private:
  ItemFormat format_;
  std::optional<TemplateMatcher> matcher_;
  std::optional<idface::ColumnCipher> columns_;
};

}  // namespace faceveil::host
