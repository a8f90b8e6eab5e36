// What all three back ends agree on for binary templates under Kyber and Saber.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/common/instruction_set.hpp"
#include "kernels/common/secret.hpp"
#include "kernels/mlwe/params.hpp"

namespace faceveil::kernels::mlwe {

// In the formats of the standards. The half that the work does not need may be empty. The secret
// key must have come from key generation: the fast back ends rely on its coefficients being small.
struct ModuleKey {
  ModuleSet set = ModuleSet::Kyber512;
  std::vector<std::uint8_t> public_key;
  SecretVector<std::uint8_t> secret_key;
};

struct TemplateShape {
  ModuleSet set;
  std::uint32_t bits;

  constexpr std::uint32_t blocks() const { return (bits + kDegree - 1) / kDegree; }
  // Here a plain template is whole blocks.
  constexpr std::size_t plain_bytes() const { return blocks() * kBlockBytes; }
  constexpr std::size_t sealed_bytes() const { return blocks() * params(set).ciphertext_bytes(); }
  // The rest of the block is padding.
  constexpr int live_bits(std::uint32_t block) const {
    return std::min<int>(kDegree, bits - block * kDegree);
  }
};

//            first       second             out
// Encrypt    plain       a coin per block   sealed
// Subtract   sealed      sealed             first less second: the packed values, mod 2^bits
// Decrypt    sealed                         plain, with zeros for padding
// Count      difference                     its ones, less the padding: a 32-bit word
// Compare    sealed      sealed             Subtract, then Count
enum class TemplateWork { Encrypt, Subtract, Decrypt, Count, Compare };

// No operand needs any alignment, and `out` overlaps no other.
struct TemplateBatch {
  TemplateWork work;
  TemplateShape shape;
  std::size_t count;
  const std::uint8_t* first;
  const std::uint8_t* second;
  std::uint8_t* out;
  bool one_first = false;    // in Subtract and Compare, a single template serves the whole batch
  bool differences = false;  // in Decrypt, `first` holds results of Subtract

  // For each template.
  constexpr std::size_t first_bytes() const {
    return work == TemplateWork::Encrypt ? shape.plain_bytes() : shape.sealed_bytes();
  }
  constexpr std::size_t first_stride() const { return one_first ? 0 : first_bytes(); }
  constexpr std::size_t second_bytes() const {
    static_assert(kModuleSeedBytes == kBlockBytes);
    return work == TemplateWork::Decrypt || work == TemplateWork::Count ? 0 : first_bytes();
  }
  constexpr std::size_t out_bytes() const {
    if (!decrypts()) return shape.sealed_bytes();
    return work == TemplateWork::Decrypt ? shape.plain_bytes() : sizeof(std::uint32_t);
  }

  constexpr std::size_t first_total() const { return (one_first ? 1 : count) * first_bytes(); }

  constexpr bool decrypts() const {
    return work != TemplateWork::Encrypt && work != TemplateWork::Subtract;
  }
  // Saber's rounding constant.
  constexpr int h2() const {
    return work == TemplateWork::Decrypt && !differences ? saber_h2(shape.set) : kSaberDifferenceH2;
  }

  // At most `most` templates, from `start` on.
  constexpr TemplateBatch part(std::size_t start, std::size_t most) const {
    TemplateBatch result = *this;
    result.count = std::min(most, count - start);
    result.first += start * first_stride();
    result.second += start * second_bytes();
    result.out += start * out_bytes();
    return result;
  }
};

// A key in the form that its CPU back end likes.
class CpuTemplateCipher {
 public:
  virtual ~CpuTemplateCipher() = default;
  virtual void run(const TemplateBatch& batch) const = 0;
  // The Hamming distances from one plain template to `count` others, all with zeros for padding.
  virtual void hamming(const TemplateShape& shape, const std::uint8_t* probe,
                       const std::uint8_t* rows, std::size_t count,
                       std::uint32_t* distances) const = 0;
};

// A row as a search ranks it: the lower rank is the nearer, and among equals the lower row.
using Rank = std::uint64_t;
constexpr Rank rank_of(std::uint32_t distance, std::uint32_t row) {
  return Rank{distance} << 32 | row;
}

// What a search on a GPU finds.
struct Nearest {
  std::uint32_t row, distance;
  std::uint32_t match;  // 1 if the distance is at most the threshold
};

std::unique_ptr<CpuTemplateCipher> load_on_cpu(InstructionSet set, const ModuleKey& key);

}  // namespace faceveil::kernels::mlwe
