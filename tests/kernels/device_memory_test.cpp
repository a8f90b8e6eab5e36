// What the CUDA code does to device memory, on the stand-in and on a real GPU.
#include <gtest/gtest.h>

#include <algorithm>

#include "host/recording/group_cipher.hpp"
#include "kernels/mlwe/cuda.hpp"
#include "kernels/mlwe/cuda_tables.hpp"
#include "kernels/mlwe/reference.hpp"
#include "kernels/newhope/bench/routines.hpp"
#include "kernels/newhope/cuda.hpp"
#include "kernels/newhope/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/device_memory.hpp"
#include "tests/support/random.hpp"

namespace faceveil::test {
namespace {

namespace cuda = host::cuda;
namespace newhope = kernels::newhope;

class DeviceMemory : public EveryBackend {
 protected:
  host::Device& device() { return *engine().impl().scheduler.devices().front(); }

  kernels::newhope::Key key(kernels::newhope::Set set) {
    return kernels::newhope::reference::generate_key(set, random_poly(params(set).n, random),
                                                     random_bytes(32, random));
  }

  std::mt19937 random{1};
};
INSTANTIATE_TEST_SUITE_P(On, DeviceMemory, ::testing::Values("cuda"),
                         [](const auto& backend) { return backend.param; });

// The engine's arrays are slices of one allocation, where neither the stand-in nor memcheck would
// see one kernel run into the next array. Here each has an allocation of its exact size.
TEST_P(DeviceMemory, KernelsStayInsideTheirArrays) {
  for (const kernels::newhope::Set set : kernels::newhope::kSets) {
    for (const std::uint32_t groups : {1, 5, 65}) {
      const kernels::newhope::Params p = params(set);
      const auto tables = newhope::cuda::key_tables(key(set));
      const kernels::newhope::GroupRange run = {.groups = groups};
      const std::vector<std::uint8_t> plain = random_bytes(groups * p.group_bytes(), random);

      const host::StreamLease lease(device());
      std::vector<cuda::Memory> owners;
      const auto array = [&]<class T>(std::size_t count, const T* contents) {
        T* memory =
            reinterpret_cast<T*>(owners.emplace_back(cuda::allocate(count * sizeof(T))).get());
        if (contents != nullptr) cuda::upload(memory, contents, count * sizeof(T), lease.stream());
        return memory;
      };
      constexpr const std::uint8_t* kBytes = nullptr;
      constexpr const std::uint32_t* kWords = nullptr;
      const newhope::cuda::DeviceBatch batch = {
          .set = set,
          .groups = groups,
          .run_count = 1,
          .tables = array(tables.size(), tables.data()),
          .runs = array(1, &run),
          .plain = array(plain.size(), plain.data()),
          .sealed = array(groups * p.sealed_bytes(), kBytes),
          .coins = array(groups * kernels::newhope::kCoinBytes, kBytes),
          .group_mismatches = array(groups, kWords),
          .run_mismatches = array(1, kWords)};
      for (const auto step : {newhope::cuda::hash_coins, newhope::any_routines(set).encrypt,
                              newhope::any_routines(set).decode, newhope::cuda::hash_coins,
                              newhope::any_routines(set).reencrypt}) {
        cuda::check_launch(step(batch, lease.stream()));
      }
      constexpr std::size_t kScratch = 4096;
      const kernels::ThrustArena scratch(array(kScratch, static_cast<const char*>(nullptr)),
                                         kScratch);
      cuda::check_launch(newhope::cuda::reduce_mismatches(batch, scratch, lease.stream()));
      const std::vector<std::uint16_t> polys(groups * p.n, 1);
      cuda::check_launch(newhope::cuda::ntt(p.n, batch.tables, array(polys.size(), polys.data()),
                                            groups, lease.stream()));

      std::uint32_t mismatch = 1;
      cuda::download(&mismatch, batch.run_mismatches, sizeof mismatch, lease.stream());
      lease.synchronize();
      EXPECT_EQ(mismatch, 0) << p.name << ", " << groups << " groups";
    }
  }
}

TEST_P(DeviceMemory, NoSecretStaysBehindAChunk) {
  const host::DeviceGroupKey loaded(device(), key(newhope::Set::NewHope1024), newhope::routines);
  const newhope::GroupRange run = {.prefix = {0x5345435245544b52}, .groups = 1};
  std::vector<std::uint8_t> plain = random_bytes(128, random), sealed(2304);
  std::uint32_t mismatch = 0;
  for (const auto direction : {host::Direction::Encrypt, host::Direction::Decrypt}) {
    loaded.submit({direction, {&run, 1}, plain.data(), sealed.data(), &mismatch}).wait();
    EXPECT_TRUE(a_stream_holds(engine(), sealed));
    EXPECT_FALSE(a_stream_holds(engine(), plain));
    EXPECT_FALSE(a_stream_holds(engine(), kernels::bytes_of(run.prefix[0])));
  }
}

// The upload and the download are on a stream of the caller's, and nobody waits for the first.
TEST_P(DeviceMemory, FacesOnTheCardAreSealedAndOpenedWhereTheyLie) {
  const newhope::Key pair = key(newhope::Set::NewHope1024);
  const auto cipher = std::make_shared<host::GroupCipher>(engine(), pair);
  const newhope::GroupRange run = {.groups = 3};
  const host::Buffer plain = engine().impl().scheduler.pool(host::Contents::Secret).take(3 * 128);
  std::ranges::copy(random_bytes(plain.size(), random), plain.data());
  std::vector<std::uint8_t> sealed(3 * 2304), wanted(sealed.size()), opened(plain.size());
  newhope::reference::load(pair)->encrypt(run, plain.data(), wanted.data());

  const cuda::OwnedStream stream = cuda::make_stream();
  const cuda::Memory in = cuda::allocate(plain.size()), out = cuda::allocate(plain.size());
  const host::StreamView where = {&device(), stream.get()};
  cuda::upload(in.get(), plain.data(), plain.size(), stream.get());
  host::GroupJob(cipher, {host::Direction::Encrypt, {run}, in.get(), sealed.data(), where}).wait();
  EXPECT_EQ(sealed, wanted);
  host::GroupJob(cipher, {host::Direction::Decrypt, {run}, out.get(), sealed.data(), where}).wait();
  cuda::download(opened.data(), out.get(), opened.size(), stream.get());
  cuda::synchronize(stream.get());
  EXPECT_TRUE(std::ranges::equal(opened, plain.span()));
}

TEST_P(DeviceMemory, TemplateKernelsStayInsideTheirArrays) {
  using kernels::mlwe::TemplateWork;
  for (const kernels::mlwe::ModuleSet set : kernels::mlwe::kModuleSets) {
    const auto pair = kernels::mlwe::reference::generate_module_key(set, random_bytes(64, random));
    const auto tables = kernels::mlwe::cuda::module_tables(pair);
    for (const TemplateWork work :
         {TemplateWork::Encrypt, TemplateWork::Subtract, TemplateWork::Decrypt, TemplateWork::Count,
          TemplateWork::Compare}) {
      kernels::mlwe::TemplateBatch batch = {work, {set, 700}, 3};
      const auto first = random_bytes(batch.first_total(), random);
      const auto second = random_bytes(batch.count * batch.second_bytes(), random);
      std::vector<std::uint8_t> expected(batch.count * batch.out_bytes()), got(expected.size());
      kernels::mlwe::reference::load_module(pair)->run(
          {work, batch.shape, batch.count, first.data(), second.data(), expected.data()});

      const host::StreamLease lease(device());
      std::vector<cuda::Memory> owners;
      const auto array = [&](std::size_t bytes, const void* contents) -> std::uint8_t* {
        if (bytes == 0) return nullptr;
        std::uint8_t* memory = owners.emplace_back(cuda::allocate(bytes)).get();
        if (contents != nullptr) cuda::upload(memory, contents, bytes, lease.stream());
        return memory;
      };
      batch.first = array(first.size(), first.data());
      batch.second = array(second.size(), second.data());
      batch.out = array(got.size(), nullptr);
      const auto* table = reinterpret_cast<std::int32_t*>(array(4 * tables.size(), tables.data()));
      std::uint8_t* noise = array(batch.count * kernels::mlwe::cuda::noise_bytes(batch), nullptr);
      ASSERT_EQ(kernels::mlwe::cuda::run_templates(batch, table, noise, lease.stream()), 0);
      cuda::download(got.data(), batch.out, got.size(), lease.stream());
      lease.synchronize();
      EXPECT_EQ(got, expected) << params(set).name;
    }
  }
}

}  // namespace
}  // namespace faceveil::test
