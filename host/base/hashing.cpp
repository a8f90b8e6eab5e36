#include "host/base/hashing.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <system_error>
#include <vector>

namespace faceveil::host {

Digest hmac_sha256(Bytes key, std::initializer_list<Bytes> parts) {
  std::vector<std::uint8_t> message;
  for (const Bytes part : parts) message.insert(message.end(), part.begin(), part.end());
  Digest mac;
  kernels::require_openssl(EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(),
                                     key.size(), message.data(), message.size(), mac.data(),
                                     mac.size(), nullptr) != nullptr);
  return mac;
}

bool same(Bytes x, Bytes y) {
  bool equal = CRYPTO_memcmp(x.data(), y.data(), x.size()) == 0;
  kernels::declassify(&equal, sizeof equal);  // the caller accepts or refuses in plain sight
  return equal;
}

void fill_random(std::span<std::uint8_t> out) {
  if (getentropy(out.data(), out.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "the system gave no random bytes");
  }
  kernels::classify(out.data(), out.size());
}

}  // namespace faceveil::host
