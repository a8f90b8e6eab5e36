// Fuzzes a KeyHolder. An input is a byte that picks the scheme, and then a question.
#include <string>

#include "faceveil/gallery_store.hpp"
#include "faceveil/key_holder.hpp"
#include "faceveil/setup.hpp"
#include "tests/fuzz/as_file.hpp"

namespace faceveil::fuzz {
namespace {

constexpr std::size_t kValues = 8;

Engine& holders_engine() {
  static Engine engine({.backend = Backend::Simd, .threads = 1});
  return engine;
}

struct Holder {
  explicit Holder(const std::string& scheme)
      : key(GallerySecretKey::load(
            test::source_path("tests/gallery/frozen/keys/" + scheme + ".secret"))),
        settings(make_settings(key.public_key(), {.dim = kValues})),
        holder(holders_engine(), key, settings) {}

  GallerySecretKey key;
  GallerySettings settings;
  KeyHolder holder;
};

const std::vector<Holder>& holders() {
  holders_engine();  // first, so that it goes last
  static const std::vector<Holder> all = {Holder("kyber512"), Holder("lightsaber"),
                                          Holder("idface")};
  return all;
}

}  // namespace

// What a gallery asks in the course of its life.
std::vector<Input> seeds() {
  const std::vector<float> values = {1, -2, 3, -4, 5, -6, 7, -8, 8, 7, -6, -5, 4, 3, -2, -1};
  const Embeddings rows(values, kValues);
  const std::vector<std::string> ids = {"Ana", "Bo"};
  std::vector<Input> all;
  for (std::size_t scheme = 0; scheme < holders().size(); ++scheme) {
    const test::TempDir folder;
    create_gallery(folder / "faces.db", holders()[scheme].settings);
    const auto gallery =
        open_keyless_gallery(holders_engine(), folder / "faces.db", [&](std::string_view question) {
          all.push_back(input_of(scheme, question));
          return holders()[scheme].holder.answer(question);
        });
    gallery->enroll(rows, ids, {});
    gallery->verify(rows, ids, {.scores = true});
    gallery->identify(rows, {.scores = true});
    gallery->remove(std::span(ids).first(1));
  }
  return all;
}

bool run(std::span<const std::uint8_t> input) try {
  const KeyHolder& holder = holders()[take_byte(input) % holders().size()].holder;
  static_cast<void>(holder.answer({reinterpret_cast<const char*>(input.data()), input.size()}));
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace faceveil::fuzz
