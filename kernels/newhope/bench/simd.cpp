// Compiles the benchmark's kernels for each instruction set.
#include <algorithm>

#include "kernels/newhope/bench/routines.hpp"
#include "kernels/newhope/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/newhope/bench/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/newhope/simd_group-inl.hpp"

#if FACEVEIL_HAS_VECTORS
HWY_BEFORE_NAMESPACE();
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

template <int N>
void ntt_batch(std::span<std::uint16_t> polys) {
  alignas(64) std::int16_t in[N], out[N];
  for (std::size_t first = 0; first < polys.size(); first += N) {
    for (int i = 0; i < N; i += kLanes) {
      hn::Store(hn::BitCast(kI16, hn::LoadU(kU16, &polys[first + i])), kI16, in + i);
    }
    ntt<N, kQ - 1>(in, out);
    for (int i = 0; i < N; i += kLanes) {
      hn::StoreU(canonical(hn::Load(kI16, out + i)), kU16, &polys[first + i]);
    }
  }
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

std::unique_ptr<CpuCipher> load_paper(const Key& key) {
  if (key.set == Set::Paper1024) return std::make_unique<Cipher<Set::Paper1024>>(key);
  return std::make_unique<Cipher<Set::Paper2048>>(key);
}

void ntt_any_size(int n, std::span<std::uint16_t> polys) {
  n == 1024 ? ntt_batch<1024>(polys) : ntt_batch<2048>(polys);
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace faceveil::kernels::newhope {

namespace reference {

static std::unique_ptr<CpuCipher> load_paper(const Key& key) { return load(key); }

static void ntt_any_size(int n, std::span<std::uint16_t> polys) {
  for (auto poly = polys.begin(); poly != polys.end(); poly += n) {
    std::ranges::copy(ntt(Poly(poly, poly + n)), poly);
  }
}

}  // namespace reference

Routines any_routines(Set set) {
  if (!is_paper(set)) return routines(set);
  const auto load = [](InstructionSet on, const Key& key) {
    using namespace simd;
    return FACEVEIL_DISPATCH(on, load_paper)(key);
  };
  return set == Set::Paper1024 ? Routines::of<Set::Paper1024>(load)
                               : Routines::of<Set::Paper2048>(load);
}

void ntt_on_cpu(InstructionSet set, int n, std::span<std::uint16_t> polys) {
  using namespace simd;
  FACEVEIL_DISPATCH(set, ntt_any_size)(n, polys);
}

}  // namespace faceveil::kernels::newhope
#endif
