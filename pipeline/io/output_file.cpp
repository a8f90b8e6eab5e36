#include "pipeline/io/output_file.hpp"

#include <unistd.h>

#include <fstream>
#include <utility>

#include "faceveil/error.hpp"
#include "faceveil/files.hpp"
#include "pipeline/io/ffmpeg.hpp"
#include "pipeline/io/input.hpp"

namespace faceveil {

namespace fs = std::filesystem;

OutputFile::OutputFile(Output output, std::vector<fs::path> inputs, OutputSetup setup)
    : output_(std::move(output)), inputs_(std::move(inputs)), warn_(std::move(setup.warn)) {
  if (av::is_url(path().native())) {
    throw UsageError(
        display_name(path()) +
        ": the output cannot be a URL; pipe '-o -' to it, or give encrypt's `publish`");
  }
  if (is_pipe()) {
    if (isatty(STDOUT_FILENO) == 0) return;
    throw UsageError("the standard output is a terminal; pipe it to a program, or name a file");
  }
  lock_.emplace(path());
  check_replaceable(path(), output_.overwrite, inputs_);
  named_early_ =
      !output_.before_naming &&
      (setup.naming == Naming::Early || (setup.naming == Naming::EarlyIfFree && !is_taken(path())));
  using Kind = host::PendingFile::Kind;
  file_.emplace(path(), setup.is_private ? host::kPrivateMode : host::kUsualMode,
                named_early_ ? Kind::Named : Kind::Unnamed);
}

OutputFile::OutputFile(const fs::path& draft, Output output, Warn warn)
    : output_(std::move(output)), warn_(std::move(warn)) {
  lock_.emplace(path());
  file_.emplace(path(), draft);
}

OutputFile::~OutputFile() {
  if (is_pipe() || (published_ && keep_)) return;
  if (published_) file_->withdraw();
  if (older_) older_->put_back();
}

std::string OutputFile::url() const { return is_pipe() ? "pipe:1" : av::file_url(working_path()); }

void OutputFile::fill(const std::function<void(std::ostream&)>& write) {
  std::ofstream file(working_path(), std::ios::binary);
  write(file);
  file.close();
  if (!file) throw Error("cannot write " + name() + "; is the disk full?");
}

void OutputFile::write(std::span<const std::uint8_t> bytes) const {
  const std::string failure = "cannot write " + name();
  AVIOContext* output = nullptr;
  av::check(avio_open(&output, url().c_str(), AVIO_FLAG_WRITE), failure);
  avio_write(output, bytes.data(), static_cast<int>(bytes.size()));
  avio_flush(output);
  const int written = output->error;
  av::check(std::min(written, avio_close(output)), failure);
}

void OutputFile::place(bool keep_older) {
  if (published_) return;
  check_replaceable(path(), output_.overwrite, inputs_);  // again: a run may take hours
  if (keep_older && output_.overwrite && is_taken(path())) {
    older_ = std::make_unique<OlderFile>(path(), warn_);
  }
  file_->place(output_.overwrite && !keep_older);
  published_ = true;
}

void OutputFile::publish() {
  if (named_early_) place(true);
}

void OutputFile::commit(Completion completion) {
  if (is_pipe()) return;
  if (completion == Completion::Interrupted && !named_early_) {
    throw Error(is_taken(path()) ? "interrupted; " + name() + " is left as it was"
                                 : std::string(av::kInterrupted));
  }
  file_->sync();
  const bool whole = completion == Completion::Whole;
  const bool keep_older =
      output_.before_naming ? output_.before_naming(working_path(), whole) : !whole;
  place(keep_older);
  keep_ = true;
  host::sync_name(path());
  if (older_ && !keep_older) older_->remove();
  older_.reset();
}

std::unique_ptr<OlderFile> OutputFile::commit_in_series() {
  place(true);
  if (older_ || !keep_) file_->sync();  // a camera's frames would not wait for the disk
  keep_ = true;
  return std::move(older_);
}

}  // namespace faceveil
