// Prints when a recording was made, who has signed it, and what was checked.
#pragma once

#include "apps/common/json.hpp"
#include "faceveil/evidence.hpp"

namespace faceveil::cli {

void add_evidence(Json& result, const VideoSummary& summary);
Json series_json(const std::vector<Series>& all);

// As lines of `inspect`.
void print_claims(const VideoSummary& summary);
// As indented lines below a run's.
void print_evidence(const VideoSummary& summary);
void print_unchecked(const VideoSummary& summary);
void print_series(const std::vector<Series>& all);

}  // namespace faceveil::cli
