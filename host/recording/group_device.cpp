#include "host/recording/group_device.hpp"

#include <array>
#include <bit>

#include "kernels/newhope/reference.hpp"

namespace faceveil::host {
namespace {

namespace newhope = kernels::newhope;

// Thrust's scan keeps a few bytes for each thousand groups.
constexpr std::size_t kThrustBytes = 1 << 16;

bool groups_agree(Device& device, newhope::Set set, RoutinesOf routines) {
  // Two ranges, and one group more than a block takes.
  constexpr std::uint32_t kGroups = 5;
  const std::array<newhope::GroupRange, 2> runs = {
      {{.prefix = {1, 2, 3, 4, 5, 6}, .first_index = 7, .start = 0, .groups = 2},
       {.prefix = {8, 9, 10, 11, 12, 13}, .first_index = 0, .start = 2, .groups = 3}}};
  const std::array<std::uint8_t, newhope::kCoinBytes> seed{};
  const newhope::Params sizes = params(set);
  const newhope::Key key =
      newhope::reference::generate_key(set, newhope::reference::expand(sizes, {seed}), seed);

  std::vector<std::uint8_t> plain(kGroups * sizes.group_bytes());
  std::vector<std::uint8_t> expected(kGroups * sizes.sealed_bytes());
  kernels::chacha20(seed, plain);
  const auto oracle = newhope::reference::load(key);
  for (const newhope::GroupRange& run : runs) oracle->encrypt(run, plain.data(), expected.data());

  std::vector<std::uint8_t> sealed(expected.size()), opened(plain.size());
  std::array<std::uint32_t, 2> mismatches{};
  const DeviceGroupKey loaded(device, key, routines);
  loaded.submit({Direction::Encrypt, runs, plain.data(), sealed.data()}).wait();
  if (sealed != expected) return false;
  // The lowest bit of a c2 is too small a change to alter the message, but must be noticed.
  sealed[sealed.size() - sizes.c2_bytes()] ^= 1;
  loaded.submit({Direction::Decrypt, runs, opened.data(), sealed.data(), mismatches.data()}).wait();
  return opened == plain && mismatches[0] == 0 && mismatches[1] != 0;
}

}  // namespace

DeviceGroupKey::DeviceGroupKey(Device& device, const newhope::Key& key, RoutinesOf routines)
    : device_(device),
      set_(key.set),
      routines_(routines(key.set)),
      tables_(device, std::as_bytes(std::span<const std::uint32_t>(newhope::cuda::key_tables(key))),
              Contents::Secret) {}

std::uint32_t DeviceGroupKey::most_groups() const {
  const std::size_t each = params(set_).group_bytes() + params(set_).sealed_bytes() +
                           newhope::kCoinBytes + sizeof(newhope::GroupRange) +
                           2 * sizeof(std::uint32_t);
  return std::bit_floor((device_.room() - kThrustBytes) / each);
}

Completion DeviceGroupKey::submit(const GroupChunk& chunk) const {
  using enum Contents;
  const std::uint32_t groups = chunk.runs.back().start + chunk.runs.back().groups;
  const std::size_t plain_bytes = groups * params(set_).group_bytes();
  const std::size_t sealed_bytes = groups * params(set_).sealed_bytes();
  StreamLease lease(device_);
  newhope::cuda::DeviceBatch batch = {
      .set = set_,
      .groups = groups,
      .run_count = static_cast<std::uint32_t>(chunk.runs.size()),
      .tables = tables_.at<std::uint32_t>(),
      .runs = lease.input(chunk.runs.data(), chunk.runs.size(), Secret),
      .coins = lease.take(groups * newhope::kCoinBytes, Secret)};
  if (chunk.direction == Direction::Encrypt) {
    batch.plain = lease.input(chunk.plain, plain_bytes, Secret, chunk.plain_on);
    batch.sealed = lease.output(chunk.sealed, sealed_bytes, Public);
    lease.launch(newhope::cuda::hash_coins, batch);
    lease.launch(routines_.encrypt, batch);
    return lease.finish();
  }
  batch.plain = lease.output(chunk.plain, plain_bytes, Secret, chunk.plain_on);
  batch.group_mismatches = lease.take<std::uint32_t>(groups, Secret);
  batch.run_mismatches = lease.output(chunk.mismatches, chunk.runs.size(), Secret);
  batch.sealed = lease.input(chunk.sealed, sealed_bytes, Public);
  lease.launch(routines_.decode, batch);
  lease.launch(newhope::cuda::hash_coins, batch);
  lease.launch(routines_.reencrypt, batch);
  lease.launch(newhope::cuda::reduce_mismatches, batch,
               kernels::ThrustArena(lease.take<char>(kThrustBytes, Public), kThrustBytes));
  return lease.finish();
}

SelfTest group_self_test(newhope::Set set, RoutinesOf routines) {
  return {std::string(params(set).name),
          [=](Device& device) { return groups_agree(device, set, routines); }};
}

}  // namespace faceveil::host
