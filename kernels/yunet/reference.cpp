// One layer after another, each over its whole map.
#include "kernels/yunet/reference.hpp"

#include <algorithm>

namespace faceveil::kernels::yunet::reference {
namespace {

struct Map {
  // Has `fill(y, x, channels)` work out each point.
  template <class Fill>
  Map(int rows, int columns, int depth, Fill fill)
      : height(rows),
        width(columns),
        channels(depth),
        values(std::size_t{1} * rows * columns * depth) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) fill(y, x, &values[offset(y, x)]);
    }
  }

  std::size_t offset(int y, int x) const { return (std::size_t{1} * y * width + x) * channels; }
  const float* at(int y, int x) const { return &values[offset(y, x)]; }
  // Null past the edges.
  const float* near(int y, int x, int tap) const {
    y += tap / 3 - 1, x += tap % 3 - 1;
    return y >= 0 && y < height && x >= 0 && x < width ? at(y, x) : nullptr;
  }

  int height, width, channels;
  std::vector<float> values;
};

void add_multiple(float* sum, float factor, const float* weights, int count) {
  for (int i = 0; i < count; ++i) sum[i] += factor * weights[i];
}

void relu(float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = std::max(values[i], 0.0F);
}

Map stem(const View& view, const float* weights) {
  const Map picture(view.height, view.width, 3, [&](int y, int x, float* out) {
    const std::uint32_t bgr = colour_at(
        view, x, y, [&](int plane, std::ptrdiff_t at) { return view.planes[plane].pixels[at]; });
    for (int colour = 0; colour < 3; ++colour) out[colour] = bgr >> 8 * colour & 255;
  });
  return {view.height / 2, view.width / 2, kStemChannels, [&](int y, int x, float* out) {
            std::copy_n(&weights[kStemTaps * kStemChannels], kStemChannels, out);
            for (int tap = 0; tap < kStemTaps; ++tap) {
              if (const float* in = picture.near(2 * y, 2 * x, tap % kTaps)) {
                add_multiple(out, in[tap / kTaps], &weights[tap * kStemChannels], kStemChannels);
              }
            }
            relu(out, kStemChannels);
          }};
}

Map max_pool(const Map& in) {
  return {in.height / 2, in.width / 2, in.channels, [&](int y, int x, float* out) {
            for (int c = 0; c < in.channels; ++c) {
              out[c] = std::max({in.at(2 * y, 2 * x)[c], in.at(2 * y, 2 * x + 1)[c],
                                 in.at(2 * y + 1, 2 * x)[c], in.at(2 * y + 1, 2 * x + 1)[c]});
            }
          }};
}

Map merge(const Map& fine, const Map& coarse) {
  return {fine.height, fine.width, fine.channels, [&](int y, int x, float* out) {
            for (int c = 0; c < fine.channels; ++c) {
              out[c] = fine.at(y, x)[c] + coarse.at(y / 2, x / 2)[c];
            }
          }};
}

Map convolve(const Unit& unit, const Map& in, const float* all) {
  const float *pointwise = all + unit.weights, *depthwise = all + unit.depthwise_weights();
  const Map mixed(in.height, in.width, unit.out, [&](int y, int x, float* out) {
    std::copy_n(&pointwise[unit.in * unit.out], unit.out, out);
    for (int c = 0; c < unit.in; ++c) {
      add_multiple(out, in.at(y, x)[c], &pointwise[c * unit.out], unit.out);
    }
  });
  const Map filtered(in.height, in.width, unit.out, [&](int y, int x, float* out) {
    std::copy_n(&depthwise[kTaps * unit.out], unit.out, out);
    for (int tap = 0; tap < kTaps; ++tap) {
      if (const float* near = mixed.near(y, x, tap)) {
        for (int c = 0; c < unit.out; ++c) out[c] += near[c] * depthwise[tap * unit.out + c];
      }
    }
    if (!unit.is_head) relu(out, unit.out);
  });
  return unit.pools ? max_pool(filtered) : filtered;
}

}  // namespace

std::vector<Anchor> run(const Network& network, const View& view, float floor) {
  const float* weights = network.weights.data();
  std::vector<Map> maps;
  std::vector<Anchor> anchors;
  for (const Unit& unit : network.units) {
    const Map input = unit.input == Input::Stem     ? stem(view, weights)
                      : unit.input == Input::Pooled ? max_pool(maps[unit.source])
                      : unit.input == Input::Merged ? merge(maps[unit.source], maps[unit.coarser])
                                                    : maps[unit.source];
    const Map& map = maps.emplace_back(convolve(unit, input, weights));
    for (int place = 0; unit.is_head && place < map.height * map.width; ++place) {
      Anchor anchor = {.shift = unit.shift, .row = place / map.width, .column = place % map.width};
      std::copy_n(map.at(anchor.row, anchor.column), kChannelGroup, anchor.values);
      if (is_candidate(anchor.values[kClass], anchor.values[kObject], floor))
        anchors.push_back(anchor);
    }
  }
  return anchors;
}

}  // namespace faceveil::kernels::yunet::reference
