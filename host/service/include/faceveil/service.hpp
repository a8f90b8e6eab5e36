// A gallery behind two servers: one has the ciphertexts, the other the secret key, and clients
// encrypt their own faces. See docs/servers.md. Each engine must outlive what is made from it.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "faceveil/certificates.hpp"
#include "faceveil/gallery.hpp"

namespace faceveil {

inline constexpr char kGalleryServerAddress[] = "127.0.0.1:7450";
inline constexpr char kKeyServerAddress[] = "127.0.0.1:7451";

struct ServerOptions {
  std::string listen;         // IP:PORT, where port 0 takes a free one; empty for the default above
  std::filesystem::path tls;  // the folder of the server's identity
  std::filesystem::path log;  // empty for the standard output
  std::chrono::seconds max_deadline{600};
  // Told of faults, and of their end. May run on any thread.
  std::function<void(const std::string&)> warn;
  // For the key server of an idface gallery: the one key to which it may help to move it.
  std::optional<GalleryPublicKey> next_key;
};

inline constexpr int kMostFailures = 1'000'000'000;

struct GalleryLimits {
  std::uint64_t probes_per_minute = 10'000;  // for each client; 0 means no limit
  std::uint64_t calls_per_client = 128;      // at one time
  std::uint64_t request_bytes = 4'000'000;
  std::uint64_t enrolment_bytes = 512'000'000;  // of all enrolments under way
  std::uint64_t templates_per_id = 1000;
  std::uint64_t top = 10;
  // Budgets of failed attempts, from 1 to kMostFailures. An id's comes back evenly in 30 days, and
  // a client's in one.
  std::uint64_t id_failures = 30;
  std::uint64_t client_failures = 300;  // of verify
  std::uint64_t client_misses = 100;    // of identify
};

// Serves on its own threads from the moment that it is made. Destroying it cuts the calls in
// flight.
class Server {
 public:
  virtual ~Server() = default;

  // With the port that it got.
  virtual const std::string& address() const = 0;
  // Takes no more calls, and returns when those in flight have ended or, after `grace`, were cut.
  virtual void stop(std::chrono::seconds grace) = 0;
};

// Both throw Refused for an identity that is not that server's, and Error if the port is in use.
// The key server need not be up yet. The gallery's folder must be writable.
std::unique_ptr<Server> start_gallery_server(Engine& engine, const std::filesystem::path& gallery,
                                             const std::string& key_server,
                                             const ServerOptions& options,
                                             const GalleryLimits& limits = {});
// Decides for the gallery of `settings` alone: by their thresholds, or by those that the gallery
// has at the time if these are stricter. Throws Refused if `key` is not theirs, and UsageError if
// they have no threshold.
std::unique_ptr<Server> start_key_server(Engine& engine, const GallerySecretKey& key,
                                         const GallerySettings& settings,
                                         const ServerOptions& options);

struct ClientOptions {
  std::filesystem::path tls;  // the folder of the client's identity
  // Without it, the client encrypts to whichever key the gallery server names. Under idface, rows
  // are sealed only to an envelope key that the holder of this one endorses.
  std::optional<GalleryPublicKey> expected_key;
  std::chrono::seconds timeout{120};  // for each call
};

// `address` is HOST:PORT. This and the gallery's calls throw Refused if a certificate, a role or a
// key is wrong. Its settings hold no thresholds. Threads may share it.
std::unique_ptr<Gallery> connect_gallery(Engine& engine, const std::string& address,
                                         const ClientOptions& options);

// As rekey_gallery for an idface gallery, but with no secret key on this machine. `options` has the
// gallery server's identity, and `new_key` must be the key server's next_key.
void rekey_with_key_server(Engine& engine, const std::filesystem::path& gallery,
                           const std::string& key_server, const GalleryPublicKey& new_key,
                           const ClientOptions& options, const GalleryProgress& progress = {});

// Asks a server's health check whether it can give decisions. Throws Error if it does not answer.
[[nodiscard]] bool is_serving(const std::string& address, Role server,
                              const ClientOptions& options);

}  // namespace faceveil
