// Reading a whole gallery for damage.
#include <fmt/format.h>

#include <algorithm>

#include "host/gallery/idface/block_store.hpp"
#include "host/gallery/requests.hpp"
#include "host/gallery/store/records.hpp"

#include "faceveil/gallery_store.hpp"

namespace faceveil {
namespace host {
namespace {

// A value that reaches one cut has reached all those below it.
bool is_codeword(const Encoding& encoding, std::span<const std::uint8_t> plain) {
  if (encoding.kind() != EncodingKind::Lssc) return true;
  const std::size_t cuts = encoding.bits() / encoding.dim();
  const auto bit = [&](std::size_t i) { return plain[i / 8] >> i % 8 & 1; };
  int rises = 0;
  for (std::size_t i = 0; i < encoding.bits(); ++i) {
    if (i % cuts > 0) rises |= bit(i) & ~bit(i - 1);
  }
  return rises == 0;
}

void check_records(Engine& engine, GalleryFile& file, const std::optional<GallerySecretKey>& key,
                   std::vector<GalleryCheck::Damaged>& damaged) {
  const TemplateFormat format = file.settings().format();
  std::optional<TemplateMatcher> matcher;
  if (key) matcher.emplace(engine, *key, format.bits());
  RecordCursor cursor(format.encrypted_bytes(),
                      [&](Database&, const GalleryCheck::Damaged& one) { damaged.push_back(one); });
  for (bool more = true; more;) {
    file.transact(Access::Read, [&](Database& database) {
      more = cursor.advance(database);
      if (!matcher) return;
      const PlainTemplates plain = matcher->decrypt(cursor.ciphertexts);
      for (std::size_t i = 0; i < cursor.slots.size(); ++i) {
        if (is_codeword(file.settings().encoding, plain.bytes().subspan(i * format.plain_bytes())))
          continue;
        damaged.push_back(template_in(database, cursor.slots[i]));
      }
    });
  }
}

// The slots of a block that hold anything but signs.
idface::Slots garbled_slots(const idface::ColumnCipher& cipher, const idface::Block& block) {
  const auto values = cipher.decrypt({block.columns, cipher.dim()});
  idface::Slots garbled;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) > 1) garbled.set(static_cast<int>(i % idface::kN));
  }
  return garbled;
}

void check_blocks(Engine& engine, const std::filesystem::path& path,
                  const std::optional<GallerySecretKey>& key,
                  std::vector<GalleryCheck::Damaged>& damaged) {
  BlockStore store(path);
  const Encoding& encoding = store.settings().encoding;
  std::optional<idface::ColumnCipher> cipher;
  if (key) cipher.emplace(engine, *key, encoding.dim(), encoding.alpha());
  // A block at a time, so that no change waits long.
  for (std::size_t index = 0, blocks = 1; index < blocks; ++index) {
    store.read([&](BlockStore::View& view) {
      blocks = view.blocks().size();
      if (index >= blocks) return;
      const idface::Block& block = view.blocks()[index];
      const idface::Slots bad = !is_intact(block, encoding.dim()) ? *block.live
                                : cipher                          ? garbled_slots(*cipher, block)
                                                                  : idface::Slots();
      for (int slot = 0; slot < idface::kN; ++slot) {
        if (!block.live->has(slot)) continue;
        view.id_at(index * idface::kN + slot);
        if (bad.has(slot)) damaged.push_back(view.template_at(index * idface::kN + slot));
      }
    });
  }
}

}  // namespace
}  // namespace host

GalleryCheck check_gallery(Engine& engine, const std::filesystem::path& path,
                           const std::optional<GallerySecretKey>& key) {
  host::GalleryFile file(path);
  if (key) host::require_key(path, file.settings(), *key);
  file.transact(host::Access::Read, [](host::Database& database) {
    host::Statement verdict(database, "PRAGMA integrity_check(1)");
    if (verdict.step() && verdict.text(0) != "ok") {
      database.damaged(fmt::format("SQLite says {:?}", verdict.text(0)));
    }
  });
  GalleryCheck found = {GalleryStore(path).size()};
  if (file.settings().key.scheme() == GalleryScheme::IdFace) {
    host::check_blocks(engine, path, key, found.damaged);
  } else {
    host::check_records(engine, file, key, found.damaged);
  }
  return found;
}

}  // namespace faceveil
