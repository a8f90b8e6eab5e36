// A gallery behind two servers: one has the ciphertexts, the other the secret key, and clients
// encrypt their own faces. See docs/servers.md. Each engine must outlive what is made from it.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "faceveil/certificates.hpp"
#include "faceveil/gallery.hpp"

namespace faceveil {

inline constexpr char kGalleryServerAddress[] = "127.0.0.1:7450";
inline constexpr char kKeyServerAddress[] = "127.0.0.1:7451";

// A client has sent too much, too fast.
class RateLimited : public Error {
 public:
  using Error::Error;
};

// An id or a client has failed too often, and must wait or be unlocked.
class Locked : public Error {
 public:
  using Error::Error;
};

// One of the servers gave no answer in time.
class Unreachable : public Error {
 public:
  using Error::Error;
};

// How the servers compare under Kyber and Saber.
enum class Protocol {
  Masked,  // two rounds, and the key server learns only distances
  Paper,   // one round, and it learns probe XOR template
};

// "masked" or "paper".
std::string_view name(Protocol protocol);

struct ServerOptions {
  std::string listen;         // IP:PORT, where port 0 takes a free one; empty for the default above
  std::filesystem::path tls;  // the folder of the server's identity
  std::filesystem::path log;  // empty for the standard output
  std::chrono::seconds max_deadline{600};
  // Told of faults, and of their end. May run on any thread.
  std::function<void(const std::string&)> warn;
  // For the key server: the one key to which it may help to move the gallery. Given the secret half
  // instead, it goes on deciding once the gallery has moved.
  std::optional<GalleryPublicKey> next_key;
  std::optional<GallerySecretKey> next_secret_key;
  // The gallery server speaks it. The key server allows it, and always the masked one.
  Protocol protocol = Protocol::Masked;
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

// Since the server started.
struct ServerMetrics {
  static constexpr std::array kLatencyBounds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                                0.25,  0.5,    1.0,   2.5,  10.0,  60.0};
  struct Calls {
    std::map<std::string, std::uint64_t> by_code;  // gRPC's, by name
    // How many took at most each of those bounds, in seconds.
    std::array<std::uint64_t, kLatencyBounds.size()> within{};
    double seconds = 0;
  };
  using Time = std::chrono::system_clock::time_point;

  bool healthy = false;
  std::map<std::string, Calls> calls;  // by method
  std::uint64_t matches = 0, mismatches = 0;
  // When they expire, by name: its own, its authority's, and that of each caller's last call.
  std::map<std::string, Time> certificates;
  // The gallery server's.
  std::optional<GallerySize> size;
  std::uint64_t damage = 0;  // the different faults that it has set aside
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

  // Writes to whichever file has the log's name now. Throws Error, and keeps the old, if it cannot.
  virtual void reopen_log() = 0;
  virtual ServerMetrics metrics() = 0;
};

class KeyServer : public Server {
 public:
  // As if it had been started with these, but no call fails. Of the options it reads the next key.
  // Throws as a start would, and then keeps what it had.
  virtual void replace_keys(const GallerySecretKey& key, const GallerySettings& settings,
                            const ServerOptions& options) = 0;
};

// Both throw Refused for an identity that is not that server's, and Error if the port is in use.
// The key server need not be up yet. The gallery's folder must be writable. It follows the
// gallery to a new key, and sets damaged templates aside.
std::unique_ptr<Server> start_gallery_server(Engine& engine, const std::filesystem::path& gallery,
                                             const std::string& key_server,
                                             const ServerOptions& options,
                                             const GalleryLimits& limits = {});
// Decides for the gallery of `settings` alone: by their thresholds, or by those that the gallery
// has at the time if these are stricter. Throws Refused unless they name `key` or the secret next
// key, and UsageError if they have no threshold.
std::unique_ptr<KeyServer> start_key_server(Engine& engine, const GallerySecretKey& key,
                                            const GallerySettings& settings,
                                            const ServerOptions& options);

struct ClientOptions {
  std::filesystem::path tls;  // the folder of the client's identity
  // Without it, the client encrypts to whichever key the gallery server names. Under idface, rows
  // are sealed only to an envelope key that the holder of this one endorses.
  std::optional<GalleryPublicKey> expected_key;
  std::chrono::seconds timeout{120};         // for each call
  std::optional<GalleryPublicKey> next_key;  // expected too, around a rotation
};

// `address` is HOST:PORT. This and the gallery's calls throw Refused if a certificate, a role or a
// key is wrong; and RateLimited, Locked or Unreachable. Its settings hold no thresholds. It follows
// the gallery to a new key, unless that is unexpected. Threads may share it.
std::unique_ptr<Gallery> connect_gallery(Engine& engine, const std::string& address,
                                         const ClientOptions& options);

// As rekey_gallery, but with no secret key on this machine. `options` has the
// gallery server's identity, and `new_key` must be the key server's next_key.
void rekey_with_key_server(Engine& engine, const std::filesystem::path& gallery,
                           const std::string& key_server, const GalleryPublicKey& new_key,
                           const ClientOptions& options, const GalleryProgress& progress = {});

// Puts a gallery's file under a server's budgets of failed attempts, for a program that takes faces
// from strangers. Its calls are the gallery's, but throw Locked too. Threads may share it.
class AttemptBudgets {
 public:
  // `client` is the name that `unlock` takes.
  AttemptBudgets(const std::filesystem::path& gallery, std::string client,
                 const GalleryLimits& limits = {});
  ~AttemptBudgets();

  bool verify(Gallery& gallery, const Embeddings& probe, const std::string& id);
  // The ids that match, best first.
  std::vector<std::string> identify(Gallery& gallery, const Embeddings& probe,
                                    MatchOptions options);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Asks a server's health check whether it can give decisions. Throws Error if it does not answer.
[[nodiscard]] bool is_serving(const std::string& address, Role server,
                              const ClientOptions& options);

}  // namespace faceveil
