// docs/formats/probes.json, against which clients in other languages check themselves.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "faceveil/gallery.hpp"
#include "host/keys/gallery_keys.hpp"
#include "kernels/mlwe/reference.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

TEST(ProbeVectors, AreWhatOurClientWouldSend) {
  const auto hex = [](const auto& bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); };
  const auto vectors = nlohmann::json::parse(read_file(source_path("docs/formats/probes.json")));
  ASSERT_FALSE(vectors.empty());
  for (const nlohmann::json& vector : vectors) {
    const GallerySettings settings = GallerySettings::parse(vector["settings"].dump());
    const std::vector<float> row = vector["embedding"];
    std::vector<std::uint8_t> plain = settings.encoding.encode({row, row.size()});
    EXPECT_EQ(hex(plain), vector["template"].get<std::string>());

    const kernels::mlwe::ModuleKey& key = settings.key.impl().key;
    const kernels::mlwe::TemplateShape shape = {
        key.set, static_cast<std::uint32_t>(settings.encoding.bits())};
    plain.resize(shape.plain_bytes());
    std::vector<std::uint8_t> coins(plain.size()), probe(shape.sealed_bytes());
    std::iota(coins.begin(), coins.end(), 0);
    kernels::mlwe::reference::load_module(key)->run(
        {kernels::mlwe::TemplateWork::Encrypt, shape, 1, plain.data(), coins.data(), probe.data()});
    EXPECT_EQ(hex(coins), vector["coins"].get<std::string>());
    EXPECT_EQ(hex(probe), vector["probe"].get<std::string>());
  }
}

}  // namespace
}  // namespace faceveil::test
