#include "host/recording/group_batch.hpp"

#include <algorithm>

namespace faceveil::host {

Pieces cut(const GroupBatch& batch, std::uint32_t every) {
  Pieces pieces;
  for (std::size_t source = 0; source < batch.runs.size(); ++source) {
    const kernels::newhope::GroupRange& run = batch.runs[source];
    for (std::uint32_t done = 0; done < run.groups; done += pieces.runs.back().groups) {
      kernels::newhope::GroupRange& piece = pieces.runs.emplace_back(run);
      piece.start += done;
      piece.first_index += done;
      piece.groups = std::min(run.groups - done, every - piece.start % every);
      pieces.source.push_back(source);
    }
  }
  return pieces;
}

}  // namespace faceveil::host
