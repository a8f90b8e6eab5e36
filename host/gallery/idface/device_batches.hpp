// Spreads a batch of work in idface's ring over the cards, a part at a time.
#pragma once

#include <algorithm>
#include <cstring>

#include "host/gallery/idface/device_key.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host::idface {

// Calls add(queue, card, first, count) for each part of up to `most` items, which take `bytes` of
// a card each. Returns false if the CPU must do what has not come back.
template <class Add>
bool in_parts(const Offload<DeviceKey>& cards, std::size_t items, std::size_t most,
              std::size_t bytes, Add add) {
  constexpr double kCpuSecondsEach = 2e-5;  // on one core, roughly
  return cards.attempt(kCpuSecondsEach * static_cast<double>(items), [&] {
    InFlightQueue queue(cards.all().size());
    for (std::size_t first = 0, count = 0; first < items; first += count) {
      const DeviceKey& card = cards.next();
      count = std::min({most, items - first, card.device.room() / bytes});
      add(queue, card, first, count);
    }
    queue.complete_all();
  });
}

// `work` is DeviceKey's add_zeros or encrypt. Returns how many are finished, from the first.
template <class Work>
std::size_t encrypt_in_parts(const Offload<DeviceKey>& cards, Work work, std::size_t most,
                             std::span<const kernels::idface::Coin> coins,
                             std::span<kernels::idface::Ciphertext> ciphertexts) {
  using kernels::idface::Ciphertext;
  using kernels::idface::Coin;
  BufferPool& pool = cards.scheduler().pool(Contents::Secret);
  std::size_t done = 0;
  const auto add = [&](InFlightQueue& queue, const DeviceKey& card, std::size_t first,
                       std::size_t count) {
    queue.add({pool.take(count * sizeof(Coin)), pool.take(count * sizeof(Ciphertext)),
               [&, first, count](const Buffer& out) {
                 std::memcpy(&ciphertexts[first], out.data(), out.size());
                 done = first + count;
               }},
              [&](const InFlightQueue::Staging& pinned) {
                std::memcpy(pinned.in.data(), &coins[first], pinned.in.size());
                std::memcpy(pinned.out.data(), &ciphertexts[first], pinned.out.size());
                return (card.*work)({pinned.in.as<Coin>(), count}, pinned.out.as<Ciphertext>());
              });
  };
  in_parts(cards, coins.size(), most, sizeof(Coin) + sizeof(Ciphertext), add);
  return done;
}

}  // namespace faceveil::host::idface
