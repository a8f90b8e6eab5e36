// The Ring-LWE of idface as a textbook has it. It also makes the keys.
#pragma once

#include <memory>

#include "kernels/common/openssl.hpp"
#include "kernels/idface/params.hpp"

namespace faceveil::kernels::idface::reference {

// Block j of layer l has the index 2^l + j, and `root` to the power of that index bit-reversed.
Poly twiddles(std::uint32_t root);

void ntt(Poly& p);
void inverse_ntt(Poly& p);

// What one coin gives: a ternary polynomial and two of noise.
struct Sample {
  Poly ternary, noise[2];
};
Wiped<Sample> sample(const Coin& coin);

// The uniform a, from a public seed.
std::vector<std::uint32_t> expand(Bytes seed);
// The same from ChaCha20, which is faster, for the c1 of a key holder's ciphertext.
std::vector<std::uint32_t> expand_quickly(Bytes seed);
Key generate_key(Bytes public_seed, const Coin& coin);

std::unique_ptr<CpuScheme> load(const Key& key);

}  // namespace faceveil::kernels::idface::reference
