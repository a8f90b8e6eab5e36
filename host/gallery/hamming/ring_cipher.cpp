#include "host/gallery/hamming/ring_cipher.hpp"

#include <tbb/parallel_for.h>

#include "host/gallery/idface/column_cipher.hpp"
#include "host/gallery/idface/device_batches.hpp"
#include "host/runtime/engine.hpp"

namespace faceveil::host {
namespace {

using kernels::idface::Coin;
using kernels::idface::InnerProduct;

constexpr std::size_t kMostInPart = 256;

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
  const std::size_t done = idface::encrypt_in_parts(on_gpus_, &idface::DeviceKey::encrypt,
                                                    kMostInPart, coins, ciphertexts);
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
  if (idface::in_parts(on_gpus_, products.size(), kMostInPart, kEach, add)) return;
  tbb::parallel_for(std::size_t{0}, products.size(), [&](std::size_t i) {
    on_cpu_->extract(products[i], sources[products[i].source], *out[i]);
  });
}

}  // namespace faceveil::host
