#include "host/runtime/engine.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>
#include <tbb/info.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace faceveil {
namespace {

// ThreadSanitizer cannot see how libtbb hands over its tasks, so there they stay with their caller.
#ifdef __SANITIZE_THREAD__
constexpr int kMostTbbThreads = 1;
#else
constexpr int kMostTbbThreads = std::numeric_limits<int>::max();
#endif

int thread_count(int wanted) {
  if (wanted < 0) throw UsageError("the number of threads cannot be negative");
  const int all = tbb::info::default_concurrency();
  return wanted == 0 ? all : std::min(wanted, all);
}

}  // namespace

std::string host::vector_instruction_sets() {
  std::vector<std::string_view> names;
  for (const auto& set : kernels::vector_instruction_sets()) names.push_back(set.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

kernels::InstructionSet host::choose_cpu(Backend backend) {
  const auto available = kernels::vector_instruction_sets();
  if (backend == Backend::Simd && available.empty()) {
    throw Error("this CPU has none of SSSE3, AVX2, AVX-512 and NEON");
  }
  if (backend == Backend::Reference || available.empty()) return kernels::kReference;

  const char* forced = std::getenv("FACEVEIL_SIMD");
  if (forced == nullptr || *forced == '\0') return available.front();
  for (const auto& set : available) {
    if (strcasecmp(std::string(set.name).c_str(), forced) == 0) return set;
  }
  throw UsageError(fmt::format("FACEVEIL_SIMD is '{}', but this CPU offers {}", forced,
                               vector_instruction_sets()));
}

std::string_view name(Backend backend) {
  constexpr std::string_view kNames[] = {"auto", "cuda", "simd", "reference"};
  return kNames[static_cast<int>(backend)];
}

Engine::Impl::Impl(EngineOptions options)
    : threads(thread_count(options.threads)),
      cpu(host::choose_cpu(options.backend)),
      scheduler(std::move(options), threads),
      thread_limit_(tbb::global_control::max_allowed_parallelism,
                    std::min(threads, kMostTbbThreads)) {}

Engine::Engine(EngineOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Engine::~Engine() = default;

void Engine::open_gpus() const { impl_->scheduler.open(); }
int Engine::threads() const { return impl_->threads; }

Backend Engine::backend() const {
  open_gpus();
  return in_use().backend;
}

std::string Engine::hardware() const {
  open_gpus();
  return in_use().hardware;
}

Engine::InUse Engine::in_use() const {
  std::vector<std::string> names;
  for (const host::Device* device : impl_->scheduler.devices()) {
    names.push_back(device->properties().name);
  }
  if (!names.empty() || impl_->scheduler.insists_on_cuda()) {
    return {Backend::Cuda, fmt::format("{}", fmt::join(names, " + "))};
  }
  return {impl_->cpu.is_reference() ? Backend::Reference : Backend::Simd,
          std::string(impl_->cpu.name)};
}

}  // namespace faceveil
