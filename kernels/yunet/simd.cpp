// Layer fusion by line buffers: a row passes through the whole backbone while it is in the cache,
// and each unit keeps only the last four rows of its 1×1 step. Only maps that are read twice are
// stored.
#include <hwy/aligned_allocator.h>

#include <cstring>
#include <limits>

#include "kernels/yunet/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/yunet/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/yunet/simd_view-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::yunet::simd::HWY_NAMESPACE {
namespace {

// Calls body.operator()<channels>().
template <class Body>
auto with_channels(int channels, Body body) {
  if (channels == 16) return body.template operator()<16>();
  return channels == 32 ? body.template operator()<32>() : body.template operator()<64>();
}

struct Rows {
  std::size_t start = 0;
  std::ptrdiff_t pitch = 0;
};

struct Stage {
  const Unit* unit;
  int width, height;
  Rows ring;  // four, each with a point of zeros at either end
  Rows map;   // two if it streams
  void (*pointwise)(const float*, const float*, int, float*);
  void (*depthwise)(const float* const*, const float*, float, int, float*, float*);
};

class Pass {
 public:
  Pass(const Network& network, const View& view) : view_(view), weights_(network.weights.data()) {
    picture_ = take(9, view.width + 4 * kOvershoot);
    scratch_ = take(1, ViewRows::scratch_words(view.width));
    input_ = take(1, (view.width / 2 + kOvershoot) * kChannelGroup * 4);
    stages_.reserve(network.units.size());
    for (const Unit& unit : network.units) {
      const int width = view.width >> unit.shift, height = view.height >> unit.shift;
      stages_.push_back({&unit, width, height, take(4, (width + 2 + kOvershoot) * unit.out),
                         take(unit.streams ? 2 : (view.height >> unit.map_shift()) + 1,
                              ((view.width >> unit.map_shift()) + kOvershoot) * unit.out),
                         with_channels(unit.in,
                                       [&]<int In>() {
                                         return with_channels(unit.out, []<int Out>() {
                                           return &pointwise_row<In, Out>;
                                         });
                                       }),
                         with_channels(unit.out, [&]<int Out>() {
                           return unit.pools ? &depthwise_rows<Out, true>
                                             : &depthwise_rows<Out, false>;
                         })});
    }
    // A thread keeps its memory. What an earlier view left in it reaches only points past the
    // edges.
    thread_local hwy::AlignedFreeUniquePtr<float[]> memory;
    thread_local std::size_t capacity = 0;
    if (capacity < taken_) {
      capacity = 0;
      memory = hwy::AllocateAligned<float>(taken_);
      if (!memory) throw std::bad_alloc();
      std::fill_n(memory.get(), capacity = taken_, 0.0F);
    }
    memory_ = memory.get();
  }

  std::vector<Anchor> run(float floor) {
    std::vector<Anchor> anchors;
    for (const Stage& stage : stages_) {
      const Unit& unit = *stage.unit;
      if (unit.input == Input::Stem) {
        run_stem();
      } else if (!stages_[unit.source].unit->streams) {
        for (int y = 0; y < stage.height; ++y) push(stage, y, stored_input(stage, y));
      }
      for (int y = 0; unit.is_head && y < stage.height; ++y) {
        const float* values = row(stage.map, y);
        for (int x = 0; x < stage.width; ++x, values += kChannelGroup) {
          if (!is_candidate(values[kClass], values[kObject], floor)) continue;
          Anchor& anchor = anchors.emplace_back(Anchor{.shift = unit.shift, .row = y, .column = x});
          std::memcpy(anchor.values, values, sizeof anchor.values);
        }
      }
    }
    return anchors;
  }

 private:
  Rows take(int rows, std::size_t floats) {
    // An odd number of cache lines keeps the rows out of each other's sets.
    const auto pitch = static_cast<std::ptrdiff_t>((floats + 15) / 16 | 1) * 16;
    return {std::exchange(taken_, taken_ + rows * pitch), pitch};
  }
  float* row(const Rows& rows, int index) const {
    return memory_ + rows.start + index * rows.pitch;
  }

  // The picture's row y lies in place (y + 1) % 3, after a vector of zeros.
  void run_stem() {
    const auto colours = [&](int y) { return row(picture_, (y + 1) % 3 * 3) + kChannelGroup; };
    std::fill_n(row(picture_, 0), 9 * picture_.pitch, 0.0F);
    const ViewRows source(view_, reinterpret_cast<std::int32_t*>(row(scratch_, 0)));
    for (int y = 0; y < view_.height / 2; ++y) {
      for (const int next : {2 * y, 2 * y + 1}) source.make(next, colours(next), picture_.pitch);
      const float* taps[kStemTaps];
      for (int k = 0; k < kStemTaps; ++k) {
        taps[k] = colours(2 * y - 1 + k % kTaps / 3) + k / kTaps * picture_.pitch + k % 3 - 1;
      }
      stem_row(taps, weights_, view_.width / 2, row(input_, 0));
      push(stages_.front(), y, row(input_, 0));
    }
  }

  const float* stored_input(const Stage& stage, int y) const {
    const Unit& unit = *stage.unit;
    const Rows& source = stages_[unit.source].map;
    if (unit.input == Input::Plain) return row(source, y);
    float* made = row(input_, 0);
    if (unit.input == Input::Pooled) {
      pool_row(row(source, 2 * y), row(source, 2 * y + 1), stage.width, unit.in, made);
    } else {
      merge_row(row(source, y), row(stages_[unit.coarser].map, y / 2), stage.width, unit.in, made);
    }
    return made;
  }

  // Gives a unit its row y. The 1×1 step of that row lies in place (y + 1) % 4 of the ring.
  void push(const Stage& stage, int y, const float* input) const {
    const int channels = stage.unit->out;
    const auto clear = [&](int index) {
      std::fill_n(row(stage.ring, (index + 1) % 4), (stage.width + 2) * channels, 0.0F);
    };
    float* mixed = row(stage.ring, (y + 1) % 4);
    stage.pointwise(input, weights_ + stage.unit->weights, stage.width, mixed + channels);
    for (int c = 0; c < channels; c += kFloats) {
      hn::Store(hn::Zero(kF32), kF32, mixed + c);
      hn::Store(hn::Zero(kF32), kF32, mixed + std::ptrdiff_t{stage.width + 1} * channels + c);
    }
    if (y == 0) clear(-1);
    if (y > 0 && y % 2 == 0) emit(stage, y - 2);
    if (y + 1 < stage.height) return;
    clear(y + 1);
    emit(stage, y / 2 * 2);
  }

  // Finishes rows y and y + 1, the second of which may lie past the edge.
  void emit(const Stage& stage, int y) const {
    const Unit& unit = *stage.unit;
    const float* rows[4];
    for (int i = 0; i < 4; ++i) rows[i] = row(stage.ring, (y + i) % 4);
    const int first = unit.pools ? y / 2 : y;
    float* upper = row(stage.map, unit.streams ? 0 : first);
    stage.depthwise(rows, weights_ + unit.depthwise_weights(),
                    unit.is_head ? -std::numeric_limits<float>::infinity() : 0, stage.width, upper,
                    upper + stage.map.pitch);
    if (!unit.streams) return;
    const Stage& next = (&stage)[1];
    push(next, first, upper);
    if (!unit.pools && y + 1 < stage.height) push(next, y + 1, upper + stage.map.pitch);
  }

  const View& view_;
  const float* weights_;
  std::size_t taken_ = 0;
  float* memory_ = nullptr;
  Rows picture_, scratch_, input_;
  std::vector<Stage> stages_;
};

}  // namespace

std::vector<Anchor> run(const Network& network, const View& view, float floor) {
  return Pass(network, view).run(floor);
}

}  // namespace faceveil::kernels::yunet::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace faceveil::kernels::yunet {

std::vector<Anchor> run_on_cpu(InstructionSet set, const Network& network, const View& view,
                               float floor) {
  using namespace simd;
  return FACEVEIL_DISPATCH(set, run)(network, view, floor);
}

}  // namespace faceveil::kernels::yunet
#endif
