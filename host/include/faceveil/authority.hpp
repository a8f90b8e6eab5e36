// The authority that enrols devices and certifies their keys. See docs/device-keys.md.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <memory>

#include "faceveil/clock.hpp"
#include "faceveil/device_keys.hpp"
#include "faceveil/engine.hpp"
#include "faceveil/signing.hpp"

namespace faceveil {

// What the readouts say of a chip.
struct ChipReport {
  // The cells at one bit of every byte.
  struct Position {
    std::size_t stable = 0;       // the same in every readout
    std::size_t stable_ones = 0;  // of those
    std::size_t usable = 0;       // in the pool, of which half are ones; 0 if it was dropped
  };

  std::size_t readouts = 0, cells = 0;
  std::array<Position, 8> positions{};
  // Wrong cells in a handshake, judged by leaving out each readout in turn.
  double expected_errors = 0;

  Position total() const;
  // The expected share of handshakes with at most so many wrong cells.
  double share_within(int errors) const;
};

// Readouts that are fit for enrolment.
class Chip {
 public:
  static constexpr std::size_t kFewestReadouts = 3, kFewestCells = 1024;

  // Reads raw power-up states. Throws Error if they are too few, not all of one chip, patterned or
  // too noisy, or leave too few usable cells.
  explicit Chip(std::span<const std::filesystem::path> paths);
  ~Chip();

  const ChipReport& report() const;

  struct Impl;
  const Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

struct EnrolledDevice {
  std::string name;
  std::chrono::sys_seconds enrolled;
  std::optional<std::chrono::sys_seconds> revoked;
  std::size_t keys = 0;
};

struct CertifiedKey {
  std::int64_t serial = 0;
  std::string device;
  DeviceScheme scheme;
  std::chrono::sys_seconds certified;
  int errors = 0;           // cells that differed from the enrolled ones
  std::string fingerprint;  // SHA-256 of the bytes inside the PEM, in hexadecimal
  std::optional<std::chrono::sys_seconds> revoked;  // when its device was
};

struct CertifyOptions {
  int max_errors = kDefaultCellErrors;
  std::chrono::duration<double> time_limit = std::chrono::seconds(600);
  // Told how many candidates have been tried, and how many there are, by one thread at a time.
  std::function<void(std::uint64_t, std::uint64_t)> progress;
};

// One SQLite file, which holds the secrets of all its devices. One thread at a time may use the
// object; other processes may use the file meanwhile. A change is all or nothing. Names go through
// canonical_id, and an unknown one throws Error.
class Authority {
 public:
  enum class IfMissing { Fail, Create };  // with mode 0600
  using Clock = std::function<std::chrono::sys_seconds()>;
  static constexpr std::chrono::seconds kDefaultLifetime{600}, kLongestLifetime{30 * 24 * 3600};

  // Without a clock it uses the system's.
  explicit Authority(const std::filesystem::path& path, IfMissing if_missing = IfMissing::Fail,
                     Clock clock = {});
  ~Authority();

  // Throws Error if the name is taken. If the chip was enrolled before, returns under what name.
  std::optional<std::string> enroll(std::string_view device, const Chip& chip);
  // The file to pin in the device.
  std::vector<std::uint8_t> cells(std::string_view device);

  struct Challenge {
    std::vector<std::uint8_t> file;
    std::chrono::sys_seconds expires;
  };
  // Throws Refused if the device is revoked.
  Challenge challenge(std::string_view device, DeviceScheme scheme,
                      std::chrono::seconds lifetime = kDefaultLifetime);

  struct Certification {
    CertifiedKey key;
    std::uint64_t candidates = 0;  // that were tried
    double seconds = 0;
  };
  // Searches for the seed of the response at `path`, and enters its key in the ledger. Otherwise
  // throws Refused, or UsageError for options out of range. A challenge belongs to the first
  // response to it, which may be tried again until it expires.
  Certification certify(Engine& engine, const std::filesystem::path& path,
                        const CertifyOptions& options = {});

  // Its keys count as revoked, and it gets no more. Doing so twice changes nothing.
  EnrolledDevice revoke(std::string_view device);

  std::vector<EnrolledDevice> devices();
  std::vector<CertifiedKey> ledger(std::optional<std::string_view> device = {});
  // As PEM.
  std::string public_key(std::int64_t serial);
  // Throws Refused unless the key in that PEM file is certified, and its device is not revoked.
  CertifiedKey check(const std::filesystem::path& public_key);

  // With these, an outsider checks a device's recordings. The first call of any makes the
  // authority's own signing key, which stays in its file.
  VerifyingKey own_key();
  // Throws Error unless that key is for ML-DSA-44, and Refused if its device is revoked.
  std::vector<std::uint8_t> certificate(std::int64_t serial);
  // Every signing key of every revoked device, as of now.
  std::vector<std::uint8_t> revocations();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace faceveil
