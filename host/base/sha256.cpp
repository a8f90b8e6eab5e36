#include "host/base/sha256.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "host/base/posix.hpp"
#include "kernels/common/openssl.hpp"

namespace faceveil::host {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  kernels::require_openssl(context_ &&
                           EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

Sha256& Sha256::add(Bytes bytes) {
  kernels::require_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

Digest Sha256::finish() {
  Digest digest{};
  kernels::require_openssl(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  return digest;
}

std::string sha256(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(Sha256().add(as_bytes(bytes)).finish(), ""));
}

std::string sha256_of_file(const std::filesystem::path& path,
                           const std::function<void()>& between_blocks) {
  std::ifstream file = open_input(path);
  Sha256 hash;
  std::array<char, 1 << 16> block;
  while (file.read(block.data(), block.size()).gcount() > 0) {
    hash.add(as_bytes(std::string_view(block.data(), file.gcount())));
    if (between_blocks) between_blocks();
  }
  if (file.bad()) throw read_error(path);
  return fmt::format("{:02x}", fmt::join(hash.finish(), ""));
}

}  // namespace faceveil::host
