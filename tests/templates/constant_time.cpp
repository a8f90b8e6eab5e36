// Follows keys, coins and plain templates under Valgrind.
#include "tests/support/constant_time.hpp"

#include <cstdio>

#include "faceveil/error.hpp"
#include "host/gallery/idface/masking.hpp"
#include "kernels/common/secret.hpp"
#include "tests/idface/blocks.hpp"
#include "tests/support/random.hpp"
#include "tests/templates/masked.hpp"
#include "tests/templates/plain.hpp"

namespace faceveil::test {
namespace {

void exercise(Backend backend, GalleryScheme scheme, bool leak) {
  Engine engine({.backend = backend, .threads = 1});
  const TemplateFormat format(scheme, 384);
  const GallerySecretKey key = GallerySecretKey::generate(scheme);
  const TemplateEncryptor client(engine, key.public_key(), format.bits());
  const TemplateMatcher matcher(engine, key, format.bits());

  std::mt19937 random(3);
  const auto x = random_bytes(format.plain_bytes(), random), y = random_bytes(3 * x.size(), random);
  const auto encrypt = [&](std::vector<std::uint8_t> plain) {
    kernels::classify(plain.data(), plain.size());
    return client.encrypt(plain);
  };
  const auto probe = encrypt(x), rows = encrypt(y);

  // The ciphertext is public, so these bits are undefined only if the key's marks reached them.
  const PlainTemplates decrypted = matcher.decrypt(rows);
  if (!leak) kernels::declassify(decrypted.bytes().data(), decrypted.bytes().size());
  if (!std::ranges::equal(decrypted.bytes(), y) ||
      matcher.compare(probe, rows) != plain_distances(format, x, y) ||
      matcher.distances(subtract_templates(engine, format, probe, rows)) !=
          plain_distances(format, x, y) ||
      MaskedParties(engine, key, format.bits()).compare(probe, rows) !=
          plain_distances(format, x, y) ||
      ResidentGallery(matcher, rows).search(probe, 2, 190).all !=
          plain_search(format, x, y, {}, 2, 190)) {
    throw Error("a result is wrong");
  }
  std::printf("checked %s on %s\n", std::string(name(scheme)).c_str(), engine.hardware().c_str());
}

// The gallery's holder sees probes, so only the key, the coins, the masks and the templates count.
void exercise_idface(Backend backend) {
  constexpr std::size_t kDim = 3;
  Engine engine({.backend = backend, .threads = 1});
  const idface::ColumnCipher cipher(engine, GallerySecretKey::generate(GalleryScheme::IdFace), kDim,
                                    2);
  std::mt19937 random(4);
  Ternaries rows(5, kDim, 2, random);
  kernels::classify(rows.bytes.data(), rows.bytes.size());
  Blocks gallery(cipher, rows);
  auto& [columns, totals, live] = gallery.stored[0];
  refresh(cipher, std::bind_front(idface::reencrypt, std::cref(cipher), std::cref(cipher)), live,
          columns);
  gallery.all[0].totals = nullptr;
  if (!gallery.search_is_right(cipher, Ternaries(1, kDim, 2, random), 2, -2)) {
    throw Error("a result is wrong");
  }
  std::printf("checked idface on %s\n", engine.hardware().c_str());
}

}  // namespace

void exercise_secrets(bool leak) {
  if (!leak) {
    exercise_idface(Backend::Reference);
    on_each_instruction_set([] { exercise_idface(Backend::Simd); });
  }
  for (const GalleryScheme scheme : kTemplateSchemes) {
    exercise(Backend::Reference, scheme, leak);
    if (leak) break;
    on_each_instruction_set([&] { exercise(Backend::Simd, scheme, false); });
  }
}

}  // namespace faceveil::test
