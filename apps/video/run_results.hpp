// Prints what encrypt, decrypt and verify have done on stdout, as text or as JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/common/arguments.hpp"
#include "apps/common/console.hpp"
#include "faceveil/evidence.hpp"

namespace faceveil::cli {

struct Run {
  std::string input, output;  // as they are shown; there may be no output
  VideoSummary summary;
  double seconds = 0;
  std::string absence;  // why nothing was written, if the person who was asked for is not in it
  std::string sheet;    // empty if none was written
  bool only_verifies = false;
};

// Of a folder's file.
struct FileResult {
  Run run;  // has only the names if the file was skipped or has an error
  bool skipped = false;
  ExitCode code = ExitCode::Done;
  std::string error;
};

// `verb` is what was done: "Encrypted".
void print_run(const CommonOptions& common, std::string_view verb, const Run& run,
               const Engine& engine);
void print_file(const CommonOptions& common, const FileResult& result);
void print_folder(const CommonOptions& common, std::string_view verb,
                  const std::vector<FileResult>& results, std::size_t files,
                  const std::vector<std::string>& sidecars, const std::vector<Series>& series);

std::size_t count_absences(const std::vector<FileResult>& results);

// What a run that kept going has refused.
std::string describe_damage(const VideoSummary& summary);

}  // namespace faceveil::cli
