// Blocks in memory beside their plain templates, and what a search of them must give.
#pragma once

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>
#include <vector>

#include "host/gallery/idface/column_cipher.hpp"
#include "host/gallery/idface/ternary.hpp"

namespace faceveil::test {

namespace idface = host::idface;
using idface::kN;

// Rows of -1, 0 and 1.
struct Ternaries {
  Ternaries(std::size_t count, std::size_t width, std::size_t weight, std::mt19937& random)
      : dim(width), values(count * dim), bytes(count * idface::template_bytes(dim)) {
    for (std::size_t row = 0; row < count; ++row) {
      std::vector<int> one(dim);
      std::generate_n(one.begin(), weight, [&] { return random() % 2 == 0 ? 1 : -1; });
      std::ranges::shuffle(one, random);
      set(row, one);
    }
  }

  void set(std::size_t row, const std::vector<int>& one) {
    std::ranges::copy(one, &values[row * dim]);
    std::uint8_t* packed = &bytes[row * idface::template_bytes(dim)];
    std::fill_n(packed, idface::template_bytes(dim), 0);
    for (std::size_t i = 0; i < dim; ++i) packed[i / 4] |= (one[i] + 3) % 3 << i % 4 * 2;
  }

  std::size_t size() const { return values.size() / dim; }
  kernels::Bytes from(std::size_t row) const {
    return std::span(bytes).subspan(row * idface::template_bytes(dim));
  }
  int product(std::size_t row, const Ternaries& other, std::size_t other_row) const {
    const int* first = &values[row * dim];
    return std::inner_product(first, first + dim, &other.values[other_row * dim], 0);
  }

  std::size_t dim;
  std::vector<int> values;
  std::vector<std::uint8_t> bytes;
};

// Row i lies in slot i.
struct Blocks {
  Blocks(const idface::ColumnCipher& cipher, Ternaries templates) : rows(std::move(templates)) {
    for (std::size_t first = 0; first < rows.size(); first += kN) {
      std::vector<std::uint16_t> slots(std::min<std::size_t>(kN, rows.size() - first));
      std::iota(slots.begin(), slots.end(), 0);
      Stored& block = stored.emplace_back(std::vector<idface::Ciphertext>(rows.dim));
      cipher.add_templates(rows.from(first), slots, block.columns);
      for (const std::uint16_t slot : slots) block.live.set(slot);
      for (const auto& column : block.columns) block.totals.push_back(total(column));
      all.push_back({block.columns.data(), block.totals.data(), &block.live, stored.size()});
    }
  }

  std::vector<std::vector<idface::Hit>> plain_search(const Ternaries& probes, std::size_t top,
                                                     int least) const {
    std::vector<std::vector<idface::Hit>> found(probes.size());
    for (std::size_t probe = 0; probe < probes.size(); ++probe) {
      auto& hits = found[probe];
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const int score = rows.product(row, probes, probe);
        if (score >= least && stored[row / kN].live.has(row % kN)) hits.push_back({row, score});
      }
      std::ranges::stable_sort(hits, std::greater(), &idface::Hit::score);
      hits.resize(std::min(top, hits.size()));
    }
    return found;
  }

  bool search_is_right(const idface::ColumnCipher& cipher, const Ternaries& probes, std::size_t top,
                       int least) const {
    return cipher.search(all, idface::Probes(probes.bytes, probes.dim).queries(), top, least) ==
           plain_search(probes, top, least);
  }

  struct Stored {
    std::vector<idface::Ciphertext> columns;
    std::vector<std::uint32_t> totals;
    idface::Slots live;
  };
  Ternaries rows;
  std::deque<Stored> stored;
  std::vector<idface::Block> all;
};

// Whether the columns decrypt to those rows, with zeros in every other slot.
inline bool hold_exactly(const idface::ColumnCipher& cipher,
                         std::span<const idface::Ciphertext> columns, const Ternaries& rows) {
  std::vector<std::int16_t> expected(rows.dim * kN);
  for (std::size_t i = 0; i < rows.values.size(); ++i) {
    expected[i % rows.dim * kN + i / rows.dim] = static_cast<std::int16_t>(rows.values[i]);
  }
  return std::ranges::equal(cipher.decrypt(columns), expected);
}

}  // namespace faceveil::test
