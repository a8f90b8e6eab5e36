#include "host/detect/yunet/network_builder.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "faceveil/error.hpp"

namespace faceveil::host::yunet {

using namespace kernels::yunet;

static void require_layer(bool sound) {
  if (!sound) throw Error("it has a layer of another shape");
}

NetworkBuilder::NetworkBuilder(std::span<const float> stem) {
  require_layer(stem.size() == kStemWeights);
  append(stem);
}

void NetworkBuilder::append(std::span<const float> weights) {
  for (const float weight : weights) {
    if (!std::isfinite(weight)) throw Error("its weights are damaged");
    // Training leaves some all but zero, and subnormal products are slow.
    network_.weights.push_back(std::abs(weight) < 1e-15F ? 0 : weight);
  }
}

int NetworkBuilder::add(Unit unit, std::span<const float> weights) {
  const std::vector<Unit>& units = network_.units;
  constexpr std::size_t kMostUnits = 64;
  require_layer((unit.input == Input::Stem) == units.empty() && units.size() < kMostUnits);
  if (units.empty()) {
    unit.shift = 1;
    require_layer(unit.in == kStemChannels);
  } else {
    const Unit& source = units.at(unit.source);
    unit.shift = source.shift + (unit.input == Input::Pooled ? 1 : 0);
    require_layer(unit.in == source.out && (1 << unit.shift) <= kSizeMultiple);
  }
  if (unit.input == Input::Merged) {
    require_layer(units.at(unit.coarser).shift == unit.shift + 1 &&
                  units[unit.coarser].out == unit.in);
  }
  require_layer(unit.out == 16 || (!unit.is_head && (unit.out == 32 || unit.out == 64)));
  unit.weights = static_cast<int>(network_.weights.size());
  append(weights);
  require_layer(std::ssize(network_.weights) == unit.end_of_weights());
  network_.units.push_back(unit);
  return static_cast<int>(units.size()) - 1;
}

Network NetworkBuilder::finish() && {
  std::vector<Unit>& units = network_.units;
  for (int index = 0; index < std::ssize(units); ++index) {
    std::vector<Unit*> readers;
    for (Unit& later : std::span(units).subspan(index + 1)) {
      if (later.source == index || (later.input == Input::Merged && later.coarser == index)) {
        readers.push_back(&later);
      }
    }
    if (readers.size() != 1) continue;
    Unit& reader = *readers.front();
    units[index].pools = reader.input == Input::Pooled;
    if (units[index].pools) reader.input = Input::Plain;
    units[index].streams = reader.input == Input::Plain && &reader == &units[index + 1];
  }
  return std::move(network_);
}

Network synthetic_network(std::uint32_t seed, bool small) {
  std::mt19937 random(seed);
  // These sizes keep a map's values near 1.
  const auto draw = [&](std::vector<float>& to, int count, float size) {
    while (count-- > 0) to.push_back(size * (static_cast<float>(random() % 2001) / 1000 - 1));
  };
  std::vector<float> stem;
  draw(stem, kStemWeights, 0.004F);
  NetworkBuilder builder(stem);
  int in = kStemChannels;
  const auto add = [&](Input input, int source, int out, int coarser = 0, bool is_head = false) {
    std::vector<float> weights;
    draw(weights, (in + 1) * out, std::sqrt(3.0F / static_cast<float>(in)));
    draw(weights, (kTaps + 1) * out, 0.7F);
    const Unit unit = {input, source, coarser, in, out, 0, is_head};
    if (!is_head) in = out;
    return builder.add(unit, weights);
  };
  using enum Input;
  const int middle = small ? 32 : 64;
  int last = add(Pooled, add(Stem, 0, 16), 16);
  for (const int out : {middle, middle, 64}) last = add(Plain, last, out);
  int levels[3];
  for (int& level : levels) level = last = add(Plain, add(Pooled, last, 64), 64);
  levels[2] = add(Plain, levels[2], 64);
  for (const int i : {1, 0}) levels[i] = add(Merged, levels[i], 64, levels[i + 1]);
  for (const int level : levels) add(Plain, small ? level : add(Plain, level, 64), 16, 0, true);
  return std::move(builder).finish();
}

}  // namespace faceveil::host::yunet
