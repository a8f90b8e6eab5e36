#include "apps/video/runs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <list>
#include <mutex>
#include <set>
#include <utility>

#include "apps/common/heap.hpp"
#include "apps/common/interruption.hpp"
#include "apps/video/folder_work.hpp"
#include "apps/video/monitor.hpp"
#include "apps/video/preview_window.hpp"
#include "apps/video/run_results.hpp"
#include "apps/video/secrets.hpp"
#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "faceveil/folder.hpp"
#include "faceveil/person.hpp"
#include "faceveil/photo_options.hpp"
#include "faceveil/warnings.hpp"

namespace faceveil::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

struct Job {
  std::string_view doing, done;
  std::function<VideoSummary(Engine&, const fs::path& input, const Output&, const Observer&)> work;
  std::function<FolderRun()> plan;  // empty if the job writes nothing
  std::optional<std::string> size_remark;
};

class Runner {
 public:
  Runner(const Request& request, Job job)
      : request_(request), job_(std::move(job)), engine_(request.common.engine()) {
    catch_interruptions();
    std::signal(SIGPIPE, SIG_IGN);  // a reader that has gone is a failed write
    reuse_freed_blocks(32);
    if (request.preview) window_.emplace();
  }

  ExitCode run() {
    std::error_code ignored;
    if (fs::is_directory(request_.input, ignored)) return run_folder();
    Run run = process(request_.input, {request_.output, request_.force}, true);
    if (run.absence.empty()) run.sheet = request_.sheet.value_or("");
    if (request_.output == "-") dup2(STDERR_FILENO, STDOUT_FILENO);  // the video had that
    print_run(request_.common, job_.done, run, engine_);
    const ExitCode code = exit_code(request_.input, run.summary);
    if (!run.absence.empty()) throw Error(run.absence);
    return code;
  }

 private:
  Run process(const fs::path& input, const Output& output, bool alone) {
    const Clock::time_point start = Clock::now();
    // A photo is done in one step.
    const bool is_photo = is_photo_name(output.path.empty() ? input : output.path);
    Monitor::Setup setup{.label = alone ? std::string(job_.doing) : input.filename().string(),
                         .quiet = request_.common.quiet || is_photo,
                         .size_remark = alone ? job_.size_remark : std::nullopt,
                         .warn = [&](const std::string& text) { warn(text, alone); }};
    if (window_) setup.preview = [&](const Preview& picture) { window_->show(picture); };
    const Monitor monitor(std::move(setup));
    Run run{display_name(input), output.path};
    try {
      run.summary = job_.work(engine_, input, output, monitor.observer());
    } catch (const PersonAbsent& absent) {
      run = {.input = run.input,
             .summary = absent.summary(),
             .absence = cli::with_flags(absent.what())};
    }
    run.only_verifies = !job_.plan;
    run.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    return run;
  }

  // What is the same for every file of a folder is said once.
  void warn(const std::string& text, bool alone) {
    const std::lock_guard lock(mutex_);
    if (alone || warnings_.insert(text).second) print_warning(text);
  }

  ExitCode run_folder() {
    for (const auto& [option, given] :
         {std::pair("--regions", request_.regions_file.has_value()),
          std::pair("--segment", request_.encrypt.segment_seconds.has_value()),
          std::pair("--sheet", request_.sheet.has_value()),
          std::pair("--track", !request_.decrypt.tracks.empty())}) {
      if (given) throw UsageError(fmt::format("{} takes one file, not a folder", option));
    }
    std::vector<FolderEntry> unplanned;
    std::vector<std::string> sidecars;
    if (job_.plan) {
      const auto& beside = folder_.emplace(job_.plan()).sidecars();
      sidecars.assign(beside.begin(), beside.end());
    } else {
      for (fs::path& file : list_files(request_.input)) {
        is_sidecar(file) ? sidecars.push_back(file) : unplanned.push_back({std::move(file)});
      }
    }
    const std::vector<FolderEntry>& entries = folder_ ? folder_->entries() : unplanned;
    if (entries.empty()) {
      throw Error(request_.input + " has no files" + (sidecars.empty() ? "" : " but sidecars"));
    }
    // One more than the threads, as one often waits for the disk. A person's model serves only one.
    const bool alone = !request_.person.empty() || !request_.kept_people.empty() || window_ ||
                       engine_.threads() == 1;
    const int workers = alone ? 1 : engine_.threads() + 1;
    const std::vector<FileResult> results = work_through(
        entries, workers, [&](const FolderEntry& entry) { return run_entry(entry); },
        [&](const FileResult& result) { print_file(request_.common, result); });
    std::vector<SignedFile> signed_files;
    for (const FileResult& result : results) {
      if (const auto& found = result.run.summary.authenticity)
        signed_files.push_back({result.run.input, *found});
    }
    const std::vector<Series> series =
        results.size() < entries.size() ? std::vector<Series>() : check_series(signed_files);
    print_folder(request_.common, job_.done, results, entries.size(), sidecars, series);
    bool is_broken = false;
    for (const Series& each : series) {
      for (const std::string& fault : each.faults) print_note("refused: " + fault);
      is_broken |= !each.faults.empty();
    }

    const auto met = [&](ExitCode code) {
      return std::ranges::count(results, code, &FileResult::code) > 0;
    };
    // A stray file must not hide a forgery.
    if (is_broken || (!request_.signers.empty() && met(ExitCode::Refused)))
      return ExitCode::Refused;
    for (ExitCode code :
         {ExitCode::Usage, ExitCode::Failed, ExitCode::Refused, ExitCode::Partial}) {
      if (met(code)) return code;
    }
    if (count_absences(results) == entries.size()) {
      throw Error(fmt::format("no recording in {} surely shows that person", request_.input));
    }
    return results.size() < entries.size() ? ExitCode::Failed : ExitCode::Done;
  }

  FileResult run_entry(const FolderEntry& entry) {
    FileResult result{.run = {entry.input, entry.output}};
    result.code = report_failure([&] {
      try {
        const Observer observer{.warn = [&](const std::string& text) { warn(text, false); },
                                .stop = was_interrupted};
        const auto task = folder_ ? folder_->begin(entry, observer) : FolderRun::Task();
        result.skipped = !task;
        if (result.skipped) return ExitCode::Done;
        result.run = process(entry.input, task->output, false);
        std::error_code ignored;
        if (!result.run.absence.empty() && fs::exists(entry.output, ignored)) {
          throw Error(
              fmt::format("{}; {} is from another run", result.run.absence, entry.output.string()));
        }
        return exit_code(entry.input, result.run.summary);
      } catch (const std::exception& error) {
        result.error = cli::with_flags(error.what());
        throw;
      }
    });
    return result;
  }

  const Request& request_;
  Job job_;
  Engine engine_;
  std::optional<PreviewWindow> window_;
  std::optional<FolderRun> folder_;
  std::mutex mutex_;
  std::set<std::string> warnings_;
};

// Null if none is asked for.
std::unique_ptr<Person> load_person(const Request& request) {
  if (request.person.empty()) return nullptr;
  return std::make_unique<Person>(
      std::vector<fs::path>(request.person.begin(), request.person.end()), request.photos,
      request.similarity, request.common.threads);
}

void advise(const Request& request, const fs::path& input, const VideoSummary& summary) {
  if (summary.kept_faces == 0) warn_if_faceless(input, summary, print_warning);
  if (summary.faces > 0 && summary.detector == Detector::OpenCv && !request.common.quiet) {
    print_note(
        "This detector misses turned and tilted faces: watch the output before you share it, "
        "and add what it missed with --regions.");
  }
}

}  // namespace

ExitCode exit_code(const fs::path& input, const VideoSummary& summary) {
  ExitCode code = ExitCode::Done;
  if (!summary.shortfall.empty()) {
    print_note(fmt::format("partial: {}: {}", display_name(input), summary.shortfall));
    code = ExitCode::Partial;
  }
  if (!summary.refusal.empty()) {
    print_note(fmt::format("refused: {}: {}", display_name(input), describe_damage(summary)));
    code = ExitCode::Refused;
  }
  return code;
}

ExitCode encrypt(const Request& request) {
  const std::vector<PublicKey> recipients = load_recipients(request);
  EncryptOptions options = request.encrypt;
  if (request.sign) options.sign = load_signing_key(request);
  options.publish = with_password_from(options.publish, request.publish_password_file);
  if (request.regions_file) options.regions = load_regions(*request.regions_file);
  std::list<Person> kept;
  for (const std::string& photo : request.kept_people) {
    options.keep_people.push_back(&kept.emplace_back(std::vector<fs::path>{photo}, request.photos,
                                                     request.similarity, request.common.threads));
  }
  warn_of_mask(options.mask, print_warning);
  const auto work = [&](Engine& engine, const fs::path& input, const Output& output,
                        const Observer& observer) {
    VideoSummary summary =
        encrypt_video(engine, recipients, with_password_from(input, request.password_file), output,
                      options, observer);
    advise(request, input, summary);
    return summary;
  };
  const bool grows = recipients.front().scheme() != Scheme::MlKem768;
  const auto plan = [&] {
    FolderRun run(request.input, {request.output, request.force}, recipients, options);
    prepare_detector(options.detection, {.warn = print_warning, .stop = was_interrupted});
    return run;
  };
  return Runner(
             request,
             {"Encrypting", "Encrypted", work, plan,
              grows ? ": NewHope makes faces 18 times larger, and an mlkem768 key does not" : ""})
      .run();
}

ExitCode decrypt(const Request& request) {
  if (request.output.empty() && !request.sheet) {
    throw UsageError("--output or --sheet is required\nSee 'faceveil decrypt --help'.");
  }
  const std::vector<SecretKey> keys = load_identities(request);
  DecryptOptions options = request.decrypt;
  if (request.sheet) options.sheet = {*request.sheet, request.force};
  const std::unique_ptr<Person> person = load_person(request);
  options.person = person.get();
  const auto work = [&](Engine& engine, const fs::path& input, const Output& output,
                        const Observer& observer) {
    return decrypt_video(engine, keys, input, output, options, observer);
  };
  const auto plan = [&] {
    return FolderRun(request.input, {request.output, request.force}, options);
  };
  return Runner(request, {"Decrypting", request.output.empty() ? "Opened" : "Restored", work, plan})
      .run();
}

ExitCode verify(const Request& request) {
  if (request.identities.empty() && request.signers.empty()) {
    throw UsageError("--identity or --signer is required; see 'faceveil verify --help'");
  }
  const std::vector<SecretKey> keys = load_identities(request);
  std::optional<Trust> trust;
  if (!request.signers.empty()) {
    std::vector<VerifyingKey> signers;
    signers.reserve(request.signers.size());
    for (const std::string& path : request.signers) signers.push_back(VerifyingKey::load(path));
    trust.emplace(std::move(signers),
                  std::vector<fs::path>(request.revocations.begin(), request.revocations.end()),
                  request.sign_certificate ? std::vector{*request.sign_certificate}
                                           : std::vector<fs::path>());
  }
  const auto work = [&](Engine& engine, const fs::path& input, const Output& /*output*/,
                        const Observer& observer) {
    if (trust) return authenticate_video(engine, *trust, keys, input, observer);
    return verify_video(engine, keys, input, request.decrypt.keep_going, observer);
  };
  return Runner(request, {"Verifying", "Verified", work}).run();
}

ExitCode reseal(const Request& request) {
  const std::vector<PublicKey> recipients = load_recipients(request);
  const std::vector<SecretKey> keys = load_identities(request);
  const std::unique_ptr<Person> person = load_person(request);
  const ResealOptions options{request.decrypt.tracks, person.get(), request.decrypt.range};
  const auto work = [&](Engine& engine, const fs::path& input, const Output& output,
                        const Observer& observer) {
    return reseal_video(engine, keys, recipients, input, output, options, observer);
  };
  const auto plan = [&] {
    return FolderRun(request.input, {request.output, request.force}, recipients, options);
  };
  return Runner(request, {"Resealing", "Resealed", work, plan}).run();
}

}  // namespace faceveil::cli
