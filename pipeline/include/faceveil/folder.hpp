// Works through a folder and its subfolders: one output for each file, in a tree of the same shape.
// A later run passes over what an earlier one has done, which it knows by receipts.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "faceveil/evidence.hpp"

namespace faceveil {

struct FolderEntry {
  enum class State {
    New,    // nothing has the output's name
    Stale,  // something has. Only a FolderRun can tell whether that is this input's output
    Taken,  // the output is an earlier entry's too, or is one of the inputs
  };

  std::filesystem::path input, output;
  State state = State::New;
};

// By its name: a file that cameras and editors keep beside a photo or a video, such as .AAE or
// .xmp.
bool is_sidecar(const std::filesystem::path& path);

// In order of their names, without hidden files and key files. Links are followed, and a folder
// that has several names is listed under one. What cannot be entered is listed as a file, which
// then fails alone: a closed subfolder, a broken link, or a link to a folder that holds `folder`.
// Throws Error if `folder` cannot be read.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& folder);

// A video's name gets .mp4 added, and a photo's .jpg, unless it ends so; but .png if the photo is a
// PNG file, has transparency, or is to be `lossless`. Sidecars have no entry. Both throw UsageError
// unless `output` is, or can become, another folder; it may lie inside `input`.
std::vector<FolderEntry> plan_encryption(const std::filesystem::path& input,
                                         const std::filesystem::path& output,
                                         bool lossless = false);

// A photo gets its original's extension, unless only some faces are to be restored. A recording's
// .mp4 goes again where decrypt_video can write the rest of the name.
std::vector<FolderEntry> plan_decryption(const std::filesystem::path& input,
                                         const std::filesystem::path& output, bool lossless,
                                         bool only_some_faces = false);

// $FACEVEIL_RECEIPTS, or faceveil/receipts in $XDG_STATE_HOME or ~/.local/state.
std::filesystem::path receipt_folder();

// Decides what is left to do. The caller does it, with the same recipients and options:
//
//   FolderRun run("card", {"veiled"}, recipients, options);
//   for (const FolderEntry& entry : run.entries()) {
//     if (const auto task = run.begin(entry)) {
//       summary = encrypt_video(engine, recipients, entry.input, task->output, options);
//     }
//   }
class FolderRun {
 public:
  struct Task {
    Output output;  // leaves a receipt when it is written
    std::string input_sha256;
  };

  // With Output::overwrite everything is made again. encrypt_video then keeps any older file that
  // is not known to come from the same input. Both throw as the plans do.
  FolderRun(const std::filesystem::path& input, const Output& folder,
            const std::vector<PublicKey>& recipients, const EncryptOptions& options);
  FolderRun(const std::filesystem::path& input, const Output& folder,
            const DecryptOptions& options);
  // Each output has its input's name.
  FolderRun(const std::filesystem::path& input, const Output& folder,
            const std::vector<PublicKey>& recipients, const ResealOptions& options);

  const std::vector<FolderEntry>& entries() const { return entries_; }
  const std::vector<std::filesystem::path>& sidecars() const { return sidecars_; }

  // Reads the input and any output in full. Returns nothing if the output is whole, and is known to
  // come from that input with these recipients and options. Throws Error if another file is in the
  // way. Threads may call it at once.
  [[nodiscard]] std::optional<Task> begin(const FolderEntry& entry,
                                          const Observer& observer = {}) const;

 private:
  struct Terms;
  std::vector<FolderEntry> entries_;
  std::vector<std::filesystem::path> sidecars_;
  std::shared_ptr<const Terms> terms_;
};

// For a task that was done under another name, as by another machine: moves `draft`, which must be
// on the same file system, to the output. `whole` is false if the summary had a shortfall.
void commit_draft(const std::filesystem::path& draft, const Output& output, bool whole,
                  const Observer& observer = {});

}  // namespace faceveil
