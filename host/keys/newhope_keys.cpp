#include "host/keys/newhope_keys.hpp"

#include "faceveil/error.hpp"
#include "kernels/newhope/reference.hpp"
#include "kernels/newhope/reference_coding.hpp"

namespace faceveil::host {
namespace {

constexpr std::size_t kPublicSeedBytes = 32;

kernels::newhope::Poly expand_a(Scheme scheme, Bytes seed) {
  return kernels::newhope::reference::expand(params(scheme),
                                             {kExpandDomain, name_field(scheme), seed});
}

}  // namespace

kernels::newhope::Set set_of(Scheme scheme) {
  if (!is_newhope(scheme)) throw UsageError("there is no such NewHope scheme");
  return scheme == Scheme::NewHope1024 ? kernels::newhope::Set::NewHope1024
                                       : kernels::newhope::Set::NewHope2048;
}

NewHopePair derive_newhope_pair(Scheme scheme, Bytes seed) {
  const auto seeds = hash<kernels::SecretBytes<kPublicSeedBytes + kernels::newhope::kCoinBytes>>(
      {kKeygenDomain, name_field(scheme), seed});
  const Bytes public_seed = Bytes(seeds).first(kPublicSeedBytes);
  kernels::declassify(public_seed.data(), public_seed.size());  // part of the public key
  kernels::newhope::Key key = kernels::newhope::reference::generate_key(
      set_of(scheme), expand_a(scheme, public_seed), Bytes(seeds).subspan(kPublicSeedBytes));
  kernels::declassify(key.b.data(), key.b.size() * sizeof key.b[0]);  // the other part

  std::vector<std::uint8_t> bytes(public_seed.begin(), public_seed.end());
  bytes.resize(kPublicSeedBytes + params(scheme).c1_bytes());
  kernels::newhope::reference::pack(key.b, kernels::newhope::kQBits,
                                    std::span(bytes).subspan(kPublicSeedBytes));
  return {std::move(key), std::move(bytes)};
}

kernels::newhope::Key read_newhope_public(Scheme scheme, Bytes public_bytes) {
  if (public_bytes.size() != kPublicSeedBytes + params(scheme).c1_bytes()) {
    throw Error("the key has the wrong length for its scheme");
  }
  kernels::newhope::Poly b = kernels::newhope::reference::unpack(
      public_bytes.subspan(kPublicSeedBytes), kernels::newhope::kQBits);
  if (std::ranges::max(b) >= kernels::newhope::kQ)
    throw Error("the key has a coefficient out of range");
  return {.set = set_of(scheme),
          .a = expand_a(scheme, public_bytes.first(kPublicSeedBytes)),
          .b = std::move(b)};
}

}  // namespace faceveil::host
