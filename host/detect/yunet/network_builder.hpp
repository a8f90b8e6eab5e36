// Puts a Network together, from a model's file or from a seed.
#pragma once

#include <span>

#include "kernels/yunet/network.hpp"

namespace faceveil::host::yunet {

// Each call throws Error, with the cause, for a graph that the kernels cannot run.
class NetworkBuilder {
 public:
  // Weights lie as network.hpp says.
  explicit NetworkBuilder(std::span<const float> stem);

  // Reads `input`, `source`, `coarser`, `in`, `out` and `is_head`, and returns the unit's number.
  int add(kernels::yunet::Unit unit, std::span<const float> weights);

  // Moves pools into the units before them, and finds the maps that need not be stored.
  kernels::yunet::Network finish() &&;

 private:
  void append(std::span<const float> weights);

  kernels::yunet::Network network_;
};

// The shape of YuNet-s, or else of YuNet-n, with random weights: for checking and timing a back end
// without any file.
kernels::yunet::Network synthetic_network(std::uint32_t seed, bool small = true);

}  // namespace faceveil::host::yunet
