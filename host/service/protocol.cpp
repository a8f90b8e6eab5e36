#include "host/service/protocol.hpp"

#include <fmt/format.h>

#include <array>

#include "host/service/rpc.hpp"
#include "kernels/common/openssl.hpp"

std::string_view faceveil::name(Protocol protocol) {
  return protocol == Protocol::Masked ? "masked" : "paper";
}

namespace faceveil::service {

std::size_t enrolment_row_bytes(const GallerySettings& settings) {
  if (settings.key.scheme() != GalleryScheme::IdFace) return settings.ciphertext_bytes();
  return settings.encoding.bytes() + kMaxIdBytes;
}

std::optional<std::int32_t> threshold_for(const GallerySettings& settings, const Search& search) {
  const auto threshold = search.templates == 0
                             ? settings.thresholds.verify()
                             : settings.identify_threshold(search.templates, search.other_beta());
  return threshold ? std::optional(threshold->value) : std::nullopt;
}

std::string settings_tag(const GallerySettings& settings) {
  const Encoding& encoding = settings.encoding;
  const auto floats = [](std::span<const float> values) {
    return kernels::Bytes(reinterpret_cast<const std::uint8_t*>(values.data()),
                          values.size_bytes());
  };
  const std::string key = settings.key.text();
  const std::array<std::uint64_t, 7> sizes{key.size(),
                                           static_cast<std::uint64_t>(encoding.kind()),
                                           encoding.dim(),
                                           encoding.centre().size(),
                                           encoding.cuts().size(),
                                           encoding.alpha(),
                                           encoding.beta()};
  std::array<std::uint8_t, 32> tag{};
  kernels::shake256({as_bytes("faceveil settings tag 1"), kernels::bytes_of(sizes), as_bytes(key),
                     floats(encoding.centre()), floats(encoding.cuts())},
                    tag);
  return std::string(as_text(tag));
}

std::size_t count_ciphertexts(std::string_view ciphertexts, std::size_t bytes_each) {
  if (ciphertexts.size() % bytes_each != 0) {
    throw CallError(Code::INVALID_ARGUMENT,
                    fmt::format("{} bytes are not a whole number of templates of {} bytes",
                                ciphertexts.size(), bytes_each));
  }
  return ciphertexts.size() / bytes_each;
}

}  // namespace faceveil::service
