// What the command line asks of faceveil-puf.
#pragma once

#include "apps/common/arguments.hpp"
#include "faceveil/authority.hpp"

namespace faceveil::puf {

struct Request {
  void (*run)(const Request&) = nullptr;
  cli::CommonOptions common;

  std::filesystem::path authority, output;
  bool force = false;
  std::optional<std::string> device;
  std::vector<std::filesystem::path> readouts;

  std::optional<DeviceScheme> scheme;
  int lifetime = Authority::kDefaultLifetime.count();

  std::filesystem::path challenge, cells;
  int noise = 0;

  std::filesystem::path response;
  CertifyOptions search;

  std::filesystem::path public_key;
  int serial = 0;
  bool as_certificate = false, own_key = false, revocations = false;
};

}  // namespace faceveil::puf
