#include "host/keys/key_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "faceveil/error.hpp"
#include "faceveil/key_file.hpp"
#include "host/base/posix.hpp"
#include "host/keys/key_text.hpp"

namespace faceveil::host {
namespace {

constexpr std::size_t kMaxKeyFileBytes = 1 << 16;

void write_key_file(const std::filesystem::path& path, std::span<const char> text, mode_t mode) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.get() < 0 && errno == EEXIST) {
    throw Error(fmt::format("{} exists, and a key file is never overwritten; choose another name",
                            path.string()));
  }
  if (file.get() < 0 || !write_all(file.get(), text) || fsync(file.get()) != 0) {
    const std::string cause = last_error();
    if (file.get() >= 0) unlink(path.c_str());
    throw Error(fmt::format("cannot write {}: {}", path.string(), cause));
  }
  sync_name(path);
}

}  // namespace

kernels::SecretVector<char> read_start(const std::filesystem::path& path, std::size_t most) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) throw Error(last_error());
  kernels::SecretVector<char> text(most);
  for (std::size_t size = 0; size < text.size();) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(file.get(), &text[size], text.size() - size));
    if (got < 0) throw Error(last_error());
    if (got == 0) text.resize(size);
    size += got;
  }
  return text;
}

kernels::SecretVector<char> read_key_file(const std::filesystem::path& path) {
  kernels::SecretVector<char> text = read_start(path, kMaxKeyFileBytes + 1);
  if (text.size() <= kMaxKeyFileBytes) return text;
  throw Error("this is not a key, for it is longer than 64 KiB");
}

void rethrow_naming(const std::filesystem::path& path) {
  const auto named = [&](const Error& error) {
    return fmt::format("{}: {}", path.string(), error.what());
  };
  try {
    throw;
  } catch (const Refused& error) {
    throw Refused(named(error));
  } catch (const UsageError& error) {
    throw UsageError(named(error));
  } catch (const Error& error) {
    throw Error(named(error));
  }
}

void write_key_files(const std::filesystem::path& secret_path, std::span<const char> secret_text,
                     const std::filesystem::path& public_path, std::span<const char> public_text) {
  kernels::declassify(secret_text.data(), secret_text.size());  // it goes to its file, unexamined
  write_key_file(secret_path, secret_text, 0600);
  try {
    write_key_file(public_path, public_text, 0644);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(secret_path, ignored);
    throw;
  }
}

}  // namespace faceveil::host

bool faceveil::is_key_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;  // a pipe would block
  try {
    const auto start = host::read_start(path, 128);
    const std::string_view head(start.data(), start.size());
    if (head.starts_with("SQLite format 3")) return head.substr(0, 72).ends_with("FVPU");
    // The keys of CKKS and BFV, which the Python package writes.
    if (head.starts_with("fv homomorphic")) return head.find(" key\"") != std::string_view::npos;
    return host::load_key_file(path, host::has_key_title);
  } catch (const Error&) {
    return false;
  }
}
