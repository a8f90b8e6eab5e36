// SHA-3, SHAKE and ChaCha20, one message at a time, from OpenSSL.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

namespace faceveil::kernels {

using Bytes = std::span<const std::uint8_t>;

// The memory of a value that has no padding; integers are little-endian.
template <class T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

// Throws std::runtime_error, with OpenSSL's reason, unless `succeeded`.
void require_openssl(bool succeeded);

// Each fills `out` from the hash of the parts, joined.
void shake128(std::initializer_list<Bytes> parts, std::span<std::uint8_t> out);
void shake256(std::initializer_list<Bytes> parts, std::span<std::uint8_t> out);
void sha3_256(std::initializer_list<Bytes> parts, std::span<std::uint8_t, 32> out);
void sha3_512(std::initializer_list<Bytes> parts, std::span<std::uint8_t, 64> out);

// Fills `out` with the key stream of a 32-byte key, from block 0 under the zero nonce.
void chacha20(Bytes key, std::span<std::uint8_t> out);

}  // namespace faceveil::kernels
