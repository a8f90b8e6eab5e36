// In place of the servers' commands, in a build without gRPC.
#include "apps/match/request.hpp"
#include "apps/match/service_api.hpp"

namespace faceveil::match {

void add_service_commands(CLI::App& /*app*/, Request& /*request*/) {}

void add_client_options(CLI::App& /*command*/, Request& /*request*/) {}

void add_key_server_options(CLI::App& /*command*/, Request& /*request*/) {}

bool rekey_if_key_server(const Request& /*request*/, Engine& /*engine*/,
                         const GalleryPublicKey& /*new_key*/, const GalleryProgress& /*progress*/) {
  return false;
}

std::unique_ptr<Gallery> connect_if_address(const Request& request, Engine& /*engine*/) {
  if (!is_address(request.gallery)) return nullptr;
  throw Error(request.gallery + " is a server's address, and this build has FACEVEIL_SERVICE off");
}

}  // namespace faceveil::match
