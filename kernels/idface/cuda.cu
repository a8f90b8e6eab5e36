// A search is bound by the memory that holds the gallery. So one kernel sums, decrypts and ranks,
// and nothing but the columns is read; the probes of a block run side by side, and share its
// columns through the second-level cache.
#include "kernels/common/chacha.cuh"
#include "kernels/common/wrappers.cuh"
#include "kernels/idface/cuda.hpp"

namespace faceveil::kernels::idface::cuda {
namespace {

// A thread has 16 coefficients, a ChaCha20 block's worth; or 4, a vector load's worth.
constexpr int kEncryptThreads = kN / 16, kScanThreads = kN / 4;
constexpr int kScanWarps = kScanThreads / 32;

// As in idface.hpp, but with a predicate where a CPU needs a mask to keep its time constant.
__device__ __forceinline__ std::uint32_t minus(std::uint32_t x, std::uint32_t y) {
  return x < y ? x - y + kQ : x - y;
}

__device__ __forceinline__ std::uint32_t plus(std::uint32_t x, std::uint32_t y) {
  return minus(x, kQ - y);
}

__device__ __forceinline__ std::uint32_t times(std::uint32_t x, std::uint32_t scaled,
                                               std::uint32_t twin) {
  return minus(lone_high_word(x, scaled), lone_high_word(x * twin, kQ));
}

__device__ __forceinline__ std::uint32_t times(std::uint32_t x, const Factors& w, unsigned place) {
  return times(x, __ldg(w.scaled + place), __ldg(w.twin + place));
}

// For butterfly `step` + threadIdx.x. Where steps share a twiddle, the compiler can see that.
__device__ __forceinline__ unsigned twiddle(int layer, int step) {
  return twiddle_place(layer, step) + threadIdx.x % (1U << max(layer, kShortLayers));
}

// Both transforms wait for all threads' stores to `from`, overwrite it, and leave their result in
// `to`, for all threads to read.
template <int Threads>
__device__ __forceinline__ void forward(const Factors& twiddles, uint2* from, uint2* to) {
  __syncthreads();
#pragma unroll
  for (int layer = 0; layer < kLayers; ++layer) {
    const auto* words = reinterpret_cast<const std::uint32_t*>(layer % 2 == 0 ? from : to);
#pragma unroll
    for (int step = 0; step < kN / 2; step += Threads) {
      const int i = step + threadIdx.x;
      const std::uint32_t t = times(words[kN / 2 + i], twiddles, twiddle(layer, step));
      (layer % 2 == 0 ? to : from)[i] = make_uint2(plus(words[i], t), minus(words[i], t));
    }
    __syncthreads();
  }
}

template <int Threads>
__device__ __forceinline__ void inverse(const Factors& twiddles, uint2* from, uint2* to) {
  __syncthreads();
#pragma unroll
  for (int layer = kLayers - 1; layer >= 0; --layer) {
    auto* words = reinterpret_cast<std::uint32_t*>(layer % 2 == 0 ? to : from);
#pragma unroll
    for (int step = 0; step < kN / 2; step += Threads) {
      const int i = step + threadIdx.x;
      const uint2 pair = (layer % 2 == 0 ? from : to)[i];
      words[i] = plus(pair.x, pair.y);
      words[kN / 2 + i] = times(minus(pair.x, pair.y), twiddles, twiddle(layer, step));
    }
    __syncthreads();
  }
}

__device__ __forceinline__ uint2* pairs(std::uint32_t* words) {
  return reinterpret_cast<uint2*>(words);
}

// Each of kEncryptThreads writes its own coefficients.
__device__ __forceinline__ void sample(const ChaChaKey coin, std::uint32_t* u, std::uint32_t* e1,
                                       std::uint32_t* e2) {
  const int own = 16 * threadIdx.x;
  std::uint32_t rest[16] = {}, words[16] = {};
  const auto noise = [&](int i, int shift) {
    return minus(__popc(words[i]) + __popc(rest[i] >> shift & 0x3ff), kNoiseBits);
  };
  chacha_block(coin, 2 * kEncryptThreads + threadIdx.x, rest);
  chacha_block(coin, threadIdx.x, words);
#pragma unroll
  for (int i = 0; i < 16; ++i) e1[own + i] = noise(i, 0);
  chacha_block(coin, kEncryptThreads + threadIdx.x, words);
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    u[own + i] = minus((3 * (rest[i] >> 20) + 1) >> 12, 1);
    e2[own + i] = noise(i, 10);
  }
}

__global__ void __launch_bounds__(kEncryptThreads)
    zero_kernel(const Tables* tables, const ChaChaKey* coins, Ciphertext* ciphertexts) {
  FACEVEIL_SHARED(std::uint32_t, first, kN);
  FACEVEIL_SHARED(std::uint32_t, second, kN);
  FACEVEIL_SHARED(std::uint32_t, third, kN);
  FACEVEIL_SHARED(std::uint32_t, e1, kN);
  sample(coins[blockIdx.x], first, e1, second);
  forward<kEncryptThreads>(tables->forward, pairs(first), pairs(third));
  forward<kEncryptThreads>(tables->forward, pairs(second), pairs(first));
  Ciphertext& ciphertext = ciphertexts[blockIdx.x];
  for (int i = threadIdx.x; i < kN; i += kEncryptThreads) {
    const std::uint32_t fresh = plus(times(third[i], tables->a, i), first[i]);
    ciphertext.c1[i] = plus(ciphertext.c1[i], fresh);
    second[i] = times(third[i], tables->b, i);
  }
  inverse<kEncryptThreads>(tables->inverse, pairs(second), pairs(third));
  for (int i = threadIdx.x; i < kN; i += kEncryptThreads) {
    ciphertext.c0[i] = plus(ciphertext.c0[i], plus(third[i], e1[i]));
  }
}

__global__ void __launch_bounds__(kEncryptThreads)
    symmetric_kernel(const Tables* tables, const ChaChaKey* coins, Ciphertext* ciphertexts) {
  FACEVEIL_SHARED(std::uint32_t, first, kN);
  FACEVEIL_SHARED(std::uint32_t, second, kN);
  FACEVEIL_SHARED(std::uint32_t, e, kN);
  sample(coins[blockIdx.x], first, e, second);
  __syncthreads();
  Ciphertext& ciphertext = ciphertexts[blockIdx.x];
  for (int i = threadIdx.x; i < kN; i += kEncryptThreads) {
    first[i] = times(ciphertext.c1[i], tables->s, i);
  }
  inverse<kEncryptThreads>(tables->inverse, pairs(first), pairs(second));
  for (int i = threadIdx.x; i < kN; i += kEncryptThreads) {
    ciphertext.c0[i] = plus(ciphertext.c0[i], minus(e[i], second[i]));
  }
}

__global__ void __launch_bounds__(kEncryptThreads)
    extract_kernel(const Tables* tables, const InnerProduct* products, const Ciphertext* sources,
                   Extract* extracts) {
  FACEVEIL_SHARED(std::uint32_t, first, kN);
  FACEVEIL_SHARED(std::uint32_t, second, kN);
  FACEVEIL_SHARED(std::uint32_t, third, kN);
  FACEVEIL_SHARED(std::uint32_t, fourth, kN);
  const InnerProduct& product = products[blockIdx.x];
  const Ciphertext& source = sources[product.source];
  sample(*reinterpret_cast<const ChaChaKey*>(&product.coin), third, first, second);
  std::uint32_t c0 = threadIdx.x == 0 ? first[0] : 0;
  __syncthreads();
  // The weights are in Montgomery's form, as those of Factors are.
  for (int slot = threadIdx.x; slot < kN; slot += kEncryptThreads) {
    first[InnerProduct::place_of(slot)] = product.weight(slot, kGap);
    c0 = plus(c0, product.term(slot, source.c0[slot]));
  }
  std::uint32_t *u = fourth, *e2 = third, *weights = second, *sums = first;
  forward<kEncryptThreads>(tables->forward, pairs(third), pairs(u));
  forward<kEncryptThreads>(tables->forward, pairs(second), pairs(e2));
  forward<kEncryptThreads>(tables->forward, pairs(first), pairs(weights));
  Extract& out = extracts[blockIdx.x];
  for (int i = threadIdx.x; i < kN; i += kEncryptThreads) {
    const std::uint32_t zero = plus(times(u[i], tables->a, i), e2[i]);
    out.c1[i] = plus(times(source.c1[i], weights[i], weights[i] * kQInverse), zero);
    c0 = plus(c0, times(u[i], tables->b, i));
  }
#pragma unroll
  for (int flip = 16; flip > 0; flip /= 2) c0 = plus(c0, __shfl_xor_sync(~0U, c0, flip));
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = c0;
  __syncthreads();
  static_assert(kEncryptThreads == 4 * 32);
  if (threadIdx.x == 0) out.c0 = plus(plus(sums[0], sums[1]), plus(sums[2], sums[3]));
}

// A thread's four words of c0, and then of c1.
template <bool Plus>
__device__ __forceinline__ void fold(const uint4* own, const std::uint16_t* terms, int count,
                                     std::uint64_t (&sums)[8]) {
#pragma unroll 2
  for (int term = 0; term < count; ++term) {
    const uint4* column = own + terms[term] * (2 * kScanThreads);
    const uint4 c0 = __ldg(column), c1 = __ldg(column + kScanThreads);
    const std::uint32_t words[8] = {c0.x, c0.y, c0.z, c0.w, c1.x, c1.y, c1.z, c1.w};
#pragma unroll
    for (int i = 0; i < 8; ++i) sums[i] = Plus ? sums[i] + words[i] : sums[i] - words[i];
  }
}

// Each round finds the best of the ranks that are left, and strikes it out.
__device__ __forceinline__ void write_best(std::uint32_t (&ranks)[4], std::uint32_t top,
                                           std::uint32_t* out) {
  // Two sets by turns, so that one barrier a round is enough.
  FACEVEIL_SHARED(std::uint32_t, of_warps, 2 * kScanWarps);
  for (std::uint32_t round = 0; round < top; ++round) {
    std::uint32_t best = max(max(ranks[0], ranks[1]), max(ranks[2], ranks[3]));
#pragma unroll
    for (int flip = 16; flip > 0; flip /= 2) best = max(best, __shfl_xor_sync(~0U, best, flip));
    std::uint32_t* set = of_warps + round % 2 * kScanWarps;
    if (threadIdx.x % 32 == 0) set[threadIdx.x / 32] = best;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < kScanWarps; ++warp) best = max(best, set[warp]);
    if (threadIdx.x == 0) out[round] = best;
    if (best == 0) return;
#pragma unroll
    for (std::uint32_t& rank : ranks) rank = rank == best ? 0 : rank;
  }
}

__global__ void __launch_bounds__(kScanThreads, 2)
    scan_kernel(const Tables* tables, ScanShape shape, const std::uint8_t* input,
                const Ciphertext* blocks, std::uint8_t* results) {
  const auto* places = reinterpret_cast<const Place*>(input);
  const Place& place = places[blockIdx.y];
  const std::uint16_t* terms =
      reinterpret_cast<const std::uint16_t*>(places + shape.blocks) + blockIdx.x * shape.terms;
  const uint4* own =
      reinterpret_cast<const uint4*>(blocks + std::size_t{place.block} * shape.columns) +
      threadIdx.x;
  std::uint8_t* result = results + (blockIdx.y * shape.probes + blockIdx.x) * shape.result_bytes();

  // A multiple of q, from which fewer than 2^16 words cannot take the sum below zero.
  std::uint64_t sums[8];
#pragma unroll
  for (std::uint64_t& sum : sums) sum = std::uint64_t{kQ} << 17;
  fold<true>(own, terms + 2, terms[0], sums);
  fold<false>(own, terms + 2 + terms[0], terms[1], sums);
  std::uint32_t words[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) words[i] = reduce(sums[i]);
  if (shape.output == Output::Sum) {
    uint4* out = reinterpret_cast<uint4*>(result) + threadIdx.x;
    out[0] = {words[0], words[1], words[2], words[3]};
    out[kScanThreads] = {words[4], words[5], words[6], words[7]};
    return;
  }

  FACEVEIL_SHARED(std::uint32_t, product, kN);
  FACEVEIL_SHARED(std::uint32_t, plain, kN);
  const int slot = 4 * threadIdx.x;
#pragma unroll
  for (int i = 0; i < 4; ++i) product[slot + i] = times(words[4 + i], tables->s, slot + i);
  inverse<kScanThreads>(tables->inverse, pairs(product), pairs(plain));
  std::uint32_t ranks[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int score = decode(plus(words[i], plain[slot + i]), shape.alpha);
    if (shape.output == Output::Scores) {
      reinterpret_cast<std::int16_t*>(result)[slot + i] = static_cast<std::int16_t>(score);
    }
    ranks[i] = place.live.has(slot + i) && score >= shape.least ? rank_of(score, slot + i) : 0;
  }
  if (shape.output == Output::Best) {
    write_best(ranks, shape.top, reinterpret_cast<std::uint32_t*>(result));
  }
}

}  // namespace

Status add_zeros(const Tables* tables, const Coin* coins, Ciphertext* ciphertexts,
                 std::uint32_t count, Stream stream) {
  return launch(zero_kernel, count, kEncryptThreads, stream, tables,
                reinterpret_cast<const ChaChaKey*>(coins), ciphertexts);
}

Status encrypt(const Tables* tables, const Coin* coins, Ciphertext* ciphertexts,
               std::uint32_t count, Stream stream) {
  return launch(symmetric_kernel, count, kEncryptThreads, stream, tables,
                reinterpret_cast<const ChaChaKey*>(coins), ciphertexts);
}

Status extract(const Tables* tables, const InnerProduct* products, const Ciphertext* sources,
               Extract* out, std::uint32_t count, Stream stream) {
  return launch(extract_kernel, count, kEncryptThreads, stream, tables, products, sources, out);
}

Status scan_blocks(const Tables* tables, const ScanShape& shape, const std::uint8_t* input,
                   const Ciphertext* blocks, std::uint8_t* results, Stream stream) {
  return launch(scan_kernel, dim3(shape.probes, shape.blocks), kScanThreads, stream, tables, shape,
                input, blocks, results);
}

}  // namespace faceveil::kernels::idface::cuda
