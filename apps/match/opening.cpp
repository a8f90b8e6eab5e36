#include "apps/match/opening.hpp"

#include <mutex>
#include <set>

#include "apps/common/passphrase.hpp"
#include "apps/match/service_api.hpp"

namespace faceveil::match {

std::optional<GallerySecretKey> load_identity(const Request& request) {
  if (!request.identity) return std::nullopt;
  return GallerySecretKey::load(*request.identity,
                                cli::passphrase_source(*request.identity, request.passphrase_file));
}

std::unique_ptr<Gallery> open_gallery(const Request& request, Engine& engine,
                                      const std::function<void()>& on_damage) {
  if (auto remote = connect_if_address(request, engine)) return remote;
  struct Said {
    std::mutex mutex;
    std::set<std::string> faults;
  };
  const auto warn_once = [said = std::make_shared<Said>(), on_damage](const std::string& what) {
    const std::lock_guard lock(said->mutex);
    if (said->faults.insert(what).second) cli::print_warning(what);
    on_damage();
  };
  return faceveil::open_gallery(engine, request.gallery, load_identity(request), warn_once);
}

}  // namespace faceveil::match
