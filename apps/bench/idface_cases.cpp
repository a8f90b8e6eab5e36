// The identify/ and identify-batch/ cases, and enroll/idface.
#include <fmt/format.h>
#include <sys/mman.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "apps/bench/timing.hpp"
#include "host/gallery/idface/column_cipher.hpp"
#include "host/gallery/idface/ternary.hpp"

namespace faceveil::bench {
namespace {

using namespace host::idface;
using ByteString = std::vector<std::uint8_t>;

constexpr std::size_t kDim = 512, kAlpha = 341, kTernaryBytes = template_bytes(kDim), kHits = 10;
constexpr std::size_t kPapersIdentities = 1'000'000, kBatch = 32;

constexpr std::size_t blocks_for(std::size_t identities) { return (identities + kN - 1) / kN; }

// Half of the values are 0. No time depends on them.
ByteString random_templates(std::size_t count) {
  ByteString bytes(count * kTernaryBytes);
  fill_with_randomness(bytes);
  for (std::uint8_t& byte : bytes) byte ^= (byte & byte >> 1 & 0x55) * 3;
  return bytes;
}

std::vector<std::uint16_t> first_slots(std::size_t count) {
  std::vector<std::uint16_t> slots(count);
  std::iota(slots.begin(), slots.end(), 0);
  return slots;
}

// On huge pages, where Linux puts a gallery's mapped file too if its file system can.
auto allocate_block() {
  constexpr std::size_t kBlockBytes = kDim * sizeof(Ciphertext);
  void* memory = std::aligned_alloc(2 << 20, kBlockBytes);
  if (memory == nullptr) throw std::bad_alloc();
  madvise(memory, kBlockBytes, MADV_HUGEPAGE);
  std::uninitialized_value_construct_n(static_cast<Ciphertext*>(memory), kDim);
  return std::shared_ptr<Ciphertext[]>(static_cast<Ciphertext*>(memory), std::free);
}

// In memory, as that file is once it has been read.
class Gallery {
 public:
  Gallery(Engine& engine, std::size_t identities)
      : plain_(random_templates(identities)), stored_(blocks_for(identities)) {
    const ColumnCipher cipher(engine, key, kDim, kAlpha);
    for (Stored& block : stored_) {
      const std::size_t first = blocks.size() * kN;
      const auto slots = first_slots(std::min<std::size_t>(kN, identities - first));
      for (const std::uint16_t slot : slots) block.live.set(slot);
      cipher.add_templates(std::span(plain_).subspan(first * kTernaryBytes), slots,
                           {block.columns.get(), kDim});
      tbb::parallel_for(std::size_t{0}, kDim,
                        [&](std::size_t i) { block.totals[i] = total(block.columns[i]); });
      blocks.push_back({block.columns.get(), block.totals.data(), &block.live, blocks.size() + 1});
    }
  }

  // Each is a noisy copy of someone's template.
  ByteString probes(std::size_t count, std::size_t beta) const {
    std::mt19937 random(beta);
    std::normal_distribution noise;
    ByteString all(count * kTernaryBytes);
    std::vector<double> values(kDim);
    for (std::size_t probe = 0; probe < count; ++probe) {
      const Bytes face = row(random() % size());
      for (std::size_t i = 0; i < kDim; ++i) values[i] = value_at(face, i) + noise(random);
      to_ternary(values, beta, std::span(all).subspan(probe * kTernaryBytes, kTernaryBytes));
    }
    return all;
  }

  std::vector<Hit> plain_search(Bytes probe) const {
    std::vector<Hit> all(size()), best(std::min(kHits, size()));
    tbb::parallel_for(std::size_t{0}, size(),
                      [&](std::size_t i) { all[i] = {i, inner_product(probe, row(i))}; });
    std::ranges::partial_sort_copy(all, best, better);
    return best;
  }

  const GallerySecretKey key = GallerySecretKey::generate(GalleryScheme::IdFace);
  std::vector<Block> blocks;

 private:
  struct Stored {
    std::shared_ptr<Ciphertext[]> columns = allocate_block();
    std::array<std::uint32_t, kDim> totals{};
    Slots live;
  };

  std::size_t size() const { return plain_.size() / kTernaryBytes; }
  Bytes row(std::size_t index) const {
    return std::span(plain_).subspan(index * kTernaryBytes, kTernaryBytes);
  }

  ByteString plain_;
  std::vector<Stored> stored_;
};

// It takes seconds to encrypt, so all cases and back ends share one.
class SharedGallery {
 public:
  explicit SharedGallery(std::size_t identities) : identities_(identities) {}

  const Gallery& get(const Engine& engine) {
    if (gallery_) return *gallery_;
    Engine fast({.backend = Backend::Simd, .threads = engine.threads()});
    return gallery_.emplace(fast, identities_);
  }

 private:
  std::size_t identities_;
  std::optional<Gallery> gallery_;
};

Measurement run_identify(Engine& engine, const Gallery& gallery, std::size_t beta,
                         std::size_t together, const Settings& settings) {
  const ColumnCipher cipher(engine, gallery.key, kDim, kAlpha);
  cipher.hold(gallery.blocks);
  // Probes take turns, so that no cache can hold the columns of the next.
  const ByteString plain = gallery.probes(kBatch, beta);
  const Probes probes(plain, kDim);
  std::vector<std::vector<Hit>> found(kBatch);
  std::size_t asked = 0;
  const auto search = [&] {
    const std::size_t first = std::exchange(asked, asked + together) % kBatch;
    std::ranges::move(cipher.search(gallery.blocks, probes.queries().subspan(first, together),
                                    kHits, -static_cast<int>(kAlpha)),
                      &found[first]);
  };
  const Measurement result = {.time = measure({clocked(together, search)}, settings.seconds)[0]};
  for (std::size_t i = 0; i < std::min(asked, kBatch); ++i) {
    require_right(found[i] ==
                  gallery.plain_search(std::span(plain).subspan(i * kTernaryBytes, kTernaryBytes)));
  }
  return result;
}

Measurement run_idface_enroll(Engine& engine, const Settings& settings) {
  const ColumnCipher cipher(engine, GallerySecretKey::generate(GalleryScheme::IdFace), kDim,
                            kAlpha);
  const ByteString plain = random_templates(kN);
  const auto slots = first_slots(kN);
  std::vector<Ciphertext> columns(kDim);
  const auto encrypt = [&] {
    std::ranges::fill(columns, Ciphertext{});
    cipher.add_templates(plain, slots, columns);
  };
  const Measurement result = {.time = measure({clocked(kN, encrypt)}, settings.seconds)[0]};
  const auto values = cipher.decrypt(columns);
  for (std::size_t i = 0; i < values.size(); ++i) {
    require_right(values[i] == value_at(std::span(plain).subspan(i % kN * kTernaryBytes), i / kN));
  }
  return result;
}

// The paper's values of beta with its seconds, and our default.
constexpr std::pair<std::size_t, std::optional<double>> kBetas[] = {
    {63, 0.126}, {127, 0.232}, {170, std::nullopt}, {341, 0.753}};
constexpr std::string_view kIdFacePaper = "The IDFace paper, with CKKS, on a Core i7-11700K.";

}  // namespace

std::vector<Case> idface_cases(std::size_t identities) {
  std::vector<Case> cases = {{.name = "enroll/idface",
                              .item = "the encryption of a template of 512 values, in a full block",
                              .run = run_idface_enroll}};
  const auto gallery = std::make_shared<SharedGallery>(identities);
  for (const std::size_t together : {std::size_t{1}, kBatch}) {
    for (const auto& [weight, seconds] : kBetas) {
      cases.push_back(
          {.name = fmt::format("identify{}/idface-{}", together > 1 ? "-batch" : "", weight),
           .item = fmt::format("a query{} over {} templates of 512 values: sum, decrypt, top 10",
                               together > 1 ? ", in a batch of 32," : "", identities),
           .memory_bytes =
               blocks_for(identities) * (kDim * sizeof(Ciphertext) + kN * kTernaryBytes),
           .run = [gallery, together, beta = weight](Engine& engine, const Settings& settings) {
             return run_identify(engine, gallery->get(engine), beta, together, settings);
           }});
      if (together == 1 && identities == kPapersIdentities && seconds) {
        cases.back().published = {std::nullopt, *seconds, kIdFacePaper};
      }
    }
  }
  return cases;
}

}  // namespace faceveil::bench
