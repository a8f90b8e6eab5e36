// Whether a file of a folder is done, may be made, or has another in its way.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <tuple>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "faceveil/folder.hpp"
#include "host/base/sha256.hpp"
#include "pipeline/folder/listing.hpp"
#include "pipeline/folder/plan.hpp"
#include "pipeline/folder/receipts.hpp"
#include "pipeline/folder/recipe.hpp"
#include "pipeline/io/output_file.hpp"
#include "pipeline/restore/choice.hpp"
#include "pipeline/restore/photo.hpp"
#include "pipeline/restore/recording_file.hpp"
#include "pipeline/run/warn.hpp"

namespace faceveil {
namespace {

namespace fs = std::filesystem;

// Tells whether a file has changed within one run. Between runs only its bytes count.
auto stamp_of(const fs::path& path) {
  std::error_code ignored;
  return std::tuple(file_id(path), fs::file_size(path, ignored),
                    fs::last_write_time(path, ignored));
}

// It holds the header, which is random, so no two recordings share it. Empty if there is none.
std::string hash_of_first_packet(const fs::path& path) try {
  if (const auto sealed = sealed_part_of(path)) return host::sha256(image::as_text(*sealed));
  RecordingFile recording(path);
  while (const av::Packet packet = recording.read()) {
    if (packet->stream_index != recording.face_track().index) continue;
    return host::sha256({reinterpret_cast<const char*>(packet->data), std::size_t(packet->size)});
  }
  return {};
} catch (const Error&) {
  return {};
}

bool lacks_its_end(const fs::path& recording) try {
  return !RecordingFile(recording).ends_properly();
} catch (const Error&) {
  return false;
}

// What has the name of an output.
enum class Occupant {
  None,
  Done,
  Unfinished,    // from this input and recipe, and not whole
  Altered,       // from this input and recipe, and changed since
  OtherOptions,  // from this input
  Unknown,
};

void require_workable(const FolderEntry& entry) {
  const std::string input = entry.input, output = entry.output;
  if (entry.state == FolderEntry::State::Taken) {
    throw Error(fmt::format(
        "{} would become {}, which is an input or another file's output; rename one of them", input,
        output));
  }
  std::error_code ignored;
  if (fs::is_directory(entry.input, ignored) && access(input.c_str(), R_OK | X_OK) == 0) {
    throw Error(input + " leads above the input or into the output, so it is not followed");
  }
  static_cast<void>(av::locate(entry.input, ""));  // which says why it cannot be read
}

}  // namespace

struct FolderRun::Terms {
  bool encrypts = false, overwrite = false;
  std::string recipe;
  std::vector<std::string> sufficient;  // the recipes whose outputs count as done
  Receipts receipts{receipt_folder()};

  Occupant identify(const fs::path& output, const std::string& input,
                    const std::function<void()>& check_stop) const {
    using enum Receipt::Kind;
    if (!is_taken(output)) return Occupant::None;
    if (std::error_code ignored; !fs::is_regular_file(output, ignored)) return Occupant::Unknown;
    const std::string bytes = host::sha256_of_file(output, check_stop);
    if (std::ranges::any_of(sufficient, [&](const std::string& each) {
          return receipts.has({Whole, bytes, input, each});
        })) {
      return Occupant::Done;
    }
    if (!sufficient.empty() && receipts.has({Lacking, bytes, input, recipe})) {
      return Occupant::Unfinished;
    }
    const std::string start = encrypts ? hash_of_first_packet(output) : "";
    if (start.empty() || !receipts.has({Begun, start, input})) return Occupant::Unknown;
    if (!receipts.has({Begun, start, input, recipe})) return Occupant::OtherOptions;
    return lacks_its_end(output) ? Occupant::Unfinished : Occupant::Altered;
  }

  std::string objection(Occupant occupant, const FolderEntry& entry) const {
    const std::string input = entry.input, output = entry.output;
    if (occupant == Occupant::Altered) {
      return fmt::format("{} has changed since it was made from {}; `overwrite` makes it again",
                         output, input);
    }
    if (occupant == Occupant::OtherOptions) {
      return fmt::format(
          "{} was made from {} for other recipients or with other options; `overwrite` makes it "
          "again",
          output, input);
    }
    if (!encrypts) {
      return fmt::format(
          "{} exists, and no receipt shows that it is {} restored with these options; name another "
          "output folder, or `overwrite` overwrites it",
          output, input);
    }
    return fmt::format(
        "{} exists, and no receipt shows that it was made from {} as that is now: it comes from "
        "another file, user or machine. Name another output folder, or give `overwrite`, which "
        "keeps "
        "it beside the new one",
        output, input);
  }

  void record(const fs::path& contents, bool whole, const std::string& input) const {
    using enum Receipt::Kind;
    receipts.add({whole ? Whole : Lacking, host::sha256_of_file(contents), input, recipe});
    const std::string start = encrypts ? hash_of_first_packet(contents) : "";
    if (start.empty()) return;
    receipts.add({Begun, start, input});
    receipts.add({Begun, start, input, recipe});
  }

  // A user with no home can still work, though not resume.
  bool can_record(const Observer& observer) const {
    std::call_once(prepared, [&] {
      try {
        receipts.prepare();
        writable = true;
      } catch (const Error& error) {
        warn(observer, fmt::format("{}, so this run cannot be resumed; set FACEVEIL_RECEIPTS to a "
                                   "private folder that lasts",
                                   error.what()));
      }
    });
    return writable;
  }

  mutable std::once_flag prepared;
  mutable bool writable = false;
};

FolderRun::FolderRun(const fs::path& input, const Output& folder,
                     const std::vector<PublicKey>& recipients, const EncryptOptions& options) {
  if (options.segment_seconds) throw UsageError("`segment` takes one file, not a folder");
  if (!options.publish.empty() || !options.hls.empty())
    throw UsageError("`publish` and `hls` take one input, not a folder");
  check_recipients(recipients);
  FolderPlan plan = encryption_plan(input, folder.path, options.encoding.lossless);
  entries_ = std::move(plan.entries);
  sidecars_ = std::move(plan.sidecars);
  const std::string recipe = encryption_recipe(recipients, options);
  terms_.reset(new Terms{true, folder.overwrite, recipe, {recipe}});
}

FolderRun::FolderRun(const fs::path& input, const Output& folder, const DecryptOptions& options) {
  if (options.sheet) throw UsageError("`sheet` takes one file, not a folder");
  FolderPlan plan =
      decryption_plan(input, folder.path, options.encoding.lossless, chooses_faces(options));
  entries_ = std::move(plan.entries);
  sidecars_ = std::move(plan.sidecars);
  const std::string recipe = decryption_recipe(options);
  std::vector<std::string> sufficient;
  // What was written for one person must not pass for another's, so then nothing counts.
  if (options.person == nullptr) sufficient.push_back(recipe);
  // An exact copy serves whoever asks for nothing in particular.
  if (recipe == decryption_recipe({})) {
    sufficient.push_back(decryption_recipe({.encoding = {.lossless = true}}));
  }
  terms_.reset(new Terms{false, folder.overwrite, recipe, std::move(sufficient)});
}

FolderRun::FolderRun(const fs::path& input, const Output& folder,
                     const std::vector<PublicKey>& recipients, const ResealOptions& options) {
  check_recipients(recipients);
  FolderPlan plan = resealing_plan(input, folder.path);
  entries_ = std::move(plan.entries);
  sidecars_ = std::move(plan.sidecars);
  const std::string recipe = resealing_recipe(recipients, options);
  terms_.reset(new Terms{true, folder.overwrite, recipe,
                         std::vector(options.person == nullptr ? 1 : 0, recipe)});
}

std::optional<FolderRun::Task> FolderRun::begin(const FolderEntry& entry,
                                                const Observer& observer) const {
  require_workable(entry);
  const auto check_stop = [&] { av::throw_if_stopped(observer.stop); };
  const auto input_stamp = stamp_of(entry.input), output_stamp = stamp_of(entry.output);
  const std::string input = host::sha256_of_file(entry.input, check_stop);
  const Occupant occupant = terms_->identify(entry.output, input, check_stop);
  if (!terms_->overwrite && occupant != Occupant::None && occupant != Occupant::Unfinished) {
    if (occupant == Occupant::Done) return std::nullopt;
    throw Error(terms_->objection(occupant, entry));
  }

  make_folders(entry.output.parent_path(), !terms_->encrypts);
  const auto before_naming = [=, terms = terms_, records = terms_->can_record(observer)](
                                 const fs::path& contents, bool whole) {
    if (stamp_of(entry.input) != input_stamp) {
      throw Error(entry.input.string() + " changed while it was read; run again once it is whole");
    }
    if (stamp_of(entry.output) != output_stamp) {
      throw Error(fmt::format("{} appeared or changed while {} was read, and is left as it is",
                              entry.output.string(), entry.input.string()));
    }
    if (records) terms->record(contents, whole, input);
    // Another input's recording may be the only copy. A restored file can be restored again.
    if (occupant == Occupant::Unknown && terms->encrypts) return true;
    return !whole && occupant != Occupant::Unfinished;
  };
  return Task{{entry.output, occupant != Occupant::None, before_naming}, input};
}

void commit_draft(const fs::path& draft, const Output& output, bool whole,
                  const Observer& observer) {
  OutputFile(draft, output, observer.warn).commit(whole ? Completion::Whole : Completion::Lacking);
}

}  // namespace faceveil
