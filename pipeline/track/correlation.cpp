#include "pipeline/track/correlation.hpp"

#include <cmath>
#include <cstdint>
#include <numeric>
#include <opencv2/imgproc.hpp>

namespace faceveil {

cv::Mat_<float> correlations(const cv::Mat_<uchar>& area, const cv::Mat_<uchar>& patch) {
  cv::Mat_<std::int16_t> wanted, strip;
  patch.convertTo(wanted, CV_16S);
  const auto count = static_cast<int>(patch.total());
  const double own_sum = cv::sum(patch)[0];
  const double own_spread = count * cv::norm(patch, cv::NORM_L2SQR) - own_sum * own_sum;
  cv::Mat_<double> sums, squares;
  cv::integral(area, sums, squares, CV_64F, CV_64F);

  cv::Mat_<float> fits(area.size() - patch.size() + cv::Size(1, 1));
  for (int x = 0; x < fits.cols; ++x) {
    // In a strip as wide as the patch, each place is one run of samples.
    area.colRange(x, x + patch.cols).convertTo(strip, CV_16S);
    for (int y = 0; y < fits.rows; ++y) {
      const auto within = [&](const cv::Mat_<double>& table) {
        const int bottom = y + patch.rows, right = x + patch.cols;
        return table(bottom, right) - table(bottom, x) - table(y, right) + table(y, x);
      };
      const double sum = within(sums), spreads = own_spread * (count * within(squares) - sum * sum);
      const double products = std::inner_product(wanted[0], wanted[0] + count, strip[y], 0);
      fits(y, x) = spreads > 0 ? (count * products - own_sum * sum) / std::sqrt(spreads) : 0;
    }
  }
  return fits;
}

}  // namespace faceveil
