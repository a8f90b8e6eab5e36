// Chooses where the arithmetic runs. Every back end gives the same bytes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faceveil {

enum class Backend {
  Auto,       // CUDA while it works, otherwise the fastest CPU code
  Cuda,       // CUDA, or an Error
  Simd,       // the widest vectors that this CPU has
  Reference,  // plain scalar code
};

// "auto", "cuda", "simd" or "reference".
std::string_view name(Backend backend);

struct EngineOptions {
  Backend backend = Backend::Auto;
  // CPU threads; 0 means all. The limit holds for the process's oneTBB pool while the engine lives.
  int threads = 0;
  // The GPUs that share the work, by CUDA's numbers; empty means all usable ones.
  std::vector<int> devices;
  // Told once why Backend::Auto does not use a GPU, or no longer does. May run on any thread.
  std::function<void(const std::string&)> warn;
};

// Owns the threads, streams and buffers. It may be shared by threads, and must outlive everything
// made from it.
class Engine {
 public:
  // Throws Error if a back end that was asked for by name is unusable. Otherwise the GPUs are
  // opened once there is enough work to repay that. Each is tested against the reference before its
  // use.
  explicit Engine(EngineOptions options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Opens them now, for work that must not pause later. The next two do so too.
  void open_gpus() const;
  // The back end that takes the next batch: never Auto, and no longer Cuda once the GPU has failed.
  Backend backend() const;
  // The instruction set or the cards: "AVX2", "NVIDIA H100".
  std::string hardware() const;
  int threads() const;

  // The same two as they are now, with no GPU opened for the sake of asking.
  struct InUse {
    Backend backend;
    std::string hardware;
  };
  InUse in_use() const;

  class Impl;
  Impl& impl() { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

struct DeviceReport {
  Backend backend;
  std::optional<int> device;  // CUDA's number of a GPU
  std::string hardware;       // empty if none was found
  bool usable = false;
  std::string detail;  // what it offers, or why it is unusable and the likely fix
};

// Every back end and GPU, fastest first. Runs the self-tests on each GPU.
std::vector<DeviceReport> list_devices();

}  // namespace faceveil
