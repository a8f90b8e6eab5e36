#include "host/gallery/requests.hpp"

namespace faceveil {

std::vector<Match> find_duplicates(Gallery& gallery, const Embeddings& rows,
                                   std::span<const std::string> ids) {
  const std::vector<std::string> own = host::ids_for(rows, ids, IdUse::New);
  const auto refuse = [] {
    throw Refused("the gallery has damaged templates, so it cannot tell who is enrolled already");
  };
  std::vector<Match> found;
  for (Match& one : gallery.identify(rows, {.top = 2, .on_incomplete = refuse})) {
    const bool is_listed = !found.empty() && found.back().probe == one.probe;
    if (one.match && one.id != own[one.probe] && !is_listed) found.push_back(std::move(one));
  }
  return found;
}

}  // namespace faceveil
