#include "faceveil/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "faceveil/error.hpp"
#include "faceveil/templates.hpp"
#include "host/gallery/calibration/error_rates.hpp"
#include "host/gallery/idface/column_cipher.hpp"
#include "host/gallery/idface/ternary.hpp"
#include "host/gallery/plain.hpp"
#include "host/gallery/store/schema.hpp"

namespace faceveil {
namespace {

using Bytes = std::span<const std::uint8_t>;

// Encrypts each template, compares it with the probe in the same place, and gives the scores.
struct Comparison {
  std::size_t most;  // pairs at a time
  std::function<std::vector<double>(Bytes templates, Bytes probes)> scores;
};

Comparison binary_comparison(Engine& engine, const GallerySecretKey& key,
                             const Encoding& encoding) {
  const TemplateEncryptor encryptor(engine, key.public_key(), encoding.bits());
  const TemplateMatcher matcher(engine, key, encoding.bits());
  return {(8 << 20) / matcher.format().encrypted_bytes(), [=](Bytes templates, Bytes probes) {
            const auto found =
                matcher.compare(encryptor.encrypt(probes), encryptor.encrypt(templates));
            return std::vector<double>(found.begin(), found.end());
          }};
}

Comparison ternary_comparison(Engine& engine, const GallerySecretKey& key,
                              const Encoding& encoding) {
  namespace idface = host::idface;
  auto cipher =
      std::make_shared<const idface::ColumnCipher>(engine, key, encoding.dim(), encoding.alpha());
  return {idface::kN / 4, [cipher](Bytes templates, Bytes probes) {
            const idface::Probes asked(probes, cipher->dim());
            std::vector<std::uint16_t> slots(asked.queries().size());
            std::iota(slots.begin(), slots.end(), 0);
            std::vector<idface::Ciphertext> columns(cipher->dim());
            cipher->add_templates(templates, slots, columns);
            const idface::Block block = {.columns = columns.data()};
            const auto all = cipher->decrypt(cipher->sums({&block, 1}, asked.queries()));
            std::vector<double> scores;
            scores.reserve(slots.size());
            for (const std::size_t slot : slots) scores.push_back(all[slot * idface::kN + slot]);
            return scores;
          }};
}

// With its thresholds as the encoding's scores.
ErrorRates rates_of(std::span<const double> distances, std::span<const Pair> pairs,
                    const host::Metric& metric, std::optional<double> threshold) {
  if (threshold) threshold = metric.convert(*threshold);
  ErrorRates rates = host::error_rates(distances, pairs, threshold);
  for (OperatingPoint& point : rates.curve) point.threshold = metric.convert(point.threshold);
  rates.best.threshold = metric.convert(rates.best.threshold);
  rates.used.threshold = metric.convert(rates.used.threshold);
  return rates;
}

double cosine_distance(std::span<const float> a, std::span<const float> b) {
  double ab = 0, aa = 0, bb = 0;
  for (std::size_t index = 0; index < a.size(); ++index) {
    const double x = a[index], y = b[index];
    ab += x * y;
    aa += x * x;
    bb += y * y;
  }
  return 1 - ab / std::sqrt(aa * bb);
}

}  // namespace

Evaluation evaluate(Engine& engine, const GallerySecretKey& key, const Encoding& encoding,
                    const Embeddings& rows, std::span<const Pair> pairs,
                    std::optional<std::int32_t> threshold) {
  Evaluation result;
  result.same_pairs = std::ranges::count(pairs, true, &Pair::same);
  result.different_pairs = pairs.size() - result.same_pairs;
  if (result.same_pairs == 0 || result.different_pairs == 0) {
    throw Error("the pairs must be of both kinds: some with same = 1, and some with same = 0");
  }
  host::require_consistent({key.public_key(), encoding});
  const Encoding asking = encoding.for_probes();
  const host::Metric metric(encoding, asking);
  const host::PlainRows templates(encoding, rows), probes(asking, rows);
  const auto row_of = [&](const host::PlainRows& all, std::size_t row) {
    if (row >= rows.rows()) throw Error(rows.where(row) + " is in a pair, but does not exist");
    return all.bytes().subspan(row * encoding.bytes(), encoding.bytes());
  };

  const auto [batch, scores] = encoding.kind() == EncodingKind::Ternary
                                   ? ternary_comparison(engine, key, encoding)
                                   : binary_comparison(engine, key, encoding);
  std::vector<double> cosine, plain, decrypted;
  for (std::size_t first = 0; first < pairs.size(); first += batch) {
    kernels::SecretVector<std::uint8_t> left, right;
    for (const Pair& pair : pairs.subspan(first, std::min(batch, pairs.size() - first))) {
      const auto a = row_of(templates, pair.a), b = row_of(probes, pair.b);
      left.insert(left.end(), a.begin(), a.end());
      right.insert(right.end(), b.begin(), b.end());
      plain.push_back(metric.distance(a, b));
      cosine.push_back(cosine_distance(rows.row(pair.a), rows.row(pair.b)));
    }
    for (const double score : scores(left, right)) {
      result.disagreements += metric.convert(score) != plain[decrypted.size()];
      decrypted.push_back(metric.convert(score));
    }
  }
  result.cosine = host::error_rates(cosine, pairs, std::nullopt);
  result.plain = rates_of(plain, pairs, metric, threshold);
  result.encrypted = rates_of(decrypted, pairs, metric, threshold);
  return result;
}

}  // namespace faceveil
