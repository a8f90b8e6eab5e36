#include "host/gallery/idface/device_key.hpp"

#include "kernels/idface/cuda.hpp"

namespace faceveil::host::idface {

namespace ring = kernels::idface;

namespace {

template <class Launcher>
Completion in_place(const DeviceKey& key, Launcher launcher, std::span<const ring::Coin> coins,
                    ring::Ciphertext* ciphertexts, Contents contents) {
  StreamLease lease(key.device);
  ring::Ciphertext* there = lease.output(ciphertexts, coins.size(), contents);
  cuda::upload(there, ciphertexts, coins.size() * sizeof *there, lease.stream());
  lease.launch(launcher, key.tables.at<ring::Tables>(),
               lease.input(coins.data(), coins.size(), Contents::Secret), there, coins.size());
  return lease.finish();
}

}  // namespace

DeviceKey::DeviceKey(Device& card, const ring::Key& key)
    : device(card),
      tables(card, std::as_bytes(std::span(make_tables(key).get(), 1)), Contents::Secret) {}

Completion DeviceKey::add_zeros(std::span<const ring::Coin> coins,
                                ring::Ciphertext* ciphertexts) const {
  return in_place(*this, ring::cuda::add_zeros, coins, ciphertexts, Contents::Public);
}

Completion DeviceKey::encrypt(std::span<const ring::Coin> coins,
                              ring::Ciphertext* ciphertexts) const {
  return in_place(*this, ring::cuda::encrypt, coins, ciphertexts, Contents::Secret);
}

Completion DeviceKey::extract(std::span<const ring::InnerProduct> products,
                              std::span<const ring::Ciphertext> sources, ring::Extract* out) const {
  StreamLease lease(device);
  const auto* signs = lease.input(products.data(), products.size(), Contents::Secret);
  const auto* there = lease.input(sources.data(), sources.size(), Contents::Public);
  lease.launch(ring::cuda::extract, tables.at<ring::Tables>(), signs, there,
               lease.output(out, products.size(), Contents::Public), products.size());
  return lease.finish();
}

Completion DeviceKey::scan(const ring::ScanShape& shape, const std::uint8_t* input,
                           std::span<const std::uint8_t> streamed, std::uint8_t* results) const {
  StreamLease lease(device);
  const std::uint8_t* blocks =
      streamed.empty() ? arena->at()
                       : lease.input(streamed.data(), streamed.size(), Contents::Public);
  const std::uint8_t* probes = lease.input(input, shape.input_bytes(), Contents::Secret);
  lease.launch(ring::cuda::scan_blocks, tables.at<ring::Tables>(), shape, probes,
               reinterpret_cast<const ring::Ciphertext*>(blocks),
               lease.output(results, shape.results_bytes(), Contents::Secret));
  return lease.finish();
}

}  // namespace faceveil::host::idface
