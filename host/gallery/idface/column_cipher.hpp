// The idface scheme on an engine's back ends.
#pragma once

#include <memory>
#include <vector>

#include "faceveil/engine.hpp"
#include "faceveil/gallery_keys.hpp"
#include "host/gallery/idface/scan.hpp"
#include "kernels/common/openssl.hpp"

namespace faceveil::host::idface {

class GpuScanner;

struct Hit {
  std::uint64_t slot;  // kN for each block before its own, and then its coefficient
  int score;
  bool operator==(const Hit&) const = default;
};

inline bool better(const Hit& a, const Hit& b) {
  return a.score != b.score ? a.score > b.score : a.slot < b.slot;
}

// For templates of `dim` values, at most `alpha` of them other than 0. Threads may share it. The
// calls that take blocks throw DamagedColumn.
class ColumnCipher {
 public:
  ColumnCipher(Engine& engine, const GalleryPublicKey& key, std::size_t dim, std::size_t alpha);
  ColumnCipher(Engine& engine, const GallerySecretKey& key, std::size_t dim, std::size_t alpha);
  ColumnCipher(const ColumnCipher&) = delete;
  ColumnCipher& operator=(const ColumnCipher&) = delete;
  ~ColumnCipher();

  std::size_t dim() const { return dim_; }
  // Scores are known modulo this.
  std::uint32_t modulus() const { return 2 * alpha_ + 1; }
  // Where a value below the modulus lies in a coefficient.
  std::uint32_t scaled(std::uint32_t value) const { return (value * step_ + (1U << 31)) >> 32; }

  // Adds a fresh encryption of zero to each, with randomness from the operating system.
  void add_zeros(std::span<Ciphertext> ciphertexts) const;
  // For sums of up to `terms` columns that go to a key holder, who may know those columns and their
  // noise. Adds a fresh zero to each, and all the uniform noise that leaves its scores exact.
  void rerandomize(std::span<Ciphertext> sums, std::size_t terms) const;
  // Adds an encryption of each template in its slot, and of zero in all others, to a block.
  void add_templates(kernels::Bytes templates, std::span<const std::uint16_t> slots,
                     std::span<Ciphertext> columns) const;

  // Has the GPUs keep as many of these blocks as fit, for the calls to come.
  void hold(std::span<const Block> blocks) const;

  // The encrypted scores of each probe in turn, block by block. Without the secret key they can
  // only be meant for its holder, and so are rerandomized.
  std::vector<Ciphertext> sums(std::span<const Block> blocks, std::span<const Query> probes) const;

  // These need the secret key. The first gives kN scores for each ciphertext.
  kernels::SecretVector<std::int16_t> decrypt(std::span<const Ciphertext> ciphertexts) const;
  // For each probe, up to `top` live slots that score at least `least`: the highest first, and
  // among equals the lower slot.
  std::vector<std::vector<Hit>> search(std::span<const Block> blocks, std::span<const Query> probes,
                                       std::size_t top, int least) const;

 private:
  ColumnCipher(Engine& engine, const kernels::idface::Key& key, std::size_t dim, std::size_t alpha);
  // `restart` is called if the CPU must do over what a GPU began.
  void run(const Scan& scan, const std::function<void()>& restart = {}) const;

  std::size_t dim_;
  int alpha_;
  bool has_secret_;
  std::uint64_t step_;  // q / modulus, in 2^32nds
  std::unique_ptr<kernels::idface::CpuScheme> on_cpu_;
  std::unique_ptr<GpuScanner> on_gpus_;
};

// Fills `out` with secret bytes, however many.
void fill_with_randomness(std::span<std::uint8_t> out);

}  // namespace faceveil::host::idface
