// The stream code and the fallback, on the stand-in for CUDA.
#include <cuda_runtime.h>
#include <gmock/gmock.h>

#include <thread>

#include "apps/bench/device_work.hpp"
#include "host/keys/keys.hpp"
#include "host/recording/group_cipher.hpp"
#include "host/runtime/engine.hpp"
#include "simt/control.hpp"
#include "tests/host/frames.hpp"
#include "tests/support/stand_in.hpp"

namespace faceveil::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

// Leaves room for the smallest chunks only, of 128 groups.
constexpr std::size_t kLittleMemory = 2'500'000;

class GpuEngine : public OnStandIn {
 protected:
  // The CPU checks what the GPU sealed, so that two faults cannot cancel out.
  bool round_trip(Engine& engine, const std::vector<FrameInfo>& frames) {
    const std::vector<Packet> packets = seal_all(engine, key.public_key(), frames);
    return open_all(cpu, key, packets).whole() && open_all(engine, key, packets).whole();
  }

  Engine cpu{{.backend = Backend::Simd}};
  SecretKey key = SecretKey::generate(Scheme::NewHope1024);
  std::vector<FrameInfo> small = {frame_with({8, 12}), frame_with({}), frame_with({16}),
                                  frame_with({8})};
};

TEST_F(GpuEngine, FramesOverlapOnSeveralStreamsUnderEverySchedule) {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    simt::reset({.seed = seed, .memory = kLittleMemory});
    {
      Engine engine(options(Backend::Cuda));
      EXPECT_TRUE(round_trip(engine, std::vector(7, frame_with({24, 8})))) << "seed " << seed;
    }
    const simt::Counters counters = simt::counters();
    EXPECT_EQ(counters.streams_used, 4);
    EXPECT_GE(counters.peak_busy_streams, 3);
  }
}

TEST_F(GpuEngine, AFrameAllocatesNothingAndWaitsOnlyForItself) {
  simt::reset();
  Engine engine(options(Backend::Cuda));
  EXPECT_TRUE(round_trip(engine, small));  // the self-test
  const auto cost = [&](std::size_t frames) {
    simt::reset();
    EXPECT_TRUE(round_trip(engine, std::vector(frames, frame_with({8}))));
    const simt::Counters c = simt::counters();
    EXPECT_EQ(c.pageable_copies, 0);
    EXPECT_EQ(c.failed_calls, 0);
    EXPECT_EQ(c.event_syncs, 2 * frames);
    EXPECT_EQ(c.spinning_event_syncs, 0);
    return std::vector{c.mallocs, c.host_registrations, c.device_syncs, c.stream_syncs,
                       std::uint64_t{c.live_events}};
  };
  cost(4);  // fills the pools
  EXPECT_EQ(cost(4), cost(16));
}

TEST_F(GpuEngine, AnErrorThatTheCallerLeftFailsNoLaunch) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  EXPECT_TRUE(round_trip(engine, small));
  void* memory = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, 2 * kLittleMemory), cudaErrorMemoryAllocation);
  EXPECT_TRUE(round_trip(engine, small));
}

TEST_F(GpuEngine, ABatchLargerThanTheDeviceIsSplit) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  std::vector<Packet> packets = seal_all(engine, key.public_key(), {frame_with({20, 320, 8})});
  ASSERT_GT(packets[0].size(), kLittleMemory);
  EXPECT_TRUE(open_all(engine, key, packets).whole());
  packets[0][packets[0].size() / 2] ^= 1;
  EXPECT_THAT([&] { open_all(engine, key, packets); },
              ThrowsMessage<Refused>(HasSubstr("face 1 ")));
}

TEST_F(GpuEngine, SeveralGpusShareTheBatches) {
  const simt::Config three = {.devices = 3, .memory = kLittleMemory};
  const auto launches = [&](std::vector<int> devices) {
    simt::reset(three);
    Engine engine(options(Backend::Cuda, std::move(devices)));
    EXPECT_TRUE(round_trip(engine, {frame_with({})}));
    simt::reset(three);  // forgets the self-tests
    EXPECT_TRUE(round_trip(engine, std::vector(6, frame_with({8}))));
    EXPECT_EQ(simt::counters().failed_calls, 0);
    return simt::counters().launches;
  };
  EXPECT_THAT(launches({}), Each(Gt(0)));
  EXPECT_THAT(launches({1}), ElementsAre(0, Gt(0), 0));
  EXPECT_THAT(launches({2, 0, 2}), ElementsAre(Gt(0), 0, Gt(0)));
  EXPECT_THROW(Engine(options(Backend::Auto, {3})), UsageError);
}

TEST_F(GpuEngine, ThreadsShareAnEngine) {
  simt::reset({.devices = 2, .memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_TRUE(round_trip(engine, small)); });
  }
}

TEST_F(GpuEngine, FramesMayBeDroppedInFlight) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  {
    Sealer sealer(engine, key.public_key());
    for (int i = 0; i < 3; ++i) (void)sealer.seal(sealer.prepare(frame_with({8})));
  }
  EXPECT_TRUE(round_trip(engine, small));
}

TEST_F(GpuEngine, NoDeviceMemoryIsFreedUnwiped) {
  simt::reset();
  {
    Engine engine(options(Backend::Cuda));
    EXPECT_TRUE(round_trip(engine, small));
  }
  EXPECT_EQ(simt::counters().unwiped_frees, 0);
}

TEST_F(GpuEngine, AnUnusableGpuIsExplainedOnceAndTheCpuTakesOver) {
  const std::vector<std::pair<simt::Config, std::string>> cases = {
      {{.driver = 0}, "no NVIDIA driver"},
      {{.driver = 11040}, "driver is for CUDA 11.4"},
      {{.devices = 0}, "nvidia-smi lists a card"},
      {{.capability = 61}, "compute capability 6.1"},
      {{.no_kernel_image = true}, "CMAKE_CUDA_ARCHITECTURES"},
      {{.memory = 100'000}, "holding the GPU's memory"},
      {{.corrupt_downloads = true}, "failed the self-test"}};
  for (const auto& [config, reason] : cases) {
    simt::reset(config);
    Engine engine(options(Backend::Auto));
    engine.open_gpus();
    EXPECT_TRUE(round_trip(engine, small));
    EXPECT_EQ(engine.backend(), Backend::Simd);
    if (config.driver == 0) {
      EXPECT_THAT(warnings, ElementsAre());
    } else {
      EXPECT_THAT(warnings, ElementsAre(HasSubstr(reason)));
    }
    const auto insist = [&] {
      Engine strict(options(Backend::Cuda));
      round_trip(strict, small);
    };
    EXPECT_THAT(insist, ThrowsMessage<Error>(HasSubstr(reason)));

    const DeviceReport report = list_devices().front();
    EXPECT_EQ(report.backend, Backend::Cuda);
    EXPECT_FALSE(report.usable);
    EXPECT_THAT(report.detail, HasSubstr(reason));
  }
}

TEST_F(GpuEngine, ACardIsOpenedOnlyWhenTheWorkRepaysIt) {
  simt::reset();
  EngineOptions one_thread = options(Backend::Auto);
  one_thread.threads = 1;
  Engine engine(one_thread);
  EXPECT_TRUE(round_trip(engine, small));
  EXPECT_EQ(engine.in_use().backend, Backend::Simd);
  EXPECT_EQ(simt::counters().calls, 0);

  Sealer sealer(engine, key.public_key());
  PlainFrame early = sealer.prepare(frame_with({8}));
  host::Scheduler& scheduler = engine.impl().scheduler;
  EXPECT_FALSE(scheduler.attempt(0.2, [] {}));
  EXPECT_TRUE(scheduler.attempt(0.2, [] {}));
  EXPECT_EQ(engine.in_use().backend, Backend::Cuda);
  EXPECT_THAT(simt::counters().launches, ElementsAre(0));  // not even a self-test

  EXPECT_TRUE(round_trip(engine, small));
  simt::reset();
  EXPECT_FALSE(sealer.seal(std::move(early)).packet({}).empty());
  EXPECT_THAT(simt::counters().launches, ElementsAre(Gt(0)));
  EXPECT_EQ(simt::counters().pageable_copies, 0);
}

TEST_F(GpuEngine, OneBadGpuIsLeftOut) {
  // The third call reads the first card's properties.
  const simt::Config config = {.devices = 2, .memory = kLittleMemory, .fail_call = 3};
  simt::reset(config);
  Engine engine(options(Backend::Auto));
  engine.open_gpus();
  EXPECT_EQ(engine.backend(), Backend::Cuda);
  EXPECT_TRUE(round_trip(engine, small));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("leaving out GPU 0")));
  simt::reset(config);
  EXPECT_THROW(Engine(options(Backend::Cuda, {0, 1})), Error);
}

TEST_F(GpuEngine, ACardThatFailsALaterSelfTestGetsNoMoreWorkAndTheListenerMayAskWhy) {
  simt::reset({.devices = 2, .memory = kLittleMemory});
  std::optional<Engine> engine;
  std::vector<Backend> then;
  engine.emplace(EngineOptions{
      .warn = [&](const std::string& /*text*/) { then.push_back(engine->backend()); }});
  engine->open_gpus();
  EXPECT_TRUE(round_trip(*engine, small));
  host::Scheduler& scheduler = engine->impl().scheduler;
  const host::SelfTest test = {"a test", [](host::Device& device) { return device.number() == 0; }};
  EXPECT_FALSE(scheduler.attempt(0, [&] { scheduler.devices(test); }));
  EXPECT_THAT(then, ElementsAre(Backend::Simd));
}

TEST_F(GpuEngine, AWorkingGpuIsListedAndUsedWithoutAWord) {
  simt::reset({.devices = 2, .memory = kLittleMemory});
  const std::vector<DeviceReport> reports = list_devices();
  ASSERT_EQ(reports.size(), 4);
  EXPECT_TRUE(reports[1].usable);
  EXPECT_EQ(reports[1].device, 1);
  const Engine engine(options(Backend::Auto));
  engine.open_gpus();
  EXPECT_EQ(engine.backend(), Backend::Cuda);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(GpuEngine, WhereCudaWasAskedForAFailureInMidStreamIsAnError) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  EXPECT_TRUE(round_trip(engine, small));
  simt::reset({.memory = kLittleMemory, .fail_call = 30, .sticky = true});
  EXPECT_THAT([&] { round_trip(engine, small); },
              ThrowsMessage<Error>(HasSubstr("the GPU failed")));
  EXPECT_THAT([&] { round_trip(engine, small); },
              ThrowsMessage<Error>(HasSubstr("the GPU failed")));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(GpuEngine, CopyRatesAreMeasured) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  const bench::CopyRates rates = bench::measure_copies(engine);
  EXPECT_GT(rates.upload, 0);
  EXPECT_GT(rates.download, 0);
}

TEST_F(GpuEngine, KernelsAreTimedAndStillGiveTheirResults) {
  simt::reset({.memory = kLittleMemory});
  Engine engine(options(Backend::Cuda));
  std::vector<std::uint8_t> plain(128, 7), timed(2304), untimed(2304);
  const auto batch = [&](std::vector<std::uint8_t>& sealed) {
    return host::GroupBatch{host::Direction::Encrypt, {{.groups = 1}}, plain.data(), sealed.data()};
  };
  const kernels::newhope::Key& ring_key = key.public_key().impl().key;
  host::GroupJob(std::make_shared<host::GroupCipher>(cpu, ring_key), batch(untimed)).wait();
  const auto cipher = std::make_shared<host::GroupCipher>(engine, ring_key);
  EXPECT_GT(bench::kernel_seconds(engine, [&] { host::GroupJob(cipher, batch(timed)).wait(); }), 0);
  EXPECT_EQ(timed, untimed);
}

// The parameter says whether the failure is sticky, as a fault in a kernel is.
class EveryCallFails : public GpuEngine, public ::testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(InTurn, EveryCallFails, ::testing::Bool(),
                         [](const auto& sticky) { return sticky.param ? "ForGood" : "Once"; });

TEST_P(EveryCallFails, AndTheOutputIsStillWhole) {
  const std::vector<FrameInfo> frames(4, frame_with({4}));
  std::size_t fallbacks = 0;
  for (std::uint64_t call = 1;; ++call) {
    SCOPED_TRACE("call " + std::to_string(call));
    simt::reset({.seed = call, .memory = kLittleMemory, .fail_call = call, .sticky = GetParam()});
    {
      Engine engine(options(Backend::Auto));
      engine.open_gpus();
      ASSERT_TRUE(round_trip(engine, frames));
      // A call whose failure costs nothing, such as pinning, may leave the GPU in use.
      ASSERT_EQ(warnings.size(), engine.backend() == Backend::Cuda ? 0 : 1);
      ASSERT_THAT(warnings, Each(::testing::Not(HasSubstr("wrong results"))));
      fallbacks += warnings.size();
    }
    ASSERT_EQ(simt::counters().live(), 0);
    if (simt::counters().calls < call) break;
  }
  EXPECT_GT(fallbacks, 100);
}

}  // namespace
}  // namespace faceveil::test
