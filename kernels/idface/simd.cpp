// Compiles idface for each instruction set.
#include "kernels/idface/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/idface/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/idface/simd_scheme-inl.hpp"

#if FACEVEIL_HAS_VECTORS
namespace faceveil::kernels::idface::simd::HWY_NAMESPACE {

std::unique_ptr<CpuScheme> load(const Key& key) { return std::make_unique<Scheme>(key); }

}  // namespace faceveil::kernels::idface::simd::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace faceveil::kernels::idface {

std::unique_ptr<CpuScheme> load_on_cpu(InstructionSet set, const Key& key) {
  using namespace simd;
  return FACEVEIL_DISPATCH(set, load)(key);
}

}  // namespace faceveil::kernels::idface
#endif
