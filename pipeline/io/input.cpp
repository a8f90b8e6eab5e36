#include "pipeline/io/input.hpp"

extern "C" {
#include <libavdevice/avdevice.h>
}

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "faceveil/error.hpp"
#include "faceveil/video.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

constexpr char kStandardInput[] = "/dev/stdin";

bool is_plain_host(std::string_view host) {
  const std::size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
  const std::string_view port = colon == std::string_view::npos ? "" : host.substr(colon + 1);
  return port.size() <= 5 && port.find_first_not_of("0123456789") == std::string_view::npos &&
         host.find_first_of("=&; ") == std::string_view::npos;
}

const AVInputFormat* find_format(const std::string& name) {
  static std::once_flag registered;
  std::call_once(registered, avdevice_register_all);
  if (const AVInputFormat* format = av_find_input_format(name.c_str())) return format;
  throw UsageError(fmt::format(
      "this FFmpeg has no input format named '{}'; 'ffmpeg -formats' lists them", name));
}

}  // namespace

std::string display_name(const fs::path& input) {
  const std::string_view name = input.native();
  if (name == "-") return "the standard input";
  if (!av::is_url(name)) return input.string();
  const std::size_t start = name.find("://") + 3;
  const std::size_t end = std::min(name.find_first_of("/?#", start), name.size());
  const std::size_t at = name.rfind('@');
  const std::size_t host_start = at == std::string_view::npos ? start : at + 1;
  // After a later @ it is unclear which part is the host, and which the password.
  const bool clear = host_start >= start && host_start <= end &&
                     is_plain_host(name.substr(host_start, end - host_start));
  return fmt::format("{}{}{}", name.substr(0, start),
                     clear ? name.substr(host_start, end - host_start) : "...",
                     clear && end < name.size() ? "/..." : "");
}

namespace av {

Input locate(const fs::path& name, const std::string& format_name) {
  const AVInputFormat* format = format_name.empty() ? nullptr : find_format(format_name);
  // As a URL it would escape the checks that keep an input from being overwritten.
  if (name.native().starts_with("file://"))
    throw UsageError("name a file by its path, without file://");
  if (is_url(name.native())) return {InputKind::Url, name, format};
  if (format != nullptr && format->priv_class != nullptr &&
      AV_IS_INPUT_DEVICE(format->priv_class->category)) {
    return {InputKind::Device, name, format};
  }

  const fs::path path = name == "-" ? kStandardInput : name;
  const std::string shown = display_name(name);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) throw Error(fmt::format("cannot read {}: {}", shown, error.message()));
  if (fs::is_directory(status)) {
    if (access(path.c_str(), R_OK | X_OK) != 0) check(AVERROR(errno), "cannot list " + shown);
    throw Error(shown + " is a folder; name one file in it");
  }
  if (fs::is_regular_file(status)) {
    if (fs::is_empty(path)) throw Error(shown + " is empty");
    return {InputKind::File, file_url(path), format};
  }
  if (path == kStandardInput && isatty(STDIN_FILENO) == 1) {
    throw Error("the standard input is a terminal; pipe a video into it, or name a file");
  }
  if (path != kStandardInput && fs::is_character_file(status) && format == nullptr) {
    return {InputKind::Device, path, find_format("v4l2")};
  }
  return {InputKind::Pipe, path, format};
}

// A named pipe is opened without waiting for its writer; poll waits instead.
Pipe::Pipe(const Input& input, const std::string& name, Stop stop)
    : stop_(std::move(stop)),
      descriptor_(input.address == kStandardInput
                      ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(input.address.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (descriptor_ < 0) check(AVERROR(errno), "cannot read " + name);
  context_ = reading_context(this, read);
}

Pipe::~Pipe() {
  free_reading_context(context_);
  close(descriptor_);
}

int Pipe::read(void* self, std::uint8_t* buffer, int size) {
  const Pipe& pipe = *static_cast<Pipe*>(self);
  constexpr int kPatienceMilliseconds = 50;
  for (pollfd request{pipe.descriptor_, POLLIN}; !pipe.stop_();) {
    if (poll(&request, 1, kPatienceMilliseconds) <= 0) continue;
    const ssize_t count = ::read(pipe.descriptor_, buffer, size);
    if (count >= 0) return count > 0 ? static_cast<int>(count) : AVERROR_EOF;
    if (errno != EINTR && errno != EAGAIN) return AVERROR(errno);
  }
  return AVERROR_EOF;
}

}  // namespace av
}  // namespace faceveil
