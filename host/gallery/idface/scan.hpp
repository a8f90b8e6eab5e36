// A pass of some probes over some blocks, on any back end.
#pragma once

#include <functional>
#include <span>

#include "faceveil/error.hpp"
#include "kernels/idface/scan.hpp"

namespace faceveil::host::idface {

using kernels::idface::Ciphertext;
using kernels::idface::kN;
using kernels::idface::Output;
using kernels::idface::Query;
using kernels::idface::Slots;
using kernels::idface::Sum;

// kN identities: a ciphertext for each dimension.
struct Block {
  const Ciphertext* columns;
  const std::uint32_t* totals;  // what each column's should be; may be null
  const Slots* live;
  std::uint64_t tag;  // differs whenever the columns do; with 0 they never stay on a GPU
};

inline bool is_intact(const Block& block, std::size_t columns) {
  for (std::size_t i = 0; i < columns; ++i) {
    if (total(block.columns[i]) != block.totals[i]) return false;
  }
  return true;
}

// A column is not what was stored. Its scores would be random, and so would match strangers.
class DamagedColumn : public Refused {
 public:
  DamagedColumn() : Refused("a column fails its checksum") {}
};

struct Scan {
  Output output;
  std::span<const Block> blocks;
  std::size_t columns;
  std::span<const Query> probes;
  int alpha;
  std::uint32_t top = 0;
  int least = 0;
  // Given what the Output describes. Several threads may call it at once.
  std::function<void(std::size_t block, std::size_t probe, const void* result)> take;
  // For Output::Best: the lowest score that is still of use to a probe. It may rise.
  std::function<int(std::size_t probe)> floor;
};

}  // namespace faceveil::host::idface
