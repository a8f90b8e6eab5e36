#include "apps/common/console.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <iterator>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "faceveil/core_dumps.hpp"
#include "faceveil/error.hpp"

namespace faceveil::cli {
namespace {

void write_to_stderr(const std::string& text, bool is_status) {
  static std::mutex mutex;
  static bool status_shown = false;
  const std::lock_guard lock(mutex);
  if (status_shown) std::fputs("\r\x1b[K", stderr);
  std::fputs(text.c_str(), stderr);
  status_shown = is_status && !text.empty();
}

using Replacements = std::vector<std::pair<std::string, std::string>>;
Replacements hidden, spellings;

std::string replaced(std::string text, const Replacements& all) {
  for (const auto& [from, to] : all) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

void print_line(std::string_view prefix, std::string_view text) {
  const std::string line = replaced(fmt::format("{}{}", prefix, text), hidden);
  write_to_stderr(printable(with_flags(line)) + '\n', false);
}

}  // namespace

ExitCode report_failure(const std::function<ExitCode()>& body) {
  try {
    return body();
  } catch (const UsageError& error) {
    print_error(error.what());
    return ExitCode::Usage;
  } catch (const Refused& error) {
    print_line("refused: ", error.what());
    return ExitCode::Refused;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return ExitCode::Failed;
}

void hide_in_messages(std::string secret, std::string shown) {
  hidden.emplace_back(std::move(secret), std::move(shown));
}

std::string with_flags(std::string_view text) { return replaced(std::string(text), spellings); }

void spell_setting(std::string setting, std::string flag) {
  spellings.emplace_back('`' + std::move(setting) + '`', std::move(flag));
}

void print_note(std::string_view text) { print_line("", text); }
void print_warning(std::string_view text) { print_line("warning: ", text); }
void print_error(std::string_view text) { print_line("error: ", text); }
void print_status(std::string_view text) { write_to_stderr(printable(text), true); }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string human_bytes(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::string_view kUnits[] = {"kB", "MB", "GB", "TB"};
  double value = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; value >= 999.95 && unit + 1 < std::size(kUnits); ++unit) value /= 1000;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

int run_guarded(const std::function<ExitCode()>& body) {
  // Past a file size limit a write should fail, as on a full disk, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  forbid_core_dumps();
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);  // which, unlike that, holds for the programs that this one starts
  return static_cast<int>(report_failure([&] {
    const ExitCode code = body();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Error("cannot write to the standard output");
    }
    return code;
  }));
}

}  // namespace faceveil::cli
