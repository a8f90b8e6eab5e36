// Two warps take a row of a job, so that their loads and stores are coalesced.
#include "kernels/picture/cuda.hpp"

#include <algorithm>

#include "kernels/common/wrappers.cuh"

namespace faceveil::kernels::picture::cuda {
namespace {

constexpr int kColumns = 64, kRows = 4, kPerBlock = kColumns * kRows;

// Parameters need no upload, and so no pinned memory that must outlive one.
template <class Job>
struct Batch {
  static constexpr std::size_t kSize = 48;
  Job jobs[kSize];
};

dim3 grid_for(int height, std::size_t jobs = 1) {
  return dim3((height + kRows - 1) / kRows, static_cast<unsigned>(jobs));
}

template <class Body>
__device__ __forceinline__ void for_own_samples(int width, int height, Body body) {
  const int y = blockIdx.x * kRows + threadIdx.x / kColumns;
  if (y >= height) return;
  for (int x = threadIdx.x % kColumns; x < width; x += kColumns) body(x, y);
}

__global__ void __launch_bounds__(kPerBlock)
    copy_kernel(const Batch<Copy> batch, const std::uint8_t* __restrict__ source,
                std::uint8_t* __restrict__ target) {
  const Copy job = batch.jobs[blockIdx.y];
  for_own_samples(job.width, job.height,
                  [&](int x, int y) { job.to.store(target, x, y, job.value_at(source, x, y)); });
}

__global__ void __launch_bounds__(kPerBlock)
    fill_kernel(const Batch<Fill> batch, std::uint8_t* target) {
  const Fill job = batch.jobs[blockIdx.y];
  for_own_samples(job.width, job.height,
                  [&](int x, int y) { job.to.store(target, x, y, job.value); });
}

__global__ void __launch_bounds__(kPerBlock)
    halve_kernel(const Batch<Copy> batch, std::uint8_t* pyramid) {
  const Copy job = batch.jobs[blockIdx.y];
  for_own_samples(job.width, job.height,
                  [&](int x, int y) { pyramid[job.to.at(x, y)] = job.halved_at(pyramid, x, y); });
}

__global__ void __launch_bounds__(kPerBlock)
    recolour_kernel(const Recolour job, const std::uint8_t* __restrict__ source,
                    std::uint8_t* __restrict__ target) {
  const int spare = job.side() - 1;
  for_own_samples((job.width + spare) >> spare, (job.height + spare) >> spare,
                  [&](int x, int y) { target[job.to.at(x, y)] = job.value_at(source, x, y); });
}

__global__ void __launch_bounds__(kPerBlock)
    smooth_rows_kernel(const Copy job, const Smoothing smoothing,
                       const std::uint8_t* __restrict__ source, std::uint16_t* __restrict__ sums) {
  for_own_samples(job.width, job.height, [&](int x, int y) {
    sums[y * job.width + x] =
        smoothing.sum(x, job.width, [&](int i) { return source[job.from.at(i, y)]; });
  });
}

__global__ void __launch_bounds__(kPerBlock)
    smooth_columns_kernel(const Copy job, const Smoothing smoothing,
                          const std::uint8_t* __restrict__ tones,
                          const std::uint16_t* __restrict__ sums,
                          std::uint8_t* __restrict__ target) {
  for_own_samples(job.width, job.height, [&](int x, int y) {
    const int sum = smoothing.sum(y, job.height, [&](int i) { return sums[i * job.width + x]; });
    target[job.to.at(x, y)] = tones[(sum + (1 << 15)) >> 16];
  });
}

__global__ void __launch_bounds__(kPerBlock)
    survey_kernel(const std::uint8_t* __restrict__ luma, int stride, int width, int height,
                  SurveyPoint* __restrict__ points) {
  const int index = blockIdx.x * kPerBlock + threadIdx.x;
  points[index] = SurveyPoint::of(luma, stride, width, height, index);
}

template <class Job, class Kernel, class... Memory>
Status in_batches(Kernel kernel, std::span<const Job> jobs, Stream stream, Memory... memory) {
  while (!jobs.empty()) {
    const std::size_t count = std::min(jobs.size(), std::size_t{Batch<Job>::kSize});
    Batch<Job> batch{};
    int height = 1;
    for (std::size_t i = 0; i < count; ++i) {
      batch.jobs[i] = jobs[i];
      height = std::max(height, jobs[i].height);
    }
    const Status status =
        launch(kernel, grid_for(height, count), kPerBlock, stream, batch, memory...);
    if (status != cudaSuccess) return status;
    jobs = jobs.subspan(count);
  }
  return cudaSuccess;
}

}  // namespace

Status copy(std::span<const Copy> jobs, const std::uint8_t* source, std::uint8_t* target,
            Stream stream) {
  return in_batches(copy_kernel, jobs, stream, source, target);
}

Status fill(std::span<const Fill> jobs, std::uint8_t* target, Stream stream) {
  return in_batches(fill_kernel, jobs, stream, target);
}

Status halve(std::span<const Copy> jobs, std::uint8_t* pyramid, Stream stream) {
  return in_batches(halve_kernel, jobs, stream, pyramid);
}

Status recolour(Recolour job, const std::uint8_t* source, std::uint8_t* target, Stream stream) {
  return launch(recolour_kernel, grid_for((job.height + job.side() - 1) / job.side()), kPerBlock,
                stream, job, source, target);
}

Status enhance(Copy job, Smoothing smoothing, const std::uint8_t* tones, const std::uint8_t* source,
               std::uint16_t* sums, std::uint8_t* target, Stream stream) {
  const dim3 grid = grid_for(job.height);
  const Status status =
      launch(smooth_rows_kernel, grid, kPerBlock, stream, job, smoothing, source, sums);
  if (status != cudaSuccess) return status;
  return launch(smooth_columns_kernel, grid, kPerBlock, stream, job, smoothing, tones, sums,
                target);
}

Status survey(const std::uint8_t* luma, int stride, int width, int height, SurveyPoint* points,
              Stream stream) {
  static_assert(SurveyPoint::kCount % kPerBlock == 0);
  return launch(survey_kernel, SurveyPoint::kCount / kPerBlock, kPerBlock, stream, luma, stride,
                width, height, points);
}

}  // namespace faceveil::kernels::picture::cuda
