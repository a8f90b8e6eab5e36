// YuNet on the cards: what is copied, where it lies, and what is wiped.
#pragma once

#include "host/runtime/timeline.hpp"
#include "kernels/yunet/cuda.hpp"

namespace faceveil::host::yunet {

using kernels::yunet::Anchor;
using kernels::yunet::Network;
using kernels::yunet::View;
using kernels::yunet::cuda::PlacedView;
using kernels::yunet::cuda::Shape;

// Weights in a GPU's memory. They must outlive their work.
class DeviceNetwork {
 public:
  DeviceNetwork(Device& device, const Network& network);

  const Device& device() const { return device_; }

  // Runs batch after batch. All pointers are to the card. `found` gets the number of candidates in
  // its first word, and from its second Anchor on as many of them as fit.
  void queue(StreamLease& lease, std::span<const Shape> batches, const PlacedView* views,
             const std::uint8_t* pixels, float floor, std::span<Anchor> found) const;
  // What that takes of the lease.
  std::size_t room_for(std::span<const Shape> batches) const;

  // The same from and to the host. `input` is a PlacedView for each, and then their pixels.
  [[nodiscard]] Completion submit(Shape shape, std::span<const std::uint8_t> input, float floor,
                                  std::span<Anchor> output) const;

 private:
  struct Scratch {
    std::size_t pixels, passing, floats;
  };
  Scratch scratch_for(Shape shape) const;

  Device& device_;
  std::vector<kernels::yunet::Unit> units_;
  DeviceBuffer weights_;
};

// For each view, what run_on_cpu gives. Views of one size share their launches. Throws DeviceError.
std::vector<std::vector<Anchor>> run_on_gpus(std::span<const std::unique_ptr<DeviceNetwork>> gpus,
                                             std::size_t turn, BufferPool& pool,
                                             std::span<const View> views, float floor);

// The same with one wait, for views whose planes lie on the card, in the allocation at `pixels`.
// `crowd` is how many anchors to make room for, and follows what is found from call to call.
std::vector<std::vector<Anchor>> run_in_place(const DeviceNetwork& network, Timeline& timeline,
                                              const std::uint8_t* pixels,
                                              std::span<const View> views, float floor,
                                              std::size_t& crowd);

SelfTest self_test();

}  // namespace faceveil::host::yunet
