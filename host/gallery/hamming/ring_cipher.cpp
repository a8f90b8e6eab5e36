#include "host/gallery/hamming/ring_cipher.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "host/gallery/idface/column_cipher.hpp"
#include "host/runtime/engine.hpp"
#include "host/runtime/in_flight_queue.hpp"

namespace faceveil::host {
namespace {

using kernels::idface::Coin;
using kernels::idface::InnerProduct;

// Calls add(queue, card, first, count) for each part of a batch whose items take `bytes` of a card.
// Returns false if the CPU must do what has not come back.
template <class Add>
bool in_parts(const Offload<idface::DeviceKey>& cards, std::size_t items, std::size_t bytes,
              Add add) {
  constexpr double kCpuSecondsEach = 2e-5;
  constexpr std::size_t kMost = 256;
  return cards.attempt(kCpuSecondsEach * static_cast<double>(items), [&] {
    InFlightQueue queue(cards.all().size());
    for (std::size_t first = 0, count = 0; first < items; first += count) {
      const idface::DeviceKey& card = cards.next();
      count = std::min({kMost, items - first, card.device.room() / bytes});
      add(queue, card, first, count);
    }
    queue.complete_all();
  });
}

}  // namespace

RingCipher::RingCipher(Engine& engine, const kernels::idface::Key& key)
    : on_cpu_(load_on_cpu(engine.impl().cpu, key)),
      on_gpus_(engine.impl().scheduler, idface::self_test(),
               [key](Device& device) { return std::make_unique<idface::DeviceKey>(device, key); }) {
}

void RingCipher::encrypt(std::span<Ciphertext> ciphertexts) const {
  if (ciphertexts.empty()) return;
  kernels::SecretVector<Coin> coins(ciphertexts.size());
  idface::fill_with_randomness({coins.front().data(), std::span(coins).size_bytes()});
  BufferPool& pool = on_gpus_.scheduler().pool(Contents::Secret);
  std::size_t done = 0;
  in_parts(on_gpus_, coins.size(), sizeof(Coin) + sizeof(Ciphertext),
           [&](InFlightQueue& queue, const auto& card, std::size_t first, std::size_t count) {
             queue.add({pool.take(count * sizeof(Coin)), pool.take(count * sizeof(Ciphertext)),
                        [&, first, count](const Buffer& out) {
                          std::memcpy(&ciphertexts[first], out.data(), out.size());
                          done = first + count;
                        }},
                       [&](const InFlightQueue::Staging& pinned) {
                         std::memcpy(pinned.in.data(), &coins[first], pinned.in.size());
                         std::memcpy(pinned.out.data(), &ciphertexts[first], pinned.out.size());
                         return card.encrypt({pinned.in.as<Coin>(), count},
                                             pinned.out.as<Ciphertext>());
                       });
           });
  tbb::parallel_for(done, coins.size(),
                    [&](std::size_t i) { on_cpu_->encrypt(coins[i], ciphertexts[i]); });
  kernels::declassify(ciphertexts.data(), ciphertexts.size_bytes());  // they are encrypted now
}

void RingCipher::extract(std::span<const InnerProduct> products,
                         std::span<const Ciphertext> sources, std::span<Extract* const> out) const {
  Scheduler& scheduler = on_gpus_.scheduler();
  const auto add = [&](InFlightQueue& queue, const auto& card, std::size_t first,
                       std::size_t count) {
    const auto some = products.subspan(first, count);
    const std::uint32_t lowest = some.front().source;
    const auto used = sources.subspan(lowest, some.back().source - lowest + 1);
    queue.add({scheduler.pool(Contents::Secret).take(used.size_bytes() + some.size_bytes()),
               scheduler.pool(Contents::Public).take(count * sizeof(Extract)),
               [to = out.subspan(first, count)](const Buffer& made) {
                 for (std::size_t i = 0; i < to.size(); ++i) *to[i] = made.as<Extract>()[i];
               }},
              [&](const InFlightQueue::Staging& pinned) {
                std::memcpy(pinned.in.data(), used.data(), used.size_bytes());
                auto* own = reinterpret_cast<InnerProduct*>(pinned.in.data() + used.size_bytes());
                std::memcpy(own, some.data(), some.size_bytes());
                for (InnerProduct& product : std::span(own, count)) product.source -= lowest;
                return card.extract({own, count}, {pinned.in.as<Ciphertext>(), used.size()},
                                    pinned.out.as<Extract>());
              });
  };
  constexpr std::size_t kEach = sizeof(InnerProduct) + sizeof(Ciphertext) + sizeof(Extract);
  if (in_parts(on_gpus_, products.size(), kEach, add)) return;
  tbb::parallel_for(std::size_t{0}, products.size(), [&](std::size_t i) {
    on_cpu_->extract(products[i], sources[products[i].source], *out[i]);
  });
}

}  // namespace faceveil::host
