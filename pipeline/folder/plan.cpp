// The name of each file's output.
#include <functional>
#include <set>
#include <string>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "faceveil/folder.hpp"
#include "pipeline/folder/listing.hpp"
#include "pipeline/picture/image_file.hpp"
#include "pipeline/restore/recording_file.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

bool ends_in(const fs::path& path, const char* extensions) {
  return av_match_ext(path.filename().c_str(), extensions) != 0;
}

// `rename` gives an entry's output its ending.
std::vector<FolderEntry> plan(const fs::path& input, const fs::path& output,
                              const std::function<void(FolderEntry&)>& rename) {
  std::error_code ignored;
  const bool exists = fs::exists(output, ignored);
  if (output.empty() || output == "-" || display_name(output) != output.native() ||
      (exists ? !fs::is_directory(output) || fs::equivalent(input, output)
              : ends_in(output, "mp4,mkv,mov"))) {
    throw UsageError(input.string() + " is a folder, so `output` must name another folder");
  }
  std::vector<fs::path> files = list_files_except(input, output);
  std::set<std::optional<FileId>> inputs;
  for (const fs::path& file : files) inputs.insert(file_id(file));
  inputs.erase(std::nullopt);

  std::vector<FolderEntry> entries;
  entries.reserve(files.size());
  std::set<std::string> outputs;
  for (fs::path& file : files) {
    fs::path name = output / file.lexically_relative(input);
    FolderEntry& entry = entries.emplace_back(std::move(file), std::move(name));
    rename(entry);
    if (!outputs.insert(entry.output).second || inputs.contains(file_id(entry.output))) {
      entry.state = FolderEntry::State::Taken;
    } else if (is_taken(entry.output)) {
      entry.state = FolderEntry::State::Stale;
    }
  }
  return entries;
}

bool is_still(const fs::path& recording) {
  try {
    return RecordingFile(recording).expected_frames() == 1;
  } catch (const Error&) {
    return false;  // decrypting it will say why
  }
}

}  // namespace

std::vector<FolderEntry> plan_encryption(const fs::path& input, const fs::path& output) {
  return plan(input, output, [](FolderEntry& entry) {
    if (!ends_in(entry.output, "mp4")) entry.output += ".mp4";
  });
}

std::vector<FolderEntry> plan_decryption(const fs::path& input, const fs::path& output,
                                         bool lossless) {
  return plan(input, output, [&](FolderEntry& entry) {
    const fs::path former = fs::path(entry.output).replace_extension();
    if (ends_in(former, "mkv,mov")) {
      entry.output = former;
    } else if (is_image_name(former) && is_still(entry.input)) {
      entry.output = former;
      if (lossless && !is_lossless_image_name(former)) entry.output += ".png";
    } else if (!ends_in(entry.output, "mp4")) {
      entry.output += ".mp4";
    }
  });
}

}  // namespace faceveil
