// Compiles NewHope for each instruction set.
#include <stdexcept>

#include "kernels/newhope/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/newhope/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/newhope/simd_group-inl.hpp"

#if FACEVEIL_HAS_VECTORS
namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE {

std::unique_ptr<CpuCipher> load(const Key& key) {
  if (key.set == Set::NewHope1024) return std::make_unique<Cipher<Set::NewHope1024>>(key);
  return std::make_unique<Cipher<Set::NewHope2048>>(key);
}

}  // namespace faceveil::kernels::newhope::simd::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace faceveil::kernels::newhope {

Routines routines(Set set) {
  if (is_paper(set)) throw std::invalid_argument("the paper's sets are the benchmark's alone");
  const auto load = [](InstructionSet on, const Key& key) {
    using namespace simd;
    return FACEVEIL_DISPATCH(on, load)(key);
  };
  return set == Set::NewHope1024 ? Routines::of<Set::NewHope1024>(load)
                                 : Routines::of<Set::NewHope2048>(load);
}

}  // namespace faceveil::kernels::newhope
#endif
