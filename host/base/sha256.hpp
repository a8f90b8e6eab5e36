// The hash by which a file, a public key or a signed sample is known.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "host/base/hashing.hpp"

struct evp_md_ctx_st;

namespace faceveil::host {

class Sha256 {
 public:
  Sha256();
  Sha256& add(Bytes bytes);
  // Call it once.
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

// Of a file of any size. `between_blocks` may throw to give up. Throws Error if it is unreadable.
std::string sha256_of_file(const std::filesystem::path& path,
                           const std::function<void()>& between_blocks = {});

}  // namespace faceveil::host
