// The name of each file's output.
#pragma once

#include "faceveil/folder.hpp"

namespace faceveil {

struct FolderPlan {
  std::vector<FolderEntry> entries;
  std::vector<std::filesystem::path> sidecars;
};

// As plan_encryption and plan_decryption.
FolderPlan encryption_plan(const std::filesystem::path& input, const std::filesystem::path& output,
                           bool lossless);
FolderPlan decryption_plan(const std::filesystem::path& input, const std::filesystem::path& output,
                           bool lossless, bool only_some_faces);
FolderPlan resealing_plan(const std::filesystem::path& input, const std::filesystem::path& output);

}  // namespace faceveil
