// Recordings in files.
#include "apps/python/bridge.hpp"
#include "faceveil/folder.hpp"
#include "faceveil/warnings.hpp"

namespace faceveil::python {
namespace {

using Text = std::optional<std::string>;
using Number = std::optional<double>;

// Returns a VideoSummary, or raises Partial with one.
nb::object observed(const Path& input, nb::handle progress,
                    const std::function<VideoSummary(const Observer&)>& work,
                    bool is_recording = false) {
  LongCall call(progress);
  nb::list warnings;
  const Observer observer = {.warn =
                                 [&](const std::string& text) {
                                   const nb::gil_scoped_acquire gil;
                                   warnings.append(decoded(text));
                                   log("warning", text);
                                 },
                             .progress =
                                 [&](const Progress& now) {
                                   call.report(now.frames, now.expected_frames);
                                   // A recording is closed instead, since its input may not come
                                   // again.
                                   if (call.stopped() && !is_recording) throw Error("interrupted");
                                 },
                             .stop = [&] { return call.stopped(); }};
  VideoSummary done;
  call.run([&] { done = work(observer); });

  return summary_or_partial(done, display_name(input), warnings);
}

EncryptOptions concealing(DetectionOptions detection, const std::vector<Box>& conceal,
                          std::string_view mask, const Text& faces, EncoderOptions encoding) {
  EncryptOptions options = {.detection = std::move(detection),
                            .conceal = zones(conceal),
                            .mask = mask_named(mask),
                            .encoding = std::move(encoding)};
  if (faces) options.faces = coding_named(*faces);
  return options;
}

nb::object record(const Path& input, const Output& output, const std::vector<PublicKey>& keys,
                  EncryptOptions options, const std::optional<Path>& regions, nb::handle progress,
                  SharedEngine engine) {
  engine = or_default(std::move(engine));
  return observed(
      input, progress,
      [&](const Observer& observer) {
        if (regions) options.regions = load_regions(*regions);
        warn_of_mask(options.mask, observer.warn);
        VideoSummary summary = encrypt_video(*engine, keys, input, output, options, observer);
        warn_if_faceless(input, summary, observer.warn);
        return summary;
      },
      true);
}

nb::object encrypt(const Path& input, const Path& output, nb::handle recipients, bool overwrite,
                   std::string_view detector, const std::optional<Path>& model,
                   std::optional<int> min_face, std::string_view shape, double margin,
                   const std::optional<Path>& regions, const std::vector<Box>& conceal,
                   const std::vector<Box>& keep, std::string_view mask, const Text& faces,
                   bool lossless, const Text& encoder, Number crf, const Text& preset,
                   Number duration, Number segment, const std::optional<Path>& certificate,
                   bool insecure, nb::handle progress, SharedEngine engine) {
  const auto keys = keys_in<PublicKey>(recipients, "PublicKey");
  EncryptOptions options =
      concealing(detection_options(detector, model, min_face, shape, margin, keep), conceal, mask,
                 faces, {lossless, encoder.value_or(""), crf, preset.value_or("")});
  options.input = {.certificate = certificate.value_or(Path()), .insecure = insecure};
  options.duration_seconds = duration;
  options.segment_seconds = segment;
  return record(input, {output, overwrite}, keys, std::move(options), regions, progress,
                std::move(engine));
}

nb::object decrypt(const Path& input, const Path& output, nb::handle keys, bool overwrite,
                   const std::vector<std::uint32_t>& tracks, bool lossless, const Text& encoder,
                   Number crf, const Text& preset, nb::handle progress, SharedEngine engine) {
  const auto all = keys_in<SecretKey>(keys, "SecretKey");
  const DecryptOptions options = {{lossless, encoder.value_or(""), crf, preset.value_or("")},
                                  tracks};
  engine = or_default(std::move(engine));
  return observed(input, progress, [&](const Observer& observer) {
    return decrypt_video(*engine, all, input, {output, overwrite}, options, observer);
  });
}

nb::object verify(const Path& input, nb::handle keys, nb::handle progress, SharedEngine engine) {
  const auto all = keys_in<SecretKey>(keys, "SecretKey");
  engine = or_default(std::move(engine));
  return observed(input, progress, [&](const Observer& observer) {
    return verify_video(*engine, all, input, false, observer);
  });
}

nb::object inspect(const Path& input) {
  return observed(input, nb::none(), [&](const Observer& observer) {
    return inspect_video(input, [&](const Region&) {
      if (observer.stop()) throw Error("interrupted");
    });
  });
}

nb::list plan(const Path& input, const Path& output) {
  constexpr const char* kStates[] = {"new", "stale", "taken"};
  std::vector<FolderEntry> entries;
  LongCall().run([&] { entries = plan_encryption(input, output); });
  nb::list all;
  for (const auto& [from, to, state] : entries) {
    all.append(nb::make_tuple(from, to, kStates[static_cast<int>(state)]));
  }
  return all;
}

// Holds the recipients and the options, so that the receipts are true to them.
class FolderEncryption {
 public:
  FolderEncryption(const Path& input, const Path& output, nb::handle recipients, bool overwrite,
                   std::string_view detector, const std::optional<Path>& model,
                   std::optional<int> min_face, std::string_view shape, double margin,
                   const std::vector<Box>& conceal, const std::vector<Box>& keep,
                   std::string_view mask, const Text& faces, bool lossless, const Text& encoder,
                   Number crf, const Text& preset)
      : keys_(keys_in<PublicKey>(recipients, "PublicKey")),
        options_(concealing(detection_options(detector, model, min_face, shape, margin, keep),
                            conceal, mask, faces,
                            {lossless, encoder.value_or(""), crf, preset.value_or("")})) {
    LongCall().run([&] { run_.emplace(input, Output{output, overwrite}, keys_, options_); });
  }

  std::vector<std::pair<Path, Path>> files() const {
    std::vector<std::pair<Path, Path>> all;
    for (const FolderEntry& each : run_->entries()) all.emplace_back(each.input, each.output);
    return all;
  }

  std::optional<FolderRun::Task> begin(const Path& input) const {
    const auto& entries = run_->entries();
    const auto entry = std::ranges::lower_bound(entries, input, {}, &FolderEntry::input);
    if (entry == entries.end() || entry->input != input) {
      throw UsageError(input.string() + " is none of the run's files");
    }
    std::optional<FolderRun::Task> task;
    LongCall call;
    call.run([&] {
      task = run_->begin(*entry, {.warn = [](const std::string& text) { log("warning", text); },
                                  .stop = [&] { return call.stopped(); }});
    });
    return task;
  }

  nb::object encrypt(const Path& input, nb::handle progress, SharedEngine engine) const {
    const std::optional<FolderRun::Task> task = begin(input);
    if (!task) return nb::none();
    return record(input, task->output, keys_, options_, {}, progress, std::move(engine));
  }

 private:
  std::vector<PublicKey> keys_;
  EncryptOptions options_;
  std::optional<FolderRun> run_;
};

// Returns the warnings.
nb::list commit(const FolderRun::Task& task, const Path& draft, bool whole) {
  std::vector<std::string> said;
  LongCall().run([&] {
    commit_draft(draft, task.output, whole,
                 {.warn = [&](const std::string& text) { said.push_back(text); }});
  });
  nb::list warnings;
  for (const std::string& text : said) warnings.append(decoded(text));
  return warnings;
}

void bind_folders(nb::module_& module) {
  const auto none = nb::none();
  module.def("plan_encryption", plan, "input"_a, "output"_a,
             "For each file under a folder: its path, its output, and whether that name is free.");
  nb::class_<FolderRun::Task>(module, "_FolderTask")
      .def_ro("input_sha256", &FolderRun::Task::input_sha256)
      .def("commit", commit, "draft"_a, "whole"_a);
  nb::class_<FolderEncryption>(module, "FolderRun", "Encrypts a folder's files, or resumes that.")
      .def(nb::new_([](const Path& input, const Path& output, nb::handle recipients, bool overwrite,
                       std::string_view detector, const std::optional<Path>& model,
                       std::optional<int> min_face, std::string_view shape, double margin,
                       const std::vector<Box>& conceal, const std::vector<Box>& keep,
                       std::string_view mask, const Text& faces, bool lossless, const Text& encoder,
                       Number crf, const Text& preset) {
             return new FolderEncryption(input, output, recipients, overwrite, detector, model,
                                         min_face, shape, margin, conceal, keep, mask, faces,
                                         lossless, encoder, crf, preset);
           }),
           "input"_a, "output"_a, "recipients"_a, nb::kw_only(), "overwrite"_a = false,
           "detector"_a = "auto", "model"_a = none, "min_face"_a = none, "shape"_a = "rectangle",
           "margin"_a = kDefaultMargin, "conceal"_a = nb::tuple(), "keep"_a = nb::tuple(),
           "mask"_a = "solid", "faces"_a = none, "lossless"_a = false, "encoder"_a = none,
           "crf"_a = none, "preset"_a = none)
      .def_prop_ro("files", &FolderEncryption::files, "Each input, with its output.")
      .def("encrypt", &FolderEncryption::encrypt, "input"_a, nb::kw_only(), "progress"_a = none,
           "engine"_a = none, "As encrypt_video. Returns None if the file is done already.")
      .def("_begin", &FolderEncryption::begin, "input"_a);
}

}  // namespace

void bind_video(nb::module_& module) {
  capture_ffmpeg_log();
  const auto none = nb::none();
  module.def(
      "encrypt_video", encrypt, "input"_a, "output"_a, "recipients"_a, nb::kw_only(),
      "overwrite"_a = false, "detector"_a = "auto", "model"_a = none, "min_face"_a = none,
      "shape"_a = "rectangle", "margin"_a = kDefaultMargin, "regions"_a = none,
      "conceal"_a = nb::tuple(), "keep"_a = nb::tuple(), "mask"_a = "solid", "faces"_a = none,
      "lossless"_a = false, "encoder"_a = none, "crf"_a = none, "preset"_a = none,
      "duration"_a = none, "segment"_a = none, "certificate"_a = none, "insecure"_a = false,
      "progress"_a = none, "engine"_a = none,
      "Writes an MP4 file that shows the input with its faces masked, and holds them sealed.");
  module.def("decrypt_video", decrypt, "input"_a, "output"_a, "keys"_a, nb::kw_only(),
             "overwrite"_a = false, "tracks"_a = nb::tuple(), "lossless"_a = false,
             "encoder"_a = none, "crf"_a = none, "preset"_a = none, "progress"_a = none,
             "engine"_a = none, "Writes a recording with its faces restored.");
  module.def("verify_video", verify, "input"_a, "keys"_a, nb::kw_only(), "progress"_a = none,
             "engine"_a = none, "Makes every check of decrypt_video, and writes nothing.");
  module.def("inspect_video", inspect, "input"_a,
             "Reads what a recording shows without a key, and so authenticates nothing.");
  bind_folders(module);
}

}  // namespace faceveil::python
