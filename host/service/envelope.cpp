#include "host/service/envelope.hpp"

#include "host/base/hashing.hpp"
#include "host/service/protocol.hpp"
#include "host/service/rpc.hpp"

namespace faceveil::service {
namespace {

namespace xwing = host::xwing;

host::SecretDigest gcm_key(const host::SharedSecret& shared) {
  static constexpr host::Domain kDomain = host::domain("fv envelope");
  return host::hash<host::SecretDigest>({kDomain, shared});
}

template <std::size_t Size>
kernels::SecretBytes<Size> random_bytes() {
  kernels::SecretBytes<Size> bytes{};
  host::fill_random(bytes);
  return bytes;
}

}  // namespace

std::string seal_envelope(kernels::Bytes public_key, kernels::Bytes rows) {
  auto [shared, envelope] = xwing::encapsulate(public_key, random_bytes<xwing::kCoinBytes>());
  envelope.resize(kEnvelopeBytes + rows.size());
  host::gcm_seal(gcm_key(shared), rows, std::span(envelope).subspan(xwing::kCiphertextBytes));
  return std::string(as_text(envelope));
}

EnvelopeOpener::EnvelopeOpener() : key_(random_bytes<xwing::kSeedBytes>()) {}

kernels::SecretVector<std::uint8_t> EnvelopeOpener::open(std::string_view envelope) const {
  if (envelope.size() >= kEnvelopeBytes) {
    const kernels::Bytes bytes = as_bytes(envelope);
    kernels::SecretVector<std::uint8_t> rows(bytes.size() - kEnvelopeBytes);
    const auto shared = key_.decapsulate(bytes.first<xwing::kCiphertextBytes>());
    if (shared && host::gcm_open(gcm_key(*shared), bytes.subspan(xwing::kCiphertextBytes), rows)) {
      return rows;
    }
  }
  throw CallError(Code::INVALID_ARGUMENT,
                  "the rows are not sealed to this server's envelope key, which is new at each "
                  "start; try again");
}

}  // namespace faceveil::service
