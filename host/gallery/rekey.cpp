// Rotating a gallery's key, with the old one at hand.
#include <algorithm>

#include "faceveil/gallery_store.hpp"
#include "host/gallery/idface/block_store.hpp"
#include "host/gallery/requests.hpp"

namespace faceveil {

using host::report;
using host::require_key;

void rekey_gallery(Engine& engine, const std::filesystem::path& path,
                   const GallerySecretKey& old_key, const GalleryPublicKey& new_key,
                   const GalleryProgress& progress) {
  GalleryStore store(path);
  require_key(path, store.settings(), old_key);
  host::require_consistent({new_key, store.settings().encoding});
  if (new_key.scheme() == GalleryScheme::IdFace) {
    host::BlockStore blocks(path);
    require_key(path, blocks.settings(), old_key);
    const Encoding& encoding = blocks.settings().encoding;
    const host::idface::ColumnCipher from(engine, old_key, encoding.dim(), encoding.alpha());
    const host::idface::ColumnCipher to(engine, new_key, encoding.dim(), encoding.alpha());
    blocks.replace_key(from,
                       std::bind_front(host::idface::reencrypt, std::cref(from), std::cref(to)),
                       new_key, progress);
    return;
  }
  const TemplateFormat format = store.settings().format();
  const TemplateMatcher matcher(engine, old_key, format.bits());
  const TemplateEncryptor encryptor(engine, new_key, format.bits());
  const std::uint64_t total = store.size().templates;
  std::uint64_t done = 0;
  store.replace_key(new_key, [&](std::span<const std::uint8_t> old, std::span<std::uint8_t> out) {
    std::ranges::copy(encryptor.encrypt(matcher.decrypt(old).bytes()), out.begin());
    report(progress, std::min(done += old.size() / format.encrypted_bytes(), total), total);
  });
}

}  // namespace faceveil
