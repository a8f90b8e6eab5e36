#include "host/gallery/idface/gpu_scan.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>
#include <unordered_set>
#include <utility>

#include "host/gallery/idface/device_batches.hpp"

namespace faceveil::host::idface {
namespace {

using kernels::idface::Coin;
using kernels::idface::Place;
using kernels::idface::ScanShape;

// The probes of one launch, and its blocks: the limit of a grid.
constexpr std::size_t kMostProbes = 64, kMostBlocks = 65535;
// What one core takes, roughly.
constexpr double kCpuSecondsPerTerm = 1e-6;

void check(const Block& block, std::size_t column) {
  if (block.totals != nullptr && total(block.columns[column]) != block.totals[column]) {
    throw DamagedColumn();
  }
}

// A thread that waits here holds the mutex, and so must not take up another task that wants it.
template <class Body>
void in_parallel(std::size_t count, Body body) {
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, body); });
}

void hold_on(DeviceKey& card, std::span<const Block* const> share, std::size_t columns) {
  const std::size_t block_bytes = columns * sizeof(Ciphertext);
  if (share.size() > card.capacity && !card.full) {
    // With room to grow, since a new arena is filled from nothing.
    const std::size_t wanted = share.size() + share.size() / 8;
    card.places.clear();
    card.capacity = card.arena.emplace(card.device, wanted, block_bytes).size() / block_bytes;
    card.full = card.capacity < wanted;
  }
  share = share.first(std::min(share.size(), card.capacity));
  if (std::ranges::all_of(share, [&](const Block* b) { return card.places.contains(b->tag); })) {
    return;
  }

  std::unordered_set<std::uint64_t> tags;
  for (const Block* block : share) tags.insert(block->tag);
  std::erase_if(card.places, [&](const auto& held) { return !tags.contains(held.first); });
  std::vector<bool> taken(card.capacity);
  for (const auto& [tag, place] : card.places) taken[place] = true;
  std::uint32_t place = 0;
  for (const Block* block : share) {
    if (block->tag == 0 || card.places.contains(block->tag)) continue;
    while (taken[place]) ++place;
    in_parallel(columns, [&](std::size_t column) { check(*block, column); });
    card.arena->write(place * block_bytes, std::as_bytes(std::span(block->columns, columns)));
    card.places[block->tag] = place++;
  }
}

}  // namespace

// Some of a scan's probes.
struct GpuScanner::Pass {
  Pass(const Scan& whole, std::size_t from, std::size_t count)
      : scan(whole), first(from), probes(whole.probes.subspan(from, count)) {
    for (const auto& [plus, minus] : probes) {
      needed.insert(needed.end(), plus.begin(), plus.end());
      needed.insert(needed.end(), minus.begin(), minus.end());
      terms = std::max(terms, 2 + plus.size() + minus.size());
    }
    if (needed.empty()) needed.push_back(0);  // an empty span would stand for the arena
    std::ranges::sort(needed);
    needed.erase(std::ranges::unique(needed).begin(), needed.end());
  }

  ScanShape shape(std::size_t blocks, bool streamed) const {
    return {.output = scan.output,
            .blocks = static_cast<std::uint32_t>(blocks),
            .probes = static_cast<std::uint32_t>(probes.size()),
            .columns = static_cast<std::uint32_t>(streamed ? needed.size() : scan.columns),
            .terms = static_cast<std::uint32_t>(terms),
            .alpha = scan.alpha,
            .least = scan.least,
            .top = scan.top};
  }

  // How many blocks a launch can take.
  std::size_t fitting(const DeviceKey& card, bool streamed) const {
    const std::size_t fixed = shape(0, streamed).input_bytes(), room = card.device.room();
    const std::size_t each = sizeof(Place) + shape(1, streamed).results_bytes() +
                             (streamed ? needed.size() * sizeof(Ciphertext) : 0);
    return room < fixed ? 0 : std::min(kMostBlocks, (room - fixed) / each);
  }

  void write_terms(std::uint16_t* out, bool streamed) const {
    const auto number = [&](std::uint16_t column) -> std::uint16_t {
      return streamed ? std::ranges::lower_bound(needed, column) - needed.begin() : column;
    };
    for (const auto& [plus, minus] : probes) {
      out[0] = plus.size();
      out[1] = minus.size();
      std::ranges::transform(minus, std::ranges::transform(plus, out + 2, number).out, number);
      out += terms;
    }
  }

  const Scan& scan;
  std::size_t first;
  std::span<const Query> probes;
  kernels::SecretVector<std::uint16_t> needed;  // the columns that any of them reads
  std::size_t terms = 2;
};

GpuScanner::GpuScanner(Scheduler& scheduler, const kernels::idface::Key& key)
    : cards_(scheduler, self_test(),
             [key](Device& device) { return std::make_unique<DeviceKey>(device, key); }) {}

std::size_t GpuScanner::add_zeros(std::span<const Coin> coins,
                                  std::span<Ciphertext> ciphertexts) const {
  // Small enough that the copies of one block's columns overlap with its kernels.
  constexpr std::size_t kMost = 128;
  return encrypt_in_parts(cards_, &DeviceKey::add_zeros, kMost, coins, ciphertexts);
}

void GpuScanner::hold(std::span<const Block> blocks, std::size_t columns) {
  cards_.attempt(0, [&] {
    const std::lock_guard lock(mutex_);
    const auto cards = cards_.all();
    for (std::size_t card = 0; card < cards.size(); ++card) {
      std::vector<const Block*> share;
      for (std::size_t i = card; i < blocks.size(); i += cards.size()) share.push_back(&blocks[i]);
      hold_on(*cards[card], share, columns);
    }
  });
}

bool GpuScanner::run(const Scan& scan) {
  std::size_t terms = 0;
  for (const auto& [plus, minus] : scan.probes) terms += plus.size() + minus.size();
  return cards_.attempt(kCpuSecondsPerTerm * static_cast<double>(terms * scan.blocks.size()),
                        [&] { run_passes(scan); });
}

void GpuScanner::run_passes(const Scan& scan) {
  const std::lock_guard lock(mutex_);
  InFlightQueue queue(cards_.all().size());
  for (std::size_t first = 0, most = kMostProbes; first < scan.probes.size();) {
    const Pass pass(scan, first, std::min(most, scan.probes.size() - first));
    if (std::ranges::all_of(cards_.all(),
                            [&](const auto& c) { return pass.fitting(*c, true) > 0; })) {
      run_pass(pass, queue);
      first += pass.probes.size();
    } else if (pass.probes.size() > 1) {
      most = pass.probes.size() / 2;
    } else {
      throw DeviceError("the GPU has too little free memory for one block of the gallery");
    }
  }
  queue.complete_all();
}

void GpuScanner::run_pass(const Pass& pass, InFlightQueue& queue) {
  const auto cards = cards_.all();
  std::vector<std::vector<std::size_t>> held(cards.size() + 1);  // and last, those that are not
  for (std::size_t block = 0; block < pass.scan.blocks.size(); ++block) {
    const auto card = std::ranges::find_if(
        cards, [&](const auto& c) { return c->places.contains(pass.scan.blocks[block].tag); });
    held[card - cards.begin()].push_back(block);
  }
  for (std::size_t list = 0; list < held.size(); ++list) {
    const bool streamed = list == cards.size();
    for (std::span<const std::size_t> left = held[list]; !left.empty();) {
      const DeviceKey& card = streamed ? cards_.next() : *cards[list];
      const std::size_t count = std::min(left.size(), pass.fitting(card, streamed));
      launch(pass, card, left.first(count), streamed, queue);
      left = left.subspan(count);
    }
  }
}

void GpuScanner::launch(const Pass& pass, const DeviceKey& card,
                        std::span<const std::size_t> blocks, bool streamed, InFlightQueue& queue) {
  const Scan& scan = pass.scan;
  const ScanShape shape = pass.shape(blocks.size(), streamed);
  InFlightQueue::Staging staging = {
      .out = cards_.scheduler()
                 .pool(Contents::Secret)
                 .take(shape.input_bytes() + shape.results_bytes()),
      .on_complete = [&scan, shape, first = pass.first,
                      numbers = std::vector(blocks.begin(), blocks.end())](const Buffer& out) {
        const std::uint8_t* result = out.data() + shape.input_bytes();
        for (const std::size_t block : numbers) {
          for (std::size_t probe = 0; probe < shape.probes; ++probe) {
            scan.take(block, first + probe, std::exchange(result, result + shape.result_bytes()));
          }
        }
      }};
  auto* places = reinterpret_cast<Place*>(staging.out.data());
  for (std::uint32_t i = 0; i < blocks.size(); ++i) {
    const Block& block = scan.blocks[blocks[i]];
    places[i].block = streamed ? i : card.places.at(block.tag);
    if (scan.output == Output::Best) places[i].live = *block.live;
  }
  pass.write_terms(reinterpret_cast<std::uint16_t*>(places + blocks.size()), streamed);

  if (streamed) {
    const std::size_t count = blocks.size() * shape.columns;
    staging.in = cards_.scheduler().pool(Contents::Public).take(count * sizeof(Ciphertext));
    in_parallel(count, [&](std::size_t i) {
      const Block& block = scan.blocks[blocks[i / shape.columns]];
      const std::size_t column = pass.needed[i % shape.columns];
      check(block, column);
      reinterpret_cast<Ciphertext*>(staging.in.data())[i] = block.columns[column];
    });
  }
  queue.add(std::move(staging), [&](const InFlightQueue::Staging& pinned) {
    return card.scan(shape, pinned.out.data(), pinned.in.span(),
                     pinned.out.data() + shape.input_bytes());
  });
}

}  // namespace faceveil::host::idface
