// A run's output. It appears under its name only once it is worth having, and an older file of that
// name is deleted only once the new one is whole and on the disk.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "faceveil/video.hpp"
#include "host/base/name_lock.hpp"
#include "host/base/pending_file.hpp"
#include "pipeline/io/older_file.hpp"

namespace faceveil {

// When a file gets its name.
enum class Naming {
  AtCommit,
  Early,        // at publish
  EarlyIfFree,  // likewise, but at commit if another file has the name
};

struct OutputSetup {
  Naming naming = Naming::AtCommit;
  bool is_private = false;  // it holds clear faces or embeddings, so it has mode 0600
  Warn warn;
};

enum class Completion {
  Whole,
  Lacking,      // its input is damaged, or was a stream that has been stopped
  Interrupted,  // another run could make all of it
};

class OutputFile {
 public:
  // Makes an empty working file. Throws Error if another run is writing the output, or if it may
  // not be replaced, which a key file or one of `inputs` never may.
  OutputFile(Output output, std::vector<std::filesystem::path> inputs, OutputSetup setup = {});
  // Takes over a file that was written elsewhere on the output's file system.
  OutputFile(const std::filesystem::path& draft, Output output, Warn warn);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  // Unless it was committed or kept, removes the file and brings back the one that it replaced.
  ~OutputFile();

  std::string name() const { return is_pipe() ? "the standard output" : output_.path.string(); }
  const std::filesystem::path& path() const { return output_.path; }
  bool is_pipe() const { return output_.path == "-"; }
  // To be opened before publish.
  const std::filesystem::path& working_path() const { return file_->working_path(); }
  // The same, or the standard output, for FFmpeg.
  std::string url() const;
  // Or it is written whole, by `write`. Throws Error if that fails.
  void fill(const std::function<void(std::ostream&)>& write);
  // Likewise, and to the standard output too.
  void write(std::span<const std::uint8_t> bytes) const;

  // Gives the file its name while it is still being written, if its Naming allows.
  void publish();
  bool is_published() const { return published_; }
  // Once published, it stays even if it is never committed.
  void keep(bool stays = true) { keep_ = stays; }

  // Gives the file its name for good. Unless it is whole, an older file is kept beside it. Throws
  // Error for an interrupted one that was not to be named early.
  void commit(Completion completion = Completion::Whole);
  // For one of a series, whose older files are needed until all of it is whole. May return null.
  [[nodiscard]] std::unique_ptr<OlderFile> commit_in_series();

 private:
  void place(bool keep_older);

  Output output_;
  std::vector<std::filesystem::path> inputs_;
  Warn warn_;
  std::optional<host::NameLock> lock_;
  std::optional<host::PendingFile> file_;
  std::unique_ptr<OlderFile> older_;
  bool named_early_ = false, published_ = false, keep_ = false;
};

}  // namespace faceveil
