// Follows keys, seeds and faces under Valgrind.
#include "tests/support/constant_time.hpp"

#include <cstdio>
#include <cstdlib>

#include "faceveil/error.hpp"
#include "host/base/hashing.hpp"
#include "host/keys/mlkem.hpp"
#include "host/recording/sealed_photo.hpp"
#include "host/signing/keys.hpp"
#include "kernels/common/secret.hpp"
#include "tests/host/frames.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {
namespace {

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

// Through its file, whose digits are marked too.
SecretKey secret_key(Scheme scheme) {
  const TempDir dir;
  SecretKey::generate(scheme).save(dir / "key", dir / "pub");
  const std::string text = read_file(dir / "key");
  for (std::size_t i = text.find('\n', text.find("key v1")); i < text.size(); ++i) {
    if (text[i] != '\n') kernels::classify(&text[i], 1);
  }
  return SecretKey::parse(text);
}

bool refused(Engine& engine, const SecretKey& key, const Packet& packet) {
  try {
    (void)Opener(engine, {key}).open(packet).value().wait();
    return false;
  } catch (const Refused&) {
    return true;
  }
}

// Whether a ciphertext was rejected must stay as secret as the key.
void exercise_mlkem(kernels::mlwe::ModuleSet set) {
  kernels::SecretBytes<32> d{}, z{}, m{};
  for (auto* seed : {&d, &z, &m}) host::fill_random(*seed);
  const auto pair = host::mlkem::generate_key(set, d, z);
  host::Encapsulation sent = host::mlkem::encapsulate(set, pair.ek, m);
  const auto agree = [&] {
    return host::same(host::mlkem::decapsulate(set, pair.dk, sent.ciphertext), sent.secret);
  };
  require(agree(), "both sides of ML-KEM have one secret");
  sent.ciphertext[0] ^= 1;
  require(!agree(), "an altered ciphertext gives another secret");
  std::printf("checked ML-KEM on %s\n", std::string(params(set).name).c_str());
}

void exercise(Backend backend, Scheme scheme, bool leak) {
  Engine engine({.backend = backend, .threads = 1});
  const SecretKey key = secret_key(scheme);
  Sealer sealer(engine, key.public_key());
  FrameInfo frame = frame_with({28, 6});
  frame.has_commitments = true;
  PlainFrame plain = sealer.prepare(frame);
  for_pixels(plain, [](std::uint8_t& byte, std::uint8_t value) {
    byte = value;
    kernels::classify(&byte, 1);
  });
  SealedFrame sealed = sealer.seal(std::move(plain));
  const auto bytes = sealed.packet({.last = true});
  const Packet packet(bytes.begin(), bytes.end());

  // The ciphertext is public, so these pixels are undefined only if the key's marks reached them.
  const PlainFrame opened = Opener(engine, {key}).open(packet).value().wait();
  if (!leak) for_pixels(opened, [](const auto& byte, int) { kernels::declassify(&byte, 1); });
  require(has_its_pixels(opened), "the faces come back");

  // In a face, in the header and in the MAC.
  for (const std::size_t at : {std::size_t{500}, packet.size() - 500, packet.size() - 1}) {
    Packet altered = packet;
    altered[at] ^= 0x10;
    require(refused(engine, key, altered), "an altered packet is refused");
  }
  require(refused(engine, secret_key(scheme), packet), "a wrong key is refused");
  std::printf("checked %s on %s\n", std::string(name(scheme)).c_str(), engine.hardware().c_str());
}

void exercise_photo(Scheme scheme) {
  const SecretKey key = secret_key(scheme);
  const std::vector<std::uint8_t> file(100, 7), secret(100, 7);
  kernels::classify(secret.data(), secret.size());
  const auto sealed = host::seal_photo({&key.public_key(), 1},
                                       {.width = 1, .height = 1, .extension = "jpg"}, secret);
  require(host::same(host::open_photo({&key, 1}, sealed).file, file), "the photo comes back");
}

// Most signatures take several attempts.
void exercise_signing() {
  const SigningKey key = SigningKey::generate();
  for (std::uint8_t round = 0; round < 4; ++round) {
    std::vector<std::uint8_t> message = {round};
    host::append_signature(key, "test", message);
    require(host::is_signed_by(key.public_key(), "test", message), "a signature is right");
  }
  std::puts("checked ML-DSA's signing");
}

}  // namespace

void exercise_secrets(bool leak) {
  if (leak) {
    exercise(Backend::Reference, Scheme::NewHope1024, true);
    return;
  }
  for (const auto set : {kernels::mlwe::ModuleSet::Kyber512, kernels::mlwe::ModuleSet::Kyber768,
                         kernels::mlwe::ModuleSet::Kyber1024}) {
    exercise_mlkem(set);
  }
  exercise_signing();
  for (const Scheme scheme : kSchemes) {
    exercise(Backend::Reference, scheme, false);
    exercise_photo(scheme);
    if (scheme == Scheme::MlKem768) continue;  // the same code on every back end
    on_each_instruction_set([&] { exercise(Backend::Simd, scheme, false); });
  }
}

}  // namespace faceveil::test
