// YuNet (Wu, Peng and Yu, 2023) as every back end runs it: a stem, and then one unit repeated.
#pragma once

#include <cstdint>
#include <new>
#include <vector>

namespace faceveil::kernels::yunet {

// A view's sides are multiples of the coarsest stride.
inline constexpr int kSizeMultiple = 32;
// Every map has one, two or four times this many.
inline constexpr int kChannelGroup = 16;
inline constexpr int kTaps = 9;  // of a 3×3 filter, row by row

// The stem is a 3×3 convolution of B, G and R at a stride of 2, and a ReLU. Its weights come first:
// [colour][tap][channel], and then a bias for each channel.
inline constexpr int kStemChannels = 16, kStemTaps = 3 * kTaps;
inline constexpr int kStemWeights = (kStemTaps + 1) * kStemChannels;

enum class Input : std::uint8_t {
  Stem,    // the first unit's
  Plain,   // the source's map
  Pooled,  // its maximum over each 2×2
  Merged,  // it, plus the coarser map at twice its size: a level of the feature pyramid
};

// A depthwise-separable convolution: 1×1, then 3×3 within each channel, with zeros past the edges.
struct Unit {
  Input input;
  int source, coarser;  // earlier units
  int in, out;          // channels
  int shift;            // it works at a stride of 1 << shift
  bool is_head;         // then it has no ReLU
  bool pools;           // its map is the maximum over each 2×2
  bool streams;         // only the next unit reads its map, as it is
  int weights;          // [in][out], the biases, [tap][out], the biases

  constexpr int depthwise_weights() const { return weights + (in + 1) * out; }
  constexpr int end_of_weights() const { return depthwise_weights() + (kTaps + 1) * out; }
  constexpr int map_shift() const { return shift + (pools ? 1 : 0); }
};

// Keeps a vector of weights within one cache line.
template <class T>
struct LineAllocator : std::allocator<T> {
  template <class U>
  struct rebind {
    using other = LineAllocator<U>;
  };
  static constexpr std::align_val_t kLine{64};
  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kLine));
  }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, kLine); }
};

struct Network {
  std::vector<float, LineAllocator<float>> weights;
  std::vector<Unit> units;

  // For each pixel of a view.
  double multiply_adds() const {
    double sum = kStemTaps * kStemChannels / 4.0;
    for (const Unit& unit : units)
      sum += 1.0 * (unit.in + kTaps) * unit.out / (1 << 2 * unit.shift);
    return sum;
  }
};

// A head's channels.
enum Channel { kClass = 0, kObject = 1, kBox = 2, kLandmarks = 6 };

// A place of a head's map at which there may be a face.
struct alignas(16) Anchor {
  float values[kChannelGroup];
  int view, shift, row, column;
};

// Whether an anchor's two logits reach `floor`. One that is no number does, and so is noticed.
constexpr bool is_candidate(float is_face, float is_object, float floor) {
  return !(is_face < floor) && !(is_object < floor);
}

}  // namespace faceveil::kernels::yunet
