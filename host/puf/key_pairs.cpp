#include "host/puf/key_pairs.hpp"

#include "host/base/fields.hpp"
#include "host/keys/mlkem.hpp"
#include "host/puf/domains.hpp"
#include "kernels/common/primitives.hpp"
#include "kernels/mlwe/reference_mldsa.hpp"
#include "kernels/mlwe/reference_saber.hpp"

namespace faceveil {

std::string_view name(DeviceScheme scheme) {
  constexpr std::string_view kNames[] = {"mldsa44", "mlkem768", "lightsaber"};
  return kNames[static_cast<int>(scheme) - 1];
}

namespace host::puf {
namespace {

namespace mldsa = kernels::mlwe::reference::mldsa;
using kernels::mlwe::ModuleSet;

}  // namespace

std::size_t public_key_bytes(DeviceScheme scheme) {
  if (scheme == DeviceScheme::MlDsa44) return mldsa::kPublicKeyBytes;
  return params(scheme == DeviceScheme::MlKem768 ? ModuleSet::Kyber768 : ModuleSet::LightSaber)
      .public_key_bytes();
}

KeyPair generate_key_pair(DeviceScheme scheme, const SecretDigest& seed) {
  KeyPair pair = {.public_key = ByteString(public_key_bytes(scheme))};
  if (scheme == DeviceScheme::MlDsa44) {
    kernels::SecretBytes<mldsa::kSecretKeyBytes> expanded{};
    mldsa::generate_key(seed, pair.public_key, expanded);
    append(pair.private_key, {seed});
    return pair;
  }
  const auto z = hash<SecretDigest>({kRejectionDomain, seed});
  if (scheme == DeviceScheme::MlKem768) {
    pair.public_key = mlkem::generate_key(ModuleSet::Kyber768, seed, z).ek;
    append(pair.private_key, {seed, z});
    return pair;
  }
  pair.private_key.resize(params(ModuleSet::LightSaber).secret_key_bytes());
  kernels::mlwe::reference::saber::generate_key(ModuleSet::LightSaber, seed,
                                                hash<SecretDigest>({kSaberSecretDomain, seed}),
                                                pair.public_key, pair.private_key);
  Digest public_hash{};
  kernels::sha3_256({pair.public_key}, public_hash);
  append(pair.private_key, {pair.public_key, public_hash, z});
  return pair;
}

void aim(kernels::seed_search::SeedSearch& search, DeviceScheme scheme, Bytes public_key) {
  kernels::mlwe::reference::require_size(public_key, public_key_bytes(scheme));
  Bytes target = public_key.last(sizeof search.target);
  switch (scheme) {
    case DeviceScheme::MlDsa44:  // SHAKE256(seed, k, l)
      search.suffix = mldsa::kRows | mldsa::kColumns << 8 | kernels::kShakePadStart << 16;
      search.rate_words = kernels::kShakeRateWords;
      target = public_key.first(sizeof search.target);
      break;
    case DeviceScheme::MlKem768:  // SHA3-512(seed, k)
      search.suffix = params(ModuleSet::Kyber768).rank | kernels::seed_search::kSha3PadStart << 8;
      search.rate_words = kernels::seed_search::kSha3x512RateWords;
      break;
    case DeviceScheme::LightSaber:  // SHAKE128(seed)
      search.suffix = kernels::kShakePadStart;
      search.rate_words = kernels::kShake128RateWords;
      break;
  }
  std::memcpy(search.target, target.data(), sizeof search.target);
}

}  // namespace host::puf
}  // namespace faceveil
