#include "apps/match/service_commands.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <mutex>

#include "apps/common/console.hpp"
#include "apps/match/results.hpp"
#include "apps/match/service_api.hpp"
#include "faceveil/gallery_store.hpp"

namespace faceveil::match {
namespace {

using std::chrono::seconds;

constexpr int kHealthSeconds = 10;

ClientOptions client_options(const Request& request) {
  // Each failure comes back as an error, which says it better than gRPC's own log.
  static std::once_flag silenced;
  std::call_once(silenced, setenv, "GRPC_VERBOSITY", "NONE", 0);
  const ServiceRequest& service = *request.service;
  const char* usual = std::getenv("FACEVEIL_TLS");
  ClientOptions options{.tls = service.tls.empty() && usual != nullptr ? usual : service.tls};
  if (service.timeout) options.timeout = seconds(*service.timeout);
  const std::vector<std::string>& pins = service.pins;
  if (pins.size() > 2) throw UsageError("give -r for the gallery's key, and at most for its next");
  if (!pins.empty()) options.expected_key = GalleryPublicKey::load(pins[0]);
  if (pins.size() == 2) options.next_key = GalleryPublicKey::load(pins[1]);
  return options;
}

}  // namespace

std::string without_scheme(const std::string& address) {
  constexpr std::string_view kScheme = "grpcs://";
  return address.starts_with(kScheme) ? address.substr(kScheme.size()) : address;
}

std::unique_ptr<Gallery> connect_if_address(const Request& request, Engine& engine) {
  if (!is_address(request.gallery)) {
    if (request.service->tls.empty() && !request.service->timeout &&
        request.service->pins.empty()) {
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

void print_settings(const Request& request) {
  fmt::print("{}\n", GalleryStore(request.gallery).settings().text());
}

void certs(const Request& request) {
  const ServiceRequest& service = *request.service;
  if (service.add) {
    const std::string folder =
        issue_identity(service.authority, *service.add, service.roles, service.days);
    print_done(request, {{"identity", folder}},
               fmt::format("Made {}; give a copy to its holder alone", folder));
  } else if (service.revoke) {
    revoke_identity(service.authority, *service.revoke);
    print_done(request, {{"revoked", *service.revoke}},
               fmt::format("Revoked {}; copy {}/revoked.txt to any server that runs elsewhere",
                           *service.revoke, service.authority));
  } else {
    create_certificate_authority(service.authority, service.days);
    print_done(request, {{"authority", service.authority}},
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
  print_done(
      request,
      {{"gallery", request.gallery}, {"ids", request.ids.size()}, {"clients", clients.size()}},
      fmt::format("Unlocked {} and {}", cli::counted(request.ids.size(), "id"),
                  cli::counted(clients.size(), "client")));
}

bool is_gallery_serving(const Request& request) {
  ClientOptions options = client_options(request);
  options.timeout = seconds(request.service->timeout.value_or(kHealthSeconds));
  const Role server = request.service->of_key_server ? Role::KeyServer : Role::GalleryServer;
  return is_serving(without_scheme(request.gallery), server, options);
}

void health(const Request& request) {
  if (!is_gallery_serving(request)) {
    throw Error(request.gallery + " is up, but can give no decisions; its standard error says why");
  }
  print_done(request, {{"address", request.gallery}, {"serving", true}},
             request.gallery + " is serving");
}

}  // namespace faceveil::match
