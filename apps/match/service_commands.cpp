#include "apps/match/service_commands.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "apps/common/console.hpp"
#include "apps/common/heap.hpp"
#include "apps/common/json.hpp"
#include "apps/common/passphrase.hpp"
#include "apps/match/describe.hpp"
#include "apps/match/service_api.hpp"
#include "faceveil/files.hpp"
#include "faceveil/gallery_store.hpp"

namespace faceveil::match {
namespace {

using std::chrono::seconds;

constexpr int kHealthSeconds = 10;

std::string without_scheme(const std::string& address) {
  constexpr std::string_view kScheme = "grpcs://";
  return address.starts_with(kScheme) ? address.substr(kScheme.size()) : address;
}

ClientOptions client_options(const Request& request) {
  // Each failure comes back as an error, which says it better than gRPC's own log.
  setenv("GRPC_VERBOSITY", "NONE", 0);
  const ServiceRequest& service = *request.service;
  const char* usual = std::getenv("FACEVEIL_TLS");
  ClientOptions options{.tls = service.tls.empty() && usual != nullptr ? usual : service.tls};
  if (service.timeout) options.timeout = seconds(*service.timeout);
  if (!request.recipient.empty()) options.expected_key = GalleryPublicKey::load(request.recipient);
  return options;
}

// From a gallery, or from what `settings` printed.
GallerySettings load_settings(const std::string& path) {
  if (std::ifstream(path).peek() != '{') return GalleryStore(path).settings();
  const std::string text = read_input(path);
  try {
    return GallerySettings::parse(text);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

void note(const Request& request, const std::string& text) {
  if (!request.common.quiet) cli::print_note(text);
}

// Runs start(engine, options) until a signal comes. No thread may have been started before, or it
// could take the signal.
template <class Start>
void serve(const Request& request, std::string_view title, Start start) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  cli::reuse_freed_blocks(8);
  if (rlimit descriptors{}; getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
  }

  ServerOptions options = request.service->server;
  options.tls = request.service->tls;
  if (const auto& path = request.service->next_key)
    options.next_key = GalleryPublicKey::load(*path);
  options.warn = [](const std::string& text) { cli::print_warning(text); };
  Engine engine(request.common.engine());
  const std::unique_ptr<Server> server = start(engine, options);
  note(request, fmt::format("The {} is listening on {}", title, server->address()));

  int number = 0;
  sigwait(&signals, &number);
  note(request, fmt::format("The {} is finishing its calls", title));
  // The same signal again ends it at once. Another does not: after Ctrl-C a script may send its
  // own.
  sigemptyset(&signals);
  sigaddset(&signals, number);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  server->stop(seconds(request.service->grace));
}

void report(const Request& request, const cli::Json& json, const std::string& line,
            std::string_view more = "") {
  if (request.common.json) {
    cli::print_json(json);
  } else if (!request.common.quiet) {
    cli::print("{}\n", line);
    fmt::print("{}", more);
  }
}

}  // namespace

std::unique_ptr<Gallery> connect_if_address(const Request& request, Engine& engine) {
  if (!is_address(request.gallery)) {
    if (request.service->tls.empty() && !request.service->timeout && request.recipient.empty()) {
      return nullptr;
    }
    throw UsageError(fmt::format(
        "--tls, --timeout and -r are for a server, and '{}' is not HOST:PORT", request.gallery));
  }
  if (request.identity || request.thresholds.threshold || request.scores) {
    throw UsageError(
        "-i, --threshold and --scores do not go with a server: its key server holds the key, sets "
        "the thresholds, and gives only decisions");
  }
  return connect_gallery(engine, without_scheme(request.gallery), client_options(request));
}

bool rekey_if_key_server(const Request& request, Engine& engine, const GalleryPublicKey& new_key,
                         const GalleryProgress& progress) {
  const std::optional<std::string>& address = request.service->key_server;
  if (!address) return false;
  rekey_with_key_server(engine, request.gallery, without_scheme(*address), new_key,
                        client_options(request), progress);
  return true;
}

void serve_gallery(const Request& request) {
  serve(request, "gallery server", [&](Engine& engine, const ServerOptions& options) {
    return start_gallery_server(
        engine, request.gallery,
        without_scheme(request.service->key_server.value_or(kKeyServerAddress)), options,
        request.service->limits);
  });
}

void serve_keys(const Request& request) {
  GallerySettings settings = load_settings(request.gallery);
  apply_thresholds(request.thresholds, settings);
  const GallerySecretKey key = GallerySecretKey::load(
      *request.identity, cli::passphrase_source(*request.identity, request.passphrase_file));
  serve(request, "key server", [&](Engine& engine, const ServerOptions& options) {
    auto server = start_key_server(engine, key, settings, options);
    note(request, "verify: " + describe(settings.thresholds.verify(), settings.encoding));
    note(request, "identify, among 1000: " +
                      describe(settings.thresholds.identify(1000), settings.encoding));
    note(request, "Where the gallery's own threshold is stricter, that one holds.");
    return server;
  });
}

void print_settings(const Request& request) {
  fmt::print("{}\n", GalleryStore(request.gallery).settings().text());
}

void certs(const Request& request) {
  const ServiceRequest& service = *request.service;
  if (service.add) {
    const std::string folder =
        issue_identity(service.authority, *service.add, service.roles, service.days);
    report(request, {{"identity", folder}},
           fmt::format("Made {}; give a copy to its holder alone", folder));
  } else if (service.revoke) {
    revoke_identity(service.authority, *service.revoke);
    report(request, {{"revoked", *service.revoke}},
           fmt::format("Revoked {}; copy {}/revoked.txt to any server that runs elsewhere",
                       *service.revoke, service.authority));
  } else {
    create_certificate_authority(service.authority, service.days);
    report(request, {{"authority", service.authority}},
           fmt::format("Made {}. Each subfolder is one identity, for --tls, and lasts {}:",
                       service.authority, cli::counted(service.days, "day")),
           "  gallery-server, key-server\n"
           "  admin      verify, identify, enroll, manage\n"
           "  enroller   enroll\n"
           "  verifier   verify\n"
           "authority.key makes more; keep it off the servers.\n");
  }
}

void unlock(const Request& request) {
  const std::vector<std::string>& clients = request.service->clients;
  if (request.ids.empty() && clients.empty()) throw UsageError("name an id, or give --client");
  Engine engine(request.common.engine());
  if (const auto remote = connect_if_address(request, engine)) {
    remote->unlock(request.ids, clients);
  } else {
    GalleryStore(request.gallery).unlock(request.ids, clients);
  }
  report(request,
         {{"gallery", request.gallery}, {"ids", request.ids.size()}, {"clients", clients.size()}},
         fmt::format("Unlocked {} and {}", cli::counted(request.ids.size(), "id"),
                     cli::counted(clients.size(), "client")));
}

void health(const Request& request) {
  ClientOptions options = client_options(request);
  options.timeout = seconds(request.service->timeout.value_or(kHealthSeconds));
  const Role server = request.service->of_key_server ? Role::KeyServer : Role::GalleryServer;
  if (!is_serving(without_scheme(request.gallery), server, options)) {
    throw Error(request.gallery + " is up, but can give no decisions; its standard error says why");
  }
  report(request, {{"address", request.gallery}, {"serving", true}},
         request.gallery + " is serving");
}

}  // namespace faceveil::match
