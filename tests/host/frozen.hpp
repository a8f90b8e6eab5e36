// Keys and packets that must open for ever. Each scheme has three packets in each format:
// one with the header and no face, one with two faces of three planes, and a last one.
//
// Those of format 2 have a capture and commitments, and the last has a statement. In format 1 those
// of mlkem768 end with two coded faces, and have a second recipient, whose key is locked.
#pragma once

#include <string>

#include "tests/host/frames.hpp"
#include "tests/support/files.hpp"

namespace faceveil::test {

inline std::filesystem::path frozen_path(Scheme scheme, const std::string& suffix) {
  return source_path("tests/host/frozen") / (std::string(name(scheme)) + suffix);
}

inline Passphrase frozen_passphrase() { return Passphrase("frozen key"); }

inline std::vector<Packet> frozen_packets(Scheme scheme, int format = 1) {
  std::vector<Packet> packets;
  for (const char* suffix : {".0.packet", ".1.packet", ".2.packet"}) {
    const std::string bytes =
        read_file(frozen_path(scheme, (format == 1 ? "" : ".v2") + std::string(suffix)));
    packets.emplace_back(bytes.begin(), bytes.end());
  }
  return packets;
}

}  // namespace faceveil::test
