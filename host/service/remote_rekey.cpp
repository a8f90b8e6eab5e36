// Rotating an idface gallery's key on a machine that never has a secret key.
#include "faceveil/service.hpp"
#include "host/gallery/idface/block_store.hpp"
#include "host/service/client.hpp"
#include "host/service/key_client.hpp"

namespace faceveil {

void rekey_with_key_server(Engine& engine, const std::filesystem::path& gallery,
                           const std::string& key_server, const GalleryPublicKey& new_key,
                           const ClientOptions& options, const GalleryProgress& progress) {
  using namespace service;
  host::BlockStore store(gallery);
  const GallerySettings& settings = store.settings();
  host::require_consistent({new_key, settings.encoding});
  const host::idface::ColumnCipher cipher(engine, settings.key, settings.encoding.dim(),
                                          settings.encoding.alpha());
  const KeyClient keys(key_server, client_identity(options), settings);
  const auto holder = [&](const host::idface::Slots& kept,
                          std::span<host::idface::Ciphertext> masked) {
    translated(key_server,
               [&] { keys.refresh(kept, masked, new_key, Clock::now() + options.timeout); });
  };
  holder({}, {});  // even an empty gallery moves only to a key that the key server expects
  store.replace_key(cipher, holder, new_key, progress);
}

}  // namespace faceveil
