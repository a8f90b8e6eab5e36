// The rows as text.
#pragma once

#include <string>
#include <vector>

#include "apps/bench/benchmark.hpp"

namespace faceveil::bench {

std::string list_cases(const std::vector<Case>& cases, bool json);

std::string as_table(const std::vector<Row>& rows);
// Both have the same fields, which docs/formats/reports.md lists.
std::string as_json(const std::vector<Row>& rows);
std::string as_csv(const std::vector<Row>& rows);

// "1.50 ms"
std::string human_seconds(double seconds);

}  // namespace faceveil::bench
