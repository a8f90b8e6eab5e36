// The inside of the keys.
#pragma once

#include <optional>

#include "faceveil/keys.hpp"
#include "host/keys/key_core.hpp"
#include "kernels/newhope/params.hpp"

namespace faceveil {

struct PublicKey::Impl : host::PublicKeyCore {
  Scheme scheme;
  kernels::newhope::Key key;  // NewHope's only; without s
};

struct SecretKey::Impl {
  host::KeySeed seed;
  kernels::newhope::Key key;  // NewHope's only
  PublicKey public_key;
};

namespace host {

// Nothing for a number that no scheme has.
std::optional<Scheme> scheme_numbered(std::uint8_t number);
// Without repeats, in the order given. Throws as check_recipients does.
std::vector<PublicKey> distinct_recipients(std::span<const PublicKey> recipients);

inline auto name_field(Scheme scheme) { return padded<kMaxSchemeName>(name(scheme)); }

inline bool is_newhope(Scheme scheme) {
  return scheme == Scheme::NewHope1024 || scheme == Scheme::NewHope2048;
}
// Both throw UsageError for any other scheme.
kernels::newhope::Set set_of(Scheme scheme);
inline kernels::newhope::Params params(Scheme scheme) { return params(set_of(scheme)); }

}  // namespace host
}  // namespace faceveil
