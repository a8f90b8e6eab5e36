#include "pipeline/io/spool.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "faceveil/error.hpp"

namespace faceveil::av {

Io spool(AVIOContext& source, const std::string& name, const std::function<void()>& progress) {
  constexpr std::int64_t kMaxBytes = std::int64_t{2} << 30;
  const std::string failure = "cannot hold " + name + " in memory";
  const int memory = memfd_create("faceveil", MFD_CLOEXEC);
  if (memory < 0) check(AVERROR(errno), failure);
  const std::string address = file_url(fmt::format("/proc/self/fd/{}", memory));
  const auto opened = [&](int flags) {
    AVIOContext* bytes = nullptr;
    avio_open(&bytes, address.c_str(), flags);
    return Io(bytes);
  };
  const Io writer = opened(AVIO_FLAG_WRITE);
  Io reader = opened(AVIO_FLAG_READ);
  close(memory);
  if (!writer || !reader) throw Error(failure);

  std::vector<std::uint8_t> piece(1 << 16);
  for (int count = 0;
       (count = avio_read_partial(&source, piece.data(), static_cast<int>(piece.size()))) > 0;
       progress()) {
    avio_write(writer.get(), piece.data(), count);
    if (avio_tell(writer.get()) <= kMaxBytes) continue;
    throw Error(name +
                " has its index at the end and is over 2 GiB, and its server sends no ranges; save "
                "it as a file first");
  }
  avio_flush(writer.get());
  check(writer->error, failure);
  return reader;
}

}  // namespace faceveil::av
