#include "pipeline/image/jpeg_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "pipeline/image/segments.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/io/boxes.hpp"

namespace faceveil::image {
namespace {

constexpr int kLowestUsefulLevel = 5, kHighestLevel = 95;

// libjpeg's level whose steps for luma add up to the same as the file's first table.
int level_of(Bytes jpeg) {
  constexpr double kSumAtFifty = 3688;  // of table K.1 in ITU-T T.81
  const Bytes table = find_segment(jpeg, "\xDB").value_or(Bytes());
  const std::size_t step_bytes = !table.empty() && table[0] >= 16 ? 2 : 1;
  if (table.size() <= 64 * step_bytes) return kHighestLevel;
  double sum = 0;
  for (std::size_t at = 0; at < 64; ++at)
    sum += av::number_at(as_text(table), 1 + at * step_bytes, step_bytes);
  const double scale = sum * 100 / kSumAtFifty;
  const double level = scale <= 100 ? 100 - scale / 2 : 5000 / scale;
  return std::clamp<int>(std::lround(level), 1, kHighestLevel);
}

bool halves_colour(Bytes jpeg) {
  for (const std::string_view marker : {"\xC0", "\xC1", "\xC2"}) {
    const Bytes frame = find_segment(jpeg, marker).value_or(Bytes());
    if (frame.size() >= 15) return frame[7] != frame[10];
  }
  return true;
}

}  // namespace

std::vector<std::uint8_t> encode_jpeg_like(Bytes original, const AVFrame& picture,
                                           const Metadata& metadata, double most_bytes,
                                           const std::string& name) {
  const auto coded = [&](Quality quality) {
    return with_metadata(encode(picture, Kind::Jpeg, quality, name), metadata);
  };
  const int level = level_of(original);
  std::vector<std::uint8_t> best = coded({level, halves_colour(original)});
  if (best.size() <= most_bytes) return best;
  // If nothing fits, the picture is not spoilt for nothing.
  for (int low = level > 2 * kLowestUsefulLevel ? kLowestUsefulLevel : 1, high = level;
       low <= high;) {
    const int middle = std::midpoint(high, low);
    std::vector<std::uint8_t> trial =
        coded({.level = middle, .halves_colour = true, .progressive = true});
    if (trial.size() > most_bytes) {
      high = middle - 1;
    } else {
      best = std::move(trial);
      low = middle + 1;
    }
  }
  return best;
}

}  // namespace faceveil::image
