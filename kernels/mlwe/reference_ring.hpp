// Polynomials of 256 coefficients as Kyber and Saber both store and sample them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/common/openssl.hpp"
#include "kernels/common/secret.hpp"
#include "kernels/mlwe/params.hpp"

namespace faceveil::kernels::mlwe::reference {

using Ring = Wiped<std::array<std::uint16_t, kDegree>>;
using Rings = std::vector<Ring>;

// The low `bits` bits of each coefficient, least significant first. `out` takes exactly those.
void write_rings(std::span<const Ring> rings, int bits, std::span<std::uint8_t> out);
Rings read_rings(Bytes in, int bits);

// From 64 eta bytes: for each coefficient, the sum of eta bits less that of the next eta, mod q.
Ring centred_binomial(Bytes in, int eta, int q);

// Throws std::invalid_argument unless `bytes` has that size.
void require_size(Bytes bytes, std::size_t size);

}  // namespace faceveil::kernels::mlwe::reference
