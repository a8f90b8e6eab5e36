// Runs a cascade over a tile. While many windows live, a vector is neighbours in a row. Once they
// are few and scattered, their sums are copied side by side, so that every lane has work again;
// gathering for each feature would cost several times more.
// Highway includes this file once for each instruction set.
#if defined(FACEVEIL_SIMD_HAAR_SIEVE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FACEVEIL_SIMD_HAAR_SIEVE_INL
#undef FACEVEIL_SIMD_HAAR_SIEVE_INL
#else
#define FACEVEIL_SIMD_HAAR_SIEVE_INL
#endif

#include <bit>
#include <span>

#include "kernels/haar/simd_stage-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::haar::simd::HWY_NAMESPACE {

struct Compiled {
  explicit Compiled(const Cascade& cascade)
      : width(cascade.width),
        height(cascade.height),
        in_tile{{cascade, [](int x, int y) { return corner_offset(1, x, y); }},
                {cascade, [](int x, int y) { return corner_offset(2, x, y); }}},
        in_patch(cascade, [&](int x, int y) { return (y * (width + 1) + x) * kWindows; }) {}

  int width, height;
  Program in_tile[2];  // by step
  Program in_patch;
};

class Sieve {
 public:
  // The places of the hits, valid until the next call. `skip_first` says, for each row, whether the
  // first window is skipped, and is left ready for the tile to the right.
  std::span<const int> run(const Compiled& cascade, const Tile& tile, const Extent& extent,
                           std::uint8_t* skip_first) {
    const auto& stages = cascade.in_tile[tile.step() - 1].stages;
    seed(tile, extent, flat_contrast(inner_pixels(cascade.width, cascade.height)));
    run_first_stage(stages.front(), tile, extent, skip_first);

    std::size_t next = 1;
    for (; next < stages.size() && run_count_ > 0 && !worth_packing(cascade, next); ++next) {
      run_in_place(stages[next], tile);
      regroup();
    }
    list_places();
    while (next < stages.size() && live_ > 0) next = run_packed(cascade, tile, next);
    return {places_, places_ + live_};
  }

 private:
  // The live windows among the kWindows from `place`.
  struct Run {
    int place;
    std::uint32_t live;
  };
  // Both are the best of those tried, on AVX2 and on AVX-512.
  static constexpr int kTogether = 2;
  static constexpr std::size_t kTestsPerCopy = 120;
  static constexpr int kMaxRuns = kTileRows * kTileColumns / kWindows;

  void seed(const Tile& tile, const Extent& extent, float flat) {
    int count = 0;
    for (int row = 0; row < extent.rows; ++row) {
      for (int column = 0; column < extent.columns; column += kWindows) {
        const int place = row * kPitch + column;
        const auto lively = [&](int from) HWY_ATTR {
          return bits_of(kF32, hn::Load(kF32, tile.contrasts() + from) > hn::Set(kF32, flat));
        };
        const std::uint32_t inside = kAllWindows >> std::max(column + kWindows - extent.columns, 0);
        const std::uint32_t live = inside & (lively(place) | lively(place + kLanes) << kLanes);
        runs_[count] = {place, live};
        count += live != 0;
      }
    }
    run_count_ = count;
  }

  void run_first_stage(const Program::Stage& stage, const Tile& tile, const Extent& extent,
                       std::uint8_t* skip_first) {
    run_in_place(stage, tile);
    for (int row = 0, i = 0; row < extent.rows; ++row) {
      int skipped_place = skip_first[row] != 0 ? row * kPitch : -1;
      for (; i < run_count_ && runs_[i].place < (row + 1) * kPitch; ++i) {
        const Run& run = runs_[i];
        const auto skipped = haar::skipped(run.live & ~passed_[i], run.place == skipped_place);
        passed_[i] &= ~skipped;
        skipped_place = skipped >> kWindows != 0 ? run.place + kWindows : -1;
      }
      skip_first[row] = skipped_place == row * kPitch + kTileColumns;
    }
    regroup();
  }

  // Fills passed_.
  HWY_NOINLINE void run_in_place(const Program::Stage& stage, const Tile& tile) {
    for (int i = 0; i < run_count_; i += kTogether) {
      const std::uint16_t* sums[kTogether];
      const float* contrasts[kTogether];
      for (int v = 0; v < kTogether; ++v) {
        const int place = runs_[std::min(i + v, run_count_ - 1)].place;
        sums[v] = tile.sums() + place;
        contrasts[v] = tile.contrasts() + place;
      }
      std::ranges::copy(run_stage(stage, sums, contrasts), passed_ + i);
    }
  }

  // Covers the windows that passed with as few runs as can be: each starts at a live window, and
  // takes over what it reaches of the next. No branch depends on the picture.
  void regroup() {
    int count = 0, live = 0;
    Run open = {-kWindows, 0};
    for (int i = 0; i < run_count_; ++i) {
      const Run run = {runs_[i].place, runs_[i].live & passed_[i]};
      live += std::popcount(run.live);
      const int ahead = std::min(run.place - open.place, kWindows);
      open.live |= std::uint64_t{run.live} << ahead & kAllWindows;
      const std::uint64_t rest = run.live & ~(kAllWindows >> ahead);
      runs_[count] = open;
      count += (rest != 0) & (open.live != 0);
      const int first = std::countr_zero(rest | (kAllWindows + 1));
      const std::uint32_t moves = rest != 0 ? ~0U : 0;
      open.place += (run.place + first - open.place) & moves;
      open.live ^= (open.live ^ rest >> first) & moves;
    }
    runs_[count] = open;
    run_count_ = count + (open.live != 0);
    live_ = live;
  }

  // Copying five corners takes about as long as a test.
  bool worth_packing(const Compiled& cascade, std::size_t next) const {
    const int tests = static_cast<int>(cascade.in_patch.stages[next].tests.size());
    const int copy = (cascade.height + 1) * (cascade.width + 1) / 5;
    return (live_ + kWindows - 1) / kWindows * (copy + tests) < run_count_ * tests;
  }

  void list_places() {
    live_ = 0;
    for (const Run& run : std::span(runs_, run_count_)) {
      for (std::uint32_t live = run.live; live != 0; live &= live - 1) {
        places_[live_++] = run.place + std::countr_zero(live);
      }
    }
  }

  // Interleaves neighbouring vectors, in lanes of T. Doing so for 16, 32 and 64 bits transposes
  // blocks of eight by eight, and leaves row k in the vector whose number is k's bits reversed.
  template <class T>
  static HWY_INLINE void interleave(U16 (&v)[8]) {
    const hn::Repartition<T, decltype(kU16)> d;
    U16 out[8];
    for (int k = 0; k < 4; ++k) {
      const auto a = hn::BitCast(d, v[2 * k]), b = hn::BitCast(d, v[2 * k + 1]);
      out[k] = hn::BitCast(kU16, hn::InterleaveLower(d, a, b));
      out[k + 4] = hn::BitCast(kU16, hn::InterleaveUpper(d, a, b));
    }
    for (int k = 0; k < 8; ++k) v[k] = out[k];
  }

  // Copies the corners of kWindows windows to patch_, a vector for each corner.
  template <int Step>
  HWY_NOINLINE void pack(const Compiled& cascade, const Tile& tile, const int* places) {
    constexpr int kReversed[8] = {0, 4, 2, 6, 1, 5, 3, 7};
    const int width = cascade.width, height = cascade.height;
    for (int y = 0; y <= height; ++y) {
      for (int parity = 0; parity < Step; ++parity) {
        const std::uint16_t* from = tile.sums() + corner_offset(Step, parity, y);
        for (int x = parity; x <= width; x += 8 * Step, from += 8) {
          // A block starts as eight corners of one window, and ends as one corner of eight.
          U16 v[8];
          for (int k = 0; k < 8; ++k) v[k] = load_blocks<8>(kU16, from, places + k);
          interleave<std::uint16_t>(v);
          interleave<std::uint32_t>(v);
          interleave<std::uint64_t>(v);
          std::uint16_t* to = patch_ + (y * (width + 1) + x) * kWindows;
#pragma GCC unroll 8
          for (int k = 0; k < 8; ++k) {
            if (x + k * Step <= width) hn::Store(v[kReversed[k]], kU16, to + k * Step * kWindows);
          }
        }
      }
    }
  }

  // Runs enough stages from `first` to repay the copy, and returns the next.
  HWY_NOINLINE std::size_t run_packed(const Compiled& cascade, const Tile& tile,
                                      std::size_t first) {
    const auto& stages = cascade.in_patch.stages;
    std::size_t end = live_ <= kWindows ? stages.size() : first;
    for (std::size_t tests = 0; end < stages.size() && tests < kTestsPerCopy; ++end) {
      tests += stages[end].tests.size();
    }
    int kept = 0;
    for (int i = 0; i < live_; i += kWindows) {
      int places[kWindows];
      alignas(64) float contrasts[kWindows];
      for (int k = 0; k < kWindows; ++k) {
        places[k] = places_[std::min(i + k, live_ - 1)];
        contrasts[k] = tile.contrasts()[places[k]];
      }
      tile.step() == 1 ? pack<1>(cascade, tile, places) : pack<2>(cascade, tile, places);
      std::uint32_t live = kAllWindows >> std::max(i + kWindows - live_, 0);
      for (std::size_t s = first; s < end && live != 0; ++s) {
        live &= run_stage<1>(stages[s], {patch_}, {contrasts})[0];
      }
      for (; live != 0; live &= live - 1) places_[kept++] = places[std::countr_zero(live)];
    }
    live_ = kept;
    return end;
  }

  alignas(64) std::uint16_t patch_[(kMaxWindow + 1) * (kMaxWindow + 1) * kWindows];
  Run runs_[kMaxRuns + 1];
  std::uint32_t passed_[kMaxRuns + kTogether];
  int places_[kTileRows * kTileColumns];
  int run_count_, live_;
};

}  // namespace faceveil::kernels::haar::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
