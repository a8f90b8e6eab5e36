// The inside of gallery keys.
#pragma once

#include "faceveil/gallery_keys.hpp"
#include "host/keys/key_core.hpp"
#include "kernels/idface/params.hpp"
#include "kernels/mlwe/batch.hpp"

namespace faceveil {

struct GalleryPublicKey::Impl : host::PublicKeyCore {
  GalleryScheme scheme;
  // One of these two, by the scheme.
  kernels::mlwe::ModuleKey key;
  kernels::idface::Key ring;
};

struct GallerySecretKey::Impl {
  host::KeySeed seed;
  kernels::mlwe::ModuleKey key;  // the secret half
  kernels::idface::Key ring;     // or both halves
  GalleryPublicKey public_key;
};

namespace host {
// Throws UsageError for any but the kTemplateSchemes.
kernels::mlwe::ModuleSet set_of(GalleryScheme scheme);
}  // namespace host

}  // namespace faceveil
