// The compare/, enroll/ and gallery/ cases.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <random>

#include "apps/bench/device_work.hpp"
#include "apps/bench/timing.hpp"
#include "host/gallery/hamming/templates.hpp"
#include "host/keys/gallery_keys.hpp"

namespace faceveil::bench {
namespace {

using ByteString = std::vector<std::uint8_t>;
using kernels::mlwe::TemplateWork;

constexpr std::size_t kBits = 384, kBytes = kBits / 8;
constexpr std::uint32_t kThreshold = kBits / 2;

std::size_t batch_size(const Engine& engine, const Settings& settings) {
  if (settings.templates > 0) return settings.templates;
  if (engine.backend() == Backend::Cuda) return 65536;
  return engine.backend() == Backend::Reference ? 256 : 2048;
}

struct Templates {
  Templates(const TemplateEncryptor& client, std::size_t count, unsigned seed)
      : plain(count * kBytes) {
    std::ranges::generate(plain, std::mt19937(seed));
    encrypted = client.encrypt(plain);
  }

  std::uint32_t distance(std::size_t row, const Templates& other, std::size_t other_row) const {
    std::uint32_t ones = 0;
    for (std::size_t i = 0; i < kBytes; ++i) {
      ones +=
          std::popcount<unsigned>(plain[row * kBytes + i] ^ other.plain[other_row * kBytes + i]);
    }
    return ones;
  }

  ByteString plain, encrypted;
};

struct Parties {
  Parties(Engine& engine, GalleryScheme scheme)
      : key(GallerySecretKey::generate(scheme)),
        client(engine, key.public_key(), kBits),
        matcher(engine, key, kBits) {}

  GallerySecretKey key;
  TemplateEncryptor client;
  TemplateMatcher matcher;
};

// Times `whole` on a batch like `batch`, and on a GPU that batch's kernels too.
Measurement time_batch(Engine& engine, const kernels::mlwe::ModuleKey& key,
                       kernels::mlwe::TemplateBatch batch, const std::function<void()>& whole,
                       const Settings& settings) {
  Measurement result = {.time = measure({clocked(batch.count, whole)}, settings.seconds)[0]};
  if (engine.backend() != Backend::Cuda) return result;
  const host::TemplateCipher cipher(engine, key);
  ByteString out(batch.count * batch.out_bytes());
  batch.out = out.data();
  const Trial in_kernels = [&] {
    return kernel_seconds(engine, [&] { cipher.run(batch); }) / static_cast<double>(batch.count);
  };
  const auto timings =
      measure({in_kernels, clocked(1, [&] { cipher.run(batch.part(0, 1)); })}, settings.seconds);
  result.kernel_seconds = timings[0].median;
  result.latency_seconds = timings[1].median;
  return result;
}

Measurement run_compare(Engine& engine, GalleryScheme scheme, const Settings& settings) {
  const Parties parties(engine, scheme);
  const std::size_t count = batch_size(engine, settings);
  const Templates probes(parties.client, count, 1), references(parties.client, count, 2);
  std::vector<std::uint32_t> distances;
  ByteString accepted(count);
  const Measurement result = time_batch(
      engine, parties.key.impl().key,
      {TemplateWork::Compare, host::shape_of(parties.matcher.format()), count,
       probes.encrypted.data(), references.encrypted.data()},
      [&] {
        distances = parties.matcher.compare(probes.encrypted, references.encrypted);
        std::ranges::transform(distances, accepted.begin(), [](auto d) { return d <= kThreshold; });
      },
      settings);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t plain = probes.distance(i, references, i);
    require_right(distances[i] == plain && accepted[i] == (plain <= kThreshold));
  }
  return result;
}

Measurement run_enroll(Engine& engine, GalleryScheme scheme, const Settings& settings) {
  const Parties parties(engine, scheme);
  const std::size_t count = batch_size(engine, settings);
  Templates rows(parties.client, count, 1);
  const kernels::mlwe::TemplateShape shape = host::shape_of(parties.client.format());
  const ByteString blocks(count * shape.plain_bytes());
  const Measurement result = time_batch(
      engine, parties.key.public_key().impl().key,
      {TemplateWork::Encrypt, shape, count, blocks.data(), blocks.data()},
      [&] { rows.encrypted = parties.client.encrypt(rows.plain); }, settings);
  require_right(std::ranges::equal(parties.matcher.decrypt(rows.encrypted).bytes(), rows.plain));
  return result;
}

Measurement run_gallery(Engine& engine, GalleryScheme scheme, const Settings& settings) {
  constexpr std::size_t kProbes = 64, kTop = 10;
  const Parties parties(engine, scheme);
  const std::size_t count = 8 * batch_size(engine, settings);
  Templates rows(parties.client, count, 1);
  const Templates probes(parties.client, kProbes, 2);
  const ResidentGallery gallery(parties.matcher, std::move(rows.encrypted));
  Neighbours found;
  const auto search = [&] { found = gallery.search(probes.encrypted, kTop, kThreshold); };
  const Measurement result = {.time =
                                  measure({clocked(kProbes * count, search)}, settings.seconds)[0]};

  std::vector<kernels::mlwe::Rank> ranks(count);
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    for (std::size_t row = 0; row < count; ++row) {
      ranks[row] = kernels::mlwe::rank_of(probes.distance(probe, rows, row), row);
    }
    std::vector<kernels::mlwe::Rank> best(std::min(kTop, count));
    std::ranges::partial_sort_copy(ranks, best);
    require_right(std::ranges::equal(found.of(probe), best, {}, [](const Neighbour& x) {
      return kernels::mlwe::rank_of(x.distance, x.row);
    }));
  }
  return result;
}

// Table IV of the paper, in the order of kTemplateSchemes.
constexpr double kPublishedCompare[] = {0.11e-3, 0.16e-3, 0.18e-3, 0.50e-3, 0.88e-3, 0.92e-3};
constexpr double kPublishedEnroll[] = {0.26e-3, 0.42e-3, 0.61e-3, 1.54e-3, 3.04e-3, 5.05e-3};
constexpr std::string_view kTemplatePaper =
    "Román, Arjona, López-González and Baturone, on a Core i7-1165G7, with the schemes' reference "
    "code.";

}  // namespace

std::vector<Case> template_cases() {
  std::vector<Case> cases;
  const auto add = [&](std::string_view family, const char* item, auto run,
                       const double* published) {
    for (std::size_t i = 0; i < std::size(kTemplateSchemes); ++i) {
      const GalleryScheme scheme = kTemplateSchemes[i];
      cases.push_back({.name = fmt::format("{}/{}", family, name(scheme)),
                       .item = item,
                       .run = [scheme, run](Engine& engine, const Settings& settings) {
                         return run(engine, scheme, settings);
                       }});
      if (published != nullptr)
        cases.back().published = {std::nullopt, published[i], kTemplatePaper};
    }
  };
  add("compare", "two 384-bit templates, in a batch: subtract, decrypt, count, decide", run_compare,
      kPublishedCompare);
  add("enroll", "the encryption of a 384-bit template, in a batch", run_enroll, kPublishedEnroll);
  add("gallery", "a probe against a row, as the key holder seeks the top 10 for 64 probes",
      run_gallery, nullptr);
  return cases;
}

}  // namespace faceveil::bench
