#include "host/gallery/idface/cpu_scan.hpp"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <algorithm>

namespace faceveil::host::idface {
namespace {

using namespace kernels::idface;

// Their sums share the second-level cache with a group of columns.
constexpr std::size_t kProbesTogether = 32;

struct Scratch {
  Ciphertext sums[kProbesTogether];
  kernels::Wiped<std::array<std::int16_t, kN>> scores;
  kernels::SecretVector<std::uint32_t> ranks;
};

// Totals are linear, so checking a sum checks every column in it.
void check(const Block& block, const Query& query, const Ciphertext& sum) {
  if (block.totals == nullptr) return;
  std::uint32_t expected = 0;
  for (const std::uint16_t column : query.plus) expected = add(expected, block.totals[column]);
  for (const std::uint16_t column : query.minus) {
    expected = subtract(expected, block.totals[column]);
  }
  if (total(sum) != expected) throw DamagedColumn();
}

void rank(const Block& block, std::size_t top, int floor, Scratch& scratch) {
  auto& ranks = scratch.ranks;
  ranks.clear();
  for (int slot = 0; slot < kN; ++slot) {
    const int score = scratch.scores[slot];
    if (score >= floor && block.live->has(slot)) ranks.push_back(rank_of(score, slot));
  }
  ranks.resize(std::max(top, ranks.size()));
  std::ranges::partial_sort(ranks, ranks.begin() + top, std::greater());
}

void scan_block(const CpuScheme& scheme, const Scan& scan, std::size_t index, std::size_t first,
                Scratch& scratch) {
  const Block& block = scan.blocks[index];
  const auto probes =
      scan.probes.subspan(first, std::min(kProbesTogether, scan.probes.size() - first));
  scheme.sum(block.columns, probes, scratch.sums);
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const Ciphertext& sum = scratch.sums[i];
    check(block, probes[i], sum);
    if (scan.output == Output::Sum) {
      scan.take(index, first + i, &sum);
      continue;
    }
    int highest = scheme.decrypt(sum, scan.alpha, scratch.scores.data());
    if (scan.output == Output::Scores) {
      scan.take(index, first + i, scratch.scores.data());
      continue;
    }
    // The key holder may learn scores, and ranking them is not constant in time.
    kernels::declassify(&highest, sizeof highest);
    kernels::declassify(scratch.scores.data(), sizeof scratch.scores);
    const int floor = scan.floor(first + i);
    if (highest < floor) continue;
    rank(block, scan.top, floor, scratch);
    scan.take(index, first + i, scratch.ranks.data());
  }
}

}  // namespace

void scan_on_cpu(const CpuScheme& scheme, const Scan& scan) {
  const std::size_t groups = (scan.probes.size() + kProbesTogether - 1) / kProbesTogether;
  tbb::enumerable_thread_specific<std::unique_ptr<Scratch>> scratches(
      [] { return std::make_unique_for_overwrite<Scratch>(); });
  tbb::parallel_for(std::size_t{0}, scan.blocks.size() * groups, [&](std::size_t task) {
    scan_block(scheme, scan, task / groups, task % groups * kProbesTogether, *scratches.local());
  });
}

}  // namespace faceveil::host::idface
