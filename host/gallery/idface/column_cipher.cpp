#include "host/gallery/idface/column_cipher.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>

#include "host/gallery/idface/budget.hpp"
#include "host/gallery/idface/cpu_scan.hpp"
#include "host/gallery/idface/gpu_scan.hpp"
#include "host/gallery/idface/ternary.hpp"
#include "host/gallery/top_k.hpp"
#include "host/keys/gallery_keys.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil::host::idface {
namespace {

using namespace kernels::idface;

// A lone ciphertext is a block of one column, with a probe that adds it.
constexpr std::uint16_t kOnlyColumn[] = {0};
constexpr Query kAddsIt = {.plus = kOnlyColumn};

template <class Key>
const auto& ring_of(const Key& key) {
  if (key.impl().ring.a.empty()) throw UsageError("the key is not of the scheme idface");
  return key.impl().ring;
}

// From -reach to reach, which is below q / 2.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
void add_uniform_noise(const Poly& random, std::uint32_t reach, Poly& c0) {
  for (int i = 0; i < kN; ++i) {
    const auto noise = static_cast<std::uint32_t>(std::uint64_t{random[i]} * (2 * reach + 1) >> 32);
    c0[i] = add(c0[i], subtract(noise, reach));
  }
}

// The best hits of one probe so far, for several threads. A hit's distance is its lack of score.
class SharedTopK {
 public:
  SharedTopK(std::size_t top, int least) : best_(top, {}), floor_(least) {}

  int floor() const { return floor_.load(std::memory_order_relaxed); }

  void offer(std::size_t block, std::span<const std::uint32_t> ranks) {
    const std::lock_guard lock(mutex_);
    for (const std::uint32_t rank : ranks) {
      if (rank == 0 || score_of(rank) < floor()) break;
      best_.offer({static_cast<std::uint32_t>(block * kN + slot_of(rank)),
                   static_cast<std::uint32_t>(kAbove - score_of(rank))});
    }
    floor_ = static_cast<int>(std::max<std::int64_t>(floor(), kAbove - best_.farthest()));
  }

  std::vector<Hit> take() {
    std::vector<Hit> hits;
    for (const Neighbour& x : best_.best())
      hits.push_back({x.row, static_cast<int>(kAbove - x.distance)});
    return hits;
  }

 private:
  static constexpr std::int64_t kAbove = 1 << 15;  // every score

  TopK best_;
  std::atomic<int> floor_;
  std::mutex mutex_;
};

}  // namespace

void fill_with_randomness(std::span<std::uint8_t> out) {
  SecretDigest seed{};
  fill_random(seed);
  kernels::chacha20(seed, out);
}

ColumnCipher::ColumnCipher(Engine& engine, const GalleryPublicKey& key, std::size_t dim,
                           std::size_t alpha)
    : ColumnCipher(engine, ring_of(key), dim, alpha) {}

ColumnCipher::ColumnCipher(Engine& engine, const GallerySecretKey& key, std::size_t dim,
                           std::size_t alpha)
    : ColumnCipher(engine, ring_of(key), dim, alpha) {}

ColumnCipher::ColumnCipher(Engine& engine, const Key& key, std::size_t dim, std::size_t alpha)
    : dim_(dim),
      alpha_(static_cast<int>(alpha)),
      has_secret_(!key.s.empty()),
      step_((std::uint64_t{kQ} << 32) / modulus()),
      on_cpu_(load_on_cpu(engine.impl().cpu, key)),
      on_gpus_(std::make_unique<GpuScanner>(engine.impl().scheduler, key)) {}

ColumnCipher::~ColumnCipher() = default;

void ColumnCipher::add_zeros(std::span<Ciphertext> ciphertexts) const {
  if (ciphertexts.empty()) return;
  kernels::SecretVector<Coin> coins(ciphertexts.size());
  fill_with_randomness({coins.front().data(), std::span(coins).size_bytes()});
  const std::size_t done = on_gpus_->add_zeros(coins, ciphertexts);
  tbb::parallel_for(done, coins.size(),
                    [&](std::size_t i) { on_cpu_->add_zero(coins[i], ciphertexts[i]); });
  kernels::declassify(ciphertexts.data(), ciphertexts.size_bytes());  // they are encrypted now
}

// The zero makes c1 new. The key holder also sees the noise, though, and in a sum of columns that
// it has encrypted itself, least squares would find the probe through the little that a zero adds.
void ColumnCipher::rerandomize(std::span<Ciphertext> sums, std::size_t terms) const {
  add_zeros(sums);
  const std::uint32_t reach = spare_noise(alpha_, terms);
  tbb::parallel_for(std::size_t{0}, sums.size(), [&](std::size_t i) {
    kernels::Wiped<Poly> random{};
    fill_with_randomness({reinterpret_cast<std::uint8_t*>(random.data()), sizeof(Poly)});
    add_uniform_noise(random, reach, sums[i].c0);
  });
  kernels::declassify(sums.data(), sums.size_bytes());  // they are encrypted
}

void ColumnCipher::add_templates(kernels::Bytes templates, std::span<const std::uint16_t> slots,
                                 std::span<Ciphertext> columns) const {
  // The encryptions come first, so that no template ever lies in `columns` in the clear.
  add_zeros(columns);
  const std::size_t each = template_bytes(dim_);
  const std::uint32_t one = scaled(1);
  tbb::parallel_for(std::size_t{0}, each, [&](std::size_t byte) {
    kernels::Wiped<std::array<std::uint8_t, kN>> packed{};
    for (std::size_t i = 0; i < slots.size(); ++i) packed[slots[i]] = templates[i * each + byte];
    for (std::size_t column = 4 * byte; column < std::min(dim_, 4 * byte + 4); ++column) {
      Poly& c0 = columns[column].c0;
      for (int slot = 0; slot < kN; ++slot) {
        const std::uint32_t bits = packed[slot] >> column % 4 * 2;
        c0[slot] = subtract(c0[slot], (-(bits & 1) & (kQ - one)) | (-(bits >> 1 & 1) & one));
      }
    }
  });
  kernels::declassify(columns.data(), columns.size_bytes());  // they are encrypted
}

void ColumnCipher::hold(std::span<const Block> blocks) const { on_gpus_->hold(blocks, dim_); }

void ColumnCipher::run(const Scan& scan, const std::function<void()>& restart) const {
  if (on_gpus_->run(scan)) return;
  if (restart) restart();
  scan_on_cpu(*on_cpu_, scan);
}

std::vector<Ciphertext> ColumnCipher::sums(std::span<const Block> blocks,
                                           std::span<const Query> probes) const {
  std::vector<Ciphertext> all(blocks.size() * probes.size());
  run({.output = Output::Sum,
       .blocks = blocks,
       .columns = dim_,
       .probes = probes,
       .alpha = alpha_,
       .take = [&](std::size_t block, std::size_t probe, const void* sum) {
         std::memcpy(&all[probe * blocks.size() + block], sum, sizeof(Ciphertext));
       }});
  if (has_secret_) return all;
  std::size_t terms = 0;
  for (const auto& [plus, minus] : probes) terms = std::max(terms, plus.size() + minus.size());
  rerandomize(all, terms);
  return all;
}

kernels::SecretVector<std::int16_t> ColumnCipher::decrypt(
    std::span<const Ciphertext> ciphertexts) const {
  std::vector<Block> blocks;
  for (const Ciphertext& ciphertext : ciphertexts) blocks.push_back({.columns = &ciphertext});
  kernels::SecretVector<std::int16_t> scores(ciphertexts.size() * kN);
  run({.output = Output::Scores,
       .blocks = blocks,
       .columns = 1,
       .probes = {&kAddsIt, 1},
       .alpha = alpha_,
       .take = [&](std::size_t block, std::size_t /*probe*/, const void* some) {
         std::memcpy(&scores[block * kN], some, kN * sizeof scores[0]);
       }});
  return scores;
}

std::vector<std::vector<Hit>> ColumnCipher::search(std::span<const Block> blocks,
                                                   std::span<const Query> probes, std::size_t top,
                                                   int least) const {
  std::deque<SharedTopK> lists;
  const auto restart = [&] {
    lists.clear();
    while (lists.size() < probes.size()) lists.emplace_back(top, least);
  };
  restart();
  const auto each = static_cast<std::uint32_t>(std::min<std::size_t>(top, kN));
  run({.output = Output::Best,
       .blocks = blocks,
       .columns = dim_,
       .probes = probes,
       .alpha = alpha_,
       .top = each,
       .least = least,
       .take =
           [&](std::size_t block, std::size_t probe, const void* ranks) {
             lists[probe].offer(block, {static_cast<const std::uint32_t*>(ranks), each});
           },
       .floor = [&](std::size_t probe) { return lists[probe].floor(); }},
      restart);
  std::vector<std::vector<Hit>> found;
  found.reserve(lists.size());
  for (SharedTopK& one : lists) found.push_back(one.take());
  return found;
}

}  // namespace faceveil::host::idface
