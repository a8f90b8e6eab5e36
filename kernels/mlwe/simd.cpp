// Compiles Kyber and Saber for each instruction set.
#include "kernels/mlwe/reference.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mlwe/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/mlwe/simd_cipher-inl.hpp"

#if FACEVEIL_HAS_VECTORS
namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE {

std::unique_ptr<CpuTemplateCipher> load_module(const ModuleKey& key) {
  return with_set(key.set, [&](auto set) -> std::unique_ptr<CpuTemplateCipher> {
    return std::make_unique<TemplateCipher<set()>>(key);
  });
}

}  // namespace faceveil::kernels::mlwe::simd::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace faceveil::kernels::mlwe {

std::unique_ptr<CpuTemplateCipher> load_on_cpu(InstructionSet set, const ModuleKey& key) {
  using namespace simd;
  return FACEVEIL_DISPATCH(set, load_module)(key);
}

}  // namespace faceveil::kernels::mlwe
#endif
