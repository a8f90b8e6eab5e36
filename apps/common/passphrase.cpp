#include "apps/common/passphrase.hpp"

#include <fmt/format.h>
#include <openssl/ui.h>

#include <cstdio>
#include <cstring>
#include <memory>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "faceveil/printable.hpp"

namespace faceveil::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxPassphraseBytes = 1000;
// A terminal's line has up to 4096 bytes. With room for all, one that is too long is never cut.
struct Line : std::array<char, 4097> {
  ~Line() { explicit_bzero(data(), size()); }
};

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

Passphrase from_line(std::string_view line, std::string_view what) {
  if (line.size() > kMaxPassphraseBytes) {
    throw Error(fmt::format("{} is longer than {} bytes", what, kMaxPassphraseBytes));
  }
  const std::size_t first = line.find_first_not_of(" \t");
  if (first == std::string_view::npos) throw Error(fmt::format("{} is empty", what));
  return Passphrase(line.substr(first, line.find_last_not_of(" \t") + 1 - first));
}

Passphrase from_terminal(const std::string& prompt) {
  // Without a terminal, OpenSSL would read the standard input.
  if (!File(std::fopen("/dev/tty", "re"))) {
    throw Error("there is no terminal to ask for the passphrase; give it with --passphrase-file");
  }
  Line typed{};
  if (UI_UTIL_read_pw(typed.data(), nullptr, typed.size() - 1, prompt.c_str(), 0) != 0) {
    throw Error("no passphrase was typed");
  }
  return from_line(typed.data(), "the passphrase");
}

}  // namespace

Passphrase read_secret(const fs::path& path, std::string_view noun) {
  const auto failure = [&] {
    return Error(fmt::format("cannot read the {} from {}: {}", noun, path.string(), last_error()));
  };
  const File file(std::fopen(path.c_str(), "re"));
  if (!file) throw failure();
  // A buffer would keep a copy, and take more of a pipe than its first line.
  std::setvbuf(file.get(), nullptr, _IONBF, 0);
  Line buffer{};
  std::size_t size = 0;
  while (size < buffer.size()) {
    const int c = std::fgetc(file.get());
    if (c == EOF || c == '\n' || c == '\r') break;
    buffer[size++] = static_cast<char>(c);
  }
  if (std::ferror(file.get()) != 0) throw failure();

  std::string_view line = without_byte_order_mark({buffer.data(), size});
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff") ||
      line.find('\0') != std::string_view::npos) {
    throw Error(
        fmt::format("{} is UTF-16 or binary; save the {} as UTF-8 text", path.string(), noun));
  }
  return from_line(line, fmt::format("the {}, on the first line of {},", noun, path.string()));
}

PassphraseSource passphrase_source(std::string key_name, std::optional<fs::path> file) {
  if (!file) {
    return [name = std::move(key_name)] {
      return from_terminal(fmt::format("Passphrase for {}: ", printable(name)));
    };
  }
  return [path = std::move(*file), known = std::make_shared<std::optional<Passphrase>>()] {
    if (!*known) *known = read_secret(path, "passphrase");
    return **known;
  };
}

Passphrase new_passphrase(const std::optional<fs::path>& file) {
  if (file) return read_secret(*file, "passphrase");
  Passphrase first = from_terminal("New passphrase: ");
  if (from_terminal("The same again: ").text() != first.text()) {
    throw Error("the two passphrases differ; try again");
  }
  return first;
}

}  // namespace faceveil::cli
