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

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  kernels::require_openssl(EVP_Q_digest(nullptr, "SHA256", nullptr, bytes.data(), bytes.size(),
                                        digest.data(), nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256_of_file(const std::filesystem::path& path,
                           const std::function<void()>& between_blocks) {
  std::ifstream file = open_input(path);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  kernels::require_openssl(hash && EVP_DigestInit_ex(hash.get(), EVP_sha256(), nullptr) == 1);
  std::array<char, 1 << 16> block;
  while (file.read(block.data(), block.size()).gcount() > 0) {
    kernels::require_openssl(EVP_DigestUpdate(hash.get(), block.data(), file.gcount()) == 1);
    if (between_blocks) between_blocks();
  }
  if (file.bad()) throw Error(fmt::format("cannot read {}: {}", path.string(), last_error()));
  std::array<unsigned char, 32> digest{};
  kernels::require_openssl(EVP_DigestFinal_ex(hash.get(), digest.data(), nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace faceveil::host
