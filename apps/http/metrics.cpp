#include "apps/http/metrics.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>

namespace faceveil::http {

using prometheus::MetricType;

prometheus::ClientMetric& Metrics::add_to(const prometheus::MetricFamily& family, Labels labels) {
  auto known = std::ranges::find(families_, family.name, &prometheus::MetricFamily::name);
  if (known == families_.end()) known = families_.insert(known, family);
  prometheus::ClientMetric& metric = known->metric.emplace_back();
  metric.label = std::move(labels);
  return metric;
}

void Metrics::add(const std::string& name, const std::string& help, double value, Labels labels) {
  const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
  prometheus::ClientMetric& metric = add_to({name, help, type}, std::move(labels));
  metric.counter.value = metric.gauge.value = value;
}

void Metrics::add_histogram(const std::string& name, const std::string& help,
                            std::span<const double> bounds, std::span<const std::uint64_t> within,
                            std::uint64_t count, double sum, Labels labels) {
  auto& histogram = add_to({name, help, MetricType::Histogram}, std::move(labels)).histogram;
  histogram = {count, sum};
  for (std::size_t i = 0; i < bounds.size(); ++i)
    histogram.bucket.push_back({within[i], bounds[i]});
  histogram.bucket.push_back({count, std::numeric_limits<double>::infinity()});
}

Reply Metrics::reply() const {
  return {200, prometheus::TextSerializer().Serialize(families_),
          "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace faceveil::http
