// How a row of floats becomes a template. docs/formats/gallery.md gives the bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "faceveil/embeddings.hpp"

namespace faceveil {

enum class EncodingKind {
  Lssc,  // scale to unit length, subtract the centre, then a bit for each cut that a value reaches
  Bits,  // the rows are 0 and 1 already
  Ternary,  // scale and centre likewise, then keep the signs of the largest values; for idface
};

// "lssc", "bits" or "ternary".
std::string_view name(EncodingKind kind);

inline constexpr std::size_t kMaxDim = 32768;
inline constexpr std::size_t kMaxCuts = 15;
inline constexpr std::size_t kMaxTernaryDim = 4096;

class Encoding {
 public:
  // These throw UsageError for sizes out of range, or cuts out of order.
  static Encoding ready_bits(std::size_t dim);
  // The same cuts for every dimension, and no centring.
  static Encoding lssc(std::size_t dim, std::span<const float> cuts);
  // `cuts` holds each dimension's cuts in turn.
  static Encoding lssc(std::vector<float> centre, std::vector<float> cuts);
  // An enrolled template keeps `alpha` signs, and a probe `beta`. Each is two thirds of the values
  // by default, but `beta` at most 170. A pair that idface cannot decrypt exactly is refused.
  static Encoding ternary(std::vector<float> centre, std::optional<std::size_t> alpha = {},
                          std::optional<std::size_t> beta = {});

  // The encoding of probes, which differs only if it is ternary. Throws UsageError for a `beta`
  // that does not fit.
  Encoding for_probes(std::optional<std::size_t> beta = {}) const;

  EncodingKind kind() const { return kind_; }
  std::size_t dim() const { return dim_; }
  std::size_t bits() const;
  std::size_t bytes() const { return (bits() + 7) / 8; }
  std::span<const float> centre() const { return centre_; }
  std::span<const float> cuts() const { return cuts_; }
  std::size_t alpha() const { return alpha_; }
  std::size_t beta() const { return beta_; }

  // The length of the sample's rows, if it looked like random numbers. Then only its length tells a
  // face from them, so a gallery refuses rows of a very different one.
  std::optional<float> sample_length() const { return sample_length_; }
  void set_sample_length(std::optional<float> length) { sample_length_ = length; }

  // The templates, bytes() each, lowest bit first and padded with zeros. Throws Error, naming the
  // row, for the wrong width, NaN, infinity, a zero vector, or a bit that is neither 0 nor 1.
  std::vector<std::uint8_t> encode(const Embeddings& rows) const;

  bool operator==(const Encoding&) const = default;

 private:
  Encoding(EncodingKind kind, std::size_t dim);

  EncodingKind kind_;
  std::size_t dim_, alpha_ = 0, beta_ = 0;
  std::vector<float> centre_, cuts_;
  std::optional<float> sample_length_;
};

}  // namespace faceveil
