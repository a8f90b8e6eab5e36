// The authority's file: its devices, challenges and ledger. See docs/formats/device-keys.md.
#pragma once

#include "faceveil/authority.hpp"
#include "host/base/sqlite.hpp"
#include "host/puf/messages.hpp"

namespace faceveil::host::puf {

using Seconds = std::chrono::seconds;
using Time = std::chrono::sys_seconds;

struct DeviceRecord {
  std::int64_t number = 0;
  std::string name;
  std::optional<Time> revoked;
  Cells cells;
  SecretDigest pool_key;
  SecretString image;  // zero outside the pool
};

struct OpenChallenge {
  std::int64_t device;
  ByteString fields;
  ByteString response;  // the first, or empty
};

// Every call but the constructor belongs in a transaction.
class Registry {
 public:
  Registry(const std::filesystem::path& path, Authority::IfMissing if_missing);

  const std::string& name() const { return name_; }
  Transaction begin(Access access) { return {database_, access}; }

  std::optional<std::int64_t> find_device(std::string_view name);
  DeviceRecord device(std::int64_t number);
  // The latest that passes the test.
  std::optional<DeviceRecord> find_device_if(const std::function<bool(const DeviceRecord&)>& test);
  void add_device(const DeviceRecord& record, Time now);
  void revoke(std::int64_t device, Time now);
  // All, or only that one.
  std::vector<EnrolledDevice> list_devices(std::optional<std::int64_t> only = {});

  // Forgets the expired ones too.
  void open_challenge(std::int64_t device, const Challenge& challenge, Time now);
  std::optional<OpenChallenge> find_challenge(const Nonce& nonce);
  void record_response(const Response& response);

  // Closes the challenge.
  void add_key(std::int64_t device, const Response& response, int errors, Time now);
  std::vector<CertifiedKey> list_keys(std::optional<std::int64_t> device);
  std::optional<CertifiedKey> key_for_challenge(const Nonce& nonce);
  std::optional<CertifiedKey> key_with_fingerprint(std::string_view fingerprint);
  std::optional<std::string> public_pem(std::int64_t serial);

  // Of the authority's own key, which the first call makes.
  SecretString signing_seed();

 private:
  template <class... Values>
  std::vector<CertifiedKey> keys_where(std::string_view condition, const Values&... values);
  DeviceRecord read_device(const Statement& row) const;

  std::string name_;
  Database database_;
};

}  // namespace faceveil::host::puf
