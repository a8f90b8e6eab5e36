// Works through a folder's files: photos side by side, and each video alone, since it has threads
// of its own.
#pragma once

#include <functional>
#include <vector>

#include "apps/video/run_results.hpp"
#include "faceveil/folder.hpp"

namespace faceveil::cli {

// `work` must not throw. `report` gets the results in order, one at a time. Ctrl-C ends it early,
// and so does wrong usage that would be the same for every file.
std::vector<FileResult> work_through(const std::vector<FolderEntry>& entries, int workers,
                                     const std::function<FileResult(const FolderEntry&)>& work,
                                     const std::function<void(const FileResult&)>& report);

}  // namespace faceveil::cli
