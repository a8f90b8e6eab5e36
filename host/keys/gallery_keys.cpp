#include "host/keys/gallery_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "faceveil/error.hpp"
#include "host/keys/key_file.hpp"
#include "host/keys/key_text.hpp"
#include "kernels/idface/reference.hpp"
#include "kernels/mlwe/reference.hpp"
#include "kernels/mlwe/reference_kyber.hpp"

namespace faceveil {
namespace {

namespace idface = kernels::idface;
using host::Bytes;
using host::KeyKind;

auto name_field(GalleryScheme scheme) { return host::padded<host::kMaxSchemeName>(name(scheme)); }

// Under idface it is the seed of a, and then b.
std::size_t public_key_bytes(GalleryScheme scheme) {
  if (scheme == GalleryScheme::IdFace) return host::kKeySeedBytes + sizeof(idface::Poly);
  return params(host::set_of(scheme)).public_key_bytes();
}

}  // namespace

kernels::mlwe::ModuleSet host::set_of(GalleryScheme scheme) {
  if (scheme == GalleryScheme::IdFace) {
    throw UsageError("idface encrypts whole blocks of a gallery, and no template by itself");
  }
  const std::size_t index = static_cast<std::size_t>(scheme) - 1;
  if (index >= std::size(kernels::mlwe::kModuleSets)) throw UsageError("there is no such scheme");
  return kernels::mlwe::kModuleSets[index];
}

std::string_view name(GalleryScheme scheme) {
  return scheme == GalleryScheme::IdFace ? "idface" : params(host::set_of(scheme)).name;
}

GalleryPublicKey::GalleryPublicKey(GalleryScheme scheme, Bytes payload) {
  if (payload.size() != public_key_bytes(scheme)) {
    throw Error("the key has the wrong length for its scheme");
  }
  Impl impl{{host::KeyUse::Gallery, name(scheme), payload}, scheme};
  bool in_range = false;
  if (scheme == GalleryScheme::IdFace) {
    impl.ring = {idface::reference::expand(payload.first(host::kKeySeedBytes)),
                 std::vector<std::uint32_t>(idface::kN)};
    std::memcpy(impl.ring.b.data(), &payload[host::kKeySeedBytes], sizeof(idface::Poly));
    in_range = std::ranges::max(impl.ring.b) < idface::kQ;
  } else {
    const kernels::mlwe::ModuleSet set = host::set_of(scheme);
    impl.key = {.set = set, .public_key = impl.payload};
    in_range =
        params(set).saber || kernels::mlwe::reference::kyber::is_valid_public_key(set, payload);
  }
  if (!in_range) throw Error("the key has a coefficient out of range");
  impl_ = std::make_shared<const Impl>(std::move(impl));
}

GalleryPublicKey GalleryPublicKey::parse(std::string_view text) {
  const host::KeyText key = host::read_key_text(text, KeyKind::Public, host::KeyUse::Gallery);
  return {host::scheme_of(key, kGallerySchemes, "galleries"), key.payload};
}

GalleryPublicKey GalleryPublicKey::load(const std::filesystem::path& path) {
  return host::load_key_file(path, parse);
}

GalleryScheme GalleryPublicKey::scheme() const { return impl_->scheme; }

std::string GalleryPublicKey::fingerprint() const { return impl_->fingerprint(); }

std::string GalleryPublicKey::text() const { return impl_->text(); }

bool GalleryPublicKey::operator==(const GalleryPublicKey& other) const {
  return impl_->digest == other.impl_->digest;
}

GallerySecretKey::GallerySecretKey(GalleryScheme scheme, Bytes seed) {
  const auto seeds = host::hash<kernels::SecretBytes<2 * host::kKeySeedBytes>>(
      {host::kKeygenDomain, name_field(scheme), seed});
  if (scheme == GalleryScheme::IdFace) {
    std::vector<std::uint8_t> payload(seeds.begin(), seeds.begin() + host::kKeySeedBytes);
    kernels::declassify(payload.data(), payload.size());  // it starts the public key
    kernels::Wiped<idface::Coin> coin{};
    std::copy_n(&seeds[host::kKeySeedBytes], coin.size(), coin.begin());
    idface::Key key = idface::reference::generate_key(payload, coin);
    payload.resize(public_key_bytes(scheme));
    std::memcpy(&payload[host::kKeySeedBytes], key.b.data(), sizeof(idface::Poly));
    impl_ = std::make_shared<const Impl>(Impl{.seed = {seed.begin(), seed.end()},
                                              .ring = std::move(key),
                                              .public_key = GalleryPublicKey(scheme, payload)});
    return;
  }
  kernels::mlwe::ModuleKey key =
      kernels::mlwe::reference::generate_module_key(host::set_of(scheme), seeds);
  impl_ = std::make_shared<const Impl>(
      Impl{.seed = {seed.begin(), seed.end()},
           .key = {.set = key.set, .secret_key = std::move(key.secret_key)},
           .public_key = GalleryPublicKey(scheme, key.public_key)});
}

GallerySecretKey GallerySecretKey::generate(GalleryScheme scheme) {
  return {scheme, host::fresh_seed()};
}

GallerySecretKey GallerySecretKey::parse(std::string_view text,
                                         const PassphraseSource& passphrase) {
  const host::KeyText key =
      host::read_key_text(text, KeyKind::Secret, host::KeyUse::Gallery, passphrase);
  return {host::scheme_of(key, kGallerySchemes, "galleries"), key.payload};
}

GallerySecretKey GallerySecretKey::load(const std::filesystem::path& path,
                                        const PassphraseSource& passphrase) {
  return host::load_key_file(path, [&](std::string_view text) { return parse(text, passphrase); });
}

const GalleryPublicKey& GallerySecretKey::public_key() const { return impl_->public_key; }

void GallerySecretKey::save(const std::filesystem::path& secret_path,
                            const std::filesystem::path& public_path,
                            const std::optional<Passphrase>& passphrase) const {
  public_key().impl().save(impl_->seed, secret_path, public_path, passphrase);
}

}  // namespace faceveil
