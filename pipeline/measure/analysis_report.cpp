#include "pipeline/measure/analysis_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "pipeline/image/writer.hpp"
#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/picture/converter.hpp"
#include "pipeline/picture/lettering.hpp"

namespace faceveil {
namespace {

// Two rows, each a picture with its histogram beside it. Colours are red, green, blue.
constexpr int kPanel = 512;
constexpr int kGap = 28;
constexpr int kTitle = 36;
constexpr int kAxisLabels = 56;
constexpr int kRow = kTitle + kPanel + kGap;
constexpr Size kCanvas = {3 * kGap + 2 * kPanel + kAxisLabels, 2 * kRow + kTitle + kGap};

void draw_image(cv::Mat& canvas, const Image& image, cv::Point corner, int interpolation) {
  const double scale = static_cast<double>(kPanel) / std::max(image.width, image.height);
  const cv::Size size(std::max(1, cvRound(image.width * scale)),
                      std::max(1, cvRound(image.height * scale)));
  std::vector<cv::Mat> channels(3);
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    const cv::Mat plane(image.planes[channel % image.planes.size()]);
    cv::resize(plane.reshape(1, static_cast<int>(image.height)), channels[channel], size, 0, 0,
               interpolation);
  }
  cv::merge(channels, canvas(cv::Rect(corner, size)));
}

void draw_histograms(cv::Mat& canvas, const std::vector<Histogram>& histograms, cv::Point corner) {
  constexpr int kHeight = kPanel - 96;
  constexpr int kBar = kPanel / 256;
  const cv::Scalar colours[] = {{215, 50, 50}, {40, 150, 60}, {50, 90, 215}};
  std::uint64_t top = 1;
  for (const Histogram& histogram : histograms) top = std::max(top, std::ranges::max(histogram));
  top += top / 8;

  const cv::Point origin = corner + cv::Point(0, kHeight);
  for (std::size_t plane = 0; plane < histograms.size(); ++plane) {
    std::vector<cv::Point> outline;
    for (int value = 0; value < 256; ++value) {
      const int height = static_cast<int>(histograms[plane][value] * kHeight / top);
      outline.push_back(origin + cv::Point(value * kBar + kBar / 2, -height));
      if (histograms.size() == 1) {
        cv::rectangle(canvas, cv::Rect(origin.x + value * kBar, origin.y - height, kBar, height),
                      cv::Scalar(70, 90, 120), cv::FILLED);
      }
    }
    if (histograms.size() > 1)
      cv::polylines(canvas, outline, false, colours[plane], 1, cv::LINE_AA);
  }
  cv::rectangle(canvas, corner, origin + cv::Point(kPanel, 0), cv::Scalar::all(150));
  write_text(canvas, fmt::format("{:>6}", top), corner + cv::Point(-kAxisLabels - 6, 10), 0.45);
  for (int value : {0, 64, 128, 192, 255}) {
    const std::string label = fmt::to_string(value);
    write_text(canvas, label,
               origin + cv::Point(value * kBar - 4 * static_cast<int>(label.size()), 18), 0.45);
  }
}

void draw_row(cv::Mat& canvas, int row, const std::string& title, const Image& image,
              const ImageStatistics& statistics, int interpolation) {
  const cv::Point left(kGap, row * kRow + kGap / 2 + kTitle);
  const cv::Point right = left + cv::Point(kPanel + kGap + kAxisLabels, 0);
  write_text(canvas, title, left - cv::Point(0, 12), 0.7);
  draw_image(canvas, image, left, interpolation);
  write_text(canvas, "Pixels of each value", right - cv::Point(0, 12), 0.7);
  draw_histograms(canvas, statistics.histograms, right);
  const Correlation& correlation = statistics.correlation;
  write_text(canvas, fmt::format("Entropy {:.4f} bits", statistics.entropy),
             right + cv::Point(0, kPanel - 36), 0.55);
  write_text(canvas,
             fmt::format("Correlation: hor. {:.4f}, vert. {:.4f}, diag. {:.4f}",
                         correlation.horizontal, correlation.vertical, correlation.diagonal),
             right + cv::Point(0, kPanel - 8), 0.55);
}

}  // namespace

void write_report(const Image& original, const Image& cipher, const Analysis& analysis,
                  const OutputFile& file) {
  const av::Picture picture = av::make_picture(AV_PIX_FMT_RGB24, kCanvas.width, kCanvas.height);
  cv::Mat canvas = plane_view(*picture, 0);
  canvas.setTo(cv::Scalar::all(255));

  draw_row(canvas, 0, fmt::format("Original, {}x{}", original.width, original.height), original,
           analysis.original, cv::INTER_AREA);
  // Averaging would turn noise into flat grey.
  draw_row(canvas, 1, "Cipher image", cipher, analysis.cipher, cv::INTER_NEAREST);
  write_text(
      canvas,
      fmt::format(
          "NPCR {:.4f}%, UACI {:.4f}%. These figures are a sanity check, not a proof of security.",
          analysis.difference.npcr, analysis.difference.uaci),
      {kGap, 2 * kRow + kTitle}, 0.6);
  image::write(*picture, {}, file);
}

}  // namespace faceveil
