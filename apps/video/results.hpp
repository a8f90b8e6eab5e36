// Prints the results of the commands that are not runs, on stdout, as text or as JSON.
#pragma once

#include <string>
#include <vector>

#include "apps/video/command_line.hpp"
#include "faceveil/analysis.hpp"
#include "faceveil/models.hpp"

namespace faceveil::cli {

void print_key(const CommonOptions& common, const PublicKey& key, const std::string& secret_path,
               const std::string& public_path);
void print_key(const CommonOptions& common, const VerifyingKey& key, const std::string& secret_path,
               const std::string& public_path);
void print_inspection(const Request& request, const VideoSummary& summary,
                      const std::vector<Region>& regions);
void print_models(const CommonOptions& common, const std::filesystem::path& folder);
void print_analysis(const CommonOptions& common, Scheme scheme, const Analysis& analysis);
void print_devices(const CommonOptions& common, const std::vector<DeviceReport>& devices);

}  // namespace faceveil::cli
