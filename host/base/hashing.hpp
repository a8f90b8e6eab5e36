// Labelled hashing, and randomness.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "faceveil/packet.hpp"
#include "kernels/common/openssl.hpp"
#include "kernels/common/secret.hpp"

namespace faceveil::host {

using kernels::Bytes;
using kernels::bytes_of;
using SecretDigest = kernels::SecretBytes<32>;
using Digest = std::array<std::uint8_t, 32>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

// Text as a field of fixed width, padded with zeros. The text must fit.
template <std::size_t Width>
constexpr std::array<std::uint8_t, Width> padded(std::string_view text) {
  std::array<std::uint8_t, Width> field{};
  std::ranges::copy(text, field.begin());
  return field;
}

// The width of a scheme's name as such a field.
inline constexpr std::size_t kMaxSchemeName = 16;

// What every hash input starts with: its own label, and a version. Stored keys depend on both,
// so a new format takes new labels.
using Domain = std::array<std::uint8_t, 16>;
consteval Domain domain(std::string_view label) {
  Domain result = padded<16>(label);
  result.back() = 1;
  return result;
}

inline constexpr Domain kKeygenDomain = domain("fv keygen");
inline constexpr Domain kExpandDomain = domain("fv expand");
inline constexpr Domain kPublicKeyDomain = domain("fv public key");
inline constexpr Domain kChecksumDomain = domain("fv checksum");
inline constexpr Domain kLockDomain = domain("fv lock");
inline constexpr Domain kHeaderDomain = domain("fv header");
inline constexpr Domain kRecordingDomain = domain("fv recording");
inline constexpr Domain kWrapDomain = domain("fv wrap");
inline constexpr Domain kListKeyDomain = domain("fv list key");
inline constexpr Domain kListDomain = domain("fv list");
inline constexpr Domain kRecordDomain = domain("fv record");
inline constexpr Domain kGroupDomain = domain("fv group");
inline constexpr Domain kMacKeyDomain = domain("fv mac key");
inline constexpr Domain kFrameDomain = domain("fv frame");
inline constexpr Domain kPhotoDomain = domain("fv photo");
inline constexpr Domain kPictureDomain = domain("fv picture");
inline constexpr Domain kRatchetDomain = domain("fv ratchet");
inline constexpr Domain kFrameRecordDomain = domain("fv record 2");
inline constexpr Domain kFrameMacKeyDomain = domain("fv mac key 2");
inline constexpr Domain kSaltDomain = domain("fv salt");
inline constexpr Domain kFaceDomain = domain("fv face");
inline constexpr Domain kOriginalDomain = domain("fv original");

// The first sizeof(Result) bytes of SHAKE256 of the parts, joined.
template <class Result>
Result hash(std::initializer_list<Bytes> parts) {
  Result result{};
  kernels::shake256(parts, result);
  return result;
}

Digest hmac_sha256(Bytes key, std::initializer_list<Bytes> parts);

// Compares two strings of one length in constant time. Only the verdict becomes public.
[[nodiscard]] bool same(Bytes x, Bytes y);

// At most 256 secret bytes from the operating system.
void fill_random(std::span<std::uint8_t> out);

}  // namespace faceveil::host
