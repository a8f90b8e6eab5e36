// The authority's rules: who may be challenged, and which response earns a place in the ledger.
#include "faceveil/authority.hpp"

#include <fmt/format.h>

#include <bit>

#include "faceveil/embeddings.hpp"
#include "faceveil/error.hpp"
#include "host/puf/chip.hpp"
#include "host/puf/handshake.hpp"
#include "host/puf/inputs.hpp"
#include "host/puf/pem.hpp"
#include "host/puf/registry.hpp"
#include "host/signing/certificate.hpp"

namespace faceveil {

namespace puf = host::puf;
using host::Access;
using host::Transaction;
using puf::Seconds;
using puf::Time;

static_assert(kMaxCellErrors == kernels::seed_search::kMaxFlips);

class Authority::Impl {
 public:
  Impl(const std::filesystem::path& path, IfMissing if_missing, Clock clock)
      : registry(path, if_missing), clock_(std::move(clock)) {}

  Time now() const {
    return clock_ ? clock_() : std::chrono::floor<Seconds>(std::chrono::system_clock::now());
  }

  std::int64_t number_of(std::string_view device) {
    const std::string name = canonical_id(device, IdUse::Lookup);
    if (const auto number = registry.find_device(name)) return *number;
    throw Error(fmt::format("{} has no device {:?}; 'faceveil-puf devices' lists them",
                            registry.name(), name));
  }

  puf::DeviceRecord unrevoked(std::int64_t number, const std::string& subject) {
    puf::DeviceRecord device = registry.device(number);
    if (!device.revoked) return device;
    throw Refused(fmt::format("{}: the device {:?} was revoked at {}", subject, device.name,
                              utc_text(*device.revoked)));
  }

  void refuse_replay(const puf::Response& response, const std::string& file) {
    if (const auto key = registry.key_for_challenge(response.challenge.nonce)) {
      throw Refused(
          fmt::format("{}: its challenge was used at {}, for key {}; each is good for one key",
                      file, utc_text(key->certified), key->serial));
    }
  }

  // Gives the challenge to this response, for good.
  puf::DeviceRecord claim(const puf::Response& response, const std::string& file) {
    const auto refuse = [&](std::string_view cause) {
      throw Refused(fmt::format("{}: {}", file, cause));
    };
    Transaction transaction = registry.begin(Access::Write);
    refuse_replay(response, file);
    const auto open = registry.find_challenge(response.challenge.nonce);
    if (open && open->fields != response.challenge.fields()) refuse("its challenge was altered");
    if (const Time expires{Seconds(response.challenge.expires)}; now() > expires) {
      refuse(fmt::format("its challenge expired at {}; issue a new one", utc_text(expires)));
    }
    if (!open) refuse(fmt::format("{} did not issue its challenge", registry.name()));
    puf::DeviceRecord device = unrevoked(open->device, file);
    if (!open->response.empty() && open->response != response.file()) {
      refuse("another response has used its challenge; issue a new one");
    }
    registry.record_response(response);
    transaction.commit();
    return device;
  }

  SigningKey own_key() {
    Transaction transaction = registry.begin(Access::Write);
    SigningKey key = host::signing_key_of(registry.signing_seed());
    transaction.commit();
    return key;
  }

  puf::Registry registry;

 private:
  Clock clock_;
};

Authority::Authority(const std::filesystem::path& path, IfMissing if_missing, Clock clock)
    : impl_(std::make_unique<Impl>(path, if_missing, std::move(clock))) {}
Authority::~Authority() = default;

std::optional<std::string> Authority::enroll(std::string_view device, const Chip& chip) {
  puf::Registry& registry = impl_->registry;
  puf::DeviceRecord record = {.name = canonical_id(device), .image = chip.impl().image};
  Transaction transaction = registry.begin(Access::Write);
  if (registry.find_device(record.name)) {
    throw Error(
        fmt::format("{} has a device {:?} already; choose another name, or have 'faceveil-puf "
                    "export' write its cells again",
                    registry.name(), record.name));
  }
  const auto earlier = registry.find_device_if([&](const puf::DeviceRecord& other) {
    return chip.impl().matches(other.cells.pool, other.image);
  });
  if (earlier) {
    record.pool_key = earlier->pool_key;
  } else {
    host::fill_random(record.pool_key);
  }
  record.cells = {puf::fresh_nonce(),
                  chip.impl().pool(record.pool_key, earlier ? earlier->cells.pool : host::Bytes())};
  std::size_t usable = 0;
  for (const std::uint8_t byte : record.cells.pool) usable += std::popcount(byte);
  if (earlier && usable < Chip::kFewestCells) {
    throw Error(
        fmt::format("only {} of the cells that this chip has as {:?} are still usable; read "
                    "another part of its memory",
                    usable, earlier->name));
  }
  for (std::size_t i = 0; i < record.image.size(); ++i) record.image[i] &= record.cells.pool[i];
  registry.add_device(record, impl_->now());
  transaction.commit();
  return earlier ? std::optional(earlier->name) : std::nullopt;
}

std::vector<std::uint8_t> Authority::cells(std::string_view device) {
  const Transaction transaction = impl_->registry.begin(Access::Read);
  return impl_->registry.device(impl_->number_of(device)).cells.file();
}

Authority::Challenge Authority::challenge(std::string_view device, DeviceScheme scheme,
                                          Seconds lifetime) {
  if (lifetime < Seconds(1) || lifetime > kLongestLifetime) {
    throw UsageError("a challenge must last from a second to 30 days");
  }
  puf::Registry& registry = impl_->registry;
  Transaction transaction = registry.begin(Access::Write);
  const puf::DeviceRecord record = impl_->unrevoked(impl_->number_of(device), registry.name());
  const Time now = impl_->now(), expires = now + lifetime;
  const puf::Challenge issued = {scheme, record.cells.digest(), expires.time_since_epoch().count(),
                                 puf::fresh_nonce()};
  registry.open_challenge(record.number, issued, now);
  transaction.commit();
  return {issued.file(), expires};
}

// The file is not locked during the search, so what allowed it is checked again afterwards.
Authority::Certification Authority::certify(Engine& engine, const std::filesystem::path& path,
                                            const CertifyOptions& options) {
  using Steady = std::chrono::steady_clock;
  if (options.max_errors < 0 || options.max_errors > kMaxCellErrors) {
    throw UsageError(fmt::format("a search can allow from 0 to {} wrong cells", kMaxCellErrors));
  }
  const bool in_range = options.time_limit >= Seconds(0) && options.time_limit <= kLongestLifetime;
  if (!in_range) throw UsageError("a search can last at most 30 days");
  const std::string file = path.string();
  const auto response = puf::load_message<puf::Response>(path);
  const puf::DeviceRecord device = impl_->claim(response, file);
  const puf::Handshake handshake(device.cells.pool, response.challenge, response.nonce);
  const puf::CellBits enrolled = handshake.read(device.image);

  const puf::Searcher searcher(engine);
  const std::uint64_t all = kernels::seed_search::candidates_within(options.max_errors);
  const Steady::time_point start = Steady::now();
  puf::SearchLimits limits = {start + std::chrono::ceil<Steady::duration>(options.time_limit)};
  if (options.progress) limits.progress = [&](std::uint64_t done) { options.progress(done, all); };
  const puf::SearchResult result =
      searcher.run(handshake.search(enrolled, response.public_key),
                   puf::by_growing_distance(options.max_errors), limits);
  const std::chrono::duration<double> took = Steady::now() - start;
  if (!result.found && result.tried < all) {
    const bool expired = impl_->now() > Time(Seconds(response.challenge.expires));
    throw Refused(
        fmt::format("{}: the time limit of {:g} s ended the search after {} of {} candidates; {}",
                    file, options.time_limit.count(), result.tried, all,
                    expired ? "its challenge has expired meanwhile, so issue a new one, and raise "
                              "`time_limit` for that"
                            : "raise `time_limit`, or issue a new challenge"));
  }
  if (!result.found) {
    throw Refused(
        fmt::format("{}: no seed within {} wrong cells of {:?} gives its key: it is from another "
                    "chip, altered, or too noisy; issue a new challenge, or raise `max_errors`",
                    file, options.max_errors, device.name));
  }
  if (!handshake.confirm(enrolled, *result.found, response.public_key)) {
    throw Refused(file + ": its public key was altered");
  }

  puf::Registry& registry = impl_->registry;
  Transaction transaction = registry.begin(Access::Write);
  impl_->refuse_replay(response, file);
  impl_->unrevoked(device.number, file);
  registry.add_key(device.number, response, kernels::seed_search::Flips::of(*result.found).count(),
                   impl_->now());
  CertifiedKey key = registry.key_for_challenge(response.challenge.nonce).value();
  transaction.commit();
  return {std::move(key), result.tried, took.count()};
}

EnrolledDevice Authority::revoke(std::string_view device) {
  Transaction transaction = impl_->registry.begin(Access::Write);
  const std::int64_t number = impl_->number_of(device);
  impl_->registry.revoke(number, impl_->now());
  EnrolledDevice revoked = impl_->registry.list_devices(number).at(0);
  transaction.commit();
  return revoked;
}

std::vector<EnrolledDevice> Authority::devices() {
  const Transaction transaction = impl_->registry.begin(Access::Read);
  return impl_->registry.list_devices();
}

std::vector<CertifiedKey> Authority::ledger(std::optional<std::string_view> device) {
  const Transaction transaction = impl_->registry.begin(Access::Read);
  return impl_->registry.list_keys(device ? std::optional(impl_->number_of(*device))
                                          : std::nullopt);
}

std::string Authority::public_key(std::int64_t serial) {
  const Transaction transaction = impl_->registry.begin(Access::Read);
  if (const auto pem = impl_->registry.public_pem(serial)) return *pem;
  throw Error(fmt::format("{} has no key {}; 'faceveil-puf ledger' lists them",
                          impl_->registry.name(), serial));
}

CertifiedKey Authority::check(const std::filesystem::path& public_key) {
  const std::string fingerprint = host::load_key_file(public_key, puf::fingerprint_of_pem);
  const Transaction transaction = impl_->registry.begin(Access::Read);
  const std::optional<CertifiedKey> key = impl_->registry.key_with_fingerprint(fingerprint);
  if (!key) {
    throw Refused(fmt::format("{}: {} has not certified this key", public_key.string(),
                              impl_->registry.name()));
  }
  impl_->unrevoked(impl_->number_of(key->device), public_key.string());
  return *key;
}

VerifyingKey Authority::own_key() { return impl_->own_key().public_key(); }

std::vector<std::uint8_t> Authority::certificate(std::int64_t serial) {
  const std::string pem = public_key(serial);
  const SigningKey own = impl_->own_key();
  const Transaction transaction = impl_->registry.begin(Access::Read);
  const CertifiedKey key =
      impl_->registry.key_with_fingerprint(puf::fingerprint_of_pem(pem)).value();
  const std::string subject = fmt::format("key {}", serial);
  if (key.scheme != DeviceScheme::MlDsa44)
    throw Error(fmt::format("{} is for {}, and cannot sign", subject, name(key.scheme)));
  impl_->unrevoked(impl_->number_of(key.device), subject);
  return host::write_certificate(own,
                                 {VerifyingKey::parse(pem), key.device, serial, key.certified});
}

std::vector<std::uint8_t> Authority::revocations() {
  host::Revocations list{.issued = impl_->now()};
  for (const CertifiedKey& key : ledger()) {
    if (key.revoked && key.scheme == DeviceScheme::MlDsa44)
      list.keys.push_back(VerifyingKey::parse(public_key(key.serial)).impl().digest);
  }
  return host::write_revocations(impl_->own_key(), list);
}

}  // namespace faceveil
