// Between bytes and polynomials: packing, compression, messages and noise.
#pragma once

#include <span>
#include <vector>

#include "kernels/common/openssl.hpp"
#include "kernels/newhope/params.hpp"

namespace faceveil::kernels::newhope::reference {

// Each column is a little-endian string of `bits`-bit values, cut into 16-bit words; word j of
// column c is word 32j + c of `out`.
void pack(const Poly& p, int bits, std::span<std::uint8_t> out);
// The values as stored, which at 14 bits may reach past q.
Poly unpack(Bytes packed, int bits);

// Rounds to `bits` bits and back. At 14 bits nothing is lost.
Poly compress(Poly p, int bits);
Poly decompress(Poly p, int bits);

// One bit a coefficient: 0 or floor(q / 2), and back to whichever is nearer.
Poly encode(Bytes message);
void decode(Poly p, std::span<std::uint8_t> message);

// `count` polynomials of centred binomial noise, from the ChaCha20 stream of `coin`.
std::vector<Poly> noise(const Params& set, Bytes coin, int count);

}  // namespace faceveil::kernels::newhope::reference
