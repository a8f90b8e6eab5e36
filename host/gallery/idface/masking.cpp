#include "host/gallery/idface/masking.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>

namespace faceveil::host::idface {
namespace {

using namespace kernels::idface;

// A megabyte, which suits a message and the cache.
constexpr std::size_t kColumnsTogether = 64;

std::uint32_t where_kept(const Slots& kept, int slot, std::uint32_t value) {
  return value & -static_cast<std::uint32_t>(kept.has(slot));
}

}  // namespace

void reencrypt(const ColumnCipher& from, const ColumnCipher& to, const Slots& kept,
               std::span<Ciphertext> masked) {
  const auto values = from.decrypt(masked);
  std::ranges::fill(masked, Ciphertext{});
  to.add_zeros(masked);
  tbb::parallel_for(std::size_t{0}, masked.size(), [&](std::size_t column) {
    Poly& c0 = masked[column].c0;
    for (int slot = 0; slot < kN; ++slot) {
      const int value = values[column * kN + slot];
      const std::uint32_t residue = value + (to.modulus() & value >> 31);
      c0[slot] = add(c0[slot], where_kept(kept, slot, to.scaled(residue)));
    }
  });
  kernels::declassify(masked.data(), masked.size_bytes());  // they are encrypted
}

void refresh(const ColumnCipher& cipher, const KeyHolder& holder, const Slots& kept,
             std::span<Ciphertext> columns) {
  kernels::SecretVector<Poly> masks(std::min(kColumnsTogether, columns.size()));
  while (!columns.empty()) {
    const std::span some = columns.first(std::min(masks.size(), columns.size()));
    tbb::parallel_for(std::size_t{0}, some.size(), [&](std::size_t column) {
      kernels::Wiped<std::array<std::uint64_t, kN>> random{};
      fill_with_randomness({reinterpret_cast<std::uint8_t*>(random.data()), sizeof random});
      for (int slot = 0; slot < kN; ++slot) {
        masks[column][slot] = cipher.scaled(__uint128_t{random[slot]} * cipher.modulus() >> 64);
        some[column].c0[slot] = add(some[column].c0[slot], masks[column][slot]);
      }
    });
    cipher.rerandomize(some, 1);
    holder(kept, some);
    tbb::parallel_for(std::size_t{0}, some.size(), [&](std::size_t column) {
      for (int slot = 0; slot < kN; ++slot) {
        Poly& c0 = some[column].c0;
        c0[slot] = subtract(c0[slot], where_kept(kept, slot, masks[column][slot]));
      }
    });
    kernels::declassify(some.data(), some.size_bytes());  // and still are
    columns = columns.subspan(some.size());
  }
}

}  // namespace faceveil::host::idface
