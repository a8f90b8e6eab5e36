#include "host/service/call_meter.hpp"

#include <absl/status/status.h>
#include <openssl/pem.h>

namespace faceveil::service {
namespace {

// Of a certificate that TLS has accepted.
ServerMetrics::Time expiry_of(std::string_view pem) {
  const Owned<BIO> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  const Owned<X509> certificate(PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr));
  std::tm time{};
  if (!certificate || ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &time) != 1) return {};
  return Clock::from_time_t(timegm(&time));
}

}  // namespace

// No identity's name has a bracket.
CallMeter::CallMeter(const Identity& own)
    : metrics_{.certificates = {{"(own)", expiry_of(own.certificate)},
                                {"(authority)", expiry_of(own.authority)}}} {}

void CallMeter::count_call(const char* method, Code code, double seconds) {
  const std::lock_guard lock(mutex_);
  ServerMetrics::Calls& calls = metrics_.calls[method];
  ++calls.by_code[absl::StatusCodeToString(static_cast<absl::StatusCode>(code))];
  calls.seconds += seconds;
  for (std::size_t i = 0; i < calls.within.size(); ++i) {
    if (seconds <= ServerMetrics::kLatencyBounds[i]) ++calls.within[i];
  }
}

void CallMeter::count_decisions(std::uint64_t matches, std::uint64_t all) {
  const std::lock_guard lock(mutex_);
  metrics_.matches += matches;
  metrics_.mismatches += all - matches;
}

void CallMeter::note_caller(const grpc::AuthContext& context, const std::string& name) {
  for (const grpc::string_ref& shown : context.FindPropertyValues("x509_pem_cert")) {
    const std::string_view pem(shown.data(), shown.size());
    const std::lock_guard lock(mutex_);
    if (std::string& last = last_shown_[name]; last != pem) {
      last = pem;
      metrics_.certificates[name] = expiry_of(pem);
    }
  }
}

ServerMetrics CallMeter::read() const {
  const std::lock_guard lock(mutex_);
  return metrics_;
}

}  // namespace faceveil::service
