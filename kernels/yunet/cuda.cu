// One fused kernel does a unit: a block takes a tile with its halo through the 1×1 step for 16
// channels, into shared memory, and then through the 3×3 step. The stem, the pools and the
// pyramid's sums happen as points are loaded or stored.
#include "kernels/yunet/cuda.hpp"

#include "kernels/common/wrappers.cuh"

namespace faceveil::kernels::yunet::cuda {
namespace {

constexpr int kThreads = 256;
// With the halo. A thread has two points, so that each weight that it loads serves eight products.
constexpr int kTileWidth = 32, kTileHeight = 16, kTilePoints = kTileWidth * kTileHeight;
constexpr int kInnerWidth = kTileWidth - 2, kInnerHeight = kTileHeight - 2;
constexpr int kQuads = kChannelGroup / 4, kMostChannels = 4 * kChannelGroup;
static_assert(kTilePoints == 2 * kThreads && kStemChannels == kChannelGroup);

constexpr int blocks_for(int count, int each) { return (count + each - 1) / each; }

__device__ __forceinline__ float larger(float a, float b) { return a < b ? b : a; }
__device__ __forceinline__ float4 larger(float4 a, float4 b) {
  return {larger(a.x, b.x), larger(a.y, b.y), larger(a.z, b.z), larger(a.w, b.w)};
}
__device__ __forceinline__ void add_product(float4& sum, float4 a, float4 b) {
  sum = {sum.x + a.x * b.x, sum.y + a.y * b.y, sum.z + a.z * b.z, sum.w + a.w * b.w};
}
__device__ __forceinline__ float4 all(float value) { return {value, value, value, value}; }

__global__ void __launch_bounds__(kThreads)
    view_kernel(const PlacedView* __restrict__ views, const std::uint8_t* __restrict__ pixels,
                int width, int points, std::uint32_t* __restrict__ pictures) {
  const int point = blockIdx.x * kThreads + threadIdx.x;
  const PlacedView& placed = views[blockIdx.y];
  pictures[std::size_t{blockIdx.y} * points + point] =
      colour_at(placed.view, point % width, point / width,
                [&](int plane, std::ptrdiff_t at) { return pixels[placed.offsets[plane] + at]; });
}

// One view's input to a unit whose maps are `width` by `height`.
template <Input From>
struct Source {
  __device__ __forceinline__ float4 at(int quad, int y, int x) const {
    if constexpr (From == Input::Pooled) {
      const float4* upper = map + ((quad * height + y) * 2 * width + x) * 2;
      return larger(larger(upper[0], upper[1]), larger(upper[2 * width], upper[2 * width + 1]));
    }
    float4 value = map[(quad * height + y) * width + x];
    if constexpr (From == Input::Merged) {
      add_product(value, coarser[(quad * (height / 2) + y / 2) * (width / 2) + x / 2], all(1));
    }
    return value;
  }

  const float4 *map, *coarser;
  int width, height;
};

// `weights` is in shared memory, and the picture is `width` wide.
__device__ __forceinline__ void stem_point(const std::uint32_t* picture, int width, int y, int x,
                                           const float4* weights, float4 (&out)[kQuads]) {
#pragma unroll
  for (int q = 0; q < kQuads; ++q) out[q] = weights[kStemTaps * kQuads + q];
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    const int row = 2 * y + tap / 3 - 1, column = 2 * x + tap % 3 - 1;
    const std::uint32_t bgr = row < 0 || column < 0 ? 0 : picture[row * width + column];
#pragma unroll
    for (int colour = 0; colour < 3; ++colour) {
      const float4 level = all(static_cast<float>(bgr >> 8 * colour & 255));
#pragma unroll
      for (int q = 0; q < kQuads; ++q)
        add_product(out[q], level, weights[(colour * kTaps + tap) * kQuads + q]);
    }
  }
#pragma unroll
  for (float4& quad : out) quad = larger(quad, all(0));
}

// Adds four channels of each of `Points` points, by their rows of weights.
template <int Points>
__device__ __forceinline__ void mix_quad(const float4* in, const float4* weights,
                                         float4 (*sums)[kQuads]) {
#pragma unroll
  for (int k = 0; k < 4; ++k) {
#pragma unroll
    for (int q = 0; q < kQuads; ++q) {
      const float4 w = weights[k * kQuads + q];
#pragma unroll
      for (int p = 0; p < Points; ++p) {
        add_product(sums[p][q],
                    all(k == 0   ? in[p].x
                        : k == 1 ? in[p].y
                        : k == 2 ? in[p].z
                                 : in[p].w),
                    w);
      }
    }
  }
}

// blockIdx is the tile, the group of channels and the view.
template <Input From>
__global__ void __launch_bounds__(kThreads, 2)
    unit_kernel(Unit unit, int width, int height, const float4* __restrict__ weights,
                const void* __restrict__ source, const float4* __restrict__ coarser,
                float4* __restrict__ map) {
  FACEVEIL_SHARED(float4, tile, kQuads * kTilePoints);
  FACEVEIL_SHARED(float4, pointwise, (kMostChannels + 1) * kQuads);
  FACEVEIL_SHARED(float4, depthwise, (kTaps + 1) * kQuads);
  FACEVEIL_SHARED(float4, stem, kStemWeights / 4);
  const int thread = threadIdx.x, first_quad = blockIdx.y * kQuads, quads = unit.out / 4;
  const auto own_weight = [&](int start, int i) {
    return weights[start / 4 + i / kQuads * quads + first_quad + i % kQuads];
  };
  for (int i = thread; i < (unit.in + 1) * kQuads; i += kThreads)
    pointwise[i] = own_weight(unit.weights, i);
  if (thread < (kTaps + 1) * kQuads)
    depthwise[thread] = own_weight(unit.depthwise_weights(), thread);
  if (From == Input::Stem && thread < kStemWeights / 4) stem[thread] = weights[thread];
  __syncthreads();

  const int across = blocks_for(width, kInnerWidth);
  const int left = blockIdx.x % across * kInnerWidth, top = blockIdx.x / across * kInnerHeight;
  const std::size_t points_before = std::size_t{blockIdx.z} * width * height;
  const int x = left - 1 + thread % kTileWidth, y = top - 1 + thread / kTileWidth * 2;
  const bool inside[2] = {x >= 0 && x < width && y >= 0 && y < height,
                          x >= 0 && x < width && y + 1 < height};
  float4 sums[2][kQuads];
#pragma unroll
  for (int q = 0; q < kQuads; ++q) sums[0][q] = sums[1][q] = pointwise[unit.in * kQuads + q];
  if constexpr (From == Input::Stem) {
#pragma unroll
    for (int p = 0; p < 2; ++p) {
      if (!inside[p]) continue;
      float4 in[kQuads];
      stem_point(static_cast<const std::uint32_t*>(source) + 4 * points_before, 2 * width, y + p, x,
                 stem, in);
#pragma unroll
      for (int q = 0; q < kQuads; ++q) mix_quad<1>(in + q, pointwise + 4 * q * kQuads, sums + p);
    }
  } else if (inside[0] || inside[1]) {
    const std::size_t before = points_before * (unit.in / 4);
    const Source<From> from = {
        static_cast<const float4*>(source) + (From == Input::Pooled ? 4 : 1) * before,
        coarser + (From == Input::Merged ? before / 4 : 0), width, height};
#pragma unroll 2
    for (int q = 0; q < unit.in / 4; ++q) {
      const float4 in[2] = {from.at(q, max(y, 0), x), from.at(q, min(y + 1, height - 1), x)};
      mix_quad<2>(in, pointwise + 4 * q * kQuads, sums);
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * kQuads; ++i) {
    tile[i / 2 * kTilePoints + (thread / kTileWidth * 2 + i % 2) * kTileWidth +
         thread % kTileWidth] = inside[i % 2] ? sums[i % 2][i / 2] : all(0);
  }
  __syncthreads();

  // A warp takes two rows of one quad at a time, and a pool joins neighbouring threads' columns.
  const int column = thread % kTileWidth, out_x = left + column;
  for (int item = thread / kTileWidth; item < kQuads * kInnerHeight / 2;
       item += kThreads / kTileWidth) {
    const int q = item % kQuads, row = item / kQuads * 2, out_y = top + row;
    if (out_y >= height) break;
    const float4* near = tile + q * kTilePoints + row * kTileWidth + min(column, kInnerWidth - 1);
    float4 upper = depthwise[kTaps * kQuads + q], lower = upper;
#pragma unroll
    for (int tap = 0; tap < kTaps; ++tap) {
      const float4 w = depthwise[tap * kQuads + q];
      add_product(upper, near[tap / 3 * kTileWidth + tap % 3], w);
      add_product(lower, near[(tap / 3 + 1) * kTileWidth + tap % 3], w);
    }
    if (!unit.is_head) upper = larger(upper, all(0)), lower = larger(lower, all(0));
    const bool stores = column < kInnerWidth && out_x < width;
    const std::size_t plane = std::size_t{blockIdx.z} * quads + first_quad + q;
    if (unit.pools) {
      const float4 own = larger(upper, lower);
      const auto other = [](float value) { return __shfl_xor_sync(~0U, value, 1); };
      const float4 most = larger(own, {other(own.x), other(own.y), other(own.z), other(own.w)});
      if (stores && column % 2 == 0)
        map[(plane * (height / 2) + out_y / 2) * (width / 2) + out_x / 2] = most;
    } else if (stores) {
      float4* out = map + (plane * height + out_y) * width + out_x;
      *out = upper;
      if (out_y + 1 < height) out[width] = lower;
    }
  }
}

__global__ void __launch_bounds__(kThreads)
    anchors_kernel(const float4* __restrict__ map, int width, int points, int first_view, int shift,
                   float floor, Anchor* __restrict__ anchors, std::uint32_t* count,
                   std::uint32_t capacity) {
  const int point = blockIdx.x * kThreads + threadIdx.x;
  if (point >= points) return;
  const float4* own = map + std::size_t{blockIdx.y} * kQuads * points + point;
  static_assert(kClass == 0 && kObject == 1);
  if (!is_candidate(own->x, own->y, floor)) return;
  const std::uint32_t place = atomicAdd(count, 1U);
  if (place >= capacity) return;
  Anchor& anchor = anchors[place];
#pragma unroll
  for (int q = 0; q < kQuads; ++q) reinterpret_cast<float4*>(anchor.values)[q] = own[q * points];
  anchor.view = first_view + blockIdx.y;
  anchor.shift = shift;
  anchor.row = point / width;
  anchor.column = point % width;
}

}  // namespace

Status make_views(Shape shape, const PlacedView* views, const std::uint8_t* pixels,
                  std::uint32_t* pictures, Stream stream) {
  static_assert(kSizeMultiple * kSizeMultiple % kThreads == 0);
  const int points = shape.width * shape.height;
  return launch(view_kernel, dim3(points / kThreads, shape.views), kThreads, stream, views, pixels,
                shape.width, points, pictures);
}

Status run_unit(Shape shape, Unit unit, const float* weights, const void* source,
                const float* coarser, float* map, Stream stream) {
  constexpr decltype(&unit_kernel<Input::Stem>) kKernels[] = {
      unit_kernel<Input::Stem>, unit_kernel<Input::Plain>, unit_kernel<Input::Pooled>,
      unit_kernel<Input::Merged>};
  const int width = shape.width >> unit.shift, height = shape.height >> unit.shift;
  const dim3 grid(blocks_for(width, kInnerWidth) * blocks_for(height, kInnerHeight),
                  unit.out / kChannelGroup, shape.views);
  return launch(kKernels[static_cast<int>(unit.input)], grid, kThreads, stream, unit, width, height,
                reinterpret_cast<const float4*>(weights), source,
                reinterpret_cast<const float4*>(coarser), reinterpret_cast<float4*>(map));
}

Status select_anchors(Shape shape, int first_view, int shift, const float* map, float floor,
                      Anchor* anchors, std::uint32_t* count, std::uint32_t capacity,
                      Stream stream) {
  const int width = shape.width >> shift, points = width * (shape.height >> shift);
  return launch(anchors_kernel, dim3(blocks_for(points, kThreads), shape.views), kThreads, stream,
                reinterpret_cast<const float4*>(map), width, points, first_view, shift, floor,
                anchors, count, capacity);
}

}  // namespace faceveil::kernels::yunet::cuda
