// What a site's file asks for. docs/formats/site.md lists its keys.
#pragma once

#include "apps/http/server.hpp"
#include "apps/video/serve/settings.hpp"
#include "faceveil/camera.hpp"

namespace faceveil::cli {

struct SiteCamera {
  CameraSetup setup;
  Retention retention;
  // Differs if anything does that its recording rests on. It holds the passwords.
  std::string identity;
};

struct Site {
  http::Address listen{"127.0.0.1", 8750};
  std::string token;  // empty if none is needed
  std::optional<double> keep_gigabytes;
  std::vector<SiteCamera> cameras;
};

// Reads the keys and passwords that it names too. Throws Mistakes, or Error if it cannot be read.
Site load_site(Engine& engine, const std::filesystem::path& file, const Observer& observer);

}  // namespace faceveil::cli
