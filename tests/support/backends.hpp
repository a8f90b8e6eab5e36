// Runs one test on every back end and every SIMD instruction set.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "host/runtime/engine.hpp"

namespace faceveil::test {

inline std::vector<std::string> fast_backend_names() {
  std::vector<std::string> names = {"cuda"};
  for (const auto& kernels : kernels::vector_instruction_sets()) names.emplace_back(kernels.name);
  return names;
}

inline std::vector<std::string> backend_names() {
  std::vector<std::string> names = fast_backend_names();
  names.emplace_back("reference");
  return names;
}

// "cuda" is the stand-in or a real GPU, by what the program was linked with. Only a missing driver
// or card is a reason to skip: a failed self-test fails.
class EveryBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    Backend backend = GetParam() == "reference" ? Backend::Reference : Backend::Simd;
    if (GetParam() == "cuda") {
      backend = Backend::Cuda;
      try {
        host::cuda::count_devices();
      } catch (const host::DeviceError& error) {
        GTEST_SKIP() << error.what();
      }
    }
    if (backend == Backend::Simd) setenv("FACEVEIL_SIMD", GetParam().c_str(), 1);
    engine_ = std::make_unique<Engine>(EngineOptions{.backend = backend});
    unsetenv("FACEVEIL_SIMD");
    if (backend == Backend::Simd) {
      ASSERT_EQ(engine_->hardware(), GetParam());
    }
  }

  Engine& engine() { return *engine_; }

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace faceveil::test

#define ON_EVERY_BACKEND(suite)                                                             \
  INSTANTIATE_TEST_SUITE_P(On, suite, ::testing::ValuesIn(faceveil::test::backend_names()), \
                           [](const auto& backend) { return backend.param; })
