#include "host/puf/search.hpp"

#include <tbb/parallel_for.h>

#include <bit>
#include <mutex>
#include <new>

#include "host/base/hashing.hpp"
#include "host/runtime/engine.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host::puf {
namespace {

using kernels::seed_search::kNoCandidate;
using kernels::seed_search::SeedSearch;

// A fraction of a millisecond in vectors.
constexpr std::uint64_t kCpuChunk = 1 << 13;
// A GPU's chunks grow with the work done, so that those in flight at a hit waste a bounded share.
constexpr std::uint64_t kSmallestGpuChunk = 1 << 16, kLargestGpuChunk = 1 << 25;

// Gives out the candidates in order, and gathers what became of them. Any thread may call it.
class RangeDispatcher {
 public:
  RangeDispatcher(std::span<const Range> ranges, const SearchLimits& limits)
      : ranges_(ranges), limits_(limits) {}

  // Nothing once the search is over.
  std::optional<Range> next(std::uint64_t most) {
    const std::lock_guard lock(mutex_);
    if (result_.found ||
        (limits_.deadline && std::chrono::steady_clock::now() >= *limits_.deadline)) {
      return std::nullopt;
    }
    std::uint64_t skip = given_out_;
    for (const Range& range : ranges_) {
      if (skip < range.size()) {
        const std::uint64_t count = std::min(most, range.size() - skip);
        given_out_ += count;
        return Range{range.begin + skip, range.begin + skip + count};
      }
      skip -= range.size();
    }
    return std::nullopt;
  }

  void report(Range chunk, std::uint64_t found) {
    const std::lock_guard lock(mutex_);
    result_.tried += chunk.size();
    if (found != kNoCandidate) result_.found = found;
    if (limits_.progress) limits_.progress(result_.tried);
  }

  // These two are for when no other thread is at work.
  const SearchResult& result() const { return result_; }
  // Gives out again what has not been reported. Reports must have come in that order.
  void take_back() { given_out_ = result_.tried; }

 private:
  std::span<const Range> ranges_;
  const SearchLimits& limits_;
  std::mutex mutex_;
  std::uint64_t given_out_ = 0;
  SearchResult result_;
};

void run_on_gpus(const Offload<DeviceSearch>& gpus, kernels::InstructionSet cpu,
                 const SeedSearch& search, RangeDispatcher& dispatcher) {
  BufferPool& pool = gpus.scheduler().pool(Contents::Secret);
  // From pageable memory it would pass through a buffer of the driver's, which nobody wipes.
  const Buffer memory = pool.take(sizeof search);
  const SeedSearch* pinned = new (memory.data()) SeedSearch(search);
  InFlightQueue queue(gpus.all().size());
  while (const std::optional<Range> chunk =
             dispatcher.next(std::clamp(dispatcher.result().tried / (16 * gpus.all().size()),
                                        kSmallestGpuChunk, kLargestGpuChunk))) {
    const auto report = [&, range = *chunk](const Buffer& out) {
      const std::uint64_t found = *out.as<std::uint64_t>();
      if (found != kNoCandidate && (found < range.begin || found >= range.end ||
                                    search_on_cpu(cpu, search, found, found + 1) != found)) {
        throw DeviceError("it found a seed that is none; check the card and its driver");
      }
      dispatcher.report(range, found);
    };
    queue.add({.out = pool.take(sizeof(std::uint64_t)), .on_complete = report},
              [&](const InFlightQueue::Staging& staging) {
                return gpus.next().submit(*pinned, chunk->begin, chunk->end,
                                          *staging.out.as<std::uint64_t>());
              });
  }
  queue.complete_all();
}

}  // namespace

std::vector<Range> by_growing_distance(int most_flips, int cells) {
  std::vector<Range> ranges;
  for (int flips = 0; flips <= std::min(most_flips, cells); ++flips) {
    const std::uint64_t begin = kernels::seed_search::candidates_within(flips - 1, cells);
    const std::uint64_t end = kernels::seed_search::candidates_within(flips, cells);
    std::array<std::uint8_t, 8> random{};
    fill_random(random);
    kernels::declassify(random.data(), random.size());  // it is hidden only from other machines
    const std::uint64_t start = begin + std::bit_cast<std::uint64_t>(random) % (end - begin);
    ranges.push_back({start, end});
    ranges.push_back({begin, start});
  }
  return ranges;
}

Searcher::Searcher(Engine& engine)
    : engine_(engine.impl()), on_gpus_(engine_.scheduler, self_test(), [](Device& device) {
        return std::make_unique<DeviceSearch>(DeviceSearch{device});
      }) {}

// Most searches end early, so the CPU starts, and hands over once that has cost enough.
SearchResult Searcher::run(const SeedSearch& search, std::span<const Range> ranges,
                           const SearchLimits& limits) const {
  constexpr double kCpuSecondsPerCandidate = 1e-7;
  RangeDispatcher dispatcher(ranges, limits);
  const auto on_gpus = [&] { run_on_gpus(on_gpus_, engine_.cpu, search, dispatcher); };
  double spent = 0;
  for (std::uint64_t chunks = 64; !on_gpus_.attempt(spent, on_gpus); chunks *= 2) {
    dispatcher.take_back();
    const std::uint64_t before = dispatcher.result().tried;
    std::atomic<std::uint64_t> taken = 0;
    tbb::parallel_for(0, engine_.threads, [&](int /*worker*/) {
      for (std::optional<Range> chunk; taken++ < chunks && (chunk = dispatcher.next(kCpuChunk));) {
        dispatcher.report(*chunk, search_on_cpu(engine_.cpu, search, chunk->begin, chunk->end));
      }
    });
    if (taken <= chunks || dispatcher.result().tried == before) break;
    spent = kCpuSecondsPerCandidate * static_cast<double>(dispatcher.result().tried - before);
  }
  return dispatcher.result();
}

}  // namespace faceveil::host::puf
