// AES-256-GCM from OpenSSL, under the zero nonce: each 32-byte key must seal one message only.
#pragma once

#include "kernels/common/openssl.hpp"

namespace faceveil::host {

inline constexpr std::size_t kTagBytes = 16;

// `sealed` takes the ciphertext and then the tag.
void gcm_seal(kernels::Bytes key, kernels::Bytes plain, std::span<std::uint8_t> sealed);

// Returns false, and leaves zeros in `plain`, if the tag is wrong.
[[nodiscard]] bool gcm_open(kernels::Bytes key, kernels::Bytes sealed,
                            std::span<std::uint8_t> plain);

}  // namespace faceveil::host
