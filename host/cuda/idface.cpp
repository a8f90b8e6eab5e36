// idface on a device's streams: what is copied, where it lies, and what is wiped.
#include "kernels/cuda/idface.hpp"

#include <algorithm>
#include <optional>

#include "host/cuda/device.hpp"
#include "host/engine/gpu_idface.hpp"

namespace faceveil::host::cuda {
namespace {

namespace idface = kernels::idface;
using idface::Ciphertext;

class DeviceIdFace final : public GpuIdFace {
 public:
  DeviceIdFace(Device& device, const idface::Key& key) : device_(device), tables_(device) {
    tables_.fill_secret(idface::make_tables(key).get(), sizeof(idface::Tables));
  }

  std::size_t room() const override { return lane_bytes(device_.chunk_bytes()); }

  std::unique_ptr<Ticket> add_zeros(std::span<const std::uint8_t> coins,
                                    std::span<std::uint8_t> ciphertexts) override {
    const Device::Turn turn = device_.take_turn();
    std::uint8_t* their_coins = turn.memory + ciphertexts.size();
    upload(turn.memory, ciphertexts.data(), ciphertexts.size(), turn.stream);
    upload(their_coins, coins.data(), coins.size(), turn.stream);
    check_launch(kernels::cuda::add_zeros(tables_.at<idface::Tables>(0),
                                          reinterpret_cast<const idface::Coin*>(their_coins),
                                          reinterpret_cast<Ciphertext*>(turn.memory),
                                          coins.size() / sizeof(idface::Coin), turn.stream));
    download(ciphertexts.data(), turn.memory, ciphertexts.size(), turn.stream);
    return device_.ticket_then_wipe(turn, their_coins, their_coins + coins.size());
  }

  std::unique_ptr<Ticket> scan(const idface::ScanShape& shape, const std::uint8_t* input,
                               std::span<const std::uint8_t> streamed,
                               std::uint8_t* results) override {
    const Device::Turn turn = device_.take_turn();
    // The results and the probes are secret, and so lie together.
    std::uint8_t* their_input = turn.memory + round_up(shape.results_bytes(), kAlignment);
    std::uint8_t* rest = their_input + shape.input_bytes();
    upload(their_input, input, shape.input_bytes(), turn.stream);
    if (!streamed.empty()) upload(rest, streamed.data(), streamed.size(), turn.stream);
    const std::uint8_t* blocks = streamed.empty() ? arena_->memory.get() : rest;
    check_launch(kernels::cuda::scan_blocks(tables_.at<idface::Tables>(0), shape, their_input,
                                            reinterpret_cast<const Ciphertext*>(blocks),
                                            turn.memory, turn.stream));
    download(results, turn.memory, shape.results_bytes(), turn.stream);
    return device_.ticket_then_wipe(turn, turn.memory, rest);
  }

  std::size_t reserve(std::size_t blocks, std::size_t block_bytes) override {
    arena_.emplace(device_);
    const Device::Turn turn = device_.take_turn();
    for (blocks = std::min(blocks, device_.spare_memory() / block_bytes); blocks > 0; blocks /= 2) {
      arena_->memory = try_allocate(blocks * block_bytes);
      if (arena_->memory) break;
    }
    arena_->bytes = blocks * block_bytes;
    return blocks;
  }

  void hold(std::size_t place, std::span<const Ciphertext> block) override {
    const Device::Turn turn = device_.take_turn();
    upload(arena_->memory.get() + place * block.size_bytes(), block.data(), block.size_bytes(),
           turn.stream);
    turn.synchronize();
  }

 private:
  Device& device_;
  Device::Block tables_;
  std::optional<Device::Block> arena_;
};

}  // namespace

std::unique_ptr<GpuIdFace> Device::load_idface(const idface::Key& key) {
  return std::make_unique<DeviceIdFace>(*this, key);
}

}  // namespace faceveil::host::cuda
