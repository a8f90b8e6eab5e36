// The parameters of Kyber (K-PKE of FIPS 203) and of Saber (round 3, IND-CPA). Both work on vectors
// of polynomials modulo x^256 + 1, and encrypt a block of 256 bits as a vector u and a polynomial
// v.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace faceveil::kernels::mlwe {

inline constexpr int kDegree = 256;
inline constexpr std::size_t kBlockBytes = kDegree / 8;
inline constexpr std::size_t kModuleSeedBytes = 32;

inline constexpr int kKyberQ = 3329;
inline constexpr int kKyberQBits = 12;
inline constexpr int kKyberEta2 = 2;
inline constexpr int kSaberQBits = 13;
inline constexpr int kSaberPBits = 10;

enum class ModuleSet { Kyber512, Kyber768, Kyber1024, LightSaber, Saber, FireSaber };
inline constexpr ModuleSet kModuleSets[] = {ModuleSet::Kyber512,  ModuleSet::Kyber768,
                                            ModuleSet::Kyber1024, ModuleSet::LightSaber,
                                            ModuleSet::Saber,     ModuleSet::FireSaber};

struct ModuleParams {
  std::string_view name;
  bool saber;
  int rank;
  int eta;  // secrets lie in [-eta, eta]
  int u_bits;
  int v_bits;

  constexpr std::size_t public_key_bytes() const {
    return kBlockBytes * rank * (saber ? kSaberPBits : kKyberQBits) + kModuleSeedBytes;
  }
  constexpr std::size_t secret_key_bytes() const {
    return kBlockBytes * rank * (saber ? kSaberQBits : kKyberQBits);
  }
  constexpr std::size_t u_bytes() const { return kBlockBytes * rank * u_bits; }
  constexpr std::size_t v_bytes() const { return kBlockBytes * v_bits; }
  constexpr std::size_t ciphertext_bytes() const { return u_bytes() + v_bytes(); }
};

constexpr ModuleParams params(ModuleSet set) {
  constexpr ModuleParams kAll[] = {
      {"kyber512", false, 2, 3, 10, 4},  {"kyber768", false, 3, 2, 10, 4},
      {"kyber1024", false, 4, 2, 11, 5}, {"lightsaber", true, 2, 5, 10, 3},
      {"saber", true, 3, 4, 10, 4},      {"firesaber", true, 4, 3, 10, 6}};
  return kAll[static_cast<int>(set)];
}

// Saber's rounding constants. In the difference of two ciphertexts h1 and the bias of cutting v
// short both cancel, so the usual h2 would decrypt it off centre.
inline constexpr int kSaberH1 = 1 << (kSaberQBits - kSaberPBits - 1);
inline constexpr int kSaberDifferenceH2 = 1 << (kSaberPBits - 2);
constexpr int saber_h2(ModuleSet set) {
  return kSaberDifferenceH2 - (1 << (kSaberPBits - params(set).v_bits - 1)) + kSaberH1;
}

// Calls `body` with `set` as a compile-time constant.
template <int First = 0, class Body>
decltype(auto) with_set(ModuleSet set, Body body) {
  constexpr auto kFirst = static_cast<ModuleSet>(First);
  if constexpr (kFirst != ModuleSet::FireSaber) {
    if (set != kFirst) return with_set<First + 1>(set, body);
  }
  return body(std::integral_constant<ModuleSet, kFirst>{});
}

}  // namespace faceveil::kernels::mlwe
