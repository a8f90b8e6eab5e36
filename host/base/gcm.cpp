#include "host/base/gcm.hpp"

#include <openssl/evp.h>

#include <memory>

#include "kernels/common/secret.hpp"

namespace faceveil::host {
namespace {

using kernels::Bytes;
using kernels::require_openssl;
using Context = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;

// Does all but the tag.
Context transform(Bytes key, bool encrypt, Bytes in, std::uint8_t* out) {
  static const EVP_CIPHER* const cipher = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
  Context context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  const std::uint8_t nonce[12] = {};
  int written = 0;
  require_openssl(
      context &&
      EVP_CipherInit_ex(context.get(), cipher, nullptr, key.data(), nonce, encrypt) == 1 &&
      EVP_CipherUpdate(context.get(), out, &written, in.data(), static_cast<int>(in.size())) == 1);
  return context;
}

}  // namespace

void gcm_seal(Bytes key, Bytes plain, std::span<std::uint8_t> sealed) {
  const Context context = transform(key, true, plain, sealed.data());
  std::uint8_t* tag = sealed.subspan(plain.size(), kTagBytes).data();
  int written = 0;
  require_openssl(EVP_EncryptFinal_ex(context.get(), tag, &written) == 1 &&
                  EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag) == 1);
}

bool gcm_open(Bytes key, Bytes sealed, std::span<std::uint8_t> plain) {
  const Context context = transform(key, false, sealed.first(plain.size()), plain.data());
  auto* tag = const_cast<std::uint8_t*>(sealed.subspan(plain.size(), kTagBytes).data());
  require_openssl(EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag) == 1);
  int written = 0;
  bool genuine = EVP_DecryptFinal_ex(context.get(), plain.data(), &written) == 1;
  kernels::declassify(&genuine, sizeof genuine);  // the message is released or refused
  if (!genuine && !plain.empty()) kernels::wipe(plain.data(), plain.size());
  return genuine;
}

}  // namespace faceveil::host
