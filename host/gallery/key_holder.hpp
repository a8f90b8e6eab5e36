// A gallery's line to a KeyHolder. Each call throws Error unless the answer fits the question.
#pragma once

#include "faceveil/key_holder.hpp"
#include "host/gallery/comparisons.hpp"
#include "host/gallery/store/schema.hpp"

namespace faceveil::host {

class KeyHolderClient final : public Scorer {
 public:
  KeyHolderClient(const GallerySettings& settings, AskKeyHolder ask);

  std::vector<std::vector<Hit>> best(std::string_view items, std::size_t each, std::size_t top,
                                     int least) const override;
  void reencrypt(const idface::Slots& kept, std::span<idface::Ciphertext> masked) const override;

 private:
  Checksum tag_;
  ItemFormat format_;
  AskKeyHolder ask_;
};

}  // namespace faceveil::host
