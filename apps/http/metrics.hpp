// A page of metrics for Prometheus.
#pragma once

#include <prometheus/metric_family.h>

#include <span>
#include <string>
#include <vector>

#include "apps/http/server.hpp"

namespace faceveil::http {

class Metrics {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // A counter, if its name ends in _total.
  void add(const std::string& name, const std::string& help, double value, Labels labels = {});
  // `within` has the number of samples up to each bound.
  void add_histogram(const std::string& name, const std::string& help,
                     std::span<const double> bounds, std::span<const std::uint64_t> within,
                     std::uint64_t count, double sum, Labels labels);

  Reply reply() const;

 private:
  prometheus::ClientMetric& add_to(const prometheus::MetricFamily& family, Labels labels);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace faceveil::http
