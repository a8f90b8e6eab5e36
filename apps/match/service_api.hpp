// The servers' part of the command line, and where it joins the rest. A build without gRPC has
// service_stub.cpp behind it.
#pragma once

#include <memory>
#include <string_view>

#include "faceveil/gallery.hpp"

namespace CLI {
class App;
}

namespace faceveil::match {

struct Request;

// Whether GALLERY is HOST:PORT, which never means a file; ./HOST:PORT does.
inline bool is_address(std::string_view gallery) {
  const std::size_t colon = gallery.find_last_not_of("0123456789");
  return gallery.starts_with("grpcs://") ||
         (gallery.find('/') == std::string_view::npos && colon != std::string_view::npos &&
          gallery[colon] == ':' && colon + 1 < gallery.size());
}

// serve-gallery, serve-keys, serve-http, settings, certs, unlock and health.
void add_service_commands(CLI::App& app, Request& request);
// For a command whose GALLERY may be an address.
void add_client_options(CLI::App& command, Request& request);
// For rekey.
void add_key_server_options(CLI::App& command, Request& request);

// The gallery at that address, or null if GALLERY is a file. Throws UsageError for an option that
// goes with the other kind.
std::unique_ptr<Gallery> connect_if_address(const Request& request, Engine& engine);

// Rekeys GALLERY with the help of the --key-server. Returns false if none was named.
bool rekey_if_key_server(const Request& request, Engine& engine, const GalleryPublicKey& new_key,
                         const GalleryProgress& progress);

}  // namespace faceveil::match
