// What the user asked for.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "apps/common/arguments.hpp"
#include "faceveil/photo_options.hpp"
#include "faceveil/video.hpp"

namespace faceveil::cli {

enum class Command {
  Keygen,
  Encrypt,
  Decrypt,
  Verify,
  Reseal,
  Review,
  Serve,
  Inspect,
  Evaluate,
  Analyze,
  Devices,
  Models
};

struct Request {
  Command command = Command::Devices;
  CommonOptions common;
  std::string input;
  std::string output;
  bool force = false;
  std::optional<Scheme> scheme = Scheme::NewHope1024;  // none for a signing key
  std::vector<std::string> recipients;
  std::vector<std::string> identities;
  std::optional<std::filesystem::path> sign, sign_certificate;
  std::vector<std::string> signers, revocations;
  bool lock = false;
  std::optional<std::filesystem::path> passphrase_file, old_passphrase_file;
  EncryptOptions encrypt;  // without its regions
  std::optional<std::string> regions_file;
  std::optional<std::filesystem::path> password_file, publish_password_file;
  bool preview = false;
  bool only_checks = false;
  DecryptOptions decrypt;  // without its sheet and its person
  std::optional<std::string> sheet;
  std::vector<std::string> person;       // photos of one
  std::vector<std::string> kept_people;  // a photo of each
  PhotoOptions photos;
  std::optional<double> similarity;
  std::optional<Mask> review_mask;
  std::string listen = "127.0.0.1:0";
  bool no_browser = false;
  bool list_regions = false;
  std::string boxes_file;
  bool download = false;
};

// Returns nothing if it printed the help or the version. Throws UsageError.
std::optional<Request> parse_command_line(const std::vector<std::string>& arguments);

}  // namespace faceveil::cli
