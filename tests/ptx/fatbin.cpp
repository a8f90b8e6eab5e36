#include "tests/ptx/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include <cstdint>
#include <cstring>
#include <utility>

#include "tests/ptx/fault.hpp"

namespace faceveil::ptx {
namespace {

constexpr std::uint32_t kFatbinMagic = 0xBA55ED50;
constexpr std::uint16_t kPtxKind = 1;
constexpr std::uint64_t kLz4Flag = 0x2000, kZstdFlag = 0x8000;

struct FatbinWrapper {
  std::int32_t magic, version;
  const char* data;
};

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version, header_bytes;
  std::uint64_t bytes;
};

struct FatbinEntry {
  std::uint16_t kind, version;
  std::uint32_t header_bytes;
  std::uint64_t bytes;
  std::uint32_t compressed_bytes, options;
  std::uint16_t minor, major;
  std::uint32_t architecture, name_offset, name_bytes;
  std::uint64_t flags, reserved, plain_bytes;
};

template <class Struct>
Struct read_as(const void* bytes) {
  Struct value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

std::string text_of(const FatbinEntry& entry, const char* payload) {
  if ((entry.flags & (kLz4Flag | kZstdFlag)) == 0) return {payload, strnlen(payload, entry.bytes)};
  std::string text(entry.plain_bytes, '\0');
  const std::size_t bytes =
      (entry.flags & kZstdFlag) != 0
          ? ZSTD_decompress(text.data(), text.size(), payload, entry.compressed_bytes)
          : LZ4_decompress_safe(payload, text.data(), entry.compressed_bytes, text.size());
  if (bytes != text.size()) throw Fault("the embedded PTX does not decompress");
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace

std::optional<EmbeddedPtx> embedded_ptx(const void* wrapper) {
  const char* at = read_as<FatbinWrapper>(wrapper).data;
  const auto header = read_as<FatbinHeader>(at);
  if (header.magic != kFatbinMagic) throw Fault("an unknown kind of fat binary");
  at += header.header_bytes;
  std::optional<EmbeddedPtx> latest;
  for (const char* end = at + header.bytes; at < end;) {
    const auto entry = read_as<FatbinEntry>(at);
    const int architecture = static_cast<int>(entry.architecture);
    if (entry.kind == kPtxKind && (!latest || architecture > latest->architecture)) {
      latest = {architecture, text_of(entry, at + entry.header_bytes)};
    }
    at += entry.header_bytes + entry.bytes;
  }
  return latest;
}

}  // namespace faceveil::ptx
