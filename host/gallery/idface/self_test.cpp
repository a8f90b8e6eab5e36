#include "host/gallery/idface/device_key.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/idface/reference.hpp"

namespace faceveil::host::idface {
namespace {

using namespace kernels::idface;

template <class Range>
std::span<std::uint8_t> bytes_in(Range& range) {
  return {reinterpret_cast<std::uint8_t*>(range.data()), std::span(range).size_bytes()};
}

bool agrees_with_reference(Device& device) {
  constexpr int kAlpha = 341;
  std::array<Coin, 3> coins = {Coin{1}, Coin{2}, Coin{3}};
  const Key key = reference::generate_key(coins[0], coins[1]);
  const auto oracle = reference::load(key);
  const DeviceKey gpu(device, key);

  // With any bytes for a message, scores of every size come out.
  std::vector<Ciphertext> columns(coins.size());
  kernels::chacha20(coins[2], bytes_in(columns[0].c0));
  for (std::uint32_t& word : columns[0].c0) word = reduce(word);
  std::vector<Ciphertext> got = columns;
  for (std::size_t i = 0; i < coins.size(); ++i) oracle->add_zero(coins[i], columns[i]);
  gpu.add_zeros(coins, got.data()).wait();
  if (got != columns) return false;

  oracle->encrypt(coins[0], columns[0]);
  gpu.encrypt({coins.data(), 1}, got.data()).wait();
  InnerProduct product = {.coin = coins[1], .source = 2, .first = 0, .count = 1001};
  kernels::chacha20(coins[0], product.negated);
  std::vector<Extract> extracts(2);
  oracle->extract(product, columns[2], extracts[0]);
  gpu.extract({&product, 1}, columns, &extracts[1]).wait();
  if (got != columns || extracts[0] != extracts[1]) return false;

  struct alignas(256) Input {
    Place place{};
    std::array<std::uint16_t, 5> terms = {2, 1, 0, 2, 1};
  } input;
  const Query query = {std::span(input.terms).subspan(2, 2), std::span(input.terms).last(1)};
  std::vector<Ciphertext> sum(1);
  std::vector<std::int16_t> scores(kN);
  std::vector<std::uint32_t> best;
  oracle->sum(columns.data(), {&query, 1}, sum.data());
  oracle->decrypt(sum[0], kAlpha, scores.data());
  for (int slot = 1; slot < kN; slot += 2) {
    input.place.live.set(slot);
    best.push_back(rank_of(scores[slot], slot));
  }
  std::ranges::sort(best, std::greater());
  best.resize(3);

  const auto gives = [&](Output output, std::span<const std::uint8_t> expected) {
    const ScanShape shape = {output, 1, 1, 3, 5, kAlpha, -kAlpha, 3};
    std::vector<std::uint8_t> result(shape.results_bytes());
    gpu.scan(shape, reinterpret_cast<const std::uint8_t*>(&input), bytes_in(columns), result.data())
        .wait();
    return std::ranges::equal(result, expected);
  };
  return gives(Output::Sum, bytes_in(sum)) && gives(Output::Scores, bytes_in(scores)) &&
         gives(Output::Best, bytes_in(best));
}

}  // namespace

SelfTest self_test() { return {"idface", agrees_with_reference}; }

}  // namespace faceveil::host::idface
