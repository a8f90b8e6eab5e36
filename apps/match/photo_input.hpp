// The rows that a command works on, whether they come from a table or from photos.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "apps/match/photo_api.hpp"

namespace faceveil::match {

class Input {
 public:
  explicit Input(Embeddings table) : rows_(std::move(table)) {}
  Input(Photos photos, const std::string& source);

  const Embeddings& rows() const { return rows_; }
  // Null for a table.
  const Photos* photos() const { return photos_.get(); }

  // Runs `compare` on the rows. An id that is not enrolled is then reported with its photo.
  std::vector<Match> naming_photos(const std::function<std::vector<Match>()>& compare) const;

 private:
  std::shared_ptr<const Photos> photos_;
  Embeddings rows_;
};

// For a new gallery. Throws Error if its rows are not as long as the model's.
void attach_model(GallerySettings& settings, const Photos& photos);

}  // namespace faceveil::match
