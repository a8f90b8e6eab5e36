// What kind of thing an input's name stands for, and reading those that are pipes.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "faceveil/error.hpp"
#include "pipeline/io/ffmpeg.hpp"

namespace faceveil::av {

// Asked while waiting for input. True gives up.
using Stop = std::function<bool()>;

inline constexpr std::string_view kInterrupted = "interrupted; nothing was written";

inline void throw_if_stopped(const Stop& stop) {
  if (stop && stop()) throw Error(std::string(kInterrupted));
}

inline bool is_url(std::string_view name) { return name.find("://") != std::string_view::npos; }

enum class InputKind { File, Pipe, Device, Url };

struct Input {
  InputKind kind;
  std::string address;          // what is opened; that of a URL must never be shown
  const AVInputFormat* format;  // null if it is to be detected
};

// `format` may be empty. Throws Error if there is nothing of that name to read.
Input locate(const std::filesystem::path& name, const std::string& format);

// FFmpeg's own pipes cannot be interrupted while they wait.
class Pipe {
 public:
  Pipe(const Input& input, const std::string& name, Stop stop);
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  AVIOContext* context() const { return context_; }

 private:
  static int read(void* self, std::uint8_t* buffer, int size);

  Stop stop_;
  int descriptor_;
  AVIOContext* context_ = nullptr;
};

}  // namespace faceveil::av
