// Opening GALLERY, be it a file or a server.
#pragma once

#include "apps/match/request.hpp"

namespace faceveil::match {

std::optional<GallerySecretKey> load_identity(const Request& request);

// A file's damaged templates are passed over, with a warning for each, and `on_damage` is told.
std::unique_ptr<Gallery> open_gallery(const Request& request, Engine& engine,
                                      const std::function<void()>& on_damage);

}  // namespace faceveil::match
