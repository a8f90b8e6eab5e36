#include "faceveil/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "faceveil/error.hpp"
#include "faceveil/recording.hpp"
#include "pipeline/image/writer.hpp"
#include "pipeline/measure/analysis_report.hpp"
#include "pipeline/picture/face_pixels.hpp"
#include "pipeline/source/reader.hpp"

namespace faceveil {
namespace {

using Plane = std::vector<std::uint8_t>;

// A large picture is sealed in bands of about this size, to keep its ciphertext small.
constexpr std::uint32_t kBandBytes = 1 << 20;

double entropy(const Histogram& histogram, std::size_t samples) {
  double bits = 0;
  for (std::uint64_t count : histogram) {
    const double share = static_cast<double>(count) / samples;
    if (count > 0) bits -= share * std::log2(share);
  }
  return bits;
}

// Pearson's coefficient over every pixel and the one `right` and `down` from it.
double correlation(const Image& image, const Plane& plane, std::size_t right, std::size_t down) {
  double n = 0, sum_a = 0, sum_b = 0, sum_aa = 0, sum_bb = 0, sum_ab = 0;  // exact: below 2^53
  for (std::size_t y = 0; y + down < image.height; ++y) {
    for (std::size_t x = 0; x + right < image.width; ++x) {
      const double a = plane[y * image.width + x], b = plane[(y + down) * image.width + x + right];
      n += 1;
      sum_a += a;
      sum_b += b;
      sum_aa += a * a;
      sum_bb += b * b;
      sum_ab += a * b;
    }
  }
  const double spread = (sum_aa - sum_a / n * sum_a) * (sum_bb - sum_b / n * sum_b);
  if (!(spread > 0)) return std::numeric_limits<double>::quiet_NaN();
  return (sum_ab - sum_a / n * sum_b) / std::sqrt(spread);
}

Image load_image(const std::filesystem::path& path) {
  SourceReader reader(path, {});
  const Frame frame = *reader.read();
  if (const std::string damage = reader.close().damage; !damage.empty()) {
    throw Error(display_name(path) + ": " + damage);
  }
  const bool grey = is_grey(av::pixel_format(*frame.picture));
  const av::Picture picture =
      turn_upright(*Converter().convert(*frame.picture, grey ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_GBRP,
                                        size_of(*frame.picture)),
                   frame.orientation);
  const Size size = size_of(*picture);
  Image image{size.width, size.height};
  for (std::size_t plane : grey ? std::vector<std::size_t>{0} : std::vector<std::size_t>{2, 0, 1}) {
    read_plane(*picture, {0, 0, size.width, size.height}, plane,
               image.planes.emplace_back(std::size_t{size.width} * size.height));
  }
  // Grey photos are often stored as colour.
  if (!grey && image.planes[0] == image.planes[1] && image.planes[0] == image.planes[2]) {
    image.planes.resize(1);
  }
  return image;
}

// Seals the image as a new recording.
Image cipher_image(Engine& engine, const PublicKey& recipient, const Image& image) {
  Sealer sealer(engine, recipient);
  Image cipher = image;
  const std::uint32_t band_rows = kBandBytes / image.width;
  for (Plane& plane : cipher.planes) {
    for (std::uint32_t y = 0; y < image.height; y += band_rows) {
      const Rect band{0, y, image.width, std::min(band_rows, image.height - y)};
      const auto bytes = std::span(plane).subspan(y * image.width, band.height * image.width);
      PlainFrame plain = sealer.prepare(
          {.width = image.width,
           .height = image.height,
           .pixel_format = "gray",
           .records = {{.rect = band, .plane_bytes = plane_bytes(band, AV_PIX_FMT_GRAY8)}}});
      std::ranges::copy(bytes, plain.plane(0, 0).begin());
      sealer.seal(std::move(plain)).cipher_image(0, 0, bytes);
    }
  }
  return cipher;
}

void check_shape(const Image& image, const Image& model) {
  const std::size_t samples = std::size_t{model.width} * model.height;
  if (samples == 0 || image.planes.empty() || image.planes.size() != model.planes.size() ||
      std::ranges::any_of(image.planes,
                          [&](const Plane& plane) { return plane.size() != samples; })) {
    throw UsageError("the planes of an image are empty or of different sizes");
  }
}

}  // namespace

ImageStatistics measure(const Image& image) {
  check_shape(image, image);
  ImageStatistics statistics;
  const double weight = 1.0 / image.planes.size();
  for (const Plane& plane : image.planes) {
    Histogram& histogram = statistics.histograms.emplace_back();
    for (std::uint8_t value : plane) ++histogram[value];
    statistics.entropy += weight * entropy(histogram, plane.size());
    statistics.correlation.horizontal += weight * correlation(image, plane, 1, 0);
    statistics.correlation.vertical += weight * correlation(image, plane, 0, 1);
    statistics.correlation.diagonal += weight * correlation(image, plane, 1, 1);
  }
  return statistics;
}

ImageDifference compare(const Image& first, const Image& second) {
  check_shape(first, second);
  check_shape(second, first);
  std::uint64_t samples = 0, changed = 0, distance = 0;
  for (std::size_t plane = 0; plane < first.planes.size(); ++plane) {
    for (std::size_t at = 0; at < first.planes[plane].size(); ++at, ++samples) {
      const int difference = std::abs(first.planes[plane][at] - second.planes[plane][at]);
      changed += difference != 0 ? 1 : 0;
      distance += difference;
    }
  }
  return {100.0 * changed / samples, 100.0 * distance / (255.0 * samples)};
}

Analysis analyze_image(Engine& engine, const PublicKey& recipient,
                       const std::filesystem::path& input, const std::optional<Output>& report) {
  std::optional<OutputFile> file;
  if (report) {
    image::require_png_name(report->path, "report");
    file.emplace(*report, std::vector{input}, OutputSetup{.is_private = true});
  }
  const Image original = load_image(input);
  const Image cipher = cipher_image(engine, recipient, original);
  Image changed = original;
  changed.planes[0][changed.planes[0].size() / 2] ^= 1;

  const Analysis analysis{original.width, original.height, measure(original), measure(cipher),
                          compare(cipher, cipher_image(engine, recipient, changed))};
  if (file) {
    write_report(original, cipher, analysis, *file);
    file->commit();
  }
  return analysis;
}

}  // namespace faceveil
