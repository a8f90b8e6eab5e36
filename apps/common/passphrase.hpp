// Getting a passphrase from the user: from the first line of a --passphrase-file, or else from the
// terminal, without echo. The standard input is never read unasked, for it may be carrying video.
// Spaces and tabs around a passphrase do not count.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "faceveil/passphrase.hpp"

namespace faceveil::cli {

// The first line of a file. Messages call it `noun`.
Passphrase read_secret(const std::filesystem::path& path, std::string_view noun);

// For a key that may be locked; the prompt calls it `key_name`. Nothing is read until the source
// is called, and its copies read `file` only once between them, so that it may be a pipe.
PassphraseSource passphrase_source(std::string key_name, std::optional<std::filesystem::path> file);

// For a key that is about to be made. The terminal asks twice.
Passphrase new_passphrase(const std::optional<std::filesystem::path>& file);

}  // namespace faceveil::cli
