// The unit of NewHope's work, which every back end takes.
#pragma once

#include <cstdint>
#include <vector>

#include "host/runtime/device.hpp"
#include "kernels/newhope/params.hpp"

namespace faceveil::host {

enum class Direction { Encrypt, Decrypt };

// The groups of any number of faces. `plain` is read and `sealed` written, or the other way round.
// A GPU copies fastest, and without blocking, if both come from the engine's pools.
struct GroupBatch {
  Direction direction = Direction::Encrypt;
  kernels::SecretVector<kernels::newhope::GroupRange>
      runs;  // none empty, one after another from group 0
  std::uint8_t* plain = nullptr;
  std::uint8_t* sealed = nullptr;
  StreamView plain_on;  // where `plain` lies; on a card it is aligned to 16 bytes
};

// A batch's runs, cut wherever they cross a multiple of some number of groups.
struct Pieces {
  kernels::SecretVector<kernels::newhope::GroupRange> runs;
  std::vector<std::size_t> source;  // for each, the run that it was cut from
};

Pieces cut(const GroupBatch& batch, std::uint32_t every);

}  // namespace faceveil::host
