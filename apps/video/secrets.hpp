// Loads the keys and the passwords that a request names.
#pragma once

#include "apps/video/command_line.hpp"

namespace faceveil::cli {

std::vector<SecretKey> load_identities(const Request& request);
std::vector<PublicKey> load_recipients(const Request& request);
// With its certificate. A service never asks for the passphrase.
SigningKey load_signing_key(const Request& request);

// The URL with that file's password in it, if there is a file.
std::string with_password_from(const std::string& url,
                               const std::optional<std::filesystem::path>& file);

}  // namespace faceveil::cli
