// Kyber and Saber: a half-warp of 16 threads takes a block of 256 bits from its packed bytes to its
// result.
#include "kernels/common/keccak.cuh"
#include "kernels/mlwe/cuda.hpp"
#include "kernels/mlwe/cuda_neighbours.cuh"
#include "kernels/mlwe/cuda_ring.cuh"
#include "kernels/mlwe/layout.hpp"

namespace faceveil::kernels::mlwe::cuda {
namespace {

constexpr int kThreads = 128, kHalfWarps = kThreads / kHalfWarp;
constexpr unsigned kWholeWarp = ~0U;

constexpr std::uint32_t grid_for(std::uint32_t items, std::uint32_t per_block) {
  return (items + per_block - 1) / per_block;
}

// x / q mod 1, in units of 2^-32 and off by less than two of them, for any x. Kyber's Compress is
// this, rounded; no residue is within 300 units of a boundary.
__device__ __forceinline__ std::uint32_t turns(std::int32_t x) {
  constexpr std::uint64_t kReciprocal = ~std::uint64_t{0} / kKyberQ;
  static_assert(static_cast<std::int32_t>(kReciprocal) > 0);
  return low_word(x, kReciprocal >> 32, high_word(x, static_cast<std::int32_t>(kReciprocal)));
}

// Kyber's Decompress, or for Saber the value scaled to 10 bits.
template <bool Saber, int Bits>
__device__ __forceinline__ std::int32_t decompress(PlacedValue value) {
  if constexpr (Saber) {
    return static_cast<std::int32_t>(value.word >> value.shift << (kSaberPBits - Bits));
  } else if (const int top = value.shift + Bits; top < kKyberQBits) {
    return static_cast<std::int32_t>((value.word * kKyberQ + (1U << (top - 1))) >> top);
  } else {
    const std::uint32_t scaled = std::uint32_t{kKyberQ} << (32 - top);
    return static_cast<std::int32_t>((std::uint64_t{value.word} * scaled + (1U << 31)) >> 32);
  }
}

// The thread's 16 neighbours in a polynomial of x, or of x - y.
template <ModuleSet S, int Bits, bool Subtracts>
__device__ __forceinline__ void read_neighbours(const std::uint32_t* x, const std::uint32_t* y,
                                                int poly, unsigned thread, Share& values) {
  constexpr ModuleParams kSet = params(S);
  const int at = poly * kDegree / 32 * kSet.u_bits;
  const Neighbours<Bits> first(x + at, thread), second(y + at, thread);
#pragma unroll
  for (int i = 0; i < kHalfWarp; ++i) {
    values[i] = decompress<kSet.saber, Bits>(Subtracts ? first.minus(second, i) : first.value(i));
  }
}

// Bit i of the result is bit 16 thread + i of the message, or 0 if that is padding.
template <ModuleSet S, bool Subtracts>
__device__ __forceinline__ std::uint32_t decrypt_block(const HalfWarp& half_warp,
                                                       const std::uint32_t* x,
                                                       const std::uint32_t* y, int h2,
                                                       unsigned live) {
  constexpr ModuleParams kSet = params(S);
  std::int64_t sum[kHalfWarp] = {};
  Share u, v;
#pragma unroll
  for (int k = 0; k < kSet.rank; ++k) {
    read_neighbours<S, kSet.u_bits, Subtracts>(x, y, k, half_warp.thread, u);
    half_warp.forward(u);
    half_warp.multiply(u, kSecretAt + k * kDegree, sum);
  }
  half_warp.inverse(sum, u);
  read_neighbours<S, kSet.v_bits, Subtracts>(x, y, kSet.rank, half_warp.thread, v);

  std::uint32_t bits = 0;
#pragma unroll
  for (int i = kHalfWarp - 1; i >= 0; --i) {
    const std::uint32_t phase = kSet.saber ? static_cast<std::uint32_t>(u[i] + h2 - v[i])
                                                 << (32 - kSaberPBits)
                                           : turns(v[i] - u[i]) + (1U << 30);
    bits = __funnelshift_l(phase, bits, 1);
  }
  const unsigned own = min(live - min(live, kHalfWarp * half_warp.thread), unsigned{kHalfWarp});
  return bits & ((1U << own) - 1);
}

// A half-warp's block of the batch. Half-warps past the end repeat the last, to keep their warp
// whole.
struct Place {
  __device__ Place(std::uint32_t blocks, std::uint32_t template_bits) {
    const std::uint32_t wanted = blockIdx.x * kHalfWarps + threadIdx.x / kHalfWarp;
    const std::uint32_t per_template = (template_bits + kDegree - 1) / kDegree;
    spare = wanted >= blocks;
    block = min(wanted, blocks - 1);
    owner = block / per_template;
    within = block - owner * per_template;
    live = min(template_bits - within * kDegree, unsigned{kDegree});
  }

  bool spare;
  std::uint32_t block, owner, within, live;
};

__device__ __forceinline__ void add_ones(const HalfWarp& half_warp, const Place& at,
                                         std::uint32_t bits, std::uint32_t* distances) {
  std::uint32_t ones = __popc(bits);
#pragma unroll
  for (int flip = 1; flip < kHalfWarp; flip *= 2) ones += __shfl_xor_sync(kWholeWarp, ones, flip);
  if (half_warp.thread == 0 && !at.spare) atomicAdd(distances + at.owner, ones);
}

template <ModuleSet S>
constexpr std::uint32_t kSealedWords = params(S).ciphertext_bytes() / 4;

template <ModuleSet S>
__global__ void __launch_bounds__(kThreads)
    compare_kernel(const std::int32_t* __restrict__ tables, const std::uint32_t* __restrict__ x,
                   const std::uint32_t* __restrict__ y, bool one_x, std::uint32_t blocks,
                   std::uint32_t template_bits, std::uint32_t* __restrict__ distances) {
  FACEVEIL_SHARED(std::int32_t, shared, kHalfWarps* kExchangeWords);
  const HalfWarp half_warp(tables, shared);
  const Place at(blocks, template_bits);
  add_ones(half_warp, at,
           decrypt_block<S, true>(half_warp, x + (one_x ? at.within : at.block) * kSealedWords<S>,
                                  y + at.block * kSealedWords<S>, kSaberDifferenceH2, at.live),
           distances);
}

// Writes the plain blocks, or if `counts` adds their ones to a word for each template.
// Unless it is told how many blocks should fit, ptxas spills a register to fit one more.
template <ModuleSet S>
__global__ void __launch_bounds__(kThreads, 7 - params(S).rank)
    open_kernel(const std::int32_t* __restrict__ tables, const std::uint32_t* __restrict__ x,
                int h2, bool counts, std::uint32_t blocks, std::uint32_t template_bits,
                std::uint32_t* __restrict__ out) {
  FACEVEIL_SHARED(std::int32_t, shared, kHalfWarps* kExchangeWords);
  const HalfWarp half_warp(tables, shared);
  const Place at(blocks, template_bits);
  const std::uint32_t* sealed = x + at.block * kSealedWords<S>;
  const std::uint32_t bits = decrypt_block<S, false>(half_warp, sealed, sealed, h2, at.live);
  if (counts) return add_ones(half_warp, at, bits, out);
  if (!at.spare)
    reinterpret_cast<std::uint16_t*>(out)[at.block * kHalfWarp + half_warp.thread] = bits;
}

// A thread for each word of the result.
template <ModuleSet S>
__global__ void __launch_bounds__(kThreads)
    subtract_kernel(const std::uint32_t* __restrict__ x, const std::uint32_t* __restrict__ y,
                    std::uint32_t x_words, std::uint32_t words, std::uint32_t* __restrict__ out) {
  const std::uint32_t word = blockIdx.x * kThreads + threadIdx.x;
  if (word >= words) return;
  const auto [tops, earlier] = word_masks<S>(word % kSealedWords<S>);
  x += word % x_words;
  y += word;
  const bool borrow = earlier != 0 && (x[-1] >> 16 & earlier) < (y[-1] >> 16 & earlier);
  out[word] = ((*x | tops) - (*y & ~tops) - borrow) ^ (~(*x ^ *y) & tops);
}

// A thread for each block and stream; the streams run down the grid.
template <bool Saber>
__global__ void __launch_bounds__(kThreads)
    noise_kernel(NoiseLayout layout, const std::uint64_t* __restrict__ coins, std::uint32_t blocks,
                 std::uint64_t* __restrict__ noise) {
  constexpr int kCoinWords = kModuleSeedBytes / 8;
  constexpr int kRate = Saber ? kShake128RateWords : kShakeRateWords;
  const std::uint32_t block = blockIdx.x * kThreads + threadIdx.x;
  if (block >= blocks) return;
  const int stream = blockIdx.y, start = layout.start_of_stream(stream);
  noise += std::size_t{block} * layout.words() + start;

  std::uint64_t state[25] = {};
#pragma unroll
  for (int i = 0; i < kCoinWords; ++i) state[i] = coins[block * kCoinWords + i];
  state[kCoinWords] = layout.suffix(stream);
  state[kRate - 1] = kShakePadEnd;
#pragma unroll 1
  for (int left = layout.start_of_stream(stream + 1) - start; left > 0;
       left -= kRate, noise += kRate) {
    keccak(state);
#pragma unroll
    for (int i = 0; i < kRate; ++i) {
      if (i < left) noise[i] = state[i];
    }
  }
}

template <int Eta>
__device__ __forceinline__ std::int32_t binomial(const Neighbours<2 * Eta>& noise, int i) {
  const auto [word, shift] = noise.value(i);
  return __popc(word ^ ((1U << Eta) - 1) << (shift + Eta)) - Eta;
}

// Polynomial `poly` of a ciphertext. Bit i of `message` goes into the thread's neighbour i.
template <ModuleSet S, int Bits, int SaberFromBits>
__device__ __forceinline__ void encrypt_poly(const HalfWarp& half_warp, const Share* secret,
                                             int poly, const std::uint32_t* noise,
                                             std::uint32_t message, bool spare,
                                             std::uint16_t* sealed) {
  constexpr ModuleParams kSet = params(S);
  constexpr NoiseLayout kNoise(kSet);
  static_assert(largest_product(kSet, 1 << (kSaberQBits - 1)) < (1 << 24) - (1 << 19));
  std::int64_t sum[kHalfWarp] = {};
#pragma unroll
  for (int k = 0; k < kSet.rank; ++k) {
    half_warp.multiply(secret[k], public_at(kSet.rank) + (poly * kSet.rank + k) * kDegree, sum);
  }
  Share x;
  half_warp.inverse(sum, x);
  if constexpr (kSet.saber) {
#pragma unroll
    for (int i = 0; i < kHalfWarp; ++i) {
      const int bit = (message >> i) & 1;
      x[i] = ((x[i] + kSaberH1 + (bit << (kSaberPBits - 1))) >> (SaberFromBits - Bits)) &
             ((1 << Bits) - 1);
    }
  } else {
    const Neighbours<2 * kKyberEta2> error(
        noise + 2 * kNoise.start_of_poly(kSet.rank) + poly * 16 * kKyberEta2, half_warp.thread);
#pragma unroll
    for (int i = 0; i < kHalfWarp; ++i) {
      const int bit = (message >> i) & 1;
      const std::int32_t noisy = x[i] + binomial<kKyberEta2>(error, i) + bit * (kKyberQ / 2 + 1);
      x[i] = (turns(noisy) + (1U << (31 - Bits))) >> (32 - Bits);
    }
  }

  // The neighbours fill Bits half-words.
  if (spare) return;
  sealed += poly * kHalfWarp * kSet.u_bits + half_warp.thread * Bits;
  std::uint32_t pending = 0;
#pragma unroll
  for (int i = 0; i < kHalfWarp; ++i) {
    pending |= static_cast<std::uint32_t>(x[i]) << i * Bits % 16;
    if (i * Bits % 16 + Bits < 16) continue;
    sealed[i * Bits / 16] = pending;
    pending >>= 16;
  }
}

// It has a number of blocks for the same reason as open_kernel.
template <ModuleSet S>
__global__ void __launch_bounds__(kThreads, 2)
    enroll_kernel(const std::int32_t* __restrict__ tables, const std::uint16_t* __restrict__ plain,
                  const std::uint32_t* __restrict__ noise, std::uint32_t blocks,
                  std::uint16_t* __restrict__ sealed) {
  constexpr ModuleParams kSet = params(S);
  constexpr NoiseLayout kNoise(kSet);
  FACEVEIL_SHARED(std::int32_t, shared, kHalfWarps* kExchangeWords);
  const HalfWarp half_warp(tables, shared);
  const Place at(blocks, kDegree);
  noise += at.block * 2 * kNoise.words();
  sealed += at.block * 2 * kSealedWords<S>;

  Share secret[kSet.rank];
#pragma unroll
  for (int k = 0; k < kSet.rank; ++k) {
    const Neighbours<2 * kSet.eta> bits(noise + 2 * kNoise.start_of_poly(k), half_warp.thread);
#pragma unroll
    for (int i = 0; i < kHalfWarp; ++i) secret[k][i] = binomial<kSet.eta>(bits, i);
    half_warp.forward(secret[k]);
  }
#pragma unroll 1
  for (int k = 0; k < kSet.rank; ++k) {
    encrypt_poly<S, kSet.u_bits, kSaberQBits>(half_warp, secret, k, noise, 0, at.spare, sealed);
  }
  const std::uint32_t message = plain[at.block * kHalfWarp + half_warp.thread];
  encrypt_poly<S, kSet.v_bits, kSaberPBits>(half_warp, secret, kSet.rank, noise, message, at.spare,
                                            sealed);
}

__device__ __forceinline__ std::uint32_t differences(uint4 x, uint4 y) {
  return __popc(x.x ^ y.x) + __popc(x.y ^ y.y) + __popc(x.z ^ y.z) + __popc(x.w ^ y.w);
}

// A thread for each owner and probe; the probes run down the grid. A block of bits is two quads.
__global__ void __launch_bounds__(kThreads)
    rank_kernel(const uint4* __restrict__ probes, const uint4* __restrict__ rows,
                std::uint32_t quads, const std::uint32_t* __restrict__ index, std::uint32_t owners,
                Rank* __restrict__ ranks) {
  const std::uint32_t owner = blockIdx.x * kThreads + threadIdx.x, probe = blockIdx.y;
  if (owner >= owners) return;
  Rank best = ~Rank{0};
#pragma unroll 1
  for (std::uint32_t at = index[owner]; at < index[owner + 1]; ++at) {
    const std::uint32_t row = index[at];
    std::uint32_t distance = 0;
    const uint4 *x = probes + probe * quads, *y = rows + row * quads;
#pragma unroll 1
    for (std::uint32_t left = quads; left > 0; left -= 2, x += 2, y += 2) {
      distance += differences(x[0], y[0]) + differences(x[1], y[1]);
    }
    best = min(best, rank_of(distance, row));
  }
  ranks[probe * owners + owner] = Rank{probe} << 48 | best;
}

template <ModuleSet S>
Status run_set(const TemplateBatch& batch, const std::int32_t* tables, std::uint8_t* noise,
               Stream stream) {
  constexpr ModuleParams kSet = params(S);
  const std::uint32_t blocks = batch.count * batch.shape.blocks(),
                      grid = grid_for(blocks, kHalfWarps);
  const auto* first = reinterpret_cast<const std::uint32_t*>(batch.first);
  const auto* second = reinterpret_cast<const std::uint32_t*>(batch.second);
  auto* out = reinterpret_cast<std::uint32_t*>(batch.out);

  if (batch.work == TemplateWork::Subtract) {
    const std::uint32_t words = blocks * kSealedWords<S>;
    return launch(&subtract_kernel<S>, grid_for(words, kThreads), kThreads, stream, first, second,
                  batch.one_first ? batch.shape.blocks() * kSealedWords<S> : words, words, out);
  }
  if (batch.work == TemplateWork::Encrypt) {
    constexpr NoiseLayout kNoise(kSet);
    const Status status =
        launch(&noise_kernel<kSet.saber>, dim3(grid_for(blocks, kThreads), kNoise.streams),
               kThreads, stream, kNoise, reinterpret_cast<const std::uint64_t*>(batch.second),
               blocks, reinterpret_cast<std::uint64_t*>(noise));
    if (status != cudaSuccess) return status;
    return launch(&enroll_kernel<S>, grid, kThreads, stream, tables,
                  reinterpret_cast<const std::uint16_t*>(batch.first),
                  reinterpret_cast<const std::uint32_t*>(noise), blocks,
                  reinterpret_cast<std::uint16_t*>(batch.out));
  }
  const bool counts = batch.work != TemplateWork::Decrypt;
  if (counts) {
    const Status status = cudaMemsetAsync(out, 0, batch.count * sizeof *out, stream);
    if (status != cudaSuccess) return status;
  }
  if (batch.work == TemplateWork::Compare) {
    return launch(&compare_kernel<S>, grid, kThreads, stream, tables, first, second,
                  batch.one_first, blocks, batch.shape.bits, out);
  }
  return launch(&open_kernel<S>, grid, kThreads, stream, tables, first, batch.h2(), counts, blocks,
                batch.shape.bits, out);
}

}  // namespace

Status run_templates(const TemplateBatch& batch, const std::int32_t* tables, std::uint8_t* noise,
                     Stream stream) {
  return with_set(batch.shape.set, [&](auto set) {
    return run_set<decltype(set)::value>(batch, tables, noise, stream);
  });
}

Status rank_owners(const DeviceSearch& search, Stream stream) {
  return launch(&rank_kernel, dim3(grid_for(search.owners, kThreads), search.probe_count), kThreads,
                stream, reinterpret_cast<const uint4*>(search.probes),
                reinterpret_cast<const uint4*>(search.rows),
                static_cast<std::uint32_t>(search.shape.plain_bytes() / sizeof(uint4)),
                search.index, search.owners, search.ranks);
}

}  // namespace faceveil::kernels::mlwe::cuda
