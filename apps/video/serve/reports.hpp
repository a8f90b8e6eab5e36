// How a running site tells of itself.
#pragma once

#include "apps/http/server.hpp"
#include "faceveil/camera.hpp"

namespace faceveil::cli {

struct CameraReport {
  std::string name;
  CameraStatus status;
  RetentionReport retention;  // with all that it has deleted so far
};

struct SiteReport {
  std::vector<CameraReport> cameras;
  bool runs_its_file = true;  // the last reload, if any, was accepted
};

// In Prometheus's text format.
http::Reply metrics_of(const SiteReport& site);
// As JSON, with status 503 unless every camera is recording.
http::Reply health_of(const SiteReport& site);
// With the files that it loads.
const http::PageFiles& status_page();

// A library's message, with its settings named as in a site's file.
std::string with_keys(std::string text);

}  // namespace faceveil::cli
