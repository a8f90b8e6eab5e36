// Arithmetic on rows and templates in the clear.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "faceveil/embeddings.hpp"
#include "faceveil/encoding.hpp"
#include "kernels/common/secret.hpp"

namespace faceveil::host {

// Writes the row, scaled to length 1. Throws Error for NaN, infinity or a zero vector.
void unit_row(const Embeddings& rows, std::size_t index, std::span<float> out);

// Writes the template of one row, which must have the encoding's width.
void encode_row(const Encoding& encoding, const Embeddings& rows, std::size_t index,
                std::span<std::uint8_t> out);

// The templates of all the rows, wiped when it goes.
class PlainRows {
 public:
  PlainRows(const Encoding& encoding, const Embeddings& rows) : bytes_(encoding.encode(rows)) {}
  ~PlainRows() {
    if (!bytes_.empty()) kernels::wipe(bytes_.data(), bytes_.size());
  }

  std::span<const std::uint8_t> bytes() const { return bytes_; }

 private:
  std::vector<std::uint8_t> bytes_;
};

std::uint32_t hamming_distance(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b);

// Compares an encoding's templates by a distance from 0 up, whichever way its own scores run.
class Metric {
 public:
  // `probes` is for_probes of `enrolled`.
  Metric(const Encoding& enrolled, const Encoding& probes);

  std::uint32_t distance(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b) const;
  std::uint32_t farthest() const { return farthest_; }
  // Turns a distance into the encoding's own score, and a score into a distance.
  template <class T>
  T convert(T value) const {
    return ternary_ ? beyond_ - value : value;
  }
  // Whether the distance 0 stands for a score that no pair reaches, at which nobody matches.
  bool starts_beyond_reach() const { return ternary_; }

 private:
  bool ternary_;
  int beyond_;
  std::uint32_t farthest_;
};

}  // namespace faceveil::host
