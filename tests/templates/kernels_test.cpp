// Every back end against the known answers, and byte for byte against the reference.
#include <gmock/gmock.h>

#include <bit>

#include "host/gallery/hamming/template_cipher.hpp"
#include "kernels/mlwe/reference.hpp"
#include "kernels/mlwe/reference_kyber.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/random.hpp"
#include "tests/support/vectors.hpp"

namespace faceveil::kernels::mlwe {
namespace {

using test::ByteString;

class TemplateKernels : public test::EveryBackend {
 protected:
  // The result lies at an odd address, between guard bytes.
  template <class Cipher>
  static ByteString run(const Cipher& cipher, TemplateWork work, TemplateShape shape,
                        const ByteString& first, const ByteString& second = {}) {
    constexpr std::size_t kGuard = 67;
    TemplateBatch batch = {work, shape, 0, first.data(), second.data()};
    batch.count = std::max(first.size(), second.size()) / batch.first_bytes();
    batch.one_first = first.size() < second.size();
    ByteString out(batch.count * batch.out_bytes() + 2 * kGuard, 0xa5);
    batch.out = out.data() + kGuard;
    cipher.run(batch);
    EXPECT_EQ(std::count(out.begin(), out.begin() + kGuard, 0xa5), kGuard);
    EXPECT_EQ(std::count(out.end() - kGuard, out.end(), 0xa5), kGuard);
    return {out.begin() + kGuard, out.end() - kGuard};
  }

  void expect_known_answers(ModuleSet set, const test::Vector& v) {
    const ByteString& sk = v.at("sk");
    const host::TemplateCipher cipher(engine(), {set, v.at("pk"), {sk.begin(), sk.end()}});
    const TemplateShape block = {set, kDegree};
    const ByteString &c1 = v.at("ciphertext"), &c2 = v.at("ciphertext2");
    EXPECT_EQ(run(cipher, TemplateWork::Encrypt, block, v.at("message"), v.at("coins")), c1);
    EXPECT_EQ(run(cipher, TemplateWork::Encrypt, block, v.at("message2"), v.at("coins2")), c2);
    EXPECT_EQ(run(cipher, TemplateWork::Decrypt, block, c1), v.at("message"));
    EXPECT_EQ(run(cipher, TemplateWork::Subtract, block, c1, c2), v.at("ciphertext_diff"));

    std::uint32_t ones = 0;
    for (std::size_t i = 0; i < kBlockBytes; ++i) {
      ones += std::popcount<unsigned>(v.at("message")[i] ^ v.at("message2")[i]);
    }
    const ByteString expected(bytes_of(ones).begin(), bytes_of(ones).end());
    EXPECT_EQ(run(cipher, TemplateWork::Count, block, v.at("ciphertext_diff")), expected);
    EXPECT_EQ(run(cipher, TemplateWork::Compare, block, c1, c2), expected);
  }

  ByteString bytes(std::size_t count) { return test::random_bytes(count, random_); }

  std::mt19937 random_{2};
};

TEST_P(TemplateKernels, GiveTheKnownAnswers) {
  for (const ModuleSet set : kModuleSets) {
    const ModuleParams p = params(set);
    SCOPED_TRACE(p.name);
    const auto path =
        test::data_path(p.saber ? "vectors/" + std::string(p.name) + "-indcpa.txt"
                                : "vectors/kpke" + std::to_string(256 * p.rank) + ".txt");
    REQUIRE_DATA(path);
    const auto vectors = test::read_vectors(path);
    ASSERT_EQ(vectors.size(), 5);
    for (const test::Vector& v : vectors) expect_known_answers(set, v);
  }
}

TEST_P(TemplateKernels, CountTheDifferenceThatSabersOwnRoundingGetsWrong) {
  const auto path = test::data_path("vectors/lightsaber-diff-bias.txt");
  REQUIRE_DATA(path);
  expect_known_answers(ModuleSet::LightSaber, test::read_vectors(path).at(0));
}

// Random bytes are no ciphertexts, so their bits decrypt from all round the circle, and the least
// error in a product shows.
TEST_P(TemplateKernels, EqualTheReferenceOnAnyBytesAtAwkwardSizes) {
  const std::pair<std::uint32_t, std::size_t> kBitsAndCounts[] = {
      {1, 1}, {127, 2}, {128, 3}, {129, 7}, {256, 9}, {257, 4}, {384, 17}, {777, 5}};
  for (const ModuleSet set : kModuleSets) {
    const ModuleKey key = reference::generate_module_key(set, bytes(64));
    const host::TemplateCipher cipher(engine(), key);
    const auto oracle = reference::load_module(key);
    for (const auto& [bits, count] : kBitsAndCounts) {
      SCOPED_TRACE(testing::Message() << params(set).name << ", " << count << " of " << bits);
      const TemplateShape shape = {set, bits};
      const auto same = [&](TemplateWork work, const ByteString& first, const ByteString& second) {
        return run(cipher, work, shape, first, second) == run(*oracle, work, shape, first, second);
      };
      const std::size_t plain = count * shape.plain_bytes();
      const ByteString x = bytes(count * shape.sealed_bytes()), y = bytes(x.size());
      EXPECT_TRUE(same(TemplateWork::Encrypt, bytes(plain), bytes(plain)));
      EXPECT_TRUE(same(TemplateWork::Decrypt, x, {}));
      EXPECT_TRUE(same(TemplateWork::Count, x, {}));
      for (const ByteString& first : {x, bytes(shape.sealed_bytes())}) {
        EXPECT_TRUE(same(TemplateWork::Subtract, first, y));
        EXPECT_TRUE(same(TemplateWork::Compare, first, y));
      }
    }
  }
}

ModuleKey constant_secret(ModuleSet set, int value) {
  const ModuleParams p = params(set);
  reference::Ring s{};
  s.fill(value);
  if (!p.saber) s = reference::kyber::ntt(s);
  ModuleKey key = {.set = set, .secret_key = SecretVector<std::uint8_t>(p.secret_key_bytes())};
  reference::write_rings(reference::Rings(p.rank, s), p.saber ? kSaberQBits : kKyberQBits,
                         key.secret_key);
  return key;
}

// With every coefficient of s at its limit and every one of u at its own, the last coefficient of
// the product is the largest that there can be.
TEST_P(TemplateKernels, ExtremeKeysAndCiphertextsOverflowNothing) {
  for (const ModuleSet set : kModuleSets) {
    const ModuleParams p = params(set);
    const int middle = 1 << (p.u_bits - 1);
    ByteString sealed;
    for (const int value : {middle, middle - 1, 2 * middle - 1}) {
      for (const int period : {1, 2, 4, 8, 32, 128, 256}) {
        reference::Ring u{};
        for (int i = 0; i < kDegree; ++i) u[i] = i / period % 2 == 0 ? value : ~value;
        ByteString c = bytes(p.ciphertext_bytes());
        reference::write_rings(reference::Rings(p.rank, u), p.u_bits,
                               std::span(c).first(p.u_bytes()));
        sealed.insert(sealed.end(), c.begin(), c.end());
      }
    }
    for (const int value : {p.eta, (p.saber ? 1 << kSaberQBits : kKyberQ) - p.eta}) {
      const ModuleKey key = constant_secret(set, value);
      EXPECT_EQ(run(host::TemplateCipher(engine(), key), TemplateWork::Decrypt, {set, 256}, sealed),
                run(*reference::load_module(key), TemplateWork::Decrypt, {set, 256}, sealed))
          << p.name;
    }
  }
}

ON_EVERY_BACKEND(TemplateKernels);

}  // namespace
}  // namespace faceveil::kernels::mlwe
