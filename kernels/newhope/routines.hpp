// What a back end supplies for a parameter set of NewHope.
#pragma once

#include <cstdint>
#include <memory>

#include "kernels/common/instruction_set.hpp"
#include "kernels/newhope/cuda.hpp"

namespace faceveil::kernels::newhope {

// A key in the form that a CPU back end likes. `plain` and `sealed` point to the start of a batch,
// of which a call touches only the range's groups. Neither needs any alignment. Calls run on the
// calling thread, and any number may run at once.
class CpuCipher {
 public:
  virtual ~CpuCipher() = default;

  virtual void encrypt(const GroupRange& run, const std::uint8_t* plain,
                       std::uint8_t* sealed) const = 0;

  // Decrypts, encrypts again and compares, as the Fujisaki-Okamoto transform does. Returns 0 if
  // every byte matched; the result is as secret as `plain`.
  [[nodiscard]] virtual std::uint32_t decrypt(const GroupRange& run, const std::uint8_t* sealed,
                                              std::uint8_t* plain) const = 0;
};

struct Routines {
  std::unique_ptr<CpuCipher> (*load_on_cpu)(InstructionSet set, const Key& key);
  cuda::Launcher encrypt, decode, reencrypt;

  template <Set S>
  static Routines of(decltype(load_on_cpu) load) {
    using Launchers = cuda::Launchers<S>;
    return {load, Launchers::encrypt, Launchers::decode, Launchers::reencrypt};
  }
};

// For the sets that recordings use.
Routines routines(Set set);

}  // namespace faceveil::kernels::newhope
