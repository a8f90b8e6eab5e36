#include "host/keys/mlkem.hpp"

#include <openssl/crypto.h>

#include "faceveil/error.hpp"
#include "host/base/hashing.hpp"
#include "kernels/mlwe/reference_kyber.hpp"

namespace faceveil::host::mlkem {
namespace {

namespace kyber = kernels::mlwe::reference::kyber;

constexpr std::size_t kBytes = 32;  // of each seed, hash and secret

Digest hash_of_key(Bytes ek) {
  Digest h{};
  kernels::sha3_256({ek}, h);
  return h;
}

// The secret that the message stands for, and the one ciphertext that may carry it.
Encapsulation derive(ModuleSet set, Bytes ek, Bytes h, Bytes m) {
  kernels::SecretBytes<2 * kBytes> secret_and_coins{};
  kernels::sha3_512({m, h}, secret_and_coins);
  Encapsulation result{.ciphertext = std::vector<std::uint8_t>(params(set).ciphertext_bytes())};
  std::copy_n(secret_and_coins.begin(), kBytes, result.secret.begin());
  kyber::encrypt(set, ek, m, Bytes(secret_and_coins).last(kBytes), result.ciphertext);
  return result;
}

// All ones if the strings differ, else 0. The compiler must not learn that there are only two
// values, or it might choose between them by a branch.
std::uint8_t mask_if_different(Bytes x, Bytes y) {
  const auto difference = static_cast<std::uint32_t>(CRYPTO_memcmp(x.data(), y.data(), x.size()));
  const volatile std::uint8_t mask = -((difference | -difference) >> 31);
  return mask;
}

}  // namespace

// Algorithm 16.
KeyPair generate_key(ModuleSet set, Bytes d, Bytes z) {
  kernels::mlwe::reference::require_size(z, kBytes);
  KeyPair pair;
  pair.ek.resize(params(set).public_key_bytes());
  pair.dk.resize(params(set).secret_key_bytes());
  kyber::generate_key(set, d, pair.ek, pair.dk);
  const Digest h = hash_of_key(pair.ek);
  for (const Bytes part : {Bytes(pair.ek), Bytes(h), z}) {
    pair.dk.insert(pair.dk.end(), part.begin(), part.end());
  }
  return pair;
}

// Algorithm 17.
Encapsulation encapsulate(ModuleSet set, Bytes ek, Bytes m) {
  if (!kyber::is_valid_public_key(set, ek)) throw Error("the ML-KEM public key is malformed");
  Encapsulation result = derive(set, ek, hash_of_key(ek), m);
  kernels::declassify(result.ciphertext.data(), result.ciphertext.size());  // it is sent
  return result;
}

// Algorithm 18.
SharedSecret decapsulate(ModuleSet set, Bytes dk, Bytes c) {
  const kernels::mlwe::ModuleParams p = params(set);
  if (c.size() != p.ciphertext_bytes()) throw Error("the ML-KEM ciphertext has the wrong length");
  if (dk.size() != p.secret_key_bytes() + p.public_key_bytes() + 2 * kBytes) {
    throw Error("the ML-KEM secret key has the wrong length");
  }
  const Bytes ek = dk.subspan(p.secret_key_bytes(), p.public_key_bytes());
  const Bytes h = dk.last(2 * kBytes).first(kBytes), z = dk.last(kBytes);
  if (!same(hash_of_key(ek), h)) throw Error("the ML-KEM secret key is damaged");

  kernels::SecretBytes<kBytes> m{};
  kyber::decrypt(set, dk.first(p.secret_key_bytes()), c, m);
  auto secret = hash<SharedSecret>({z, c});
  Encapsulation again = derive(set, ek, h, m);
  const std::uint8_t rejected = mask_if_different(c, again.ciphertext);
  kernels::wipe(again.ciphertext.data(), c.size());  // unless it equals c, it tells of the key
  for (std::size_t i = 0; i < kBytes; ++i) {
    secret[i] = (secret[i] & rejected) | (again.secret[i] & ~rejected);
  }
  return secret;
}

}  // namespace faceveil::host::mlkem
