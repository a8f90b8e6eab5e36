// How the programs talk to the user, and how they end.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "faceveil/printable.hpp"

namespace faceveil::cli {

enum class ExitCode {
  Done = 0,
  Failed = 1,   // bad input, or a failure of the disk or the device
  Usage = 2,    // wrong usage
  Refused = 3,  // a wrong key, or altered data
  Partial = 4,  // the input lacks its start or its end; everything intact was processed
  NoMatch = 5,  // a face does not match, and the user asked to be told so
};

// As fmt::print, but text among the arguments is made printable, so only `format` can end a line.
template <class... Args>
void print(fmt::format_string<const Args&...> format, const Args&... args) {
  [[maybe_unused]] const auto shown = []<class T>(const T& value) {
    if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      return printable(value);
    } else {
      return value;
    }
  };
  fmt::print(fmt::runtime(fmt::string_view(format)), shown(args)...);
}

// Each writes one printable line to stderr, and may be called from any thread.
void print_note(std::string_view text);
void print_warning(std::string_view text);
void print_error(std::string_view text);

// From now on those lines say `shown` wherever they would say `secret`. Call it before any thread.
void hide_in_messages(std::string secret, std::string shown);

// The library's `min_face` as this program's --min-face. Those lines have it done for them.
std::string with_flags(std::string_view text);
void spell_setting(std::string setting, std::string flag);

// Replaces the terminal's status line, which the messages above erase. Empty text removes it.
void print_status(std::string_view text);

// "1 id", "2 ids".
std::string counted(std::uint64_t count, std::string_view noun);

// "512 B", "3.1 MB": powers of 1000.
std::string human_bytes(std::uint64_t bytes);

// Runs `body`. An exception becomes a message and the code of its type.
ExitCode report_failure(const std::function<ExitCode()>& body);

// Runs a program's body and returns its exit status. An exception becomes a message and the code
// of its type, and so does a failure to write the standard output.
int run_guarded(const std::function<ExitCode()>& body);

}  // namespace faceveil::cli
