#include "host/gallery/idface/device_key.hpp"

#include "kernels/idface/cuda.hpp"

namespace faceveil::host::idface {

namespace ring = kernels::idface;

DeviceKey::DeviceKey(Device& card, const ring::Key& key)
    : device(card),
      tables(card, std::as_bytes(std::span(make_tables(key).get(), 1)), Contents::Secret) {}

Completion DeviceKey::add_zeros(std::span<const ring::Coin> coins,
                                ring::Ciphertext* ciphertexts) const {
  StreamLease lease(device);
  ring::Ciphertext* there = lease.output(ciphertexts, coins.size(), Contents::Public);
  cuda::upload(there, ciphertexts, coins.size() * sizeof *there, lease.stream());
  lease.launch(ring::cuda::add_zeros, tables.at<ring::Tables>(),
               lease.input(coins.data(), coins.size(), Contents::Secret), there, coins.size());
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
