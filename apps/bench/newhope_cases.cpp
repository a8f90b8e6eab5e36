// The encrypt/, decrypt/ and ntt/ cases.
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "apps/bench/device_work.hpp"
#include "apps/bench/faces.hpp"
#include "apps/bench/timing.hpp"
#include "host/runtime/engine.hpp"
#include "kernels/common/openssl.hpp"
#include "kernels/newhope/bench/routines.hpp"

namespace faceveil::bench {
namespace {

using host::Direction;
using kernels::newhope::Set;

// What OpenSSL takes for a face's noise alone, at its best: one key, one call a group, in cache.
Trial chacha20_floor(const kernels::newhope::Params& set, std::size_t groups_per_face) {
  const std::shared_ptr<EVP_CIPHER_CTX> context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  const std::uint8_t zeros[32] = {};
  kernels::require_openssl(
      context && EVP_EncryptInit_ex(context.get(), EVP_chacha20(), nullptr, zeros, zeros) == 1);
  constexpr int kGroups = 2048;
  const int bytes = 3 * set.blocks_per_poly() * 64;
  return clocked(
      kGroups / static_cast<double>(groups_per_face),
      [context, bytes, stream = std::vector<std::uint8_t>(bytes)]() mutable {
        for (int group = 0, written = 0; group < kGroups; ++group) {
          kernels::require_openssl(
              EVP_EncryptUpdate(context.get(), stream.data(), &written, stream.data(), bytes) == 1);
        }
      });
}

// The seconds that the GPUs' links need for an item, if the two directions overlap.
double copy_seconds(Engine& engine, std::size_t up, std::size_t down) {
  const CopyRates all = measure_copies(engine);
  return std::max(static_cast<double>(up) / all.upload, static_cast<double>(down) / all.download);
}

void add_gpu_figures(Engine& engine, Set set, Direction direction, const Settings& settings,
                     Faces& faces, Measurement& result) {
  const int count = settings.shape.faces * settings.shape.batch;
  Faces single(engine, set, {.face = settings.shape.face, .faces = 1, .batch = 1});
  single.run(Direction::Encrypt);
  const auto timings =
      measure({[&] { return kernel_seconds(engine, [&] { faces.run(direction); }) / count; },
               clocked(1, [&] { single.run(direction); })},
              settings.seconds);
  single.run(Direction::Decrypt);
  single.check();
  result.kernel_seconds = timings[0].median;
  result.latency_seconds = timings[1].median;

  std::size_t up = faces.groups_per_face() * params(set).group_bytes();
  std::size_t down = faces.groups_per_face() * params(set).sealed_bytes();
  if (direction == Direction::Decrypt) std::swap(up, down);
  result.copy_share = copy_seconds(engine, up, down) / result.time.median;
}

Measurement run_faces(Engine& engine, Set set, Direction direction, const Settings& settings) {
  Faces faces(engine, set, settings.shape);
  const auto trial = [&](Direction timed) {
    return clocked(settings.shape.faces * settings.shape.batch,
                   [&faces, timed] { faces.run(timed); });
  };
  faces.run(Direction::Encrypt);
  Measurement result;
  if (engine.backend() == Backend::Cuda) {
    result.time = measure({trial(direction)}, settings.seconds)[0];
    add_gpu_figures(engine, set, direction, settings, faces, result);
  } else if (engine.threads() > 1) {
    result.time = measure({trial(direction)}, settings.seconds)[0];
  } else {
    const bool encrypting = direction == Direction::Encrypt;
    const Trial peer = encrypting ? chacha20_floor(params(set), faces.groups_per_face())
                                  : trial(Direction::Encrypt);
    const auto timings = measure({trial(direction), peer}, settings.seconds);
    result.time = timings[0];
    result.peer = {encrypting ? "OpenSSL ChaCha20" : "our encryption", timings[1].median};
  }
  if (direction == Direction::Encrypt) faces.run(Direction::Decrypt);
  faces.check();
  return result;
}

Measurement run_ntt(Engine& engine, Set set, const Settings& settings) {
  const int n = params(set).n;
  const bool on_gpu = engine.backend() == Backend::Cuda;
  const std::size_t count = on_gpu ? 8192 : 512;
  const host::Buffer memory =
      engine.impl().scheduler.pool(host::Contents::Public).take(count * n * sizeof(std::uint16_t));
  const std::span polys(reinterpret_cast<std::uint16_t*>(memory.data()), count * n);
  kernels::chacha20(std::array<std::uint8_t, 32>{}, memory.span());
  for (std::uint16_t& x : polys) x %= kernels::newhope::kQ;

  const auto transform = std::bind_front(ntt_on(engine, n), polys);
  Measurement result = {.time = measure({clocked(count, transform)}, settings.seconds)[0]};

  std::vector<std::uint16_t> wanted(polys.begin(), polys.end());
  kernels::newhope::ntt_on_cpu(kernels::kReference, n, wanted);
  transform();
  if (!std::ranges::equal(polys, wanted)) throw Error("the results differ from the reference's");
  if (on_gpu) {
    const Trial in_kernels = [&] { return kernel_seconds(engine, transform) / count; };
    result.kernel_seconds = measure({in_kernels}, settings.seconds)[0].median;
    result.hardware = engine.impl().scheduler.devices().front()->properties().name;
  }
  return result;
}

// Table 1 of the paper.
Published published(Direction direction, int n) {
  constexpr std::string_view kPaper =
      "Duong-Ngoc, Tan and Lee (2020), on an RTX 2080 Ti and a Core i9, for the paper's set of "
      "the\n"
      "  same n, without our per-group noise and checks.";
  if (direction == Direction::Encrypt) {
    return n == 1024 ? Published{1.5e-3, 95e-3, kPaper} : Published{1.8e-3, 112e-3, kPaper};
  }
  return n == 1024 ? Published{0.7e-3, 58e-3, kPaper} : Published{0.9e-3, 64e-3, kPaper};
}

}  // namespace

std::vector<Case> newhope_cases() {
  std::vector<Case> cases;
  for (const Set set : kernels::newhope::kSets) {
    for (const Direction direction : {Direction::Encrypt, Direction::Decrypt}) {
      cases.push_back(
          {.name = fmt::format("{}/{}", direction == Direction::Encrypt ? "encrypt" : "decrypt",
                               params(set).name),
           .item = "a face of three full planes, hashing, packing and checks included",
           .has_shape = true,
           .published = published(direction, params(set).n),
           .run = [set, direction](Engine& engine, const Settings& settings) {
             return run_faces(engine, set, direction, settings);
           }});
    }
  }
  for (const Set set : {Set::NewHope1024, Set::NewHope2048}) {
    cases.push_back({.name = fmt::format("ntt/{}", params(set).n),
                     .item = "one transform, in a batch",
                     .run = [set](Engine& engine, const Settings& settings) {
                       return run_ntt(engine, set, settings);
                     }});
  }
  return cases;
}

}  // namespace faceveil::bench
