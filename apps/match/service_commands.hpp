// What the servers' commands do, and the options that only they and their clients have.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "apps/match/request.hpp"
#include "faceveil/service.hpp"

namespace faceveil::match {

struct ServiceRequest {
  std::string tls;
  std::optional<int> timeout;

  ServerOptions server;
  GalleryLimits limits;
  std::optional<std::string> key_server, next_key;
  int grace = 30;

  std::string authority;
  std::optional<std::string> add, revoke;
  std::set<Role> roles;
  int days = kCertificateDays;

  std::vector<std::string> clients;  // to unlock

  bool of_key_server = false;  // the health check
};

void serve_gallery(const Request& request);
void serve_keys(const Request& request);
void print_settings(const Request& request);
void certs(const Request& request);
void unlock(const Request& request);
void health(const Request& request);

}  // namespace faceveil::match
