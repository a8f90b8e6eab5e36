// Arithmetic in Z_q[x] / (x^n + 1), written for reading. It judges the fast back ends.
#pragma once

#include "kernels/newhope/params.hpp"

namespace faceveil::kernels::newhope::reference {

// Position 1024t + 32u + v of the result holds the value at psi^(2i + 1), where i is 1024t + 32v +
// u with its bits reversed, and psi is the 2n-th root of roots.hpp.
Poly ntt(Poly p);
Poly inverse_ntt(Poly p);

// All three work coefficient by coefficient.
Poly operator+(Poly x, const Poly& y);
Poly operator-(Poly x, const Poly& y);
Poly operator*(Poly x, const Poly& y);

}  // namespace faceveil::kernels::newhope::reference
