#include "kernels/common/openssl.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>

namespace faceveil::kernels {
namespace {

using Digest = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

// It is looked up once, which OpenSSL would otherwise do for each message.
template <const EVP_MD* (*Function)()>
Digest absorb(std::initializer_list<Bytes> parts) {
  static const EVP_MD* const function =
      EVP_MD_fetch(nullptr, EVP_MD_get0_name(Function()), nullptr);
  Digest digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require_openssl(digest && EVP_DigestInit_ex(digest.get(), function, nullptr) == 1);
  for (const Bytes part : parts) {
    require_openssl(EVP_DigestUpdate(digest.get(), part.data(), part.size()) == 1);
  }
  return digest;
}

}  // namespace

void require_openssl(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(std::string("OpenSSL failed: ") + (reason ? reason : "no reason given"));
}

void shake128(std::initializer_list<Bytes> parts, std::span<std::uint8_t> out) {
  require_openssl(EVP_DigestFinalXOF(absorb<EVP_shake128>(parts).get(), out.data(), out.size()) ==
                  1);
}

void shake256(std::initializer_list<Bytes> parts, std::span<std::uint8_t> out) {
  require_openssl(EVP_DigestFinalXOF(absorb<EVP_shake256>(parts).get(), out.data(), out.size()) ==
                  1);
}

void sha3_256(std::initializer_list<Bytes> parts, std::span<std::uint8_t, 32> out) {
  require_openssl(EVP_DigestFinal_ex(absorb<EVP_sha3_256>(parts).get(), out.data(), nullptr) == 1);
}

void sha3_512(std::initializer_list<Bytes> parts, std::span<std::uint8_t, 64> out) {
  require_openssl(EVP_DigestFinal_ex(absorb<EVP_sha3_512>(parts).get(), out.data(), nullptr) == 1);
}

void chacha20(Bytes key, std::span<std::uint8_t> out) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(
      EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  const std::uint8_t counter_and_nonce[16] = {};
  require_openssl(context && EVP_EncryptInit_ex(context.get(), EVP_chacha20(), nullptr, key.data(),
                                                counter_and_nonce) == 1);
  std::ranges::fill(out, 0);
  int written = 0;
  require_openssl(EVP_EncryptUpdate(context.get(), out.data(), &written, out.data(),
                                    static_cast<int>(out.size())) == 1);
}

}  // namespace faceveil::kernels
