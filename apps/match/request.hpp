// What the user asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/common/arguments.hpp"
#include "apps/common/console.hpp"
#include "apps/match/photo_api.hpp"
#include "faceveil/setup.hpp"

namespace faceveil::match {

struct EncodingOptions : EncodingChoice {
  std::optional<std::string> calibrate, labels;
};

struct ServiceRequest;

struct Request {
  std::function<void(const Request&)> run;
  mutable cli::ExitCode exit_code = cli::ExitCode::Done;  // for a run that prints its results
  cli::CommonOptions common;
  std::string gallery, input, output, recipient, pairs;
  bool force = false;

  std::optional<GalleryScheme> scheme;
  bool lock_key = false;
  std::optional<std::string> identity, passphrase_file;

  EncodingOptions encoding;
  ThresholdChoice thresholds;

  std::optional<std::string> ids_file, id;  // of the input's rows
  std::vector<std::string> ids;             // to remove or unlock
  std::string new_id;
  std::optional<std::uint64_t> template_number;
  bool unique = false, answer_in_exit_code = false;
  std::size_t top = 1;
  std::optional<std::size_t> beta;  // of this search
  bool scores = false;

  std::shared_ptr<PhotoRequest> photos;     // null for a command that takes none
  std::shared_ptr<ServiceRequest> service;  // null in a build without the servers
};

inline void note(const Request& request, const std::string& text) {
  if (!request.common.quiet) cli::print_note(text);
}

}  // namespace faceveil::match
