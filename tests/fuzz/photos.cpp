// Fuzzes all that faceveil itself parses of a picture file, and the opening of a concealed photo.
#include <algorithm>

#include "faceveil/error.hpp"
#include "host/recording/sealed_photo.hpp"
#include "pipeline/image/heif.hpp"
#include "pipeline/image/profile.hpp"
#include "pipeline/image/segments.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/host/frozen.hpp"

namespace faceveil::fuzz {
namespace {

Input frozen_photo(const std::string& name) {
  const std::string file = test::read_file(test::source_path("tests/apps/frozen/photos/" + name));
  return {file.begin(), file.end()};
}

const std::vector<SecretKey>& frozen_keys() {
  static const std::vector<SecretKey> all = [] {
    std::vector<SecretKey> keys;
    for (const Scheme scheme : kSchemes)
      keys.push_back(SecretKey::load(test::frozen_path(scheme, ".secret")));
    return keys;
  }();
  return all;
}

}  // namespace

std::vector<Input> seeds() {
  return {frozen_photo("mlkem768.jpg"), frozen_photo("newhope1024.png"),
          frozen_photo("newhope2048.jpg")};
}

bool run(std::span<const std::uint8_t> input) try {
  static const Input original = frozen_photo("original.jpg");
  require(image::trailing_bytes(input) <= input.size(), "what trails is part of the file");
  image::digest_of_picture(input);
  image::profile_of(input, {});
  const image::HeifProperties heif(input);
  heif.crop(heif.orientation().upright({96, 64}));
  require(heif.untransformed_file().size() <= input.size(), "no box moves");
  require(image::harmless_xmp(input).size() < 2000, "kept metadata has no room for a picture");

  const std::vector<std::uint8_t> sealed = image::sealed_photo_in(input, "photo");
  const host::PhotoInfo info = host::parse_sealed_photo(sealed);
  for (const RecordInfo& face : info.faces) {
    require(face.rect.width <= info.width && face.rect.x <= info.width - face.rect.width,
            "a face lies in its picture");
  }
  require(std::ranges::equal(host::open_photo(frozen_keys(), sealed).file, original),
          "the original comes back exactly, or not at all");
  const auto is_frozen = [&](const Input& seed) {
    return image::sealed_photo_in(seed, "seed") == sealed;
  };
  require(std::ranges::any_of(seeds(), is_frozen), "no sealed byte is forged");
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace faceveil::fuzz
