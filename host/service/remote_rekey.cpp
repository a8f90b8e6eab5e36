// Rotating a gallery's key on a machine that never has a secret key.
#include "faceveil/gallery_store.hpp"
#include "faceveil/service.hpp"
#include "host/gallery/idface/block_store.hpp"
#include "host/gallery/requests.hpp"
#include "host/service/client.hpp"
#include "host/service/key_client.hpp"

namespace faceveil {

void rekey_with_key_server(Engine& engine, const std::filesystem::path& gallery,
                           const std::string& key_server, const GalleryPublicKey& new_key,
                           const ClientOptions& options, const GalleryProgress& progress) {
  using namespace service;
  GalleryStore store(gallery);
  const GallerySettings& settings = store.settings();
  host::require_consistent({new_key, settings.encoding});
  const Channel channel(key_server, client_identity(options), Role::KeyServer);
  const KeyClient keys(engine, channel, settings, Protocol::Masked);
  // Each way starts with an empty question, so that even an empty gallery moves only to a key that
  // the key server expects.
  if (new_key.scheme() != GalleryScheme::IdFace) {
    const std::uint64_t total = store.size().templates;
    std::uint64_t done = 0;
    const auto convert = [&](std::span<const std::uint8_t> old, std::span<std::uint8_t> out) {
      translated(key_server,
                 [&] { keys.rekey(old, out, new_key, Clock::now() + options.timeout); });
      done += old.size() / settings.ciphertext_bytes();
      host::report(progress, std::min(done, total), total);
    };
    convert({}, {});
    store.replace_key(new_key, convert);
    return;
  }
  host::BlockStore blocks(gallery);
  const host::idface::ColumnCipher cipher(engine, settings.key, settings.encoding.dim(),
                                          settings.encoding.alpha());
  const auto holder = [&](const host::idface::Slots& kept,
                          std::span<host::idface::Ciphertext> masked) {
    translated(key_server,
               [&] { keys.refresh(kept, masked, new_key, Clock::now() + options.timeout); });
  };
  holder({}, {});
  store.current_settings();  // throws if `blocks` was opened under another key
  blocks.replace_key(cipher, holder, new_key, progress);
}

}  // namespace faceveil
