// What the servers' commands do, and the options that only they and their clients have.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "apps/match/request.hpp"
#include "faceveil/service.hpp"

namespace faceveil::match {

inline constexpr char kGatewayAddress[] = "127.0.0.1:7452";

struct ServiceRequest {
  std::string tls;
  std::optional<int> timeout;
  std::vector<std::string> pins;

  ServerOptions server;
  GalleryLimits limits;
  std::optional<std::string> key_server, next_key, metrics;
  std::optional<Protocol> protocol;
  int grace = 30;

  std::string token_file, https_certificate, https_key;  // the gateway's

  std::string authority;
  std::optional<std::string> add, revoke;
  std::set<Role> roles;
  int days = kCertificateDays;

  std::vector<std::string> clients;  // to unlock

  bool of_key_server = false;  // the health check
};

// HOST:PORT, from that or from grpcs://HOST:PORT.
std::string without_scheme(const std::string& address);
// Asks the health check of the server that GALLERY names.
bool is_gallery_serving(const Request& request);

void serve_gallery(const Request& request);
void serve_keys(const Request& request);
void serve_http(const Request& request);
void print_settings(const Request& request);
void certs(const Request& request);
void unlock(const Request& request);
void health(const Request& request);

}  // namespace faceveil::match
