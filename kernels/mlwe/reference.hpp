// Batches of templates, one block after another.
#pragma once

#include <memory>

#include "kernels/common/openssl.hpp"
#include "kernels/mlwe/batch.hpp"

namespace faceveil::kernels::mlwe::reference {

// From 64 secret bytes. Kyber uses the first half, as d.
ModuleKey generate_module_key(ModuleSet set, Bytes seeds);

// For the fast back ends, which have transforms of their own: the polynomials of expand_public_key
// and expand_secret_key, not transformed, and centred. Empty if that half of the key is.
SecretVector<std::int16_t> public_coefficients(const ModuleKey& key);
SecretVector<std::int16_t> secret_coefficients(const ModuleKey& key);

std::unique_ptr<CpuTemplateCipher> load_module(const ModuleKey& key);

}  // namespace faceveil::kernels::mlwe::reference
